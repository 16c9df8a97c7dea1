//! Hashes, encodings and single bytes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use crc_fast::CrcAlgorithm;
use md5::{Digest, Md5};
use sha2::{Sha224, Sha256, Sha384, Sha512};
use types::format::bytea;
use types::named::*;
use types::{Error, Result, bail, error};

use super::part::put;
use crate::CastContext::Explicit;
use crate::Registry;

pub(super) fn register(registry: &mut Registry) {
    for ty in [TEXT, BYTEA] {
        registry.scalar("md5", [ty], TEXT).infallible().writes(|bytes: &[u8], out: &mut Vec<u8>| {
            bytea::write_hex(&Md5::digest(bytes), out);
            Ok(())
        });
    }
    registry.scalar("sha224", [BYTEA], BYTEA).writes(digest::<Sha224>);
    registry.scalar("sha256", [BYTEA], BYTEA).writes(digest::<Sha256>);
    registry.scalar("sha384", [BYTEA], BYTEA).writes(digest::<Sha384>);
    registry.scalar("sha512", [BYTEA], BYTEA).writes(digest::<Sha512>);
    registry.scalar("encode", [BYTEA, TEXT], TEXT).writes(encode);
    registry.scalar("decode", [TEXT, TEXT], BYTEA).writes(decode);
    for (name, algorithm) in [("crc32", CrcAlgorithm::Crc32IsoHdlc), ("crc32c", CrcAlgorithm::Crc32Iscsi)] {
        registry.scalar(name, [BYTEA], INT8).rows(move |bytes: &[u8]| crc_fast::checksum(algorithm, bytes) as i64);
    }
    macro_rules! integer_casts {
        ($($ty:ident $native:ty),*) => {$(
            registry.conversion($ty, BYTEA, Explicit).rows(|value: $native| value.to_be_bytes().to_vec());
            registry.conversion(BYTEA, $ty, Explicit).rows(|bytes: &[u8]| match bytes.len() <= size_of::<$native>() {
                true => Ok(bytes.iter().fold(0u64, |sum, &byte| sum << 8 | u64::from(byte)) as $native),
                false => Err(crate::number::out_of_range($ty)),
            });
        )*};
    }
    integer_casts!(INT2 i16, INT4 i32, INT8 i64);
    registry.scalar("reverse", [BYTEA], BYTEA).rows(|bytes: &[u8]| Vec::from_iter(bytes.iter().rev().copied()));
    registry
        .scalar("bit_count", [BYTEA], INT8)
        .rows(|bytes: &[u8]| bytes.iter().map(|byte| i64::from(byte.count_ones())).sum::<i64>());
    registry
        .scalar("get_byte", [BYTEA, INT4], INT4)
        .rows(|bytes: &[u8], at: i32| index(at.into(), bytes.len()).map(|at| i32::from(bytes[at])));
    registry
        .scalar("get_bit", [BYTEA, INT8], INT4)
        .rows(|bytes: &[u8], at: i64| index(at, bytes.len() * 8).map(|at| i32::from(bytes[at / 8] >> (at % 8) & 1)));
    registry.scalar("set_byte", [BYTEA, INT4, INT4], BYTEA).rows(|bytes: &[u8], at: i32, new: i32| {
        index(at.into(), bytes.len()).map(|at| [&bytes[..at], &[new as u8], &bytes[at + 1..]].concat())
    });
    registry.scalar("set_bit", [BYTEA, INT8, INT4], BYTEA).rows(|bytes: &[u8], at: i64, new: i32| {
        let (at, mut bytes) = (index(at, bytes.len() * 8)?, bytes.to_vec());
        if !matches!(new, 0 | 1) {
            bail!(INVALID_PARAMETER_VALUE, "new bit must be 0 or 1");
        }
        bytes[at / 8] = bytes[at / 8] & !(1 << (at % 8)) | (new as u8) << (at % 8);
        Ok(bytes)
    });
}

fn digest<D: Digest>(bytes: &[u8], out: &mut Vec<u8>) -> Result<()> {
    put(&D::digest(bytes), out)
}

fn index(at: i64, len: usize) -> Result<usize> {
    let valid = usize::try_from(at).ok().filter(|&at| at < len);
    valid.ok_or_else(|| error!(ARRAY_SUBSCRIPT_ERROR, "index {at} out of valid range, 0..{}", len as i64 - 1))
}

fn unknown_encoding(name: &str) -> Error {
    error!(INVALID_PARAMETER_VALUE, "unrecognized encoding: \"{name}\"")
}

fn encode(bytes: &[u8], encoding: &str, out: &mut Vec<u8>) -> Result<()> {
    /// What makes a line of 76 characters.
    const LINE_BYTES: usize = 57;
    match encoding.to_ascii_lowercase().as_str() {
        "hex" => bytea::write_hex(bytes, out),
        "escape" => bytea::write_escaped(bytes, |byte| matches!(byte, 1..0x80), out),
        "base64" => bytes.chunks(LINE_BYTES).for_each(|line| {
            out.extend_from_slice(STANDARD.encode(line).as_bytes());
            out.extend((line.len() == LINE_BYTES).then_some(b'\n'));
        }),
        _ => return Err(unknown_encoding(encoding)),
    }
    Ok(())
}

fn decode(text: &str, encoding: &str, out: &mut Vec<u8>) -> Result<()> {
    use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    match encoding.to_ascii_lowercase().as_str() {
        "hex" => bytea::parse_hex(text, out),
        "escape" => bytea::parse_escaped(text, out),
        "base64" => LENIENT.decode_vec(text.replace([' ', '\t', '\n', '\r'], ""), out).map_err(|fault| match fault {
            base64::DecodeError::InvalidByte(_, byte) => {
                error!(
                    INVALID_PARAMETER_VALUE,
                    "invalid symbol \"{}\" found while decoding base64 sequence",
                    char::from(byte)
                )
            }
            _ => error!(INVALID_PARAMETER_VALUE, "invalid base64 end sequence")
                .hint("Input data is missing padding, is truncated, or is otherwise corrupted."),
        }),
        _ => Err(unknown_encoding(encoding)),
    }
}
