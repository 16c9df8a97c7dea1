use crate::launch;

#[test]
fn flags_override_the_configuration_file_however_it_was_saved() {
    let file = "\u{feff}WORK_MEM = 7MB # sorts\r\nlock_timeout '2s'\r\n\r\nmaintenance_work_mem = 1GB\r\n";
    let server = launch().file("forerun.conf", file).set("maintenance_work_mem=8192").start();
    assert_eq!(server.connect().run("SHOW work_mem; SHOW lock_timeout; SHOW maintenance_work_mem"), "7MB\n2s\n8MB");
}

#[test]
fn a_server_that_cannot_start_says_why() {
    let said = launch().file("forerun.conf", "\nwork_mem = 7mb").refusal();
    assert!(said.contains("invalid value for parameter \"work_mem\"") && said.contains("line 2"), "{said}");
    assert!(launch().set("no_such=1").refusal().contains("unrecognized configuration parameter"));
    assert!(launch().set("ssl_cert_file=absent.crt").refusal().contains("absent.crt"));
    assert!(launch().file("thesis.tex", "").refusal().contains("is not a Forerun data directory"));
    assert!(launch().start().launch().refusal().contains("another server is using the data directory"));
}

#[test]
fn a_signal_ends_connections_and_the_server_cleanly() {
    for signal in [libc::SIGINT, libc::SIGTERM] {
        let mut server = launch().start();
        let (mut idle, mut busy) = (server.connect(), server.connect());
        busy.run("CREATE TABLE t (i int)");
        busy.begin("INSERT INTO t VALUES (1); SELECT pg_sleep(600)");
        idle.wait_for("SELECT count(*) FROM pg_stat_activity WHERE state = 'active'", "2");
        assert!(server.signal(signal).success());
        assert_eq!([idle, busy].map(|mut client| client.outcome().unwrap_err().state), ["57P01", "57P01"]);
        assert!(!server.socket_file().exists());
        server.resume(&[]);
        assert_eq!(server.connect().run("SELECT count(*) FROM t"), "0");
    }
}
