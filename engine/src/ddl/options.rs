//! Storage parameters, access methods and tablespaces.

use catalog::Options;
use functions::index::IndexMethod;
use parser::ast::{NamedOption, ObjectKind};
use types::format::parse_bool;
use types::{Result, bail, error};

enum Accepts {
    Boolean,
    BooleanOrAuto,
    Integer(i64, i64),
    Real(f64, f64),
    CheckOption,
    OnOffOrAuto,
}

const LARGEST: i64 = i32::MAX as i64;

/// Only `fillfactor`, `pages_per_range` and `quals_push_down` act. The rest tune what Forerun tunes by itself,
/// and are only recorded.
fn accepts(kind: ObjectKind, name: &str) -> Option<Accepts> {
    use ObjectKind::{Index, Table, View};
    Some(match (if kind == ObjectKind::MaterializedView { Table } else { kind }, name) {
        (Table | Index, "fillfactor") => Accepts::Integer(10, 100),
        (Table, "quals_push_down" | "autovacuum_enabled" | "vacuum_truncate") => Accepts::Boolean,
        (Table, "parallel_workers") => Accepts::Integer(0, 1024),
        (Table, "toast_tuple_target") => Accepts::Integer(128, 8160),
        (Table, "autovacuum_vacuum_threshold" | "autovacuum_analyze_threshold") => Accepts::Integer(0, LARGEST),
        (Table, "autovacuum_vacuum_insert_threshold" | "log_autovacuum_min_duration") => Accepts::Integer(-1, LARGEST),
        (Table, "autovacuum_vacuum_cost_limit") => Accepts::Integer(1, 10000),
        (
            Table,
            "autovacuum_vacuum_scale_factor"
            | "autovacuum_vacuum_insert_scale_factor"
            | "autovacuum_analyze_scale_factor"
            | "autovacuum_vacuum_cost_delay",
        ) => Accepts::Real(0.0, 100.0),
        (Table, "user_catalog_table") => Accepts::Boolean,
        (Table, "autovacuum_vacuum_max_threshold") => Accepts::Integer(-1, LARGEST),
        (Table, "vacuum_max_eager_freeze_failure_rate") => Accepts::Real(0.0, 1.0),
        (
            Table,
            "autovacuum_freeze_min_age"
            | "autovacuum_freeze_max_age"
            | "autovacuum_freeze_table_age"
            | "autovacuum_multixact_freeze_min_age"
            | "autovacuum_multixact_freeze_max_age"
            | "autovacuum_multixact_freeze_table_age",
        ) => Accepts::Integer(0, 2_000_000_000),
        (Table, "vacuum_index_cleanup") => Accepts::BooleanOrAuto,
        (Index, "deduplicate_items" | "fastupdate" | "autosummarize") => Accepts::Boolean,
        (Index, "gin_pending_list_limit") => Accepts::Integer(64, LARGEST),
        (Index, "pages_per_range") => Accepts::Integer(1, 131_072),
        (Index, "buffering") => Accepts::OnOffOrAuto,
        (View, "check_option") => Accepts::CheckOption,
        (View, "security_barrier" | "security_invoker") => Accepts::Boolean,
        _ => return None,
    })
}

pub(super) fn parse(kind: ObjectKind, given: &[NamedOption]) -> Result<Options> {
    let mut options = Options::default();
    set(&mut options, kind, given)?;
    Ok(options)
}

pub(super) fn set(options: &mut Options, kind: ObjectKind, given: &[NamedOption]) -> Result<()> {
    check_distinct(given)?;
    for option in given {
        let name = &option.name;
        if kind == ObjectKind::Table && name == "oids" {
            if option.boolean()? {
                bail!(FEATURE_NOT_SUPPORTED, "tables declared WITH OIDS are not supported");
            }
            continue;
        }
        let text = if option.value.is_some() { option.text()? } else { "true" };
        options.set(name, checked(kind, name, text)?);
    }
    Ok(())
}

fn check_distinct(given: &[NamedOption]) -> Result<()> {
    match given.iter().enumerate().find(|(at, option)| given[..*at].iter().any(|earlier| earlier.name == option.name)) {
        Some((_, option)) => bail!(INVALID_PARAMETER_VALUE, "parameter \"{}\" specified more than once", option.name),
        None => Ok(()),
    }
}

pub(super) fn for_class(method: IndexMethod, class: &str, given: &[NamedOption]) -> Result<Options> {
    check_distinct(given)?;
    let mut options = Options::default();
    for option in given {
        let (name, text) = (option.name.as_str(), option.text().unwrap_or("true"));
        let accepts = match (method, class) {
            (IndexMethod::Gist, "tsvector_ops" | "gist_trgm_ops" | "gist_hstore_ops") => {
                (name == "siglen").then_some(Accepts::Integer(1, 2024))
            }
            (IndexMethod::Brin, _) if class.ends_with("_minmax_multi_ops") => {
                (name == "values_per_range").then_some(Accepts::Integer(8, 256))
            }
            (IndexMethod::Brin, _) if class.ends_with("_bloom_ops") => match name {
                "n_distinct_per_range" => Some(Accepts::Real(-1.0, LARGEST as f64)),
                "false_positive_rate" => Some(Accepts::Real(0.0001, 0.25)),
                _ => None,
            },
            _ => bail!(INVALID_PARAMETER_VALUE, "operator class {class} has no options"),
        };
        options.set(name, checked_value(accepts, name, text)?);
    }
    Ok(options)
}

pub(super) fn set_for_column(options: &mut Options, given: &[NamedOption]) -> Result<()> {
    for option in given {
        let (name, text) = (&option.name, option.text().unwrap_or("true"));
        if !matches!(name.as_str(), "n_distinct" | "n_distinct_inherited") {
            bail!(INVALID_PARAMETER_VALUE, "unrecognized parameter \"{name}\"");
        }
        match text.parse::<f64>() {
            Ok(number) if number >= -1.0 => options.set(name, text),
            Ok(_) => bail!(INVALID_PARAMETER_VALUE, "value {text} out of bounds for option \"{name}\""),
            Err(_) => bail!(INVALID_PARAMETER_VALUE, "invalid value for floating point option \"{name}\": {text}"),
        }
    }
    Ok(())
}

pub(super) fn reset(options: &mut Options, given: &[NamedOption]) -> Result<()> {
    for option in given {
        if option.value.is_some() {
            bail!(SYNTAX_ERROR, "RESET must not include values for parameters");
        }
        options.remove(&option.name);
    }
    Ok(())
}

fn checked(kind: ObjectKind, name: &str, text: &str) -> Result<String> {
    let name = match name.split_once('.') {
        Some(("toast", name)) if kind == ObjectKind::Table => name,
        Some((prefix, _)) => bail!(INVALID_PARAMETER_VALUE, "unrecognized parameter namespace \"{prefix}\""),
        None => name,
    };
    checked_value(accepts(kind, name), name, text)
}

fn checked_value(accepts: Option<Accepts>, name: &str, text: &str) -> Result<String> {
    let invalid = |what| error!(INVALID_PARAMETER_VALUE, "invalid value for {what} option \"{name}\": {text}");
    let out_of_bounds = |low: String, high: String| {
        error!(INVALID_PARAMETER_VALUE, "value {text} out of bounds for option \"{name}\"")
            .detail(format!("Valid values are between \"{low}\" and \"{high}\"."))
    };
    let number = text.trim().parse::<f64>().ok().filter(|number| number.is_finite());
    match accepts {
        None => bail!(INVALID_PARAMETER_VALUE, "unrecognized parameter \"{name}\""),
        Some(Accepts::CheckOption) => match text.to_ascii_lowercase() {
            level if level == "local" || level == "cascaded" => Ok(level),
            _ => Err(invalid("enum").detail("Valid values are \"local\" and \"cascaded\".")),
        },
        Some(Accepts::OnOffOrAuto) => match text.to_ascii_lowercase().as_str() {
            choice @ ("on" | "off" | "auto") => Ok(choice.into()),
            _ => Err(invalid("enum").detail("Valid values are \"on\", \"off\", and \"auto\".")),
        },
        Some(Accepts::BooleanOrAuto) if text.eq_ignore_ascii_case("auto") => Ok(text.to_owned()),
        Some(Accepts::Boolean | Accepts::BooleanOrAuto) => {
            parse_bool(text).map(|_| text.trim().to_owned()).ok_or_else(|| invalid("boolean"))
        }
        Some(Accepts::Integer(low, high)) => match number.ok_or_else(|| invalid("integer"))?.round_ties_even() as i64 {
            value if (low..=high).contains(&value) => Ok(value.to_string()),
            _ => Err(out_of_bounds(low.to_string(), high.to_string())),
        },
        Some(Accepts::Real(low, high)) => match number.ok_or_else(|| invalid("floating point"))? {
            value if (low..=high).contains(&value) => Ok(text.to_owned()),
            _ => Err(out_of_bounds(format!("{low:.6}"), format!("{high:.6}"))),
        },
    }
}

pub(super) fn check_tablespace(name: Option<&str>) -> Result<()> {
    match name {
        None | Some("pg_default") => Ok(()),
        Some("pg_global") => {
            bail!(INVALID_PARAMETER_VALUE, "only shared relations can be placed in pg_global tablespace")
        }
        Some(name) => bail!(UNDEFINED_OBJECT, "tablespace \"{name}\" does not exist"),
    }
}

pub(super) fn check_access_method(kind: ObjectKind, name: Option<&str>) -> Result<()> {
    let Some(name) = name else { return Ok(()) };
    let is_for_indexes = match name {
        "heap" => false,
        "btree" | "hash" | "gist" | "gin" | "spgist" | "brin" => true,
        _ => bail!(UNDEFINED_OBJECT, "access method \"{name}\" does not exist"),
    };
    if is_for_indexes != (kind == ObjectKind::Index) {
        let wanted = if is_for_indexes { "TABLE" } else { "INDEX" };
        bail!(OBJECT_NOT_IN_PREREQUISITE_STATE, "access method \"{name}\" is not of type {wanted}");
    }
    Ok(())
}
