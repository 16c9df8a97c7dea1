//! `pg_trgm`: similarity of texts, and indexes for it and for patterns.

mod trigrams;

use std::sync::Arc;

use types::array::Array;
use types::format::float;
use types::named::*;
use types::{Result, Strings, Vector, bail};

use crate::index::{Datum, IndexMethod, Keys, Search};
use crate::kernel::{Memo, Output, map_rows};
use crate::{Call, Registry, regex};
use trigrams::{Trigram, of_text, similarity, word_similarity};

type Measure = fn(&[Trigram], &str) -> Result<f32>;

/// A setting, and its default.
type Threshold = (&'static str, f64);
const WHOLE: Threshold = ("pg_trgm.similarity_threshold", 0.3);
const WORD: Threshold = ("pg_trgm.word_similarity_threshold", 0.6);
const STRICT_WORD: Threshold = ("pg_trgm.strict_word_similarity_threshold", 0.5);

/// The symbols of a test and of the matching distance.
type Operators = (&'static str, &'static str);

pub(super) fn register(registry: &mut Registry) {
    let measures: [(&str, Measure, Threshold, &[Operators]); 3] = [
        ("similarity", similarity, WHOLE, &[("%", "<->")]),
        ("word_similarity", word_similarity::<false>, WORD, &[("<%", "<<->"), ("%>", "<->>")]),
        ("strict_word_similarity", word_similarity::<true>, STRICT_WORD, &[("<<%", "<<<->"), ("%>>", "<->>>")]),
    ];
    for (name, measure, setting, symbols) in measures {
        let args = [TEXT, TEXT];
        // Where the order does not matter, the operand that is constant is prepared once.
        let flips = move |call: &Call<'_>, commuted| commuted || setting == WHOLE && call.args[1].len() == 1;
        registry
            .scalar(name, args, FLOAT4)
            .strict_batch(move |call| measured(call, measure, flips(call, false), |it| it));
        for (&(test, distance), commuted) in symbols.iter().zip([false, true]) {
            let named =
                |suffix: &str| &*format!("{name}{suffix}{}_op", if commuted { "_commutator" } else { "" }).leak();
            registry.operator(test, named(""), args, BOOL).stable().strict_batch(move |call| {
                let least = threshold(call, setting)?;
                measured(call, measure, flips(call, commuted), |it| f64::from(it) >= least)
            });
            let far = move |call: &Call<'_>| measured(call, measure, flips(call, commuted), |it| 1.0 - it);
            registry.operator(distance, named("_dist"), args, FLOAT4).strict_batch(far);
        }
    }
    registry.scalar("show_trgm", [TEXT], TEXT_ARRAY).rows(show);
    registry
        .scalar("show_limit", [], FLOAT4)
        .stable()
        .rows(|call: &Call| threshold(call, WHOLE).map(|least| least as f32));
    registry.scalar("set_limit", [FLOAT4], FLOAT4).volatile().rows(|call: &Call, least: f32| {
        check(WHOLE.0, least.into())?;
        call.environment.set_setting(WHOLE.0, Some(&least.to_string()), false).map(|_| least)
    });
    for (method, name) in [(IndexMethod::Gin, "gin_trgm_ops"), (IndexMethod::Gist, "gist_trgm_ops")] {
        let class = registry.operator_class(method, name, TEXT, keys);
        class.operator("~~", like).operator("~~*", like).operator("~", matching).operator("~*", matching);
        class.operator("=", equal).commuted("=", equal);
        class.operator("%", |value| similar(value, WHOLE)).commuted("%", |value| similar(value, WHOLE));
        class.operator("%>", |value| similar(value, WORD)).commuted("<%", |value| similar(value, WORD));
        class.operator("%>>", |value| similar(value, STRICT_WORD)).commuted("<<%", |value| similar(value, STRICT_WORD));
        if method == IndexMethod::Gist {
            ["<->", "<->>", "<->>>"].into_iter().for_each(|symbol| _ = class.distance(symbol, false, ring));
            ["<->", "<<->", "<<<->"].into_iter().for_each(|symbol| _ = class.distance(symbol, true, ring));
        }
    }
}

fn check(name: &str, least: f64) -> Result<f64> {
    if !(0.0..=1.0).contains(&least) {
        bail!(INVALID_PARAMETER_VALUE, "{least} is outside the valid range for parameter \"{name}\" (0 .. 1)");
    }
    Ok(least)
}

fn threshold(call: &Call<'_>, setting: Threshold) -> Result<f64> {
    threshold_in(call.environment, setting)
}

fn threshold_in(environment: &dyn crate::Environment, (name, default): Threshold) -> Result<f64> {
    environment
        .setting(name)
        .filter(|text| !text.is_empty())
        .map_or(Ok(default), |text| check(name, float::parse(&text)?))
}

fn measured<R: Output>(call: &Call<'_>, measure: Measure, flipped: bool, finish: impl Fn(f32) -> R) -> Result<Vector> {
    let mut prepared = Memo::default();
    map_rows(call, |row| {
        let (first, second) = (row.take::<&str>()?, row.take::<&str>()?);
        let (sought, text) = if flipped { (second, first) } else { (first, second) };
        Some(prepared.get(sought, || Ok(of_text(sought))).and_then(|sought| measure(sought, text)).map(&finish))
    })
}

fn show(text: &str) -> Array {
    let mut all = of_text(text);
    all.sort_by_key(|run| run.map(|byte| byte as i8));
    let shown = all.iter().map(|run| match run.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b' ') {
        true => String::from_utf8_lossy(run).into_owned(),
        false => format!("0x{:02x}{:02x}{:02x}", run[0], run[1], run[2]),
    });
    Array::list(TEXT, Strings::from_iter(shown).into())
}

fn text(value: Datum<'_>) -> &str {
    str::from_utf8(value.bytes()).unwrap_or_default()
}

fn keys(value: Datum<'_>, keys: &mut dyn Keys) -> Result<()> {
    trigrams::each(text(value), |run| keys.add(&run));
    Ok(())
}

fn equal(value: Datum<'_>) -> Result<Search> {
    Ok(if value.ty.collation().is_deterministic() { Search::all_of(of_text(text(value))) } else { Search::All })
}

/// By every measure, a text that has `k` of the `n` trigrams sought is at most `k / n` similar.
fn most_similar(shared: usize, sought: &[Trigram]) -> f32 {
    trigrams::ratio(shared, sought.len(), shared)
}

fn sharing(shared: usize, sought: &[Trigram]) -> Search {
    Search::AtLeast(shared, sought.iter().map(Search::key).collect())
}

fn similar(value: Datum<'_>, setting: Threshold) -> Result<Search> {
    let sought = of_text(text(value));
    Ok(Search::Deferred(Arc::new(move |environment| {
        let least = threshold_in(environment, setting)?;
        let fewest = (0..=sought.len()).find(|&shared| f64::from(most_similar(shared, &sought)) >= least);
        Ok(fewest.map_or(Search::NOTHING, |shared| sharing(shared, &sought)))
    })))
}

/// Each step asks for fewer of the trigrams.
fn ring(value: Datum<'_>, step: u32) -> Result<Option<(f64, Search)>> {
    const PERCENTS: [usize; 5] = [70, 45, 30, 15, 1];
    let sought = of_text(text(value));
    let shared = PERCENTS.get(step as usize).map(|percent| (sought.len() * percent).div_ceil(100));
    let radius = |shared: usize| f64::from(1.0 - most_similar(shared - 1, &sought));
    Ok(shared.filter(|&shared| shared > 0).map(|shared| (radius(shared), sharing(shared, &sought))))
}

fn like(value: Datum<'_>) -> Result<Search> {
    Ok(Search::all_of(trigrams::of_like_pattern(text(value))))
}

fn matching(value: Datum<'_>) -> Result<Search> {
    let with_all = |pieces: Vec<String>| {
        let mut all = Vec::new();
        pieces.iter().for_each(|piece| trigrams::add_piece(piece, false, false, &mut all));
        Search::all_of(all)
    };
    Ok(Search::Or(regex::required_texts(text(value))?.into_iter().map(with_all).collect()))
}
