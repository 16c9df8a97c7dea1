//! Who may connect: the server's own user over the Unix socket, and whoever knows the password.

use std::env::{self, VarError};
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use engine::{SUPERUSER, Settings};
use pgwire::api::auth::sasl::scram::{ScramSecret, ScramServerAuth, gen_salted_password};
use pgwire::api::auth::sasl::{SCRAM_SHA_256_METHOD, SCRAM_SHA_256_PLUS_METHOD};
use pgwire::error::PgWireError;
use pgwire::messages::startup::{Authentication, PasswordMessageFamily};
use types::{Error, Result, bail, error};

use crate::tls::Tls;
use crate::wire::{Wire, violation};

const ITERATIONS: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum AuthMethod {
    /// By password, which never crosses the network
    #[value(name = "scram-sha-256")]
    Scram,
    /// Not at all: anyone who can reach the server gets in
    Trust,
}

pub struct Authenticator {
    /// None if every client is trusted.
    password: Option<Password>,
    advice: String,
}

struct Password {
    scram: ScramServerAuth,
    salt: [u8; 16],
    salted: Vec<u8>,
}

impl Authenticator {
    pub fn new(method: AuthMethod, settings: &Settings, tls: Option<&Tls>) -> Result<Self> {
        if method == AuthMethod::Trust {
            return Ok(Self { password: None, advice: "no password: every client is trusted".into() });
        }
        let (password, advice) = match env::var("POSTGRES_PASSWORD") {
            Ok(password) if !password.is_empty() => (password, "the password is $POSTGRES_PASSWORD".into()),
            Err(VarError::NotUnicode(_)) => bail!(CONFIG_FILE_ERROR, "POSTGRES_PASSWORD is not valid UTF-8"),
            _ => {
                let file = Path::new(&*settings.data_directory).join("password");
                let password = kept_password(&file)
                    .map_err(|cause| error!(CONFIG_FILE_ERROR, "could not use the password file {file:?}: {cause}"))?;
                (password, format!("the password is in {}", file.display()))
            }
        };
        let mut scram = ScramServerAuth::new();
        scram.set_iterations(ITERATIONS);
        if let Some(Err(cause)) = tls.map(|tls| scram.configure_certificate(&tls.certificates)) {
            tracing::warn!("the certificate cannot be used for channel binding: {cause}");
        }
        let salt = random()?;
        let salted = gen_salted_password(&password, &salt, ITERATIONS).map_err(violation)?;
        Ok(Self { password: Some(Password { scram, salt, salted }), advice })
    }

    /// Where a user finds the password.
    pub fn advice(&self) -> &str {
        &self.advice
    }

    pub async fn authenticate(&self, wire: &mut Wire, user: &str) -> Result<()> {
        match &self.password {
            Some(password) if !wire.peer_is_our_user() => password.challenge(wire, user).await,
            _ => Ok(()),
        }
    }
}

impl Password {
    /// An unknown user goes through the whole exchange, so that a client cannot tell which users exist.
    async fn challenge(&self, wire: &mut Wire, user: &str) -> Result<()> {
        let mut scram = self.scram.clone();
        scram.set_channel_binding_supported(wire.is_encrypted());
        let plus = scram.supports_channel_binding().then_some(SCRAM_SHA_256_PLUS_METHOD);
        let methods: Vec<_> = plus.into_iter().chain([SCRAM_SHA_256_METHOD]).map(str::to_owned).collect();
        let first = ask(wire, Authentication::SASL(methods.clone())).await?;
        let first = first.into_sasl_initial_response().map_err(violation)?;
        let data = first.data.unwrap_or_default();
        let binds_channel = first.auth_method == SCRAM_SHA_256_PLUS_METHOD;
        if !methods.contains(&first.auth_method) || binds_channel != data.starts_with(b"p=") {
            bail!(PROTOCOL_VIOLATION, "client selected an invalid SASL authentication mechanism");
        }
        let secret = ScramSecret::SaltedPassword { salt: self.salt.to_vec(), salted_password: self.salted.clone() };
        let (reply, scram) = scram.on_client_first_message_with_secret(&data, secret).map_err(violation)?;
        let last = ask(wire, Authentication::SASLContinue(reply.into())).await?;
        match scram.on_client_final_message(&last.into_sasl_response().map_err(violation)?.data) {
            Ok(signature) if user == SUPERUSER => {
                wire.out.put(&Authentication::SASLFinal(signature.into()));
                Ok(())
            }
            Ok(_) | Err(PgWireError::InvalidPassword(_)) => {
                bail!(INVALID_PASSWORD, "password authentication failed for user \"{user}\"")
            }
            Err(cause) => Err(violation(cause)),
        }
    }
}

async fn ask(wire: &mut Wire, question: Authentication) -> Result<PasswordMessageFamily> {
    wire.out.put(&question);
    wire.flush().await?;
    wire.read_password().await.map(PasswordMessageFamily::Raw)
}

fn kept_password(file: &Path) -> io::Result<String> {
    match fs::read_to_string(file) {
        Ok(text) => match text.trim_start_matches('\u{feff}').lines().next() {
            Some(password) if !password.is_empty() => Ok(password.to_owned()),
            _ => Err(io::Error::other("its first line is empty")),
        },
        Err(cause) if cause.kind() == ErrorKind::NotFound => {
            let password = BASE64_URL_SAFE_NO_PAD.encode(random::<18>().map_err(io::Error::other)?);
            let unfinished = file.with_extension("new");
            let mut out = fs::File::options().write(true).create(true).truncate(true).mode(0o600).open(&unfinished)?;
            writeln!(out, "{password}")?;
            out.sync_all()?;
            fs::rename(unfinished, file)?;
            Ok(password)
        }
        Err(cause) => Err(cause),
    }
}

pub fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|cause| Error::internal(format!("could not get random bytes: {cause}")))?;
    Ok(bytes)
}
