//! `inet` and `cidr`.
//!
//! A value is stored as its family, its network, the length of its mask and its whole address, which sorts rightly.

use std::net::{Ipv4Addr, Ipv6Addr};

use super::{Scalar, bad_binary, put};
use crate::format::{Format, Message, invalid_syntax};
use crate::{Result, Type, Value, Vector, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inet {
    pub address: u128,
    /// 32 or 128.
    pub width: u8,
    pub mask_len: u8,
}

impl Inet {
    /// The bits that an address of this family has.
    pub fn all_bits(self) -> u128 {
        u128::MAX >> (128 - self.width)
    }

    pub fn host_mask(self) -> u128 {
        self.all_bits().checked_shr(self.mask_len.into()).unwrap_or(0)
    }

    #[must_use]
    pub fn network(self) -> Self {
        Self { address: self.address & !self.host_mask(), ..self }
    }

    /// The two may be the same network.
    pub fn contains(self, other: Self) -> bool {
        self.mask_len <= other.mask_len && Self { mask_len: self.mask_len, ..other }.network() == self.network()
    }

    pub fn host(self) -> String {
        match self.address {
            address if self.width == 32 => Ipv4Addr::from(address as u32).to_string(),
            address @ 0x1_0000..0x1_0000_0000 => format!("::{}", Ipv4Addr::from(address as u32)),
            address => Ipv6Addr::from(address).to_string(),
        }
    }

    fn put_address(self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.address.to_be_bytes()[16 - usize::from(self.width / 8)..]);
    }

    fn parse_any(text: &str, is_network: bool) -> Option<Self> {
        let decimal = |digits: &str| digits.parse::<u8>().ok().filter(|_| !digits.starts_with('+'));
        let (address, mask_len) = match text.split_once('/') {
            Some((address, digits)) => (address, Some(decimal(digits)?)),
            None => (text, None),
        };
        if address.contains(':') {
            return Some(Self {
                address: address.parse::<Ipv6Addr>().ok()?.into(),
                width: 128,
                mask_len: mask_len.unwrap_or(128),
            });
        }
        let octets: Vec<u8> = match address.strip_prefix("0x").or(address.strip_prefix("0X")) {
            Some(hex) if is_network && !hex.is_empty() => {
                let mut octets = Vec::new();
                crate::format::bytea::parse_hex(&format!("{hex}{}", "0".repeat(hex.len() % 2)), &mut octets).ok()?;
                octets
            }
            _ => address
                .strip_suffix('.')
                .filter(|_| !is_network)
                .unwrap_or(address)
                .split('.')
                .map(decimal)
                .collect::<Option<_>>()?,
        };
        let given = Some(octets.len()).filter(|&count| count <= 4)? as u8 * 8;
        let mask_len = match (mask_len, octets[0]) {
            (Some(len), _) if is_network || len / 8 * 8 <= given => len,
            // Without a length, a network has that of its class.
            (None, 224) if is_network && given == 8 => 4,
            (None, 240..) if is_network => 32,
            (None, 192..224) if is_network => given.max(24),
            (None, 128..192) if is_network => given.max(16),
            (None, _) if is_network || given == 32 => given,
            _ => return None,
        };
        Some(Self { address: big_endian(&octets) << (32 - given), width: 32, mask_len })
    }
}

fn big_endian(bytes: &[u8]) -> u128 {
    bytes.iter().fold(0, |sum, &byte| sum << 8 | u128::from(byte))
}

const RIGHT_OF_MASK: &str = "Value has bits set to right of mask.";

impl Scalar for Inet {
    fn at(vector: &Vector, row: usize) -> Self {
        let bytes = vector.strings().get(row);
        let (width, rest) = (bytes[0], &bytes[1 + usize::from(bytes[0] / 8)..]);
        Self { address: big_endian(&rest[1..]), width, mask_len: rest[0] }
    }

    fn to_value(&self) -> Value {
        let mut bytes = vec![self.width];
        self.network().put_address(&mut bytes);
        bytes.push(self.mask_len);
        self.put_address(&mut bytes);
        bytes.into()
    }

    fn parse(ty: Type, text: &str, _: &Format<'_>) -> Result<Self> {
        match Self::parse_any(text, ty.is(Type::CIDR)).filter(|value| value.mask_len <= value.width) {
            Some(value) if ty.is(Type::CIDR) && value != value.network() => {
                Err(error!(INVALID_TEXT_REPRESENTATION, "invalid cidr value: \"{text}\"").detail(RIGHT_OF_MASK))
            }
            value => value.ok_or_else(|| invalid_syntax(ty, text)),
        }
    }

    fn write_text(&self, ty: Type, _: &Format<'_>, out: &mut Vec<u8>) {
        put(self.host(), out);
        if ty.is(Type::CIDR) || self.mask_len < self.width {
            put(format_args!("/{}", self.mask_len), out);
        }
    }

    fn receive(ty: Type, message: &mut Message<'_>) -> Result<Self> {
        let [family, mask_len, _, len] = message.take()?;
        let width = if family == 2 { 32 } else { 128 };
        let fault = match family {
            2 | 3 if mask_len > width => "bits",
            2 | 3 if len != width / 8 => "length",
            2 | 3 => {
                let value = Self { address: big_endian(message.bytes(len.into())?), width, mask_len };
                return match ty.is(Type::CIDR) && value != value.network() {
                    true => Err(bad_binary("invalid external \"cidr\" value").detail(RIGHT_OF_MASK)),
                    false => Ok(value),
                };
            }
            _ => "address family",
        };
        Err(bad_binary(format!("invalid {fault} in external \"{ty}\" value")))
    }

    fn send(&self, ty: Type, out: &mut Vec<u8>) {
        out.extend([if self.width == 32 { 2 } else { 3 }, self.mask_len, ty.is(Type::CIDR).into(), self.width / 8]);
        self.put_address(out);
    }
}
