//! The settings for running a server, and those of PostgreSQL's that a tuned `postgresql.conf` has and that do nothing.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use types::{Error, Result};

use super::kind::Kind::{Bool, Choice, Integer, Special, Text};
use super::kind::{MILLISECONDS, SECONDS, Unit, invalid};
use super::table::{fixed, hint, reloaded, server, user};
use super::{Definition, Scope, Settings};

/// Each is named as its setting is, or says what that is used for.
#[derive(Clone, Default)]
pub struct Operations {
    pub hba_file: Arc<str>,
    pub ident_file: Arc<str>,
    pub ssl_ca_file: Arc<str>,
    pub ssl_crl_file: Arc<str>,
    pub needs_tls_1_3: bool,
    pub socket_permissions: u32,
    pub metrics_address: Arc<str>,
    pub logs_json: bool,
    pub log_connections: bool,
    /// None leaves it to the system.
    pub keepalive_idle: Option<Duration>,
    pub keepalive_interval: Option<Duration>,
    pub keepalive_count: Option<u32>,
    pub tcp_user_timeout: Option<Duration>,
    pub(crate) superuser_reserved_connections: usize,
    pub(crate) reserved_connections: usize,
    pub(crate) log_disconnections: bool,
    pub(crate) archive_directory: Arc<str>,
    pub(crate) archive_timeout: Duration,
    pub(crate) allow_alter_system: bool,
    pub(crate) preloads_statements: bool,
    pub(crate) tracks_statements: bool,
    pub(crate) most_statements: usize,
}

#[rustfmt::skip]
pub(super) const OPERATIONS: &[Definition] = &[
    server("hba_file", "", Text, "The access rules, if not pg_hba.conf in the data directory.").store(|s, v| s.operations.hba_file = v.shared()),
    server("ident_file", "", Text, "The maps of user names, if not pg_ident.conf in the data directory.").store(|s, v| s.operations.ident_file = v.shared()),
    reloaded("ssl_ca_file", "", Text, "The authorities that sign clients' certificates, in PEM.").store(|s, v| s.operations.ssl_ca_file = v.shared()),
    reloaded("ssl_crl_file", "", Text, "The lists of revoked certificates, in PEM.").store(|s, v| s.operations.ssl_crl_file = v.shared()),
    reloaded("ssl_min_protocol_version", "TLSv1.2", Choice(&["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"]), "The oldest TLS accepted, and never below 1.2.").store(|s, v| s.operations.needs_tls_1_3 = v.text == "TLSv1.3"),
    server("unix_socket_permissions", "0777", Special(socket_permissions), "Who may open the Unix socket, in octal."),
    server("superuser_reserved_connections", "3", Integer(0, 262_143, Unit::None), "How many of max_connections are kept for superusers.").store(|s, v| s.operations.superuser_reserved_connections = v.size()),
    server("reserved_connections", "0", Integer(0, 262_143, Unit::None), "How many more are kept for pg_use_reserved_connections.").store(|s, v| s.operations.reserved_connections = v.size()),
    user("tcp_keepalives_idle", "0", Integer(0, 32_767, SECONDS), "The silence before a client is probed, as set at its login; 0 is the system's.").store(|s, v| s.operations.keepalive_idle = v.timeout()),
    user("tcp_keepalives_interval", "0", Integer(0, 32_767, SECONDS), "The time between those probes.").store(|s, v| s.operations.keepalive_interval = v.timeout()),
    user("tcp_keepalives_count", "0", Integer(0, 127, Unit::None), "How many of them may go unanswered.").store(|s, v| s.operations.keepalive_count = Some(v.size() as u32).filter(|count| *count > 0)),
    user("tcp_user_timeout", "0", Integer(0, i32::MAX as i64, MILLISECONDS), "How long sent data may go unacknowledged, as set at the login.").store(|s, v| s.operations.tcp_user_timeout = v.timeout()),
    server("metrics_address", "", Text, "HOST:PORT, at which Prometheus finds /metrics.").store(|s, v| s.operations.metrics_address = v.shared()),
    server("log_destination", "stderr", Special(log_destination), "With jsonlog, standard error gets one JSON object a line."),
    reloaded("log_connections", "", Text, "Logs each login.").store(|s, v| s.operations.log_connections = types::format::parse_bool(&v.text).unwrap_or(!v.text.is_empty())),
    reloaded("log_disconnections", "off", Bool, "Logs the end of each connection.").store(|s, v| s.operations.log_disconnections = v.is_on()),
    server("archive_directory", "", Text, "Where a copy of the log is kept, for restoring to a point in time.").store(|s, v| s.operations.archive_directory = v.shared()),
    server("archive_timeout", "1min", Integer(0, 86_400, SECONDS), "The longest that a commit stays out of the archive; 0 waits for a full segment.").store(|s, v| s.operations.archive_timeout = v.timeout().unwrap_or(Duration::from_secs(u32::MAX.into()))),
    server("archive_mode", "off", Special(archive_mode), "Not used: archive_directory turns archiving on."),
    reloaded("allow_alter_system", "on", Bool, "Whether ALTER SYSTEM may be used.").store(|s, v| s.operations.allow_alter_system = v.is_on()),
    server("shared_preload_libraries", "", Special(libraries), "With pg_stat_statements, statements are counted in every database."),
    reloaded("pg_stat_statements.track", "top", Choice(&["none", "top", "all"]), "Whether clients' statements are counted.").store(|s, v| s.operations.tracks_statements = v.text != "none"),
    server("pg_stat_statements.max", "5000", Integer(100, 1 << 30, Unit::None), "How many statements are counted.").store(|s, v| s.operations.most_statements = v.size()),
    user("default_text_search_config", "pg_catalog.english", Text, "The text search configuration of functions that are given none."),
    fixed("synchronous_standby_names", &[""], Text).scope(Scope::Reload),
    fixed("primary_conninfo", &[""], Text).scope(Scope::Reload),
    fixed("restore_command", &[""], Text).scope(Scope::Reload),
    fixed("recovery_target", &[""], Text).scope(Scope::ServerStart),
    fixed("recovery_target_lsn", &[""], Text).scope(Scope::ServerStart),
    fixed("recovery_target_name", &[""], Text).scope(Scope::ServerStart),
    fixed("recovery_target_time", &[""], Text).scope(Scope::ServerStart),
    fixed("recovery_target_xid", &[""], Text).scope(Scope::ServerStart),
    fixed("recovery_target_inclusive", &["on"], Bool).scope(Scope::ServerStart),
    fixed("archive_library", &[""], Text).scope(Scope::Reload),
    fixed("ssl_max_protocol_version", &["", "TLSv1.3"], Text).scope(Scope::Reload),
    fixed("ssl_passphrase_command", &[""], Text).scope(Scope::Reload),
    fixed("session_preload_libraries", &[""], Text),
    fixed("local_preload_libraries", &[""], Text),
    fixed("backslash_quote", &["safe_encoding", "on"], Text),
    fixed("exit_on_error", &["off"], Bool),
    fixed("allow_system_table_mods", &["off"], Bool),
    fixed("ignore_checksum_failure", &["off"], Bool),
    fixed("zero_damaged_pages", &["off"], Bool),
    fixed("ssl_crl_dir", &[""], Text).scope(Scope::Reload),
    fixed("unix_socket_group", &[""], Text).scope(Scope::ServerStart),
];

/// With PostgreSQL's defaults. No value of theirs can change a result or make data less safe.
const UNUSED_BY_SERVER: &str = "archive_cleanup_command= archive_command= autovacuum_analyze_scale_factor=0.1
    autovacuum_analyze_threshold=50 autovacuum_freeze_max_age=200000000 autovacuum_max_workers=3
    autovacuum_multixact_freeze_max_age=400000000 autovacuum_vacuum_cost_delay=2ms autovacuum_vacuum_cost_limit=-1
    autovacuum_vacuum_insert_scale_factor=0.2 autovacuum_vacuum_insert_threshold=1000
    autovacuum_vacuum_max_threshold=100000000 autovacuum_vacuum_scale_factor=0.2 autovacuum_vacuum_threshold=50
    autovacuum_work_mem=-1 autovacuum_worker_slots=16 bgwriter_delay=200ms bgwriter_flush_after=512kB
    bgwriter_lru_maxpages=100 bgwriter_lru_multiplier=2 bonjour=off bonjour_name= checkpoint_completion_target=0.9
    checkpoint_flush_after=256kB checkpoint_warning=30s cluster_name= commit_timestamp_buffers=0 data_sync_retry=off
    dynamic_shared_memory_type=posix event_source=PostgreSQL external_pid_file= file_extend_method=posix_fallocate
    full_page_writes=on gss_accept_delegation=off hot_standby=on hot_standby_feedback=off huge_page_size=0
    huge_pages=try idle_replication_slot_timeout=0 io_max_combine_limit=128kB io_max_concurrency=-1 io_workers=3
    jit_provider=llvmjit krb_caseins_users=off krb_server_keyfile= log_autovacuum_min_duration=10min log_checkpoints=on
    log_directory=log log_file_mode=0600 log_filename= log_hostname=off log_line_prefix= log_recovery_conflict_waits=off
    log_rotation_age=1d log_rotation_size=10MB log_startup_progress_interval=10s log_timezone=UTC
    log_truncate_on_rotation=off logging_collector=off max_active_replication_origins=10 max_files_per_process=1000
    max_locks_per_transaction=64 max_logical_replication_workers=4 max_notify_queue_pages=1048576
    max_parallel_apply_workers_per_subscription=2 max_pred_locks_per_page=2 max_pred_locks_per_relation=-2
    max_pred_locks_per_transaction=64 max_replication_slots=10 max_slot_wal_keep_size=-1 max_standby_archive_delay=30s
    max_standby_streaming_delay=30s max_sync_workers_per_subscription=2 max_wal_senders=10 max_worker_processes=8
    min_dynamic_shared_memory=0 multixact_member_buffers=32 multixact_offset_buffers=16 notify_buffers=16
    oauth_validator_libraries= primary_slot_name= recovery_end_command= recovery_init_sync_method=fsync
    recovery_min_apply_delay=0 recovery_prefetch=try recovery_target_action=pause recovery_target_timeline=latest
    remove_temp_files_after_crash=on restart_after_crash=on serializable_buffers=32 shared_memory_type=mmap ssl_ciphers=
    ssl_dh_params_file= ssl_groups= ssl_passphrase_command_supports_reload=off ssl_prefer_server_ciphers=on
    ssl_tls13_ciphers= subtransaction_buffers=0 summarize_wal=off sync_replication_slots=off synchronized_standby_slots=
    syslog_facility=local0 syslog_ident=postgres syslog_sequence_numbers=on syslog_split_messages=on
    track_activity_query_size=1kB track_commit_timestamp=off transaction_buffers=0 wal_buffers=-1
    wal_decode_buffer_size=512kB wal_keep_size=0 wal_log_hints=off wal_receiver_create_temp_slot=off
    wal_receiver_status_interval=10s wal_receiver_timeout=1min wal_retrieve_retry_interval=5s wal_summary_keep_time=10d
    wal_sync_method=fdatasync wal_writer_delay=200ms wal_writer_flush_after=1MB";

const UNUSED_BY_CONNECTIONS: &str = "backend_flush_after=0 backtrace_functions= client_connection_check_interval=0
    commit_delay=0 commit_siblings=5 debug_discard_caches=0 debug_pretty_print=on debug_print_parse=off
    debug_print_plan=off debug_print_rewritten=off dynamic_library_path=$libdir event_triggers=on
    extension_control_path=$system file_copy_method=copy geqo_effort=5 geqo_generations=0 geqo_pool_size=0 geqo_seed=0
    geqo_selection_bias=2 gin_fuzzy_search_limit=0 gin_pending_list_limit=4MB icu_validation_level=warning
    io_combine_limit=128kB jit_dump_bitcode=off jit_expressions=on jit_tuple_deforming=on log_duration=off
    log_error_verbosity=default log_executor_stats=off log_lock_failures=off log_lock_waits=off
    log_min_duration_sample=-1 log_min_error_statement=error log_parameter_max_length=-1
    log_parameter_max_length_on_error=0 log_parser_stats=off log_planner_stats=off log_replication_commands=off
    log_statement_sample_rate=1 log_statement_stats=off log_temp_files=-1 log_transaction_sample_rate=0
    logical_decoding_work_mem=64MB md5_password_warnings=on recursive_worktable_factor=10 stats_fetch_consistency=none
    temp_file_limit=-1 trace_notify=off trace_sort=off track_cost_delay_timing=off track_functions=none
    track_wal_io_timing=off update_process_title=on vacuum_buffer_usage_limit=2MB vacuum_cost_limit=200
    vacuum_cost_page_dirty=20 vacuum_cost_page_hit=1 vacuum_cost_page_miss=2 vacuum_failsafe_age=1600000000
    vacuum_freeze_min_age=50000000 vacuum_freeze_table_age=150000000 vacuum_max_eager_freeze_failure_rate=0.03
    vacuum_multixact_failsafe_age=1600000000 vacuum_multixact_freeze_min_age=5000000
    vacuum_multixact_freeze_table_age=150000000 vacuum_truncate=on wal_compression=off wal_consistency_checking=
    wal_init_zero=on wal_recycle=on wal_sender_timeout=1min wal_skip_threshold=2MB";

pub(super) static UNUSED: LazyLock<Vec<Definition>> = LazyLock::new(|| {
    let definitions = |list: &'static str, scope| {
        let pairs = list.split_whitespace().filter_map(|pair| pair.split_once('='));
        pairs.map(move |(name, default)| hint(name, default, Text).scope(scope))
    };
    definitions(UNUSED_BY_SERVER, Scope::Reload).chain(definitions(UNUSED_BY_CONNECTIONS, Scope::User)).collect()
});

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(|item| item.trim().trim_matches('"')).filter(|item| !item.is_empty())
}

fn socket_permissions(settings: &mut Settings, text: &str) -> Result<String> {
    let bits = if text.starts_with('0') { u32::from_str_radix(text, 8) } else { text.parse() };
    let bits = bits.ok().filter(|&bits| bits <= 0o777).ok_or_else(|| invalid("unix_socket_permissions", text))?;
    settings.operations.socket_permissions = bits;
    Ok(format!("{bits:04o}"))
}

fn log_destination(settings: &mut Settings, text: &str) -> Result<String> {
    let lower = text.to_ascii_lowercase();
    if !items(&lower).all(|item| ["stderr", "jsonlog", "csvlog", "syslog"].contains(&item)) {
        return Err(invalid("log_destination", text).hint("The log goes to standard error, as stderr or as jsonlog."));
    }
    settings.operations.logs_json = items(&lower).any(|item| item == "jsonlog");
    Ok(if settings.operations.logs_json { "jsonlog" } else { "stderr" }.into())
}

fn archive_mode(_: &mut Settings, text: &str) -> Result<String> {
    match types::format::parse_bool(text) {
        Some(false) => Ok("off".into()),
        _ => Err(Error::unsupported("archiving by a command").hint("Set archive_directory instead of archive_mode.")),
    }
}

fn libraries(settings: &mut Settings, text: &str) -> Result<String> {
    if let Some(library) = items(text).find(|library| !["pg_stat_statements", "plpgsql"].contains(library)) {
        return Err(Error::unsupported(format_args!("loading the library \"{library}\"")));
    }
    settings.operations.preloads_statements = items(text).any(|library| library == "pg_stat_statements");
    Ok(text.into())
}
