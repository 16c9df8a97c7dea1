//! A certificate for both servers, and a client that trusts it.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use pgwire::tokio::tokio_rustls::TlsConnector;
use rustls::{ClientConfig, RootCertStore};

pub struct Certificate {
    pub settings: [String; 3],
    pub connector: TlsConnector,
}

impl Certificate {
    pub fn write(scratch: &Path) -> Result<Self> {
        let certified = rcgen::generate_simple_self_signed(["localhost".into()])?;
        let (certificate, key) = (scratch.join("server.crt"), scratch.join("server.key"));
        fs::write(&certificate, certified.cert.pem())?;
        fs::write(&key, certified.signing_key.serialize_pem())?;
        fs::set_permissions(&key, Permissions::from_mode(0o600))?;
        harness::give_to_postgres(&key)?;

        let mut roots = RootCertStore::empty();
        roots.add(certified.cert.der().clone())?;
        #[expect(deprecated, reason = "it picks the one provider that is built")]
        let mut client = ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
        client.alpn_protocols = vec![b"postgresql".to_vec()];
        let setting = |name, path: &Path| format!("{name}={}", path.display());
        Ok(Self {
            settings: ["ssl=on".into(), setting("ssl_cert_file", &certificate), setting("ssl_key_file", &key)],
            connector: Arc::new(client).into(),
        })
    }
}
