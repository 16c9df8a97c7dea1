//! `hstore`: sets of keys with values.

mod rows;

use types::array::{Array, Dimension};
use types::format::{Format, parse_text};
use types::named::*;
use types::scalar::{Hstore, Scalar};
use types::{Batch, Physical, Result, Type, Value, Vector, bail, error};

use crate::CastContext::Explicit;
use crate::Registry;
use crate::index::{Datum, IndexMethod, Keys, Search};
use crate::kernel::arguments;

const TWO: [Type; 2] = [HSTORE, HSTORE];

fn strings(array: &Array) -> impl Iterator<Item = Option<String>> {
    (0..array.values.len()).map(|row| array.values.value(row).as_str().map(String::from))
}

fn column<'a>(texts: impl IntoIterator<Item = Option<&'a str>>) -> Vector {
    Vector::from_values(Physical::Bytes, &Vec::from_iter(texts.into_iter().map(Value::from)))
}

fn keys(it: &Hstore) -> Vector {
    column(it.0.iter().map(|(key, _)| Some(key.as_str())))
}

fn values(it: &Hstore) -> Vector {
    column(it.0.iter().map(|(_, value)| value.as_deref()))
}

fn from_pairs(pairs: impl Iterator<Item = (Option<String>, Option<String>)>) -> Result<Hstore> {
    let keyed = pairs.map(|(key, value)| Some((key?, value))).collect::<Option<Vec<_>>>();
    keyed.map(Hstore::new).ok_or_else(|| error!(NULL_VALUE_NOT_ALLOWED, "null value not allowed for hstore key"))
}

fn retained(it: Hstore, keep: impl Fn(&str, Option<&str>) -> bool) -> Hstore {
    Hstore(it.0.into_iter().filter(|(key, value)| keep(key, value.as_deref())).collect())
}

fn as_set(array: &Array) -> Hstore {
    Hstore::new(strings(array).flatten().map(|key| (key, None)))
}

pub(super) fn register(registry: &mut Registry) {
    constructors(registry);
    lookups(registry);
    changes(registry);
    conversions(registry);
    rows::register(registry);
    for (method, name) in [(IndexMethod::Gin, "gin_hstore_ops"), (IndexMethod::Gist, "gist_hstore_ops")] {
        let class = registry.operator_class(method, name, HSTORE, index_keys).by_default();
        class
            .operator("@>", containing)
            .commuted("<@", containing)
            .operator("?", |key| Ok(Search::prefix([key.bytes(), &[0]].concat())));
        class
            .operator("?|", |keys| Ok(Search::Or(with_each_key(keys))))
            .operator("?&", |keys| Ok(Search::And(with_each_key(keys))));
    }
}

/// The key, a zero, and then the value after a mark that it is not NULL.
fn pair_keys(value: Datum<'_>) -> impl Iterator<Item = Vec<u8>> {
    Hstore::stored_pairs(value.bytes())
        .map(|(key, value)| [key, &[0, value.is_some().into()], value.unwrap_or_default()].concat())
}

fn index_keys(value: Datum<'_>, keys: &mut dyn Keys) -> Result<()> {
    pair_keys(value).for_each(|key| keys.add(&key));
    Ok(())
}

fn containing(value: Datum<'_>) -> Result<Search> {
    Ok(Search::all_of(pair_keys(value)))
}

fn with_each_key(keys: Datum<'_>) -> Vec<Search> {
    strings(&Array::decode(keys.bytes())).flatten().map(|key| Search::prefix(key + "\0")).collect()
}

fn constructors(registry: &mut Registry) {
    for name in ["hstore", "tconvert"] {
        registry
            .scalar(name, [TEXT, TEXT], HSTORE)
            .rows(|key: &str, value: Option<&str>| Hstore(vec![(key.into(), value.map(String::from))]));
    }
    registry.scalar("hstore", [TEXT_ARRAY, TEXT_ARRAY], HSTORE).rows(|keys: Array, values: Option<Array>| {
        if keys.dimensions.len() > 1 || values.as_ref().is_some_and(|values| values.dimensions.len() > 1) {
            bail!(ARRAY_SUBSCRIPT_ERROR, "wrong number of array subscripts");
        }
        if values.as_ref().is_some_and(|values| values.dimensions != keys.dimensions) {
            bail!(ARRAY_SUBSCRIPT_ERROR, "arrays must have same bounds");
        }
        from_pairs(strings(&keys).zip(values.iter().flat_map(strings).chain(std::iter::repeat(None))))
    });
    registry.conversion(TEXT_ARRAY, HSTORE, Explicit).rows(|array: Array| match &array.dimensions[..] {
        [only] if only.len % 2 == 1 => bail!(ARRAY_SUBSCRIPT_ERROR, "array must have even number of elements"),
        [_, row] if row.len != 2 => bail!(ARRAY_SUBSCRIPT_ERROR, "array must have two columns"),
        [_, _, _, ..] => bail!(ARRAY_SUBSCRIPT_ERROR, "wrong number of array subscripts"),
        _ => from_pairs(strings(&array).step_by(2).zip(strings(&array).skip(1).step_by(2))),
    });
}

fn find<'a>(stored: &'a [u8], key: &[u8]) -> Option<Option<&'a [u8]>> {
    Hstore::stored_pairs(stored).find(|(own, _)| *own == key).map(|(_, value)| value)
}

fn lookups(registry: &mut Registry) {
    let value = |it: &[u8], key: &[u8]| find(it, key).flatten().map(Vec::from);
    registry.operator("->", "fetchval", [HSTORE, TEXT], TEXT).rows(value);
    registry.scalar("hstore_element", [HSTORE, TEXT], TEXT).hidden().rows(value);
    registry
        .operator("->", "slice_array", [HSTORE, TEXT_ARRAY], TEXT_ARRAY)
        .rows(|it: Hstore, keys: Array| Array { values: column(strings(&keys).map(|key| it.get(&key?)?)), ..keys });
    let exists = |it: &[u8], key: &[u8]| find(it, key).is_some();
    registry.operator("?", "exist", [HSTORE, TEXT], BOOL).rows(exists);
    registry.scalar("isexists", [HSTORE, TEXT], BOOL).rows(exists);
    for name in ["defined", "isdefined"] {
        registry.scalar(name, [HSTORE, TEXT], BOOL).rows(|it: &[u8], key: &[u8]| find(it, key).flatten().is_some());
    }
    registry
        .operator("?|", "exists_any", [HSTORE, TEXT_ARRAY], BOOL)
        .rows(|it: Hstore, keys: Array| strings(&keys).flatten().any(|key| it.get(&key).is_some()));
    registry
        .operator("?&", "exists_all", [HSTORE, TEXT_ARRAY], BOOL)
        .rows(|it: Hstore, keys: Array| strings(&keys).flatten().all(|key| it.get(&key).is_some()));
    // Both sides have their keys in one order.
    let contains = |whole: &[u8], part: &[u8]| {
        let mut own = Hstore::stored_pairs(whole);
        Hstore::stored_pairs(part).all(|pair| own.any(|it| it == pair))
    };
    registry.operator("@>", "hs_contains", TWO, BOOL).rows(contains);
    registry.operator("<@", "hs_contained", TWO, BOOL).rows(move |part: &[u8], whole: &[u8]| contains(whole, part));
}

fn changes(registry: &mut Registry) {
    registry.scalar("hstore_assign", [HSTORE, TEXT, TEXT], HSTORE).hidden().rows(
        |old: Option<Hstore>, value: Option<&str>, key: Option<&str>| {
            let key =
                key.ok_or_else(|| error!(NULL_VALUE_NOT_ALLOWED, "hstore subscript in assignment must not be null"))?;
            let pairs =
                [(key.into(), value.map(String::from))].into_iter().chain(old.into_iter().flat_map(|old| old.0));
            Result::Ok(Hstore::new(pairs))
        },
    );
    registry
        .operator("||", "hs_concat", TWO, HSTORE)
        .rows(|old: Hstore, new: Hstore| Hstore::new([new.0, old.0].concat()));
    registry
        .operator("-", "delete", [HSTORE, TEXT], HSTORE)
        .rows(|it: Hstore, key: &str| retained(it, |own, _| own != key));
    registry
        .operator("-", "delete", TWO, HSTORE)
        .rows(|it: Hstore, pairs: Hstore| retained(it, |key, value| pairs.get(key) != Some(value)));
    let by_keys = |wanted: bool| {
        move |it: Hstore, keys: Array| {
            let keys = as_set(&keys);
            retained(it, |key, _| keys.get(key).is_some() == wanted)
        }
    };
    registry.operator("-", "delete", [HSTORE, TEXT_ARRAY], HSTORE).rows(by_keys(false));
    registry.scalar("slice", [HSTORE, TEXT_ARRAY], HSTORE).rows(by_keys(true));
}

fn json_text(it: &Hstore, loose: bool) -> String {
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    let is_number = |text: &str| text.trim() == text && serde_json::from_str::<serde_json::Number>(text).is_ok();
    let member = |(key, value): &(String, Option<String>)| match value.as_deref() {
        None => format!("{}: null", quoted(key)),
        Some(flag @ ("t" | "f")) if loose => format!("{}: {}", quoted(key), flag == "t"),
        Some(number) if loose && is_number(number) => format!("{}: {number}", quoted(key)),
        Some(text) => format!("{}: {}", quoted(key), quoted(text)),
    };
    format!("{{{}}}", Vec::from_iter(it.0.iter().map(member)).join(", "))
}

fn conversions(registry: &mut Registry) {
    registry.json_forms.insert(HSTORE.oid(), |values, row| json_text(&Hstore::at(values, row), false));
    type Part = fn(&Hstore) -> Vector;
    for (array, set, part) in [("akeys", "skeys", keys as Part), ("avals", "svals", values)] {
        registry.scalar(array, [HSTORE], TEXT_ARRAY).rows(move |it: Hstore| Array::list(TEXT, part(&it)));
        registry.set_returning(set, [HSTORE], TEXT).table(move |call| {
            let it = arguments(call, |row| row.take::<Hstore>());
            Ok(Batch::from_vectors([part(&it)], it.0.len()))
        });
    }
    registry.set_returning("each", [HSTORE], RECORD).columns([("key", TEXT), ("value", TEXT)]).table(|call| {
        let it = arguments(call, |row| row.take::<Hstore>());
        Ok(Batch::from_vectors([keys(&it), values(&it)], it.0.len()))
    });
    let flat = |it: &Hstore| column(it.0.iter().flat_map(|(key, value)| [Some(key.as_str()), value.as_deref()]));
    registry
        .operator("%%", "hstore_to_array", [HSTORE], TEXT_ARRAY)
        .rows(move |it: Hstore| Array::list(TEXT, flat(&it)));
    registry.operator("%#", "hstore_to_matrix", [HSTORE], TEXT_ARRAY).rows(move |it: Hstore| {
        Array::shaped(TEXT, &[it.0.len() as i32, 2].map(|len| Dimension { lower: 1, len }), flat(&it))
    });
    for (ty, exact, loose) in
        [(JSON, "hstore_to_json", "hstore_to_json_loose"), (JSONB, "hstore_to_jsonb", "hstore_to_jsonb_loose")]
    {
        let convert =
            move |loose: bool| move |it: Hstore, format: &Format| parse_text(ty, &json_text(&it, loose), format);
        registry.conversion(HSTORE, ty, Explicit).rows(convert(false));
        registry.scalar(exact, [HSTORE], ty).rows(convert(false));
        registry.scalar(loose, [HSTORE], ty).rows(convert(true));
    }
}
