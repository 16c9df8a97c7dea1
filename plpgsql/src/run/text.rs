//! A long string that a loop can add to without copying what it has so far.

use types::{Result, Value, character};

use super::Frame;
use super::formula::Formula;
use super::variable::Slot;
use crate::tree::VariableId;

/// A shorter string is as cheap to copy.
const LONG: usize = 256;

#[derive(Clone)]
pub(super) struct Text {
    bytes: Vec<u8>,
    /// Until the next change.
    packed: Option<Value>,
}

impl Text {
    pub fn pack(&mut self) -> Value {
        self.packed.get_or_insert_with(|| Value::Bytes(self.bytes[..].into())).clone()
    }
}

impl Frame<'_> {
    /// Carries out `variable := variable || …`. False if the formula is another, or the string is short.
    pub(super) fn extend_text(&mut self, variable: VariableId, formula: &Formula) -> Result<bool> {
        let len = match &self.slots[variable] {
            Slot::Scalar(Value::Bytes(bytes)) if bytes.len() >= LONG => bytes.len(),
            Slot::Text(text) => text.bytes.len(),
            _ => return Ok(false),
        };
        let Some(parts) = formula.suffixes_of(variable) else { return Ok(false) };
        let (mut suffix, mut is_null) = (Vec::new(), false);
        for part in parts {
            match self.compute(part)? {
                Value::Bytes(bytes) => suffix.extend_from_slice(&bytes),
                other => match other.as_i64() {
                    Some(number) => suffix.extend(number.to_string().bytes()),
                    None => is_null = true,
                },
            }
        }
        if is_null {
            return self.store(variable, Value::Null).map(|()| true);
        }
        character::check_size(len + suffix.len())?;
        match &mut self.slots[variable] {
            Slot::Text(text) => {
                text.bytes.append(&mut suffix);
                text.packed = None;
            }
            Slot::Scalar(Value::Bytes(bytes)) => {
                let bytes = [bytes, &suffix[..]].concat();
                self.slots[variable] = Slot::Text(Box::new(Text { bytes, packed: None }));
            }
            _ => unreachable!("a formula changes no string"),
        }
        Ok(true)
    }
}
