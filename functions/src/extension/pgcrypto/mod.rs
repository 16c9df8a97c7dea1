//! `pgcrypto`: digests, password hashes, AES and random bytes.

mod cipher;
mod password;

use hmac::{KeyInit, Mac, SimpleHmac};
use md5::digest::common::BlockSizeUser;
use md5::{Digest, Md5};
use sha1::Sha1;
use sha2::{Sha224, Sha256, Sha384, Sha512};
use types::named::*;
use types::{Error, Result, bail};

use crate::Registry;

pub(super) fn register(registry: &mut Registry) {
    for ty in [TEXT, BYTEA] {
        registry.scalar("digest", [ty, TEXT], BYTEA).rows(|data: &[u8], name: &str| hash(name, data, None));
        registry
            .scalar("hmac", [ty, ty, TEXT], BYTEA)
            .rows(|data: &[u8], key: &[u8], name: &str| hash(name, data, Some(key)));
    }
    registry.scalar("crypt", [TEXT, TEXT], TEXT).rows(password::crypt);
    registry.scalar("gen_salt", [TEXT], TEXT).volatile().rows(|algorithm: &str| password::salt(algorithm, 0));
    registry.scalar("gen_salt", [TEXT, INT4], TEXT).volatile().rows(password::salt);
    registry.scalar("gen_random_bytes", [INT4], BYTEA).volatile().rows(|count: i32| match count {
        1..=1024 => random_bytes(count as usize),
        _ => bail!(EXTERNAL_ROUTINE_INVOCATION_EXCEPTION, "Length not in range"),
    });
    for (name, with_vector, encrypts) in [("encrypt", "encrypt_iv", true), ("decrypt", "decrypt_iv", false)] {
        let run = move |data: &[u8], key: &[u8], vector: &[u8], name: &str| {
            cipher::transform(data, key, vector, name, encrypts)
        };
        registry.scalar(with_vector, [BYTEA, BYTEA, BYTEA, TEXT], BYTEA).rows(run);
        registry
            .scalar(name, [BYTEA, BYTEA, TEXT], BYTEA)
            .rows(move |data: &[u8], key: &[u8], name: &str| run(data, key, &[], name));
    }
    registry.scalar("fips_mode", [], BOOL).volatile().rows(|| false);
}

fn random_bytes(count: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; count];
    getrandom::fill(&mut bytes).map(|()| bytes).map_err(|_| Error::internal("could not generate random values"))
}

/// With a key, the HMAC.
fn hash(name: &str, data: &[u8], key: Option<&[u8]>) -> Result<Vec<u8>> {
    fn with<D: Digest + BlockSizeUser>(data: &[u8], key: Option<&[u8]>) -> Vec<u8> {
        match key.map(SimpleHmac::<D>::new_from_slice) {
            Some(keyed) => keyed.expect("any key will do").chain_update(data).finalize().into_bytes().to_vec(),
            None => D::digest(data).to_vec(),
        }
    }
    let run = match name.to_ascii_lowercase().replace('-', "").as_str() {
        "md5" => with::<Md5>,
        "sha1" => with::<Sha1>,
        "sha224" => with::<Sha224>,
        "sha256" => with::<Sha256>,
        "sha384" => with::<Sha384>,
        "sha512" => with::<Sha512>,
        _ => bail!(INVALID_PARAMETER_VALUE, "Cannot use \"{name}\": No such hash algorithm"),
    };
    Ok(run(data, key))
}
