//! One value inside a row or a range: a byte for its form, and then its little-endian bytes.

use crate::vector::take_array;
use crate::{Data, Value, Vector};

const NULL: u8 = 0;
const BOOL: u8 = 1;
const I16: u8 = 2;
const I32: u8 = 3;
const I64: u8 = 4;
const I128: u8 = 5;
const F32: u8 = 6;
const F64: u8 = 7;
/// The scale, and then the units.
const DECIMAL: u8 = 8;
/// After an 8-bit length.
const SHORT_BYTES: u8 = 9;
/// After a 32-bit length.
const LONG_BYTES: u8 = 10;

#[derive(Clone, Copy)]
pub struct Datum<'a> {
    form: u8,
    bytes: &'a [u8],
}

fn put(form: u8, bytes: &[u8], out: &mut Vec<u8>) {
    out.push(form);
    match form {
        SHORT_BYTES => out.push(bytes.len() as u8),
        LONG_BYTES => out.extend((bytes.len() as u32).to_le_bytes()),
        _ => {}
    }
    out.extend_from_slice(bytes);
}

fn put_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    put(if bytes.len() <= u8::MAX.into() { SHORT_BYTES } else { LONG_BYTES }, bytes, out);
}

pub(crate) fn encode_value(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Null => out.push(NULL),
        Value::Bool(value) => put(BOOL, &[u8::from(*value)], out),
        Value::I16(value) => put(I16, &value.to_le_bytes(), out),
        Value::I32(value) => put(I32, &value.to_le_bytes(), out),
        Value::I64(value) => put(I64, &value.to_le_bytes(), out),
        Value::I128(value) => put(I128, &value.to_le_bytes(), out),
        Value::F32(value) => put(F32, &value.to_le_bytes(), out),
        Value::F64(value) => put(F64, &value.to_le_bytes(), out),
        Value::Decimal(units, scale) => {
            out.extend([DECIMAL, *scale]);
            out.extend(units.to_le_bytes());
        }
        Value::Bytes(bytes) => put_bytes(bytes, out),
    }
}

pub(crate) fn encode_row(vector: &Vector, row: usize, out: &mut Vec<u8>) {
    match &vector.data {
        Data::Bytes(strings) if !vector.is_null(row) => put_bytes(strings.get(row), out),
        _ => encode_value(&vector.value(row), out),
    }
}

impl<'a> Datum<'a> {
    pub const NULL: Self = Self { form: NULL, bytes: &[] };

    #[inline]
    pub(crate) fn take(bytes: &mut &'a [u8]) -> Self {
        let [form] = take_array(bytes);
        let len = match form {
            SHORT_BYTES => u8::from_le_bytes(take_array(bytes)).into(),
            LONG_BYTES => u32::from_le_bytes(take_array(bytes)) as usize,
            _ => [0, 1, 2, 4, 8, 16, 4, 8, 9][usize::from(form)],
        };
        Self { form, bytes: bytes.split_off(..len).expect("a stored value is whole") }
    }

    pub(crate) fn encode(self, out: &mut Vec<u8>) {
        put(self.form, self.bytes, out);
    }

    pub fn is_null(self) -> bool {
        self.form == NULL
    }

    /// Of a value of varying length.
    pub fn as_bytes(self) -> Option<&'a [u8]> {
        (self.form >= SHORT_BYTES).then_some(self.bytes)
    }

    pub fn to_value(self) -> Value {
        let bytes = &mut { self.bytes };
        match self.form {
            NULL => Value::Null,
            BOOL => (bytes[0] != 0).into(),
            I16 => i16::from_le_bytes(take_array(bytes)).into(),
            I32 => i32::from_le_bytes(take_array(bytes)).into(),
            I64 => i64::from_le_bytes(take_array(bytes)).into(),
            I128 => i128::from_le_bytes(take_array(bytes)).into(),
            F32 => f32::from_le_bytes(take_array(bytes)).into(),
            F64 => f64::from_le_bytes(take_array(bytes)).into(),
            DECIMAL => {
                let [scale] = take_array(bytes);
                Value::Decimal(i64::from_le_bytes(take_array(bytes)), scale)
            }
            _ => self.bytes.into(),
        }
    }

    pub fn push_to(self, out: &mut Vector) {
        match (self.as_bytes(), &mut out.data) {
            (Some(bytes), Data::Bytes(strings)) => {
                strings.push(bytes);
                out.nulls.iter_mut().for_each(|nulls| nulls.push(false));
            }
            _ => out.push(&self.to_value()),
        }
    }
}
