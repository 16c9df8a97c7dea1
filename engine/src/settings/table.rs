//! Every setting.

use std::sync::{Arc, LazyLock};

use parser::ast::IsolationLevel;
use types::format::{ByteaOutput, DateStyle, FormatSettings, IntervalStyle, TimeZone};
use types::{Result, Severity};

use super::kind::Kind::{self, Bool, Choice, Integer, Real, Special, Text};
use super::kind::{KILOBYTES, MEGABYTES, MILLISECONDS, PAGES, Parsed, SECONDS, Unit, invalid};
use super::{Definition, ListForm, Logged, Scope, Settings};

pub(super) const MOST_WORKERS: usize = 1024;
const MAX: i64 = i32::MAX as i64;
const COUNT: Kind = Integer(0, MAX, Unit::None);
const WORKERS: Kind = Integer(0, MOST_WORKERS as i64, Unit::None);
const TIMEOUT: Kind = Integer(0, MAX, MILLISECONDS);
const COST: Kind = Real(0.0, f64::MAX);
const ISOLATION: Kind = Choice(&["serializable", "repeatable read", "read committed", "read uncommitted"]);
const LEVEL: Kind = Choice(&[
    "debug5", "debug4", "debug3", "debug2", "debug1", "debug", "info", "log", "notice", "warning", "error", "fatal",
    "panic",
]);
const C_LOCALES: &[&str] = &["C", "POSIX", "C.UTF-8", "C.utf8", "en_US.UTF-8", "en_US.utf8", ""];
pub(super) const NO_EFFECT: &str = "Accepted for compatibility. It has no effect.";

const CATEGORIES: &[(&str, &[Definition])] = &[
    ("Connections and Authentication", CONNECTIONS),
    ("Resource Usage", RESOURCES),
    ("Query Tuning", PLANNING),
    ("Client Connection Defaults", BEHAVIOUR),
    ("Reporting and Logging", LOGGING),
    ("Operation", super::operations::OPERATIONS),
    ("Preset Options", FACTS),
    ("Version and Platform Compatibility", COMPATIBILITY),
];

#[rustfmt::skip]
const CONNECTIONS: &[Definition] = &[
    server("listen_addresses", "localhost", Text, "The addresses to listen on.").store(|s, v| s.listen_addresses = v.shared()),
    server("port", "5432", Integer(0, 65535, Unit::None), "The TCP port.").store(|s, v| s.port = v.size() as u16),
    server("unix_socket_directories", "/tmp", Text, "Where the Unix sockets are made.").store(|s, v| s.unix_socket_directories = v.shared()),
    server("max_connections", "1000", Integer(1, 262_143, Unit::None), "The most connections at once.").store(|s, v| s.max_connections = v.size()),
    reloaded("authentication_timeout", "1min", Integer(1, 600, SECONDS), "The time that a client has to log in.").store(|s, v| s.authentication_timeout = v.duration()),
    reloaded("ssl", "off", Bool, "Offers TLS to clients.").store(|s, v| s.ssl = v.is_on()),
    reloaded("ssl_cert_file", "server.crt", Text, "The certificate chain, in PEM.").store(|s, v| s.ssl_cert_file = v.shared()),
    reloaded("ssl_key_file", "server.key", Text, "The certificate's private key, in PEM.").store(|s, v| s.ssl_key_file = v.shared()),
    server("data_directory", "", Text, "Where the data is kept.").store(|s, v| s.data_directory = v.shared()),
    server("config_file", "", Text, "The configuration file that was read."),
    user("password_encryption", "scram-sha-256", Choice(&["md5", "scram-sha-256"]), "How passwords are hashed."),
    user("scram_iterations", "4096", Integer(1, MAX, Unit::None), "The work in a password's hash.").reported(),
    user("session_authorization", "", Text, "The connection's user.").reported(),
    user("role", "none", Text, "The role whose privileges apply."),
    user("createrole_self_grant", "", Text, "Which of INHERIT and SET a role gets on the roles that it creates."),
];

#[rustfmt::skip]
const RESOURCES: &[Definition] = &[
    server("shared_buffers", "128MB", Integer(64, MAX, PAGES), "The most memory for cached pages.").store(|s, v| s.shared_buffers = v.size()),
    server("query_memory_limit", "1GB", Integer(1024, MAX, KILOBYTES), "The most working memory for all queries together.").store(|s, v| s.query_memory_limit = v.size()),
    user("work_mem", "4MB", Integer(64, MAX, KILOBYTES), "The memory that one sort or hash table may use before it spills.").store(|s, v| s.work_mem = v.size()),
    user("maintenance_work_mem", "64MB", Integer(64, MAX, KILOBYTES), "The memory for one index build or vacuum.").store(|s, v| s.maintenance_work_mem = v.size()),
    server("worker_threads", "1", Integer(1, MOST_WORKERS as i64, Unit::None), "The threads that run statements.").store(|s, v| s.worker_threads = v.size()),
    user("max_parallel_workers_per_gather", "1024", WORKERS, "The most threads that may help one query.").store(|s, v| s.max_parallel_workers_per_gather = v.size()),
    server("io_method", "worker", Choice(&["sync", "worker", "io_uring"]), "How pages are read.").store(|s, v| s.io_method = v.text.parse().unwrap_or(s.io_method)),
    user("effective_io_concurrency", "512", Integer(0, 1000, Unit::None), "The most reads that a connection keeps in flight; 0 turns prefetching off.").store(|s, v| s.optimizer.effective_io_concurrency = v.size()),
    server("max_wal_size", "4GB", Integer(2, MAX, MEGABYTES), "The size of log that starts a checkpoint.").store(|s, v| s.max_wal_size = v.size()),
    server("checkpoint_timeout", "5min", Integer(1, 86_400, SECONDS), "The longest time between checkpoints.").store(|s, v| s.checkpoint_timeout = v.duration()),
    user("synchronous_commit", "on", Choice(&["local", "remote_write", "remote_apply", "on", "off"]), "Whether COMMIT waits for the disk.").store(|s, v| s.synchronous_commit = v.is_on()),
    reloaded("autovacuum", "on", Bool, "Vacuums and analyzes tables in the background.").store(|s, v| s.autovacuum = v.is_on()),
    reloaded("autovacuum_naptime", "1s", Integer(1, MAX / 1000, SECONDS), "The pause between looks for tables that are due.").store(|s, v| s.autovacuum_naptime = v.duration()),
];

#[rustfmt::skip]
const PLANNING: &[Definition] = &[
    user("enable_seqscan", "on", Bool, "Lets the planner choose sequential scans.").store(|s, v| s.optimizer.enable_seqscan = v.is_on()),
    user("enable_indexscan", "on", Bool, "Lets the planner choose index scans.").store(|s, v| s.optimizer.enable_indexscan = v.is_on()),
    user("enable_indexonlyscan", "on", Bool, "Lets the planner choose index-only scans.").store(|s, v| s.optimizer.enable_indexonlyscan = v.is_on()),
    user("enable_bitmapscan", "on", Bool, "Lets the planner choose bitmap scans.").store(|s, v| s.optimizer.enable_bitmapscan = v.is_on()),
    user("enable_sort", "on", Bool, "Lets the planner choose sorts.").store(|s, v| s.optimizer.enable_sort = v.is_on()),
    user("enable_hashjoin", "on", Bool, "Lets the planner choose hash joins.").store(|s, v| s.optimizer.enable_hashjoin = v.is_on()),
    user("enable_mergejoin", "on", Bool, "Lets the planner choose merge joins.").store(|s, v| s.optimizer.enable_mergejoin = v.is_on()),
    user("enable_nestloop", "on", Bool, "Lets the planner choose nested loops.").store(|s, v| s.optimizer.enable_nestloop = v.is_on()),
    user("enable_quals_push_down", "on", Bool, "Runs filters inside the table.").store(|s, v| s.optimizer.enable_quals_push_down = v.is_on()),
    user("enable_indexscan_prefetch", "on", Bool, "Reads an index scan's pages before they are needed.").store(|s, v| s.optimizer.enable_indexscan_prefetch = v.is_on()),
    user("seq_page_cost", "1", COST, "The planner's cost of reading a page in order.").store(|s, v| s.optimizer.seq_page_cost = v.number),
    user("random_page_cost", "4", COST, "The planner's cost of reading a page out of order.").store(|s, v| s.optimizer.random_page_cost = v.number),
    user("cpu_tuple_cost", "0.01", COST, "The planner's cost of handling a row.").store(|s, v| s.optimizer.cpu_tuple_cost = v.number),
    user("cpu_index_tuple_cost", "0.005", COST, "The planner's cost of handling an index entry.").store(|s, v| s.optimizer.cpu_index_tuple_cost = v.number),
    user("cpu_operator_cost", "0.0025", COST, "The planner's cost of an operator or a function call.").store(|s, v| s.optimizer.cpu_operator_cost = v.number),
    user("join_collapse_limit", "8", Integer(1, MAX, Unit::None), "1 joins tables in the order written.").store(|s, v| s.optimizer.join_collapse_limit = v.size()),
    user("plan_cache_mode", "auto", Choice(&["auto", "force_generic_plan", "force_custom_plan"]), "Whether parameters' values may shape a plan.").store(|s, v| (s.force_generic_plan, s.force_custom_plan) = (v.text == "force_generic_plan", v.text == "force_custom_plan")),
];

#[rustfmt::skip]
const BEHAVIOUR: &[Definition] = &[
    user("application_name", "", Special(application_name), "The client's name for itself.").reported(),
    user("search_path", "\"$user\", public", Special(search_path), "The schemas in which unqualified names are found.").list(ListForm::Identifiers).reported(),
    user("client_encoding", "UTF8", Special(client_encoding), "The client's character set.").reported(),
    user("check_function_bodies", "on", Bool, "Checks a routine's body when it is created."),
    user("plpgsql.check_asserts", "on", Bool, "Tests the conditions of ASSERT statements."),
    user("plpgsql.extra_errors", "none", Text, "The optional checks that fail a routine.").list(ListForm::Plain).store(|s, v| s.plpgsql_extra_checks[0] = v.text != "none"),
    user("plpgsql.extra_warnings", "none", Text, "The optional checks that give a warning.").list(ListForm::Plain).store(|s, v| s.plpgsql_extra_checks[1] = v.text != "none"),
    user("plpgsql.print_strict_params", "off", Bool, "Shows a query's parameters when INTO STRICT fails."),
    user("plpgsql.variable_conflict", "error", Choice(&["error", "use_variable", "use_column"]), "What a name means if it is both a variable's and a column's."),
    user("client_min_messages", "notice", LEVEL, "The least severe notices that are sent.").store(|s, v| s.client_min_messages = severity(v)),
    user("DateStyle", "ISO, MDY", Special(date_style), "How dates are written, and the order of their fields.").list(ListForm::Plain).reported(),
    user("IntervalStyle", "postgres", Special(interval_style), "How intervals are written.").reported(),
    user("TimeZone", "UTC", Special(time_zone), "The time zone in which times are read and written.").reported(),
    user("bytea_output", "hex", Special(bytea_output), "How bytea is written."),
    user("extra_float_digits", "1", Integer(-15, 3, Unit::None), "Above 0, floats are written exactly; else with fewer digits.").store(|s, v| format(s).extra_float_digits = v.number as i32),
    user("statement_timeout", "0", TIMEOUT, "The longest that a statement may take.").store(|s, v| s.statement_timeout = v.timeout()),
    user("lock_timeout", "0", TIMEOUT, "The longest wait for a lock.").store(|s, v| s.lock_timeout = v.timeout()),
    user("deadlock_timeout", "1s", Integer(1, MAX, MILLISECONDS), "The wait before looking for a deadlock.").store(|s, v| s.deadlock_timeout = v.duration()),
    user("transaction_timeout", "0", TIMEOUT, "The longest that a transaction may take.").store(|s, v| s.transaction_timeout = v.timeout()),
    user("idle_in_transaction_session_timeout", "0", TIMEOUT, "The longest pause inside a transaction.").store(|s, v| s.idle_in_transaction_session_timeout = v.timeout()),
    user("idle_session_timeout", "0", TIMEOUT, "The longest pause between transactions.").store(|s, v| s.idle_session_timeout = v.timeout()),
    user("default_transaction_isolation", "read committed", ISOLATION, "The isolation level of new transactions.").store(|s, v| s.default_transaction.isolation = isolation(v)),
    user("default_transaction_read_only", "off", Bool, "Makes new transactions read-only.").reported().store(|s, v| s.default_transaction.read_only = v.is_on()),
    user("default_transaction_deferrable", "off", Bool, "Makes new transactions deferrable.").store(|s, v| s.default_transaction.deferrable = v.is_on()),
    user("session_replication_role", "origin", Choice(&["origin", "replica", "local"]), "As a replica, skips foreign keys and ordinary triggers.").store(|s, v| s.is_replica = v.text == "replica"),
    transaction("transaction_isolation", "read committed", ISOLATION, "This transaction's isolation level.").store(|s, v| s.transaction.isolation = isolation(v)),
    transaction("transaction_read_only", "off", Bool, "Whether this transaction is read-only.").store(|s, v| s.transaction.read_only = v.is_on()),
    transaction("transaction_deferrable", "off", Bool, "Whether this transaction is deferrable.").store(|s, v| s.transaction.deferrable = v.is_on()),
];

#[rustfmt::skip]
const LOGGING: &[Definition] = &[
    reloaded("log_min_messages", "warning", LEVEL, "Debug levels log more; fatal leaves out statements' errors.").store(|s, v| s.log_min_messages = severity(v)),
    user("log_statement", "none", Choice(&["none", "ddl", "mod", "all"]), "Logs statements before they run.").store(|s, v| s.log_statement = logged(v)),
    user("log_min_duration_statement", "-1", Integer(-1, MAX, MILLISECONDS), "Logs statements that take this long.").store(|s, v| s.log_min_duration_statement = (v.number >= 0.0).then(|| v.duration())),
];

#[rustfmt::skip]
const FACTS: &[Definition] = &[
    fact("server_version", "18.0", Text, "The version of PostgreSQL that the server follows.").reported(),
    fact("server_version_num", "180000", COUNT, "The same version as a number."),
    fact("server_encoding", "UTF8", Text, "The character set of stored text.").reported(),
    fact("integer_datetimes", "on", Bool, "Times are counted in whole microseconds.").reported(),
    fact("in_hot_standby", "off", Bool, "Whether the server is a replica.").reported(),
    fact("is_superuser", "on", Bool, "Whether the user is a superuser.").reported(),
    fact("block_size", "16384", COUNT, "The bytes in a page."),
    fact("data_checksums", "on", Bool, "Whether pages have checksums."),
    fact("max_identifier_length", "63", COUNT, "The most bytes in a name."),
    fact("max_index_keys", "32", COUNT, "The most columns in an index."),
    fact("max_function_args", "100", COUNT, "The most arguments to a function."),
];

/// PostgreSQL's settings that clients and dumps set. Either only the listed values are built, or no value can change a
/// result.
#[rustfmt::skip]
const COMPATIBILITY: &[Definition] = &[
    fixed("standard_conforming_strings", &["on"], Bool).reported(),
    fixed("array_nulls", &["on"], Bool),
    fixed("transform_null_equals", &["off"], Bool),
    fixed("quote_all_identifiers", &["off"], Bool),
    fixed("default_with_oids", &["off"], Bool),
    fixed("default_tablespace", &["", "pg_default"], Text),
    fixed("temp_tablespaces", &["", "pg_default"], Text),
    fixed("default_table_access_method", &["heap"], Text),
    fixed("timezone_abbreviations", &["Default"], Text),
    hint("lc_messages", "C", Text),
    fixed("lc_monetary", C_LOCALES, Text),
    fixed("lc_numeric", C_LOCALES, Text),
    fixed("lc_time", C_LOCALES, Text),
    hint("fsync", "on", Bool).scope(Scope::Reload),
    hint("wal_level", "replica", Choice(&["minimal", "replica", "logical"])).scope(Scope::ServerStart),
    fixed("max_prepared_transactions", &["0"], COUNT).scope(Scope::ServerStart),
    user("restrict_nonsystem_relation_kind", "", Special(restricted_kinds), "With view, a query on a user's view fails.").list(ListForm::Plain),
    hint("xmloption", "content", Choice(&["content", "document"])),
    hint("xmlbinary", "base64", Choice(&["base64", "hex"])),
    hint("default_toast_compression", "lz4", Choice(&["pglz", "lz4"])),
    hint("constraint_exclusion", "partition", Choice(&["partition", "on", "off"])),
    hint("debug_parallel_query", "off", Choice(&["off", "on", "regress"])),
    hint("compute_query_id", "auto", Choice(&["auto", "regress", "on", "off"])),
    hint("effective_cache_size", "4GB", Integer(1, MAX, PAGES)),
    hint("temp_buffers", "8MB", Integer(1, MAX, PAGES)),
    hint("min_parallel_table_scan_size", "8MB", Integer(0, MAX, PAGES)),
    hint("min_parallel_index_scan_size", "512kB", Integer(0, MAX, PAGES)),
    hint("max_stack_depth", "7MB", Integer(100, MAX, KILOBYTES)),
    hint("min_wal_size", "80MB", Integer(2, MAX, MEGABYTES)),
    hint("default_statistics_target", "100", Integer(1, 10_000, Unit::None)),
    hint("max_parallel_workers", "8", WORKERS),
    hint("max_parallel_maintenance_workers", "2", WORKERS),
    hint("vacuum_cost_delay", "0", Integer(0, 100, MILLISECONDS)),
    hint("maintenance_io_concurrency", "16", COUNT),
    hint("from_collapse_limit", "8", COUNT),
    hint("geqo_threshold", "12", COUNT),
    hint("parallel_setup_cost", "1000", COST),
    hint("parallel_tuple_cost", "0.1", COST),
    hint("hash_mem_multiplier", "2", COST),
    hint("cursor_tuple_fraction", "0.1", COST),
    hint("jit_above_cost", "100000", Real(-1.0, f64::MAX)),
    hint("jit_inline_above_cost", "500000", Real(-1.0, f64::MAX)),
    hint("jit_optimize_above_cost", "500000", Real(-1.0, f64::MAX)),
    hint("jit", "off", Bool),
    hint("enable_partitionwise_join", "off", Bool),
    hint("enable_partitionwise_aggregate", "off", Bool),
    user("row_security", "on", Bool, "Lets policies filter a query. Without it, such a query fails.").store(|s, v| s.row_security = v.is_on()),
    hint("escape_string_warning", "on", Bool),
    hint("synchronize_seqscans", "on", Bool),
    hint("track_io_timing", "on", Bool),
    hint("track_counts", "on", Bool),
    hint("track_activities", "on", Bool),
    hint("geqo", "on", Bool),
    hint("parallel_leader_participation", "on", Bool),
    hint("enable_hashagg", "on", Bool),
    hint("enable_material", "on", Bool),
    hint("enable_memoize", "on", Bool),
    hint("enable_tidscan", "on", Bool),
    hint("enable_incremental_sort", "on", Bool),
    hint("enable_presorted_aggregate", "on", Bool),
    hint("enable_gathermerge", "on", Bool),
    hint("enable_parallel_hash", "on", Bool),
    hint("enable_parallel_append", "on", Bool),
    hint("enable_async_append", "on", Bool),
    hint("enable_partition_pruning", "on", Bool),
    hint("enable_group_by_reordering", "on", Bool),
    hint("enable_distinct_reordering", "on", Bool),
    hint("enable_self_join_elimination", "on", Bool),
];

static BY_NAME: LazyLock<Vec<(&str, &Definition)>> = LazyLock::new(|| {
    let in_category = |&(category, rows): &(_, &'static [Definition])| rows.iter().map(move |row| (category, row));
    let mut all: Vec<_> = CATEGORIES.iter().flat_map(in_category).collect();
    all.extend(super::operations::UNUSED.iter().map(|row| ("Version and Platform Compatibility", row)));
    all.sort_by(|a, b| folded(a.1.name).cmp(folded(b.1.name)));
    all.dedup_by_key(|(_, row)| row.name);
    all
});

fn folded(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().map(|byte| byte.to_ascii_lowercase())
}

/// With their categories, in the order of their names.
pub(super) fn all() -> impl Iterator<Item = (&'static str, &'static Definition)> {
    BY_NAME.iter().copied()
}

pub(super) fn reported() -> impl Iterator<Item = &'static Definition> {
    static REPORTED: LazyLock<Vec<&Definition>> =
        LazyLock::new(|| all().map(|(_, definition)| definition).filter(|definition| definition.reported).collect());
    REPORTED.iter().copied()
}

pub(super) fn find(name: &str) -> Option<&'static Definition> {
    let position = BY_NAME.binary_search_by(|(_, definition)| folded(definition.name).cmp(folded(name))).ok()?;
    Some(BY_NAME[position].1)
}

pub(super) const fn user(
    name: &'static str,
    default: &'static str,
    kind: Kind,
    description: &'static str,
) -> Definition {
    let (scope, list) = (Scope::User, ListForm::Single);
    Definition { name, default, kind, description, scope, list, reported: false, supported: &[], store: None }
}

pub(super) const fn server(
    name: &'static str,
    default: &'static str,
    kind: Kind,
    description: &'static str,
) -> Definition {
    user(name, default, kind, description).scope(Scope::ServerStart)
}

pub(super) const fn reloaded(
    name: &'static str,
    default: &'static str,
    kind: Kind,
    description: &'static str,
) -> Definition {
    user(name, default, kind, description).scope(Scope::Reload)
}

const fn transaction(name: &'static str, default: &'static str, kind: Kind, description: &'static str) -> Definition {
    user(name, default, kind, description).scope(Scope::Transaction)
}

const fn fact(name: &'static str, value: &'static str, kind: Kind, description: &'static str) -> Definition {
    user(name, value, kind, description).scope(Scope::Nobody)
}

pub(super) const fn fixed(name: &'static str, values: &'static [&'static str], kind: Kind) -> Definition {
    user(name, values[0], kind, "Only PostgreSQL's usual behaviour is supported.").only(values)
}

pub(super) const fn hint(name: &'static str, default: &'static str, kind: Kind) -> Definition {
    user(name, default, kind, NO_EFFECT)
}

impl Definition {
    pub(super) const fn scope(self, scope: Scope) -> Self {
        Self { scope, ..self }
    }

    const fn list(self, list: ListForm) -> Self {
        Self { list, ..self }
    }

    const fn reported(self) -> Self {
        Self { reported: true, ..self }
    }

    const fn only(self, supported: &'static [&'static str]) -> Self {
        Self { supported, ..self }
    }

    pub(super) const fn store(self, store: fn(&mut Settings, &Parsed)) -> Self {
        Self { store: Some(store), ..self }
    }
}

fn format(settings: &mut Settings) -> &mut FormatSettings {
    Arc::make_mut(&mut settings.format)
}

fn date_style(settings: &mut Settings, text: &str) -> Result<String> {
    format(settings).date_style = DateStyle::parse(text, settings.format.date_style)?;
    Ok(settings.format.date_style.to_string())
}

fn interval_style(settings: &mut Settings, text: &str) -> Result<String> {
    format(settings).interval_style = IntervalStyle::parse(text)?;
    Ok(settings.format.interval_style.to_string())
}

fn time_zone(settings: &mut Settings, text: &str) -> Result<String> {
    format(settings).time_zone = TimeZone::parse(text)?;
    Ok(settings.format.time_zone.to_string())
}

fn bytea_output(settings: &mut Settings, text: &str) -> Result<String> {
    format(settings).bytea_output = ByteaOutput::parse(text)?;
    Ok(settings.format.bytea_output.to_string())
}

fn search_path(settings: &mut Settings, text: &str) -> Result<String> {
    let names = parser::split_identifiers(text, ',');
    let names = names.ok_or_else(|| invalid("search_path", text).detail("List syntax is invalid."))?;
    settings.search_path = names.into();
    Ok(text.to_owned())
}

fn restricted_kinds(settings: &mut Settings, text: &str) -> Result<String> {
    let kinds = parser::split_identifiers(text, ',');
    let kinds = kinds.filter(|kinds| kinds.iter().all(|kind| kind == "view" || kind == "foreign-table"));
    let kinds = kinds.ok_or_else(|| invalid("restrict_nonsystem_relation_kind", text))?;
    settings.refuses_views = kinds.iter().any(|kind| kind == "view");
    Ok(text.to_owned())
}

/// Only printable ASCII is kept as it is, since the name goes into logs.
fn application_name(_: &mut Settings, text: &str) -> Result<String> {
    let printable = |byte| if matches!(byte, b' '..=b'~') { char::from(byte).into() } else { format!("\\x{byte:02x}") };
    Ok(parser::truncate_identifier(text).bytes().map(printable).collect())
}

/// `SQL_ASCII` asks for no conversion, so it too gets UTF-8.
fn client_encoding(settings: &mut Settings, text: &str) -> Result<String> {
    let encoding = types::encoding::Encoding::named(text).ok_or_else(|| invalid("client_encoding", text))?;
    format(settings).client_encoding = encoding.require_support()?;
    Ok(encoding.to_string())
}

fn severity(level: &Parsed) -> Severity {
    match level.text.as_str() {
        "log" => Severity::Log,
        "info" | "notice" => Severity::Notice,
        "warning" => Severity::Warning,
        "error" => Severity::Error,
        "fatal" | "panic" => Severity::Fatal,
        _ => Severity::Debug,
    }
}

fn logged(choice: &Parsed) -> Logged {
    match choice.text.as_str() {
        "ddl" => Logged::Definitions,
        "mod" => Logged::Changes,
        "all" => Logged::Everything,
        _ => Logged::Nothing,
    }
}

fn isolation(level: &Parsed) -> IsolationLevel {
    match level.text.as_str() {
        "serializable" => IsolationLevel::Serializable,
        "repeatable read" => IsolationLevel::RepeatableRead,
        "read uncommitted" => IsolationLevel::ReadUncommitted,
        _ => IsolationLevel::ReadCommitted,
    }
}
