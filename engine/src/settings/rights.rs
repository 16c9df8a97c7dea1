//! The settings that not every role may change or see.

/// Only a superuser may change them, or a role that has been granted SET on one.
const PRIVILEGED: &str = "allow_in_place_tablespaces allow_system_table_mods backtrace_functions commit_delay \
    compute_query_id deadlock_timeout debug_discard_caches dynamic_library_path event_triggers extension_control_path \
    ignore_checksum_failure jit_debugging_support jit_dump_bitcode jit_profiling_support lc_messages \
    lo_compat_privileges log_duration log_error_verbosity log_executor_stats log_lock_failures log_lock_waits \
    log_min_duration_sample log_min_duration_statement log_min_error_statement log_min_messages \
    log_parameter_max_length log_parser_stats log_planner_stats log_replication_commands log_statement \
    log_statement_sample_rate log_statement_stats log_temp_files log_transaction_sample_rate max_stack_depth \
    pg_stat_statements.track pg_stat_statements.track_planning pg_stat_statements.track_utility \
    plpgsql.variable_conflict session_preload_libraries session_replication_role temp_file_limit track_activities \
    track_cost_delay_timing track_counts track_functions track_io_timing track_wal_io_timing update_process_title \
    wal_compression wal_consistency_checking wal_init_zero wal_recycle zero_damaged_pages";

/// Only `pg_read_all_settings` may see them.
const SECRET: &str = "archive_directory config_file data_directory dynamic_library_path extension_control_path \
    external_pid_file hba_file ident_file jit_provider krb_server_keyfile log_directory log_filename \
    oauth_validator_libraries primary_conninfo session_preload_libraries shared_preload_libraries ssl_ciphers \
    ssl_dh_params_file ssl_groups ssl_max_protocol_version ssl_min_protocol_version ssl_passphrase_command \
    ssl_tls13_ciphers unix_socket_directories";

static LISTS: std::sync::LazyLock<[Vec<&str>; 2]> =
    std::sync::LazyLock::new(|| [PRIVILEGED, SECRET].map(|list| list.split(' ').collect()));

pub(crate) fn is_privileged(name: &str) -> bool {
    LISTS[0].iter().any(|each| each.eq_ignore_ascii_case(name))
}

pub(crate) fn is_secret(name: &str) -> bool {
    LISTS[1].iter().any(|each| each.eq_ignore_ascii_case(name))
}
