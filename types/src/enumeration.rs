//! Enums.
//!
//! A value is its label's key: a few bytes that sort as the labels do. A key never changes, and there is always room
//! for another between two, so adding or renaming a label leaves stored rows and indexes as they are.

use serde::{Deserialize, Serialize};

use crate::format::Format;
use crate::{Oid, Result, Type, bail, error};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Label {
    pub oid: Oid,
    pub name: String,
    /// It never ends in a zero.
    pub key: Vec<u8>,
    /// `pg_enum.enumsortorder`, which is only shown.
    pub order: f32,
}

/// In order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Labels(pub Vec<Label>);

impl Labels {
    pub fn position(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|label| label.name == name)
    }

    pub fn with_key(&self, key: &[u8]) -> Option<&Label> {
        self.0.binary_search_by(|label| label.key.as_slice().cmp(key)).ok().map(|position| &self.0[position])
    }

    pub fn insert(&mut self, position: usize, oid: Oid, name: String) {
        let neighbours = |labels: &[Label]| (labels[..position].last().cloned(), labels.get(position).cloned());
        let order = |labels: &[Label]| match neighbours(labels) {
            (None, None) => Some(1.0),
            (Some(before), None) => Some(before.order + 1.0),
            (None, Some(after)) => Some(after.order - 1.0),
            (Some(before), Some(after)) => Some((before.order + after.order) / 2.0)
                .filter(|&middle| middle != before.order && middle != after.order),
        };
        let order = order(&self.0).unwrap_or_else(|| {
            self.0.iter_mut().zip(1..).for_each(|(label, number)| label.order = number as f32);
            position as f32 + 0.5
        });
        let (before, after) = neighbours(&self.0);
        let key = key_between(before.as_ref().map_or(&[], |label| &label.key), after.as_ref().map(|label| &*label.key));
        self.0.insert(position, Label { oid, name, key, order });
    }
}

/// Keys are fractions in base 256. Labels are mostly appended, so that takes a small step, and all else halves the gap.
fn key_between(low: &[u8], mut high: Option<&[u8]>) -> Vec<u8> {
    let mut key = Vec::new();
    loop {
        let floor = low.get(key.len()).map_or(0, |&digit| u16::from(digit));
        let ceiling = high.map_or(256, |high| high.get(key.len()).map_or(0, |&digit| u16::from(digit)));
        if ceiling - floor > 1 {
            key.push(if high.is_none() { floor + 1 } else { floor.midpoint(ceiling) } as u8);
            return key;
        }
        key.push(floor as u8);
        high = high.filter(|_| ceiling == floor);
    }
}

pub(crate) fn parse(ty: Type, name: &str, format: &Format<'_>, out: &mut Vec<u8>) -> Result<()> {
    let catalog = format.catalog()?;
    let labels = catalog.labels(ty)?;
    let Some(position) = labels.position(name) else {
        let ty = format.type_name(ty);
        bail!(INVALID_TEXT_REPRESENTATION, "invalid input value for enum {ty}: \"{name}\"");
    };
    check_usable(ty, &labels.0[position], format)?;
    out.extend_from_slice(&labels.0[position].key);
    Ok(())
}

/// A label that this transaction has added to an older enum may yet be rolled back.
pub fn check_usable(ty: Type, label: &Label, format: &Format<'_>) -> Result<()> {
    if format.catalog()?.is_new_label(ty, label) {
        let (name, ty) = (&label.name, format.type_name(ty));
        return Err(error!(UNSAFE_NEW_ENUM_VALUE_USAGE, "unsafe use of new value \"{name}\" of enum type {ty}")
            .hint("New enum values must be committed before they can be used."));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_stay_in_order_wherever_labels_are_added() {
        for seed in 0..20 {
            let (mut random, mut labels) = (fastrand::Rng::with_seed(seed), Labels::default());
            for count in 0..600usize {
                let position = [0, count, count.min(1), count.saturating_sub(1), random.usize(..=count)];
                labels.insert(position[seed as usize % 5], Oid(count as u32), String::new());
            }
            assert!(labels.0.is_sorted_by(|a, b| a.key < b.key && a.order < b.order), "seed {seed}");
        }
    }
}
