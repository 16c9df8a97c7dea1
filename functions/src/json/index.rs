//! The GIN operator classes of `jsonb`.
//!
//! Each scalar gives one key: a hash of the keys that lead to it and of its value. Arrays leave no trace in that, as
//! containment and lax paths need. `jsonb_ops` adds the strings that `?` finds.

use types::array::Array;
use types::json::{Item, Jsonb, Step};
use types::jsonpath::{Accessor, Expr, Operator, Path};
use types::named::JSONB;
use types::{CompareOp, Result};

use super::contain::present;
use crate::Registry;
use crate::index::{Datum, IndexMethod, Keys, MakeKeys, Search};

pub(super) fn register(registry: &mut Registry) {
    let classes: [(_, MakeKeys); 2] = [
        ("jsonb_path_ops", scalar_keys),
        ("jsonb_ops", |value, keys| {
            let whole = Jsonb(value.bytes());
            let strings = whole.elements().chain([whole]).filter_map(Jsonb::string);
            whole.members().map(|(key, _)| key).chain(strings).for_each(|name| keys.add(&name_key(name)));
            scalar_keys(value, keys)
        }),
    ];
    for (name, keys) in classes {
        let class = registry.operator_class(IndexMethod::Gin, name, JSONB, keys);
        class.operator("@>", containing).commuted("<@", containing);
        class.operator("@?", |path| Ok(with_items(&parse(path)?.expr, None)));
        class.operator("@@", |path| Ok(where_true(&parse(path)?.expr, None)));
        if name == "jsonb_ops" {
            class.by_default().operator("?", |name| Ok(Search::key(name_key(name.bytes())).exact()));
            class.operator("?|", |names| {
                Ok(Search::any_of(present(&Array::decode(names.bytes())).map(name_key)).exact())
            });
            class.operator("?&", |names| Ok(Search::all_of(present(&Array::decode(names.bytes())).map(name_key))));
        }
    }
}

/// FNV-1a, which can be continued. Keys are stored, so it must not change.
#[derive(Clone, Copy)]
struct Trail(u64);

impl Trail {
    const ROOT: Self = Self(0xcbf2_9ce4_8422_2325);

    fn then(self, bytes: &[u8]) -> Self {
        Self(
            bytes.iter().chain(&[0]).fold(self.0, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)),
        )
    }

    fn key(self, scalar: Jsonb<'_>) -> [u8; 9] {
        let hash = match scalar.item() {
            Item::Number(number) => self.then(number.trimmed().to_string().as_bytes()),
            _ => self.then(scalar.0),
        };
        let mut key = [b'v'; 9];
        key[1..].copy_from_slice(&hash.0.to_be_bytes());
        key
    }
}

fn name_key(name: &[u8]) -> Vec<u8> {
    [b"k", name].concat()
}

fn each_scalar(value: Jsonb<'_>, mut visit: impl FnMut([u8; 9])) {
    let (mut trail, mut open) = (Trail::ROOT, Vec::new());
    for step in value.walk() {
        match step {
            Step::Begin(_) => open.push(trail),
            Step::End(_) => trail = open.pop().and(open.last().copied()).unwrap_or(Trail::ROOT),
            Step::Key(key) => trail = open.last().map_or(trail, |object| object.then(key)),
            Step::Scalar(scalar) => visit(trail.key(scalar)),
        }
    }
}

fn scalar_keys(value: Datum<'_>, keys: &mut dyn Keys) -> Result<()> {
    each_scalar(Jsonb(value.bytes()), |key| keys.add(&key));
    Ok(())
}

fn containing(inner: Datum<'_>) -> Result<Search> {
    let mut keys = Vec::new();
    each_scalar(Jsonb(inner.bytes()), |key| keys.push(key));
    Ok(Search::all_of(keys))
}

fn parse(path: Datum<'_>) -> Result<Path> {
    Path::parse(&String::from_utf8_lossy(path.bytes()))
}

/// Where the items of an expression lie, if that is known, and what the filters on the way require.
fn follow(expr: &Expr, current: Option<Trail>, required: &mut Vec<Search>) -> Option<Trail> {
    match expr {
        Expr::Root => Some(Trail::ROOT),
        Expr::Current => current,
        Expr::Chain(start, accessors) => {
            accessors.iter().try_fold(follow(start, current, required)?, |trail, accessor| {
                match accessor {
                    Accessor::Member(key) => return Some(trail.then(key.as_bytes())),
                    Accessor::Filter(condition) => required.push(where_true(condition, Some(trail))),
                    Accessor::AllElements | Accessor::Elements(_) => {}
                    _ => return None,
                }
                Some(trail)
            })
        }
        _ => None,
    }
}

fn with_items(expr: &Expr, current: Option<Trail>) -> Search {
    let mut required = Vec::new();
    follow(expr, current, &mut required);
    Search::And(required)
}

fn where_true(condition: &Expr, current: Option<Trail>) -> Search {
    match condition {
        Expr::Exists(inner) => with_items(inner, current),
        Expr::Binary(Operator::And, left, right) => {
            Search::And(vec![where_true(left, current), where_true(right, current)])
        }
        Expr::Binary(Operator::Or, left, right) => {
            Search::Or(vec![where_true(left, current), where_true(right, current)])
        }
        Expr::Binary(Operator::Compare(CompareOp::Eq), left, right) => {
            let ((items, Expr::Literal(value)) | (Expr::Literal(value), items)) = (&**left, &**right) else {
                return Search::All;
            };
            let mut required = Vec::new();
            let trail = follow(items, current, &mut required);
            required.extend(trail.map(|trail| Search::key(trail.key(Jsonb(value)))));
            Search::And(required)
        }
        _ => Search::All,
    }
}
