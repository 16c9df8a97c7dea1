//! Turning a password into what is stored for it.

use std::num::NonZeroU32;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use md5::{Digest, Md5};
use sha2::Sha256;
use types::{Error, Result, SqlState, error};
use unicode_normalization::UnicodeNormalization;

use crate::Context;
use crate::transaction::warning;

const LONGEST_VERIFIER: usize = 512;
const KEY_BYTES: usize = 32;

fn hmac(key: &[u8], message: &[u8]) -> Vec<u8> {
    let mut block = if key.len() > 64 { Sha256::digest(key).to_vec() } else { key.to_vec() };
    block.resize(64, 0);
    let hash = |pad: u8, rest: &[u8]| {
        Sha256::digest(block.iter().map(|byte| byte ^ pad).chain(rest.iter().copied()).collect::<Vec<u8>>()).to_vec()
    };
    hash(0x5c, &hash(0x36, message))
}

struct Scram {
    iterations: NonZeroU32,
    salt: Vec<u8>,
    /// The stored key and the server's.
    keys: [Vec<u8>; 2],
}

impl Scram {
    fn new(password: &str, iterations: NonZeroU32, salt: Vec<u8>) -> Self {
        let prepared: String = password.nfkc().collect();
        let mut round = hmac(prepared.as_bytes(), &[&salt[..], &1u32.to_be_bytes()[..]].concat());
        let mut salted = round.clone();
        for _ in 1..iterations.get() {
            round = hmac(prepared.as_bytes(), &round);
            salted.iter_mut().zip(&round).for_each(|(byte, more)| *byte ^= more);
        }
        let stored = Sha256::digest(hmac(&salted, b"Client Key")).to_vec();
        Self { iterations, salt, keys: [stored, hmac(&salted, b"Server Key")] }
    }

    fn parse(text: &str) -> Option<Self> {
        let (work, keys) = text.strip_prefix("SCRAM-SHA-256$")?.split_once('$')?;
        let ((iterations, salt), (stored, server)) = (work.split_once(':')?, keys.split_once(':')?);
        let key = |text| BASE64_STANDARD.decode(text).ok().filter(|key| key.len() == KEY_BYTES);
        let (iterations, salt) = (iterations.parse().ok()?, BASE64_STANDARD.decode(salt).ok()?);
        Some(Self { iterations, salt, keys: [key(stored)?, key(server)?] })
    }

    fn text(&self) -> String {
        let [salt, stored, server] = [&self.salt, &self.keys[0], &self.keys[1]].map(|it| BASE64_STANDARD.encode(it));
        format!("SCRAM-SHA-256${}:{salt}${stored}:{server}", self.iterations)
    }
}

pub(super) fn is_md5(verifier: &str) -> bool {
    let digits = verifier.strip_prefix("md5").unwrap_or_default();
    digits.len() == 32 && digits.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}

fn md5(password: &str, role: &str) -> String {
    Md5::digest(format!("{password}{role}")).iter().fold("md5".into(), |text, byte| format!("{text}{byte:02x}"))
}

/// A password that is a verifier already is kept as it is. An empty one gives none.
pub(super) fn verifier(cx: &mut Context, role: &str, password: &str) -> Result<Option<String>> {
    let given = Scram::parse(password);
    let is_empty = |it: &Scram| runtime::blocking(|| Scram::new("", it.iterations, it.salt.clone())).keys == it.keys;
    if password.is_empty() || password == md5("", role) || given.as_ref().is_some_and(is_empty) {
        cx.notice(Error::notice("empty string is not a valid password, clearing password"));
        return Ok(None);
    }
    let verifier = if given.is_some() || is_md5(password) {
        password.to_owned()
    } else if cx.settings().get("password_encryption")?.1 == "md5" {
        md5(password, role)
    } else {
        let mut salt = vec![0u8; 16];
        getrandom::fill(&mut salt).map_err(|_| Error::internal("could not generate random salt"))?;
        let iterations = cx.settings().get("scram_iterations")?.1.parse().unwrap_or(NonZeroU32::MIN);
        runtime::blocking(|| Scram::new(password, iterations, salt)).text()
    };
    if verifier.len() > LONGEST_VERIFIER {
        return Err(error!(PROGRAM_LIMIT_EXCEEDED, "encrypted password is too long")
            .detail(format!("Encrypted passwords must be no longer than {LONGEST_VERIFIER} bytes.")));
    }
    if is_md5(&verifier) {
        let detail = "MD5 password support is deprecated.";
        cx.notice(warning(SqlState::WARNING, "setting an MD5-encrypted password").detail(detail));
    }
    Ok(Some(verifier))
}
