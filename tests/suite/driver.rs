//! A real driver, which uses the extended protocol and binary values.

use std::sync::Arc;

use futures::{SinkExt, TryStreamExt};
use harness::PASSWORD;
use pgwire::tokio::tokio_rustls::TlsConnector;
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Config, NoTls};

use crate::launch;

async fn exercise(client: &mut Client, table: &str) {
    client
        .batch_execute(&format!(
            "CREATE TABLE {table} (id serial PRIMARY KEY, name varchar(9), tags int8[], data bytea)"
        ))
        .await
        .unwrap();
    let insert = client
        .prepare(&format!("INSERT INTO {table} (name, tags, data) VALUES ($1, $2, $3) RETURNING id"))
        .await
        .unwrap();
    assert_eq!(insert.params(), [Type::VARCHAR, Type::INT8_ARRAY, Type::BYTEA]);
    let row = client.query_one(&insert, &[&"é", &vec![Some(1i64), None], &&b"\0\xff"[..]]).await.unwrap();
    assert_eq!(row.get::<_, i32>("id"), 1);

    let sink = client.copy_in(&format!("COPY {table} (name) FROM STDIN")).await.unwrap();
    let mut sink = std::pin::pin!(sink);
    sink.send(bytes::Bytes::from("b\nc\n")).await.unwrap();
    assert_eq!(sink.finish().await.unwrap(), 2);

    let transaction = client.transaction().await.unwrap();
    let portal = transaction.bind(&format!("SELECT name, tags, data FROM {table} ORDER BY id"), &[]).await.unwrap();
    let first = &transaction.query_portal(&portal, 1).await.unwrap()[0];
    assert_eq!((first.get(0), first.get(1), first.get(2)), ("é", vec![Some(1i64), None], &b"\0\xff"[..]));
    assert_eq!(transaction.query_portal(&portal, 5).await.unwrap().len(), 2);
    let failure = transaction.execute(&format!("INSERT INTO {table} VALUES (1)"), &[]).await.unwrap_err();
    assert_eq!(failure.code(), Some(&SqlState::UNIQUE_VIOLATION));
    assert_eq!(failure.as_db_error().unwrap().constraint(), Some(&*format!("{table}_pkey")));
    transaction.rollback().await.unwrap();

    let chunks: Vec<_> =
        client.copy_out(&format!("COPY {table} (name) TO STDOUT")).await.unwrap().try_collect().await.unwrap();
    assert_eq!(chunks.concat(), "é\nb\nc\n".as_bytes());
}

#[tokio::test]
async fn tokio_postgres_works_in_the_clear_and_over_tls() {
    let certified = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    let files = launch().file("a.crt", &certified.cert.pem()).file("a.key", &certified.signing_key.serialize_pem());
    let server = files
        .set("ssl_cert_file=a.crt")
        .set("ssl_key_file=a.key")
        .variables(&[("POSTGRES_PASSWORD", PASSWORD)])
        .start();
    let mut config = Config::new();
    config.host("127.0.0.1").port(server.port).user("postgres").password(PASSWORD);

    let (mut client, connection) = config.connect(NoTls).await.unwrap();
    tokio::spawn(connection);
    exercise(&mut client, "clear").await;

    let mut roots = RootCertStore::empty();
    roots.add(certified.cert.der().clone()).unwrap();
    #[expect(deprecated, reason = "it picks the one provider that is built")]
    let mut tls = ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
    tls.alpn_protocols = vec![b"postgresql".to_vec()];
    let socket = tokio::net::TcpStream::connect(("127.0.0.1", server.port)).await.unwrap();
    let stream = TlsConnector::from(Arc::new(tls)).connect("localhost".try_into().unwrap(), socket).await.unwrap();
    // The stream is encrypted already, so the driver has nothing to negotiate.
    let (mut client, connection) = config.connect_raw(stream, NoTls).await.unwrap();
    tokio::spawn(connection);
    exercise(&mut client, "encrypted").await;
}
