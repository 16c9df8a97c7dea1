//! Places in a server's history: `pg_lsn` and `pg_snapshot`.

use super::{Scalar, bad_binary, put, sent};
use crate::format::{Format, Message, invalid_syntax};
use crate::{Result, Type, Value, Vector};

/// Stored with its top bit flipped, so that signed order is right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lsn(pub u64);

impl Scalar for Lsn {
    fn at(vector: &Vector, row: usize) -> Self {
        Self((vector.values::<i64>()[row] ^ i64::MIN) as u64)
    }

    fn to_value(&self) -> Value {
        (self.0 as i64 ^ i64::MIN).into()
    }

    fn parse(ty: Type, text: &str, _: &Format<'_>) -> Result<Self> {
        let half = |digits: &str| {
            u64::from_str_radix(digits, 16).ok().filter(|_| digits.len() <= 8 && !digits.starts_with('+'))
        };
        let value = text.split_once('/').and_then(|(high, low)| Some(half(high)? << 32 | half(low)?));
        value.map(Self).ok_or_else(|| invalid_syntax(ty, text))
    }

    fn write_text(&self, _: Type, _: &Format<'_>, out: &mut Vec<u8>) {
        put(format_args!("{:X}/{:X}", self.0 >> 32, self.0 as u32), out);
    }

    fn receive(_: Type, message: &mut Message<'_>) -> Result<Self> {
        message.take().map(u64::from_be_bytes).map(Self)
    }

    fn send(&self, _: Type, out: &mut Vec<u8>) {
        out.extend(self.0.to_be_bytes());
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Snapshot {
    /// Every earlier transaction had ended.
    pub xmin: u64,
    /// No transaction from this one on had ended.
    pub xmax: u64,
    /// In order.
    pub running: Vec<u64>,
}

impl Snapshot {
    fn checked(xmin: u64, xmax: u64, mut running: Vec<u64>) -> Option<Self> {
        running.dedup();
        let within = running.is_sorted() && running.iter().all(|xid| (xmin..xmax).contains(xid));
        (xmin as u32 != 0 && xmax as u32 != 0 && xmin <= xmax && within).then_some(Self { xmin, xmax, running })
    }

    pub fn sees(&self, xid: u64) -> bool {
        xid < self.xmax && self.running.binary_search(&xid).is_err()
    }
}

impl Scalar for Snapshot {
    fn at(vector: &Vector, row: usize) -> Self {
        Self::receive(Type::PG_SNAPSHOT, &mut Message(vector.strings().get(row))).unwrap_or_default()
    }

    fn to_value(&self) -> Value {
        sent(self, Type::PG_SNAPSHOT)
    }

    fn parse(_: Type, text: &str, _: &Format<'_>) -> Result<Self> {
        let read = || {
            let (xmin, (xmax, list)) =
                text.split_once(':').and_then(|(xmin, rest)| Some((xmin, rest.split_once(':')?)))?;
            let running = list.split_terminator(',').map(|xid| xid.parse().ok()).collect::<Option<_>>()?;
            Self::checked(xmin.parse().ok()?, xmax.parse().ok()?, running)
        };
        read().ok_or_else(|| invalid_syntax(Type::PG_SNAPSHOT, text))
    }

    fn write_text(&self, _: Type, _: &Format<'_>, out: &mut Vec<u8>) {
        let running = Vec::from_iter(self.running.iter().map(u64::to_string)).join(",");
        put(format_args!("{}:{}:{running}", self.xmin, self.xmax), out);
    }

    fn receive(_: Type, message: &mut Message<'_>) -> Result<Self> {
        let count = message.integer()?;
        let mut xid = || message.take().map(u64::from_be_bytes);
        let (xmin, xmax, running) = (xid()?, xid()?, (0..count).map(|_| xid()).collect::<Result<_>>()?);
        Self::checked(xmin, xmax, running).ok_or_else(|| bad_binary("invalid external pg_snapshot data"))
    }

    fn send(&self, _: Type, out: &mut Vec<u8>) {
        out.extend((self.running.len() as u32).to_be_bytes());
        out.extend([self.xmin, self.xmax].iter().chain(&self.running).flat_map(|xid| xid.to_be_bytes()));
    }
}
