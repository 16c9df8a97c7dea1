//! What is stored for a password, in the forms of `pg_authid.rolpassword`.

use std::num::NonZeroU32;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{KeyInit, Mac, SimpleHmac};
use md5::{Digest, Md5};
use sha2::Sha256;
use types::{Error, Result, SqlState, error};

use crate::Context;
use crate::transaction::warning;

const LONGEST_VERIFIER: usize = 512;
const KEY_BYTES: usize = 32;

fn hmac(key: &[u8], message: &[u8]) -> Vec<u8> {
    let mac = SimpleHmac::<Sha256>::new_from_slice(key).expect("a key may be of any length");
    mac.chain_update(message).finalize().into_bytes().to_vec()
}

#[derive(Clone, PartialEq, Eq)]
pub struct Scram {
    pub iterations: NonZeroU32,
    pub salt: Vec<u8>,
    pub stored_key: Vec<u8>,
    pub server_key: Vec<u8>,
}

impl Scram {
    pub const USUAL_ITERATIONS: NonZeroU32 = NonZeroU32::new(4096).expect("it is not zero");

    /// With a new salt.
    pub fn new(password: &str, iterations: NonZeroU32) -> Result<Self> {
        let mut salt = vec![0u8; 16];
        getrandom::fill(&mut salt).map_err(|_| Error::internal("could not generate random salt"))?;
        Ok(Self::salted(password, iterations, salt))
    }

    fn salted(password: &str, iterations: NonZeroU32, salt: Vec<u8>) -> Self {
        // As clients do, a password that SASLprep refuses is taken as it is.
        let prepared = stringprep::saslprep(password).unwrap_or(password.into());
        let mut round = hmac(prepared.as_bytes(), &[&salt[..], &1u32.to_be_bytes()[..]].concat());
        let mut salted = round.clone();
        for _ in 1..iterations.get() {
            round = hmac(prepared.as_bytes(), &round);
            salted.iter_mut().zip(&round).for_each(|(byte, more)| *byte ^= more);
        }
        let stored_key = Sha256::digest(hmac(&salted, b"Client Key")).to_vec();
        Self { iterations, salt, stored_key, server_key: hmac(&salted, b"Server Key") }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (work, keys) = text.strip_prefix("SCRAM-SHA-256$")?.split_once('$')?;
        let ((iterations, salt), (stored, server)) = (work.split_once(':')?, keys.split_once(':')?);
        let key = |text| BASE64_STANDARD.decode(text).ok().filter(|key| key.len() == KEY_BYTES);
        let (iterations, salt) = (iterations.parse().ok()?, BASE64_STANDARD.decode(salt).ok()?);
        Some(Self { iterations, salt, stored_key: key(stored)?, server_key: key(server)? })
    }

    /// It takes as long as making one does.
    pub fn accepts(&self, password: &str) -> bool {
        Self::salted(password, self.iterations, self.salt.clone()) == *self
    }

    pub fn text(&self) -> String {
        let [salt, stored, server] =
            [&self.salt, &self.stored_key, &self.server_key].map(|it| BASE64_STANDARD.encode(it));
        format!("SCRAM-SHA-256${}:{salt}${stored}:{server}", self.iterations)
    }
}

pub fn is_md5(verifier: &str) -> bool {
    let digits = verifier.strip_prefix("md5").unwrap_or_default();
    digits.len() == 32 && digits.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}

/// `md5`, and then the hash in hexadecimal. The salt of a stored one is the role's name.
pub fn md5(secret: &str, salt: &[u8]) -> String {
    let hash = Md5::digest([secret.as_bytes(), salt].concat());
    hash.iter().fold("md5".into(), |text, byte| format!("{text}{byte:02x}"))
}

/// A password that is a verifier already is kept as it is. An empty one gives none.
pub(crate) fn verifier(cx: &mut Context, role: &str, password: &str) -> Result<Option<String>> {
    let given = Scram::parse(password);
    let is_empty = |scram: &Scram| runtime::blocking(|| scram.accepts(""));
    if password.is_empty() || password == md5("", role.as_bytes()) || given.as_ref().is_some_and(is_empty) {
        cx.notice(Error::notice("empty string is not a valid password, clearing password"));
        return Ok(None);
    }
    let verifier = if given.is_some() || is_md5(password) {
        password.to_owned()
    } else if cx.settings().get("password_encryption")?.1 == "md5" {
        md5(password, role.as_bytes())
    } else {
        let iterations = cx.settings().get("scram_iterations")?.1.parse().unwrap_or(Scram::USUAL_ITERATIONS);
        runtime::blocking(|| Scram::new(password, iterations))?.text()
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
