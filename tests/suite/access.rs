//! Each way of logging in, and of being refused.

use std::os::unix::net::UnixStream;
use std::sync::Arc;

use harness::message::startup;
use harness::{Client, Launch, PASSWORD, Server};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use crate::authentication::log_in;
use crate::launch;

fn with_rules(rules: &str) -> Launch {
    launch().variables(&[("POSTGRES_PASSWORD", PASSWORD)]).file("pg_hba.conf", rules)
}

fn reload(server: &Server, file: &str, contents: &str, admin: &mut Client) {
    std::fs::write(server.file(file), contents).unwrap();
    assert_eq!(admin.run("SELECT pg_reload_conf()"), "t");
}

fn over_socket(server: &Server) -> Result<Client, String> {
    Client::log_in(Box::new(UnixStream::connect(server.socket_file()).unwrap()), &[]).map_err(|failure| failure.state)
}

#[tokio::test]
async fn the_first_rule_that_matches_decides() {
    let server = with_rules("\u{feff}local all all trust # for the test\r\n").start();
    let mut admin = over_socket(&server).ok().unwrap();
    for (rules, right, wrong) in [
        ("host all all 127.0.0.1/32 trust", None, None),
        ("host all all 127.0.0.0 255.0.0.0 scram-sha-256", None, Some("28P01")),
        ("host a, \"postgres\" /^post \\\n samehost md5", None, Some("28P01")),
        ("hostnossl sameuser all all password", None, Some("28P01")),
        ("host all postgres all reject\nhost all all all trust", Some("28000"), Some("28000")),
        (
            "host all all 10.0.0.0/8 trust\nhostssl all all all trust\nhost \"all\" all all trust",
            Some("28000"),
            Some("28000"),
        ),
        (
            "host replication all all trust\nhost all +other all trust\nlocal all all trust",
            Some("28000"),
            Some("28000"),
        ),
        // A file with a fault changes nothing.
        ("host all all all trust\nhost all all all nonsense", Some("28000"), Some("28000")),
    ] {
        reload(&server, "pg_hba.conf", rules, &mut admin);
        assert_eq!(log_in(&server, "postgres", PASSWORD).await.as_deref(), right, "{rules}");
        assert_eq!(log_in(&server, "postgres", "wrong").await.as_deref(), wrong, "{rules}");
    }
    assert_eq!(admin.run("SELECT error LIKE '%nonsense%line 2%' FROM pg_hba_file_rules"), "t");
    std::fs::write(server.file("pg_hba.conf"), "\nhost all +other all trust").unwrap();
    assert_eq!(admin.run("SELECT line_number, type, user_name, error FROM pg_hba_file_rules"), "2|host|{+other}|NULL");
    let said = with_rules("\nhost all all 1.2.3.4/33 trust").refusal();
    assert!(said.contains("invalid address") && said.contains("line 2"), "{said}");
}

#[tokio::test]
async fn rules_may_name_hosts_and_take_in_other_files() {
    let launch = with_rules("local all all trust").file("people.conf", "nobody, postgres # staff\n");
    let server = launch.file("more.conf", "host all @people.conf samenet password").start();
    let mut admin = over_socket(&server).ok().unwrap();
    for (rules, refusal) in [
        ("include more.conf", None),
        ("include_if_exists absent.conf\nhost all all .example.invalid trust", Some("28000")),
        ("host all all LocalHost md5", None),
        ("host all all all reject\ninclude pg_hba.conf", None),
    ] {
        reload(&server, "pg_hba.conf", rules, &mut admin);
        assert_eq!(log_in(&server, "postgres", PASSWORD).await.as_deref(), refusal, "{rules}");
    }
    assert!(server.launch().log().contains("nested too deeply"));
}

#[tokio::test]
async fn a_created_role_logs_in_only_as_its_attributes_allow() {
    let server = with_rules("local all all trust").start();
    let mut admin = over_socket(&server).ok().unwrap();
    // Clients prepare this password as "IX y".
    let password = "\u{2168}\u{ad}\u{a0}y";
    admin.run(&format!(
        "CREATE ROLE modern LOGIN PASSWORD '{password}'; CREATE ROLE bare LOGIN; CREATE ROLE team PASSWORD 'p';
         CREATE ROLE expired LOGIN PASSWORD 'p' VALID UNTIL '2001-01-01';
         CREATE ROLE limited LOGIN PASSWORD 'p' CONNECTION LIMIT 0;
         SET password_encryption = md5; CREATE ROLE ancient LOGIN PASSWORD 'p'"
    ));
    for method in ["scram-sha-256", "md5", "password"] {
        reload(&server, "pg_hba.conf", &format!("host all all all {method}"), &mut admin);
        for (user, password, refusal) in [
            ("modern", password, None),
            ("modern", "IX y", None),
            ("modern", "wrong", Some("28P01")),
            ("ancient", "p", (method == "scram-sha-256").then_some("28P01")),
            ("ancient", "wrong", Some("28P01")),
            ("bare", "p", Some("28P01")),
            ("expired", "p", Some("28P01")),
            ("team", "p", Some("28000")),
            ("limited", "p", Some("53300")),
        ] {
            assert_eq!(log_in(&server, user, password).await.as_deref(), refusal, "{user} by {method}");
        }
    }
    admin.run("REVOKE CONNECT ON DATABASE postgres FROM PUBLIC");
    assert_eq!(log_in(&server, "modern", password).await.as_deref(), Some("42501"));
}

#[test]
fn the_last_connections_are_kept_for_those_who_run_the_server() {
    let server =
        launch().set("max_connections=4").set("superuser_reserved_connections=1").set("reserved_connections=1").start();
    let mut admin = server.connect();
    admin.run("CREATE ROLE app LOGIN; CREATE ROLE watcher LOGIN IN ROLE pg_use_reserved_connections");
    let attempt =
        |user| server.connect_with(&[("user", user), ("database", "postgres")]).map_err(|failure| failure.state);
    let mut held = Vec::new();
    for user in ["app", "watcher", "postgres"] {
        held.push(attempt(user).unwrap());
        assert_eq!(attempt(user).err().as_deref(), Some("53300"), "{user}");
    }
}

#[test]
fn a_login_starts_with_the_most_specific_stored_setting() {
    let mut server = launch().start();
    server.connect().run(
        "CREATE ROLE app LOGIN; GRANT SET ON PARAMETER log_statement TO app;
         ALTER ROLE ALL SET lock_timeout = 1; ALTER ROLE ALL SET work_mem = '1MB';
         ALTER DATABASE postgres SET work_mem = '2MB'; ALTER DATABASE postgres SET statement_timeout = '2h';
         ALTER ROLE app SET statement_timeout = '3h'; ALTER ROLE app SET extra_float_digits = 3;
         ALTER ROLE app IN DATABASE postgres SET extra_float_digits = 2",
    );
    server.restart(&[]);
    let attempt = |options| server.connect_with(&[("user", "app"), ("database", "postgres"), ("options", options)]);
    let shown = "SHOW lock_timeout; SHOW work_mem; SHOW statement_timeout; SHOW extra_float_digits; SHOW log_statement";
    assert_eq!(attempt("-c log_statement=ddl -c tcp_keepalives_idle=9").unwrap().run(shown), "1ms\n2MB\n3h\n2\nddl");
    for options in ["-c session_replication_role=replica", "-c role=postgres", "-c session_authorization=postgres"] {
        assert_eq!(attempt(options).err().unwrap().state, "42501", "{options}");
    }
}

#[test]
fn peer_takes_the_systems_user_name_through_a_map() {
    let server = with_rules("host all all all trust\nlocal all all peer map=staff").start();
    let mut admin = server.connect();
    assert_eq!(over_socket(&server).err().as_deref(), Some("28000"));
    reload(&server, "pg_ident.conf", "others /.* postgres\nstaff /^(.*)$ x\\1", &mut admin);
    assert_eq!(over_socket(&server).err().as_deref(), Some("28000"));
    reload(&server, "pg_ident.conf", "staff /.* postgres", &mut admin);
    assert!(over_socket(&server).is_ok());
    assert_eq!(admin.run("SELECT map_name, sys_name, pg_username FROM pg_ident_file_mappings"), "staff|/.*|postgres");
}

type Identity = (CertificateDer<'static>, PrivateKeyDer<'static>);

fn encrypted(
    server: &Server,
    root: CertificateDer<'static>,
    identity: Option<Identity>,
) -> Box<StreamOwned<ClientConnection, std::net::TcpStream>> {
    let mut roots = RootCertStore::empty();
    roots.add(root).unwrap();
    #[expect(deprecated, reason = "it picks the one provider that is built")]
    let builder = ClientConfig::builder().with_root_certificates(roots);
    let mut config = match identity {
        Some((certificate, key)) => builder.with_client_auth_cert(vec![certificate], key).unwrap(),
        None => builder.with_no_client_auth(),
    };
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    let connection = ClientConnection::new(Arc::new(config), "localhost".try_into().unwrap()).unwrap();
    Box::new(StreamOwned::new(connection, server.socket()))
}

#[test]
fn a_client_certificate_must_be_signed_by_the_authority_and_name_the_user() {
    let authority = || {
        let mut parameters = CertificateParams::default();
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        CertifiedIssuer::self_signed(parameters, KeyPair::generate().unwrap()).unwrap()
    };
    let identity = |name: &str, issuer: &CertifiedIssuer<'_, KeyPair>| -> Option<Identity> {
        let (mut parameters, key) = (CertificateParams::default(), KeyPair::generate().unwrap());
        parameters.distinguished_name.push(DnType::CommonName, name);
        Some((parameters.signed_by(&key, issuer).unwrap().der().clone(), key.serialize_der().try_into().unwrap()))
    };
    let (ours, foreign) = (authority(), authority());
    let launch = with_rules("hostssl all all all cert").file("root.crt", &ours.pem());
    // No certificate is named, so the server makes its own.
    let server = launch.set("ssl=on").set("ssl_ca_file=root.crt").start();
    let root = || rustls::pki_types::pem::PemObject::from_pem_file(server.file("server.crt")).unwrap();
    let attempt = |identity| Client::log_in(encrypted(&server, root(), identity), &[]).map_err(|failure| failure.state);

    let mut client = attempt(identity("postgres", &ours)).unwrap();
    assert_eq!(client.run("SELECT ssl, version, client_dn FROM pg_stat_ssl"), "t|TLSv1.3|CN=postgres");
    assert_eq!(attempt(identity("somebody", &ours)).err().as_deref(), Some("28000"));
    assert_eq!(attempt(None).err().as_deref(), Some("28000"));
    assert_eq!(server.connect_with(&[]).err().unwrap().state, "28000");
    let mut stranger = Client::new(encrypted(&server, root(), identity("postgres", &foreign)));
    assert!(stranger.send(&startup(3 << 16, &[])).and_then(|()| stranger.receive()).is_err());
}
