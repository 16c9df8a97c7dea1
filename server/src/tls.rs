//! The server's certificate.

use std::path::Path;
use std::sync::Arc;

use engine::{Configuration, Source};
use pgwire::tokio::TlsAcceptor;
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use types::{Error, Result, error};

pub struct Tls {
    pub acceptor: TlsAcceptor,
    /// In PEM, for SCRAM's channel binding.
    pub certificates: Vec<u8>,
}

impl Tls {
    /// Naming a certificate turns TLS on, unless `ssl` is set to off.
    pub fn load(configuration: &mut Configuration) -> Result<Option<Self>> {
        if !configuration.is_set("ssl") && configuration.is_set("ssl_cert_file") {
            configuration.set("ssl", "on", Source::CommandLine)?;
        }
        let settings = configuration.settings();
        if !settings.ssl {
            return Ok(None);
        }
        let directory = Path::new(&*settings.data_directory);
        let (chain_file, key_file) =
            (directory.join(&*settings.ssl_cert_file), directory.join(&*settings.ssl_key_file));
        let certificates = std::fs::read(&chain_file).map_err(|cause| unusable(&chain_file, cause))?;
        let chain = CertificateDer::pem_slice_iter(&certificates).collect::<Result<_, _>>();
        let chain = chain.map_err(|cause| unusable(&chain_file, cause))?;
        let key = PrivateKeyDer::from_pem_file(&key_file).map_err(|cause| unusable(&key_file, cause))?;
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but SCRAM uses it and it needs no CMake")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let mut config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(|cause| unusable(&chain_file, cause))?;
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        // PostgreSQL's clients never resume a session.
        config.send_tls13_tickets = 0;
        Ok(Some(Self { acceptor: Arc::new(config).into(), certificates }))
    }
}

fn unusable(file: &Path, cause: impl std::fmt::Display) -> Error {
    error!(CONFIG_FILE_ERROR, "could not use {file:?} for TLS: {cause}")
}
