//! `crypt` and `gen_salt`: password hashes in the formats of crypt(3).

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use md5::{Digest, Md5};
use types::{Error, Result, bail, error};

use super::random_bytes;

const BCRYPT_DIGITS: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::BCRYPT,
    GeneralPurposeConfig::new()
        .with_encode_padding(false)
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);
const DIGITS: &[u8; 64] = b"./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
/// A hash cannot be cancelled halfway, and each step of cost doubles its time. This one takes a minute.
const MAX_COST: i32 = 20;

pub(super) fn salt(algorithm: &str, cost: i32) -> Result<String> {
    match (algorithm.to_ascii_lowercase().as_str(), cost) {
        ("bf", 0 | 4..=31) => {
            Ok(format!("$2a${:02}${}", if cost == 0 { 6 } else { cost }, BCRYPT_DIGITS.encode(random_bytes(16)?)))
        }
        ("bf", _) => bail!(INVALID_PARAMETER_VALUE, "gen_salt: Incorrect number of rounds"),
        ("md5", _) => {
            Ok("$1$".chars().chain(random_bytes(8)?.iter().map(|byte| DIGITS[usize::from(byte & 63)].into())).collect())
        }
        ("des" | "xdes" | "sha256crypt" | "sha512crypt", _) => {
            Err(Error::unsupported(format_args!("the password hash \"{algorithm}\"")))
        }
        _ => bail!(INVALID_PARAMETER_VALUE, "gen_salt: Unknown salt algorithm"),
    }
}

pub(super) fn crypt(password: &[u8], setting: &str) -> Result<String> {
    let invalid = || error!(INVALID_PARAMETER_VALUE, "invalid salt");
    match Vec::from_iter(setting.splitn(4, '$'))[..] {
        ["", "1", salt, ..] => Ok(md5_crypt(password, &salt[..salt.floor_char_boundary(8)])),
        ["", version @ ("2a" | "2b" | "2y"), cost, rest] => {
            let salt = rest.get(..22).and_then(|digits| <[u8; 16]>::try_from(BCRYPT_DIGITS.decode(digits).ok()?).ok());
            let (salt, cost) =
                salt.zip(cost.parse::<i32>().ok().filter(|cost| (4..=31).contains(cost))).ok_or_else(invalid)?;
            if cost > MAX_COST {
                bail!(PROGRAM_LIMIT_EXCEEDED, "the cost of a bcrypt hash cannot exceed {MAX_COST}");
            }
            let key = Vec::from_iter(password.iter().copied().chain([0]).take(72));
            let hash = runtime::blocking(|| bcrypt::bcrypt(cost as u32, salt, &key));
            Ok(format!("${version}${cost:02}${}{}", BCRYPT_DIGITS.encode(salt), BCRYPT_DIGITS.encode(&hash[..23])))
        }
        _ if setting.len() < 2 || setting.starts_with("$2") => Err(invalid()),
        _ => Err(Error::unsupported("a password hash other than bf and md5")),
    }
}

fn md5_crypt(password: &[u8], salt: &str) -> String {
    let hash = |parts: &[&[u8]]| <[u8; 16]>::from(parts.iter().fold(Md5::new(), Md5::chain_update).finalize());
    let (salt_bytes, len) = (salt.as_bytes(), password.len());
    let filler = Vec::from_iter(hash(&[password, salt_bytes, password]).into_iter().cycle().take(len));
    let length_bits = Vec::from_iter(
        (0..usize::BITS - len.leading_zeros()).map(|bit| if len >> bit & 1 == 1 { 0 } else { password[0] }),
    );
    let mut sum = hash(&[password, b"$1$", salt_bytes, &filler, &length_bits]);
    for round in 0..1000 {
        let (first, last) = if round % 2 == 1 { (password, &sum[..]) } else { (&sum[..], password) };
        sum = hash(&[
            first,
            if round % 3 == 0 { b"" } else { salt_bytes },
            if round % 7 == 0 { b"" } else { password },
            last,
        ]);
    }
    let bits = [12, 6, 0, 13, 7, 1, 14, 8, 2, 15, 9, 3, 5, 10, 4, 11]
        .iter()
        .rev()
        .fold(0u128, |bits, &at| bits << 8 | u128::from(sum[at]));
    format!(
        "$1${salt}${}",
        String::from_iter((0..22).map(|place| char::from(DIGITS[(bits >> (6 * place)) as usize & 63])))
    )
}
