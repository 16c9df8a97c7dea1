//! Making a client prove who it is, by the method that the access rules choose.

use std::ffi::CStr;
use std::sync::LazyLock;

use engine::password::{Scram, is_md5, md5};
use engine::{Cluster, Login};
use pgwire::api::auth::sasl::scram::{ScramSecret, ScramServerAuth};
use pgwire::api::auth::sasl::{SCRAM_SHA_256_METHOD, SCRAM_SHA_256_PLUS_METHOD};
use pgwire::error::PgWireError;
use pgwire::messages::startup::{Authentication, PasswordMessageFamily};
use sha2::{Digest, Sha256};
use types::{Result, bail, error};

use crate::Gate;
use crate::access::{Attempt, ClientCertificate, Method};
use crate::wire::{Wire, violation};

/// Returns the name of the method that the client passed.
pub async fn authenticate(wire: &mut Wire, gate: &Gate, cluster: &Cluster, login: &Login) -> Result<String> {
    let (user, database) = (login.user.as_str(), login.database.as_str());
    let is_member = |role: &str| cluster.is_member(user, role);
    let address = login.client.map(|client| client.ip().to_canonical());
    let host_name = gate.access.host_name(address).await;
    let (host_name, is_encrypted) = (host_name.as_deref(), wire.tls().is_some());
    let attempt = Attempt { user, database, address, host_name, is_encrypted, is_member: &is_member };
    let rule = gate.access.find(&attempt)?;
    let admits = |outside: Option<String>| outside.is_some_and(|outside| gate.access.admits(rule, &outside, &attempt));
    if rule.certificate != ClientCertificate::NotNeeded {
        let Some(certificate) = wire.tls().and_then(|tls| tls.peer_certificates()?.first()) else {
            bail!(INVALID_AUTHORIZATION_SPECIFICATION, "connection requires a valid client certificate");
        };
        if rule.certificate == ClientCertificate::Named && !admits(crate::tls::common_name(certificate)) {
            bail!(INVALID_AUTHORIZATION_SPECIFICATION, "certificate authentication failed for user \"{user}\"");
        }
    }
    // SAFETY: `geteuid` has no preconditions.
    if rule.trusts_owner && wire.peer_user() == Some(unsafe { libc::geteuid() }) {
        return Ok("trust".into());
    }
    let stored = cluster.password_of(user);
    let md5_hash = stored.as_deref().filter(|stored| is_md5(stored));
    let secret = stored.as_deref().and_then(Scram::parse).unwrap_or_else(|| decoy(user));
    let knows_password = match (rule.method, md5_hash) {
        (Method::Peer, _) if !admits(wire.peer_user().and_then(user_name)) => {
            bail!(INVALID_AUTHORIZATION_SPECIFICATION, "Peer authentication failed for user \"{user}\"")
        }
        (Method::Trust | Method::Peer | Method::Certificate, _) => true,
        (Method::Reject, _) => false,
        (Method::Md5, Some(hash)) => {
            let salt = random::<4>()?;
            let answer = ask_text(wire, Authentication::MD5Password(salt.to_vec())).await?;
            is_same(&answer, &md5(&hash["md5".len()..], &salt))
        }
        (Method::Scram | Method::Md5, _) => scram(wire, gate, secret).await?,
        (Method::Password, _) => {
            let password = ask_text(wire, Authentication::CleartextPassword).await?;
            match md5_hash {
                Some(hash) => is_same(&md5(&password, user.as_bytes()), hash),
                // The work must not hold up the worker's other connections.
                None => tokio::task::spawn_blocking(move || secret.accepts(&password)).await.unwrap_or(false),
            }
        }
    };
    if !knows_password {
        bail!(INVALID_PASSWORD, "password authentication failed for user \"{user}\"");
    }
    Ok(rule.shown.method.clone())
}

/// Who a client that has passed `method` is known to be.
pub fn proven_name(wire: &Wire, method: &str, user: &str) -> Option<String> {
    match method {
        "trust" => None,
        "peer" => wire.peer_user().and_then(user_name),
        "cert" => crate::tls::common_name(wire.tls()?.peer_certificates()?.first()?).map(|name| format!("CN={name}")),
        _ => Some(user.into()),
    }
}

async fn scram(wire: &mut Wire, gate: &Gate, secret: Scram) -> Result<bool> {
    let Scram { iterations, salt, stored_key, server_key } = secret;
    let secret = ScramSecret::Verifier { iterations: iterations.get() as usize, salt, stored_key, server_key };
    let mut scram = gate.tls.as_ref().map_or_else(ScramServerAuth::new, |tls| tls.scram.clone());
    scram.set_channel_binding_supported(wire.tls().is_some());
    let plus = scram.supports_channel_binding().then_some(SCRAM_SHA_256_PLUS_METHOD);
    let methods: Vec<_> = plus.into_iter().chain([SCRAM_SHA_256_METHOD]).map(str::to_owned).collect();
    let first = ask(wire, Authentication::SASL(methods.clone())).await?;
    let first = first.into_sasl_initial_response().map_err(violation)?;
    let data = first.data.unwrap_or_default();
    let binds_channel = first.auth_method == SCRAM_SHA_256_PLUS_METHOD;
    if !methods.contains(&first.auth_method) || binds_channel != data.starts_with(b"p=") {
        bail!(PROTOCOL_VIOLATION, "client selected an invalid SASL authentication mechanism");
    }
    let (reply, scram) = scram.on_client_first_message_with_secret(&data, secret).map_err(violation)?;
    let last = ask(wire, Authentication::SASLContinue(reply.into())).await?;
    match scram.on_client_final_message(&last.into_sasl_response().map_err(violation)?.data) {
        Ok(signature) => {
            wire.out.put(&Authentication::SASLFinal(signature.into()));
            Ok(true)
        }
        Err(PgWireError::InvalidPassword(_)) => Ok(false),
        Err(cause) => Err(violation(cause)),
    }
}

async fn ask(wire: &mut Wire, question: Authentication) -> Result<PasswordMessageFamily> {
    wire.out.put(&question);
    wire.flush().await?;
    wire.read_password().await.map(PasswordMessageFamily::Raw)
}

async fn ask_text(wire: &mut Wire, question: Authentication) -> Result<String> {
    Ok(ask(wire, question).await?.into_password().map_err(violation)?.password)
}

/// A user without a password goes through the whole exchange, so that a client cannot tell which users exist. No
/// password has a hash of zeros.
fn decoy(user: &str) -> Scram {
    static SEED: LazyLock<[u8; 32]> = LazyLock::new(|| random().unwrap_or_default());
    let salt = Sha256::new().chain_update(*SEED).chain_update(user).finalize()[..16].to_vec();
    Scram { salt, iterations: Scram::USUAL_ITERATIONS, stored_key: vec![0; 32], server_key: vec![0; 32] }
}

/// How long it takes says nothing of where they differ.
fn is_same(a: &str, b: &str) -> bool {
    Sha256::digest(a) == Sha256::digest(b)
}

fn user_name(id: libc::uid_t) -> Option<String> {
    let (mut entry, mut strings, mut found) =
        (std::mem::MaybeUninit::uninit(), vec![0; 16 << 10], std::ptr::null_mut());
    // SAFETY: the call writes only within the buffers given, and on success the name points into `strings`.
    unsafe {
        libc::getpwuid_r(id, entry.as_mut_ptr(), strings.as_mut_ptr(), strings.len(), &raw mut found);
        found.as_ref().map(|entry| CStr::from_ptr(entry.pw_name).to_string_lossy().into_owned())
    }
}

pub fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|cause| error!(INTERNAL_ERROR, "could not get random bytes: {cause}"))?;
    Ok(bytes)
}
