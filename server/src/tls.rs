//! The server's certificate, and those of its clients.

use std::path::Path;
use std::sync::Arc;

use engine::{Encryption, Settings, replace_file};
use pgwire::api::auth::sasl::scram::ScramServerAuth;
use pgwire::tokio::TlsAcceptor;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::sign::{CertifiedKey, SigningKey, SingleCertAndKey};
use rustls::{ProtocolVersion, RootCertStore, ServerConfig, ServerConnection, version};
use types::{Error, Result, error};
use x509_cert::Certificate;
use x509_cert::der::{Decode, Encode};

pub struct Tls {
    pub acceptor: TlsAcceptor,
    /// Knows the certificate, for channel binding.
    pub scram: ScramServerAuth,
}

impl Tls {
    /// With `may_generate`, a self-signed certificate is made if there is none.
    pub fn load(settings: &Settings, may_generate: bool) -> Result<Self> {
        let (directory, operations) = (Path::new(&*settings.data_directory), &settings.operations);
        let [chain_file, key_file] =
            [&settings.ssl_cert_file, &settings.ssl_key_file].map(|name| directory.join(&**name));
        if may_generate && !chain_file.exists() {
            generate(&chain_file, &key_file)?;
        }
        let key = PrivateKeyDer::from_pem_file(&key_file);
        let chain = read_all::<CertificateDer>(&chain_file)?;
        let key = key.map_err(|cause| unusable(&key_file, cause))?;
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but SCRAM uses it and it needs no CMake")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let mut clients = WebPkiClientVerifier::no_client_auth();
        if !operations.ssl_ca_file.is_empty() {
            let (file, mut roots) = (directory.join(&*operations.ssl_ca_file), RootCertStore::empty());
            read_all(&file)?
                .into_iter()
                .try_for_each(|root| roots.add(root))
                .map_err(|cause| unusable(&file, cause))?;
            let revoked = match &*operations.ssl_crl_file {
                "" => Vec::new(),
                name => read_all::<CertificateRevocationListDer>(&directory.join(name))?,
            };
            // The access rules say who needs a certificate.
            let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
            clients =
                verifier.with_crls(revoked).allow_unauthenticated().build().map_err(|cause| unusable(&file, cause))?;
        }
        let versions = [&version::TLS13, &version::TLS12];
        let key = provider.key_provider.load_private_key(key).map_err(|cause| unusable(&key_file, cause))?;
        if !is_certified(&*key, &chain[0]) {
            return Err(unusable(
                &key_file,
                format_args!("it is not the key of the first certificate in {chain_file:?}"),
            ));
        }
        let mut config = ServerConfig::builder_with_provider(provider)
            .with_protocol_versions(&versions[..if operations.needs_tls_1_3 { 1 } else { 2 }])
            .map_err(|cause| unusable(&chain_file, cause))?
            .with_client_cert_verifier(clients)
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(CertifiedKey::new(chain, key))));
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        // PostgreSQL's clients never resume a session.
        config.send_tls13_tickets = 0;
        let mut scram = ScramServerAuth::new();
        if let Err(cause) = scram.configure_certificate(&std::fs::read(&chain_file)?) {
            tracing::warn!("the certificate cannot be used for channel binding: {cause}");
        }
        Ok(Self { acceptor: Arc::new(config).into(), scram })
    }
}

/// rustls's own test refuses a certificate of version 1, which is what `openssl x509 -req` often makes.
fn is_certified(key: &dyn SigningKey, certificate: &CertificateDer<'_>) -> bool {
    let certified =
        Certificate::from_der(certificate).and_then(|it| it.tbs_certificate().subject_public_key_info().to_der());
    certified.is_ok_and(|certified| key.public_key().is_none_or(|own| *own == *certified))
}

fn read_all<T: PemObject>(file: &Path) -> Result<Vec<T>> {
    match T::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(items) if items.is_empty() => Err(unusable(file, "it has nothing of the right kind in PEM form")),
        items => items.map_err(|cause| unusable(file, cause)),
    }
}

/// A key that is there already is kept, since it may be the user's.
fn generate(chain_file: &Path, key_file: &Path) -> Result<()> {
    let failed = |cause: rcgen::Error| unusable(key_file, cause);
    if !key_file.exists() {
        replace_file(key_file, &rcgen::KeyPair::generate().map_err(failed)?.serialize_pem())?;
    }
    let key = rcgen::KeyPair::from_pem(&std::fs::read_to_string(key_file)?).map_err(failed)?;
    let mut parameters = rcgen::CertificateParams::new(["localhost".into()]).map_err(failed)?;
    parameters.distinguished_name.push(rcgen::DnType::CommonName, "Forerun, self-signed");
    tracing::info!("made the self-signed certificate {}; name your own with ssl_cert_file", chain_file.display());
    replace_file(chain_file, &parameters.self_signed(&key).map_err(failed)?.pem())
}

pub fn common_name(certificate: &CertificateDer<'_>) -> Option<String> {
    let certificate = Certificate::from_der(certificate).ok()?;
    Some(certificate.tbs_certificate().subject().common_name().ok()??.value().into_owned())
}

pub fn describe(connection: &ServerConnection) -> Encryption {
    let certificate = connection.peer_certificates().and_then(|chain| Certificate::from_der(chain.first()?).ok());
    let contents = certificate.as_ref().map(Certificate::tbs_certificate);
    let cipher = connection.negotiated_cipher_suite().and_then(|suite| suite.suite().as_str()).unwrap_or_default();
    Encryption {
        version: if connection.protocol_version() == Some(ProtocolVersion::TLSv1_3) { "TLSv1.3" } else { "TLSv1.2" },
        cipher: cipher.replace("TLS13", "TLS"),
        bits: if cipher.contains("AES_128") { 128 } else { 256 },
        client: contents.map(|contents| contents.subject().to_string()),
        issuer: contents.map(|contents| contents.issuer().to_string()),
    }
}

fn unusable(file: &Path, cause: impl std::fmt::Display) -> Error {
    error!(CONFIG_FILE_ERROR, "could not use {file:?} for TLS: {cause}")
}
