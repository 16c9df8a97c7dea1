//! `encrypt` and `decrypt`: AES with no framing, named as `aes[-mode][/pad:padding]`.

use aes::cipher::consts::U16;
use aes::cipher::{BlockCipherDecrypt, BlockCipherEncrypt, KeyInit};
use aes::{Aes128, Aes192, Aes256};
use types::{Error, Result, bail, error};

const BLOCK: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Cbc,
    Ecb,
    Cfb,
}

pub(super) fn transform(data: &[u8], key: &[u8], vector: &[u8], name: &str, encrypts: bool) -> Result<Vec<u8>> {
    let unknown = || error!(INVALID_PARAMETER_VALUE, "Cannot use \"{name}\": No such cipher algorithm");
    let lower = name.to_ascii_lowercase();
    let (cipher, padding) = lower.split_once("/pad:").unwrap_or((&lower, "pkcs"));
    let mode = match cipher.split_once('-').unwrap_or((cipher, "cbc")) {
        _ if !matches!(padding, "pkcs" | "none") => return Err(unknown()),
        ("aes" | "rijndael", "cbc") => Mode::Cbc,
        ("aes" | "rijndael", "ecb") => Mode::Ecb,
        ("aes" | "rijndael", "cfb") => Mode::Cfb,
        ("bf" | "blowfish" | "des" | "des3" | "3des" | "cast5", _) => {
            return Err(Error::unsupported(format_args!("the cipher \"{name}\"")));
        }
        _ => return Err(unknown()),
    };
    let (mut data, pads) = (data.to_vec(), padding == "pkcs" && mode != Mode::Cfb);
    if pads && encrypts {
        let missing = BLOCK - data.len() % BLOCK;
        data.resize(data.len() + missing, missing as u8);
    }
    let failed = || if encrypts { "encrypt error: Encryption failed" } else { "decrypt error: Decryption failed" };
    if mode != Mode::Cfb && !data.len().is_multiple_of(BLOCK) {
        bail!(EXTERNAL_ROUTINE_INVOCATION_EXCEPTION, "{}", failed());
    }
    // A short key or vector is filled with zeros.
    let run = match key.len() {
        ..=16 => run::<Aes128>,
        17..=24 => run::<Aes192>,
        _ => run::<Aes256>,
    };
    run(&mut data, key, std::array::from_fn(|at| vector.get(at).copied().unwrap_or(0)), mode, encrypts);
    if pads && !encrypts {
        let count = data
            .last()
            .copied()
            .filter(|&count| (1..=BLOCK as u8).contains(&count) && data.ends_with(&vec![count; count.into()]));
        data.truncate(
            data.len()
                - usize::from(count.ok_or_else(|| error!(EXTERNAL_ROUTINE_INVOCATION_EXCEPTION, "{}", failed()))?),
        );
    }
    Ok(data)
}

fn run<C>(data: &mut [u8], key: &[u8], mut chain: [u8; BLOCK], mode: Mode, encrypts: bool)
where
    C: KeyInit + BlockCipherEncrypt<BlockSize = U16> + BlockCipherDecrypt,
{
    let cipher = C::new(&aes::cipher::Key::<C>::from_fn(|at| key.get(at).copied().unwrap_or(0)));
    let apply = |block: [u8; BLOCK], forward: bool| -> [u8; BLOCK] {
        let mut block = block.into();
        if forward {
            cipher.encrypt_block(&mut block)
        } else {
            cipher.decrypt_block(&mut block)
        }
        block.into()
    };
    let mixed = |a: [u8; BLOCK], b: [u8; BLOCK]| std::array::from_fn(|at| a[at] ^ b[at]);
    for piece in data.chunks_mut(BLOCK) {
        let input = std::array::from_fn(|at| piece.get(at).copied().unwrap_or(0));
        let output = match mode {
            Mode::Ecb => apply(input, encrypts),
            Mode::Cbc if encrypts => apply(mixed(input, chain), true),
            Mode::Cbc => mixed(apply(input, false), chain),
            Mode::Cfb => mixed(apply(chain, true), input),
        };
        chain = if encrypts { output } else { input };
        piece.copy_from_slice(&output[..piece.len()]);
    }
}
