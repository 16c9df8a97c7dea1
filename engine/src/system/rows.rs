//! Building the rows of a system table.

use std::sync::Arc;

use catalog::{Database, Relation};
use storage::am::ScanKey;
use types::array::{Array, Dimension};
use types::format::{Format, parse_text};
use types::{Batch, CompareOp, Oid, Physical, Result, Type, Value, Vector, oid};

use super::{SystemTable, declared_columns};
use crate::Environment;

/// Gives the next row some of its values. A value is computed only if the query uses its column.
macro_rules! fields {
    ($rows:expr, $($name:ident: $value:expr),* $(,)?) => {{
        $(if let Some(slot) = $rows.slot(stringify!($name)) {
            let value = $crate::system::rows::Field::into_value($value);
            $rows.set(slot, &value);
        })*
    }};
}
pub(super) use fields;

/// Gives the next row the rest of its values, and adds it.
macro_rules! row {
    ($rows:expr, $($fields:tt)*) => {{
        $crate::system::rows::fields!($rows, $($fields)*);
        $rows.end_row();
    }};
}
pub(super) use row;

struct Slot {
    name: &'static str,
    unset: Value,
    values: Vector,
}

pub(super) struct Rows<'a> {
    pub environment: &'a Environment,
    pub database: &'a Database,
    table: &'static SystemTable,
    /// The columns that the scan's keys require to equal something.
    fixed: Vec<(&'static str, &'a Value)>,
    keys: &'a [ScanKey],
    slots: Vec<Slot>,
    len: usize,
}

impl<'a> Rows<'a> {
    /// The table's rows, with the columns at `positions`. Some that fail `keys` may be left out.
    pub fn compute(
        table: &'static SystemTable,
        environment: &'a Environment,
        positions: &[usize],
        keys: &'a [ScanKey],
    ) -> Result<Batch> {
        let columns: Vec<_> = declared_columns(table.columns).collect();
        let fixed = keys.iter().filter_map(|key| match key {
            ScanKey::Compare { column, op: CompareOp::Eq, value } => Some((columns[*column].0, value)),
            _ => None,
        });
        let slots = positions.iter().map(|&position| {
            let (name, ty, text) = columns[position];
            let unset = match (text, ty.oid()) {
                (Some("null"), _) => Value::Null,
                (Some(text), _) => parse_text(ty, text, &Format::default())?,
                (None, oid::BOOL) => false.into(),
                (None, oid::TIMESTAMPTZ) => Value::Null,
                (None, _) if ty.physical() == Physical::Bytes => Value::Null,
                (None, _) => 0.into(),
            };
            Ok(Slot { name, unset, values: Vector::new(ty.physical()) })
        });
        let (fixed, slots) = (fixed.collect(), slots.collect::<Result<_>>()?);
        let mut rows = Self { environment, database: environment.catalog(), table, fixed, keys, slots, len: 0 };
        (table.rows)(&mut rows)?;
        Ok(Batch::new(rows.slots.into_iter().map(|slot| Arc::new(slot.values)).collect(), rows.len))
    }

    pub fn slot(&self, name: &str) -> Option<usize> {
        debug_assert!(self.len > 0 || declared_columns(self.table.columns).any(|column| column.0 == name), "{name}");
        self.slots.iter().position(|slot| slot.name == name)
    }

    pub fn set(&mut self, slot: usize, value: &Value) {
        push(&mut self.slots[slot].values, value);
    }

    pub fn end_row(&mut self) {
        self.len += 1;
        for slot in self.slots.iter_mut().filter(|slot| slot.values.len() < self.len) {
            push(&mut slot.values, &slot.unset);
        }
    }

    /// What the scan requires the column to equal.
    pub fn fixed(&self, column: &str) -> Option<&'a Value> {
        self.fixed.iter().find(|(name, _)| *name == column).map(|(_, value)| *value)
    }

    /// What the scan's keys require an OID column to be.
    pub fn fixed_oid(&self, column: &str) -> Option<Oid> {
        self.fixed(column).and_then(Value::as_i64).map(|oid| Oid(oid as u32))
    }

    /// Whether the scan lets a `"char"` column have this value.
    pub fn allows(&self, column: &str, letter: char) -> bool {
        self.fixed(column).and_then(Value::as_i64).is_none_or(|wanted| wanted == letter as i64)
    }

    /// The OIDs that joins leave possible in a column.
    pub fn span(&self, column: &str) -> std::ops::RangeInclusive<Oid> {
        let position = declared_columns(self.table.columns).position(|(name, ..)| name == column);
        let spans = self.keys.iter().filter_map(|key| match key {
            ScanKey::Join { column, filter } if Some(*column) == position => Some(filter.span().into_inner()),
            _ => None,
        });
        let (low, high) = spans.fold((0, u32::MAX.into()), |(low, high), (min, max)| (min.max(low), max.min(high)));
        if low > high { Oid(1)..=Oid(0) } else { Oid(low as u32)..=Oid(high as u32) }
    }

    /// The objects whose OID may stand in `column`: one if the scan looks it up, and otherwise all.
    pub fn objects(&self, column: &str) -> Vec<&'a catalog::Object> {
        match self.fixed_oid(column) {
            Some(oid) => self.database.object(oid).into_iter().collect(),
            None => self.database.objects().collect(),
        }
    }

    /// Leaves out the items whose OID, in `column`, fails a key on that column alone, such as one from a join.
    pub fn passing<T>(&self, column: &str, mut items: Vec<T>, oid: impl Fn(&T) -> Oid) -> Vec<T> {
        let position = declared_columns(self.table.columns).position(|(name, ..)| name == column);
        for key in self.keys {
            let mut is_on_column = true;
            key.for_each_column(&mut |other| is_on_column &= Some(other) == position);
            if is_on_column {
                let oids = Vector::from(items.iter().map(|item| i64::from(oid(item).0)).collect::<Vec<_>>());
                let mut passed = key.evaluate(items.len(), &|_| (Type::OID, &oids)).into_iter();
                items.retain(|_| passed.next() == Some(true));
            }
        }
        items
    }

    /// The relations whose OID may stand in `column`: one if the scan looks it up, and otherwise all.
    pub fn relations(&self, column: &str) -> Vec<Relation> {
        let database = self.database;
        if let Some(oid) = self.fixed_oid(column) {
            return database.relation(oid).into_iter().collect();
        }
        let Some(name) = self.fixed("relname").and_then(Value::as_str) else {
            let possible = self.passing(column, database.objects_within(self.span(column)).collect(), |it| it.oid());
            return possible.into_iter().filter_map(catalog::Object::as_relation).collect();
        };
        let mut named: Vec<_> =
            database.schemas().filter_map(|schema| database.relation_named(schema.oid, name)).collect();
        named.sort_by_key(Relation::oid);
        named
    }
}

/// Integers of any width are given for a column, and take its width here.
fn push(vector: &mut Vector, value: &Value) {
    match (value.as_i64(), vector.physical()) {
        (Some(number), Physical::I16) => vector.push(&Value::I16(number as i16)),
        (Some(number), Physical::I32) => vector.push(&Value::I32(number as i32)),
        (Some(number), Physical::I64) => vector.push(&Value::I64(number)),
        (Some(number), Physical::F32) => vector.push(&Value::F32(number as f32)),
        _ => vector.push(value),
    }
}

/// What a column can be set to.
pub(super) trait Field {
    fn into_value(self) -> Value;
}

macro_rules! fields {
    ($($ty:ty => |$value:ident| $conversion:expr),* $(,)?) => {$(
        impl Field for $ty {
            fn into_value(self) -> Value {
                let $value = self;
                $conversion.into()
            }
        }
    )*};
}

fields! {
    Value => |value| value, bool => |value| value, Oid => |value| value, &str => |value| value,
    String => |value| value, &String => |value| value.as_str(), char => |value| value as i64,
    i16 => |value| value, i32 => |value| value, i64 => |value| value, u16 => |value| i64::from(value),
    u32 => |value| i64::from(value), u64 => |value| value as i64, usize => |value| value as i64,
    Type => |value| value.catalog_oid(),
}

impl<T: Field> Field for Option<T> {
    fn into_value(self) -> Value {
        self.map_or(Value::Null, Field::into_value)
    }
}

/// A value of any array type. `int2vector` and `oidvector` count from zero.
pub(super) fn array(ty: Type, items: impl IntoIterator<Item = impl Field>) -> Value {
    let element = ty.element().expect("an array type");
    let mut values = Vector::new(element.physical());
    items.into_iter().for_each(|item| push(&mut values, &item.into_value()));
    let mut array = Array::list(element, values);
    if matches!(ty.oid(), oid::INT2VECTOR | oid::OIDVECTOR) {
        array.dimensions.iter_mut().for_each(|Dimension { lower, .. }| *lower = 0);
    }
    array.to_value()
}

/// NULL in place of an empty array, as most of the catalog has it.
pub(super) fn array_or_null(ty: Type, items: impl IntoIterator<Item = impl Field>) -> Option<Value> {
    let mut items = items.into_iter().peekable();
    items.peek().is_some().then(|| array(ty, items))
}
