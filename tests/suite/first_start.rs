//! The first start, as in a container.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use harness::PASSWORD;

use crate::launch;

#[tokio::test]
async fn variables_name_the_user_its_password_and_its_database() {
    let secrets = tempfile::tempdir().unwrap();
    let secret = secrets.path().join("secret");
    fs::write(&secret, format!("{PASSWORD}\r\n")).unwrap();
    let variables =
        [("POSTGRES_USER", "app"), ("POSTGRES_DB", "shop"), ("POSTGRES_PASSWORD_FILE", secret.to_str().unwrap())];
    let server = launch().variables(&variables).start();
    let mut config = tokio_postgres::Config::new();
    config.host("127.0.0.1").port(server.port).user("app").password(PASSWORD).dbname("shop");
    let (client, connection) = config.connect(tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    let row = client.query_one("SELECT current_user || ' ' || count(*) FROM pg_user", &[]).await.unwrap();
    assert_eq!(row.get::<_, &str>(0), "app 1");
    let both = [("POSTGRES_PASSWORD", "a"), ("POSTGRES_PASSWORD_FILE", "/b")];
    assert!(launch().variables(&both).refusal().contains("only one may be"));
}

#[test]
fn scripts_run_once_and_in_order_and_an_interrupted_first_start_is_done_again() {
    let scripts = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(scripts.path().join(name), text).unwrap();
    // It stands in for the real one, which the tests do not require.
    write(
        "psql",
        "#!/bin/sh\ntest -S \"$PGHOST/.s.PGSQL.$PGPORT\" && echo \"$PGUSER $PGDATABASE ${6##*/}\" >> \"${0%/*}/ran\"",
    );
    fs::set_permissions(scripts.path().join("psql"), fs::Permissions::from_mode(0o700)).unwrap();
    write("1.sql", "");
    write("3.sql", "");
    let path = format!("{}:{}", scripts.path().display(), std::env::var("PATH").unwrap());
    let variables = |database| [("PATH", &*path), ("POSTGRES_HOST_AUTH_METHOD", "trust"), ("POSTGRES_DB", database)];
    let launch =
        launch().variables(&variables("first")).flag(&format!("--init-directory={}", scripts.path().display()));
    write("2.sh", "exit 3");
    assert!(launch.refusal().contains("2.sh failed"));
    write("2.sh", "kill -KILL $PPID");
    assert!(launch.refusal().contains("is done again"));
    write("2.sh", "echo 'work_mem = 9MB' >> \"$PGDATA/postgresql.conf\"");
    let mut server = launch.variables(&variables("second")).start();
    let query = "SHOW work_mem; SELECT datname FROM pg_database WHERE datname IN ('first', 'second')";
    assert_eq!(server.connect().run(query), "9MB\nsecond");
    server.restart(&[]);
    let ran = fs::read_to_string(scripts.path().join("ran")).unwrap();
    assert_eq!(ran, "postgres first 1.sql\npostgres first 1.sql\npostgres second 1.sql\npostgres second 3.sql\n");
}

#[test]
fn the_images_entry_point_takes_postgresqls_flags_and_runs_other_programs() {
    let entry = || launch().named("docker-entrypoint.sh");
    assert_eq!(entry().tool(&["echo", "-n", "hello"]).unwrap(), "hello");
    assert!(entry().tool(&["postgres", "--version"]).unwrap().starts_with("forerun "));
    assert!(entry().tool(&["forerun", "check"]).unwrap_err().contains("is not a Forerun data directory"));
    let server = entry().flag("-N44").flag("--work-mem=3MB").start();
    assert_eq!(
        server.connect().run("SHOW max_connections; SHOW work_mem; SHOW listen_addresses"),
        "44\n3MB\n127.0.0.1"
    );
}

#[test]
fn a_postgresql_directory_is_refused_untouched() {
    let launch = launch().file("PG_VERSION", "18\n").file("postgresql.conf", "");
    let said = launch.refusal();
    assert!(said.contains("is a PostgreSQL data directory") && said.contains("pg_dumpall"), "{said}");
    assert_eq!(fs::read_dir(launch.data()).unwrap().count(), 2);
}

#[test]
fn without_io_uring_or_privileges_it_falls_back_and_says_how_to_allow_it() {
    let mut server = launch().confined().start();
    assert!(server.launch().log().contains("seccomp profile that allows io_uring_setup"));
    server.connect().run("CREATE TABLE t AS SELECT generate_series(1, 100000) AS n");
    server.restart(&[]);
    assert_eq!(server.connect().run("SHOW io_method; SELECT sum(n) FROM t"), "worker\n5000050000");
    assert!(launch().confined().set("io_method=io_uring").refusal().contains("io_method io_uring"));
}
