use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use harness::message::{packet, startup};
use harness::{Client, PASSWORD, Server};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use crate::launch;

/// The SQLSTATE, if the login is refused.
pub async fn log_in(server: &Server, user: &str, password: &str) -> Option<String> {
    let mut config = tokio_postgres::Config::new();
    config.host("127.0.0.1").port(server.port).user(user).password(password).dbname("postgres");
    config.connect(tokio_postgres::NoTls).await.err().map(|error| error.code().unwrap().code().into())
}

#[tokio::test]
async fn tcp_needs_the_password_and_the_servers_own_user_needs_none_on_the_socket() {
    let server = launch().variables(&[("POSTGRES_PASSWORD", PASSWORD)]).start();
    assert_eq!(log_in(&server, "postgres", PASSWORD).await, None);
    assert_eq!(log_in(&server, "postgres", "wrong").await.as_deref(), Some("28P01"));
    assert_eq!(log_in(&server, "nobody", PASSWORD).await.as_deref(), Some("28P01"));
    let mut local = Client::log_in(Box::new(UnixStream::connect(server.socket_file()).unwrap()), &[]).unwrap();
    assert_eq!(local.run("SELECT current_user"), "postgres");
}

#[tokio::test]
async fn without_a_password_a_random_one_is_kept_in_a_private_file() {
    let mut server = launch().variables(&[]).start();
    let password = std::fs::read_to_string(server.file("password")).unwrap();
    assert_eq!(server.file("password").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    server.restart(&[]);
    assert_eq!(log_in(&server, "postgres", password.trim()).await, None);
    assert_eq!(log_in(&server, "postgres", "").await.as_deref(), Some("28P01"));
}

#[test]
fn a_login_is_refused_for_a_named_reason() {
    let server = launch().set("max_connections=1").set("authentication_timeout=1s").start();
    let refusal = |parameters| server.connect_with(parameters).err().unwrap().state;
    assert_eq!(refusal(&[("database", "missing")]), "3D000");
    assert_eq!(refusal(&[("database", "template0")]), "55000");
    assert_eq!(refusal(&[("user", "nobody")]), "28000");
    assert_eq!(refusal(&[("no_such_setting", "1")]), "42704");
    let _only = server.connect();
    assert_eq!(refusal(&[]), "53300");
    assert_eq!(server.socket().read(&mut [0]).unwrap(), 0, "a silent client is dropped");
}

#[test]
fn tls_is_negotiated_or_direct_and_offers_channel_binding() {
    let certified = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    let with_certificate = || {
        let files = launch().file("a.crt", &certified.cert.pem()).file("a.key", &certified.signing_key.serialize_pem());
        files.set("ssl_cert_file=a.crt").set("ssl_key_file=a.key")
    };
    let mut roots = RootCertStore::empty();
    roots.add(certified.cert.der().clone()).unwrap();
    #[expect(deprecated, reason = "it picks the one provider that is built")]
    let mut config = ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    let encrypt = |socket| {
        let connection = ClientConnection::new(Arc::new(config.clone()), "localhost".try_into().unwrap());
        Box::new(StreamOwned::new(connection.unwrap(), socket))
    };
    let ask = |server: &Server| {
        let (mut socket, mut answer) = (server.socket(), [0]);
        socket.write_all(&packet(80_877_103, &[])).unwrap();
        socket.read_exact(&mut answer).unwrap();
        (socket, answer[0])
    };

    let server = with_certificate().start();
    let (negotiated, answer) = ask(&server);
    assert_eq!(answer, b'S');
    for socket in [negotiated, server.socket()] {
        let mut client = Client::log_in(encrypt(socket), &[]).unwrap();
        assert_eq!(client.run("SELECT repeat('x', 3000000)").len(), 3_000_000);
    }

    let server = with_certificate().variables(&[("POSTGRES_PASSWORD", PASSWORD)]).start();
    let mut client = Client::new(encrypt(server.socket()));
    client.send(&startup(3 << 16, &[])).unwrap();
    assert_eq!(&client.receive().unwrap().body[4..], b"SCRAM-SHA-256-PLUS\0SCRAM-SHA-256\0\0");
    assert_eq!(ask(&launch().start()).1, b'N');
}
