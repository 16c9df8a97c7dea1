//! Settings from files, and changing them while the server runs.

use crate::launch;

#[test]
fn alter_system_and_files_reach_open_connections_at_a_reload() {
    let mut server = launch().file("forerun.conf", "work_mem = 5MB\nlock_timeout = 1s").start();
    let (mut admin, mut other) = (server.connect(), server.connect());
    other.run("SET work_mem = '6MB'");
    for setting in ["work_mem = '7MB'", "max_connections = 77", "search_path = 'it''s', b", "autovacuum = off"] {
        admin.run(&format!("ALTER SYSTEM SET {setting}"));
    }
    std::fs::write(server.file("forerun.conf"), "statement_timeout = 1h").unwrap();
    assert_eq!(admin.run("SHOW work_mem"), "5MB");
    server.send_signal(libc::SIGHUP);
    admin.wait_for("SHOW work_mem", "7MB");
    let shown = "SHOW work_mem; SHOW lock_timeout; SHOW statement_timeout; SHOW search_path; SHOW autovacuum";
    assert_eq!(other.run(shown), "6MB\n0\n1h\n\"it's\", b\noff");
    assert_eq!(other.run("RESET work_mem; SHOW work_mem"), "7MB");
    assert_eq!(admin.run("SELECT name, setting FROM pg_settings WHERE pending_restart"), "max_connections|1000");

    assert_eq!(admin.fail("ALTER SYSTEM SET work_mem = 'lots'"), "22023");
    assert_eq!(admin.fail("ALTER SYSTEM SET work_men = 1"), "42704");
    assert_eq!(admin.fail("ALTER SYSTEM SET block_size = 1"), "55P02");
    assert_eq!(admin.fail("SET autovacuum = on"), "55P02");
    assert_eq!(admin.fail("SELECT 1; ALTER SYSTEM RESET ALL"), "25001");
    admin.run("ALTER SYSTEM RESET search_path");
    server.restart(&[]);
    assert_eq!(server.connect().run("SHOW max_connections; SHOW search_path"), "77\n\"$user\", public");
}

#[test]
fn a_file_can_be_checked_before_it_is_reloaded() {
    let server = launch().file("forerun.conf", "work_mem = 5MB\n\nwork_mem = 6MB").start();
    let (mut admin, lines) =
        (server.connect(), "SELECT sourceline, setting, applied, left(error, 13) FROM pg_file_settings");
    assert_eq!(admin.run(lines), "1|5MB|f|NULL\n3|6MB|t|NULL");
    std::fs::write(server.file("forerun.conf"), "work_mem = 7MB\nport = many\nssl").unwrap();
    assert_eq!(admin.run(lines), "1|7MB|f|NULL\n2|many|f|invalid value\nNULL|NULL|f|syntax error:");
    assert_eq!(admin.run("SELECT pg_reload_conf()"), "t");
    assert_eq!(admin.run("SHOW work_mem"), "6MB");
}

#[test]
fn server_files_are_read_only_with_their_privilege() {
    let server = launch().file("forerun.conf", "# a remark").start();
    let mut client = server.connect();
    let (inside, outside) =
        ("SELECT pg_read_file('forerun.conf', -6, 4)", "SELECT pg_read_file('../data/forerun.conf', 4, 4)");
    client.run("CREATE ROLE reader; SET ROLE reader");
    for sql in [inside, "SELECT pg_ls_dir('.')", "SELECT * FROM pg_ls_waldir()", "SELECT * FROM pg_file_settings"] {
        assert_eq!(client.fail(sql), "42501", "{sql}");
    }
    client.run("RESET ROLE; GRANT ALL ON FUNCTION pg_read_file(text, int8, int8) TO reader; SET ROLE reader");
    assert_eq!((client.run(inside), client.fail(outside)), ("rema".into(), "42501".into()));
    client.run("RESET ROLE; GRANT pg_read_server_files, pg_monitor TO reader; SET ROLE reader");
    assert_eq!(client.run(outside), "rema");
    assert_eq!(client.run("SELECT count(*) > 0 FROM pg_ls_waldir()"), "t");
    client.run("RESET ROLE");
    assert_eq!(
        client.run("SELECT size, isdir, pg_read_file('absent', true) FROM pg_stat_file('forerun.conf')"),
        "10|f|NULL"
    );
    assert_eq!(client.run("SELECT name FROM pg_ls_dir('.') name WHERE name LIKE '%.conf'"), "forerun.conf");
}

#[test]
fn a_tuned_postgresql_conf_loads_and_what_has_no_effect_is_named_once() {
    let tuned = "shared_buffers = 64MB\neffective_cache_size = 12GB\ncheckpoint_completion_target = 0.9\nwal_buffers = 16MB
        huge_pages = off\nmin_wal_size = 1GB\nmax_worker_processes = 8\nrandom_page_cost = 1.1\nlog_timezone = 'Etc/UTC'
        dynamic_shared_memory_type = posix\ndatestyle = 'iso, mdy'\nlc_messages = 'en_US.utf8'\nlc_monetary = 'en_US.utf8'
        lc_numeric = 'en_US.utf8'\nlc_time = 'en_US.utf8'\nlog_line_prefix = '%m [%p] '\nwal_level = logical\nfsync = off
        default_text_search_config = 'pg_catalog.english'\nshared_preload_libraries = 'pg_stat_statements'
        log_statement = ddl\ninclude 'more.conf'\ninclude_if_exists 'absent.conf'";
    let server = launch().file("postgresql.conf", tuned).file("more.conf", "work_mem = 11MB").start();
    assert_eq!(server.connect().run("SHOW work_mem; SHOW random_page_cost; SHOW wal_buffers"), "11MB\n1.1\n16MB");
    assert_eq!(server.launch().log().matches("huge_pages").count(), 1);
    assert!(launch().set("shared_bufers=1GB").refusal().contains("Perhaps you meant \"shared_buffers\"."));
    assert!(launch().set("archive_mode=on").refusal().contains("archive_directory"));
    assert!(launch().file("forerun.conf", "include 'forerun.conf'").refusal().contains("nested too deeply"));
}
