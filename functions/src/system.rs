//! Functions about the connection, its settings, sequences and types.

use std::time::Duration;

use types::array::Array;
use types::format::{Format, parse_text};
use types::named::*;
use types::numeric::{Numeric, Rounding};
use types::{Batch, Error, Oid, Result, SqlState, Strings, Type, Value, Vector, bail, error};

use crate::kernel::arguments;
use crate::{Call, Registry};

pub(crate) fn register(registry: &mut Registry) {
    connection(registry);
    sequences(registry);

    registry
        .scalar("pg_typeof", [ANY], REGTYPE)
        .stable()
        .rows(|call: &Call, _: Option<Value>| call.arg_types[0].catalog_oid());
    registry
        .scalar("pg_basetype", [REGTYPE], REGTYPE)
        .stable()
        .rows(|oid: Oid, format: &Format| format.catalog().map(|catalog| catalog.type_with_oid(oid).map(Type::oid)));
    registry.scalar("format_type", [OID, INT4], TEXT).stable().rows(format_type);
    registry
        .scalar("pg_input_is_valid", [TEXT, TEXT], BOOL)
        .stable()
        .rows(|text: &str, ty: &str, format: &Format| input_error(text, ty, format).map(|error| error.is_none()));
    let columns = ["message", "detail", "hint", "sql_error_code"].map(|name| (name, TEXT));
    registry.scalar("pg_input_error_info", [TEXT, TEXT], RECORD).columns(columns).stable().record(input_error_info);
    for (name, null) in [("num_nulls", true), ("num_nonnulls", false)] {
        let count =
            move |values: Vec<Option<Value>>| values.iter().filter(|value| value.is_none() == null).count() as i32;
        registry.scalar(name, [ANY], INT4).variadic().rows(count);
    }
    registry.scalar("pg_size_pretty", [INT8], TEXT).rows(|bytes: i64| pretty_size(bytes.into()));
    registry.scalar("pg_size_pretty", [NUMERIC], TEXT).rows(pretty_size);
    registry.scalar("pg_size_bytes", [TEXT], INT8).rows(size_in_bytes);
    registry.scalar("pg_sleep", [FLOAT8], VOID).volatile().rows(sleep);
    registry
        .scalar("pg_sleep_for", [INTERVAL], VOID)
        .volatile()
        .rows(|span: types::interval::Interval| sleep(span.span() as f64 / 1e6));
    registry
        .scalar("pg_sleep_until", [TIMESTAMPTZ], VOID)
        .volatile()
        .rows(|end: i64| sleep(end.saturating_sub(types::datetime::now()) as f64 / 1e6));
    registry.scalar("oidvectortypes", [OIDVECTOR], TEXT).stable().rows(|oids: Array, format: &Format| {
        let names = oids.values.values::<i64>().iter().map(|&oid| format_type(Oid(oid as u32), None, format));
        Vec::from_iter(names).join(", ")
    });
}

fn connection(registry: &mut Registry) {
    registry.scalar("version", [], TEXT).stable().rows(|| {
        use std::env::consts::{ARCH, OS};
        format!("PostgreSQL 18.0 (Forerun {}) on {ARCH}-{OS}, {}-bit", env!("CARGO_PKG_VERSION"), usize::BITS)
    });
    for name in ["current_user", "current_role", "user"] {
        registry.scalar(name, [], NAME).stable().rows(|call: &Call| call.environment.current_user());
    }
    for name in ["current_database", "current_catalog"] {
        registry.scalar(name, [], NAME).stable().rows(|call: &Call| call.environment.current_database());
    }
    registry.scalar("session_user", [], NAME).stable().rows(|call: &Call| call.environment.session_user());
    registry
        .scalar("current_schema", [], NAME)
        .stable()
        .rows(|call: &Call| call.environment.current_schemas(false).into_iter().next());
    registry.scalar("current_schemas", [BOOL], NAME_ARRAY).stable().rows(|call: &Call, with_implicit: bool| {
        Array::list(NAME, Strings::from_iter(call.environment.current_schemas(with_implicit)).into())
    });
    registry.scalar("pg_backend_pid", [], INT4).stable().rows(|call: &Call| call.environment.backend_pid());
    registry
        .scalar("current_setting", [TEXT], TEXT)
        .stable()
        .rows(|call: &Call, name: &str| setting(call, name, false));
    registry.scalar("current_setting", [TEXT, BOOL], TEXT).stable().rows(setting);
    registry.scalar("set_config", [TEXT, TEXT, BOOL], TEXT).volatile().rows(
        |call: &Call, name: Option<&str>, value: Option<&str>, local: Option<bool>| {
            let name = name.ok_or_else(|| error!(NULL_VALUE_NOT_ALLOWED, "SET requires parameter name"))?;
            call.environment.set_setting(name, value, local.unwrap_or(false))
        },
    );
}

fn sequences(registry: &mut Registry) {
    let set = |call: &Call, sequence: Oid, value: i64, is_called: bool| {
        call.environment.set_value(sequence, value, is_called).map(|()| value)
    };
    registry
        .scalar("next_identity", [REGCLASS], INT8)
        .volatile()
        .hidden()
        .rows(|call: &Call, sequence: Oid| call.environment.next_identity(sequence));
    // It is given whether a row passes a policy, and what to say if it does not.
    registry.scalar("check_policy", [BOOL, TEXT], BOOL).volatile().hidden().rows(
        |passes: Option<bool>, message: Option<&str>| {
            passes
                .filter(|passes| *passes)
                .ok_or_else(|| types::error!(INSUFFICIENT_PRIVILEGE, "{}", message.unwrap_or_default()))
        },
    );
    registry
        .scalar("nextval", [REGCLASS], INT8)
        .volatile()
        .rows(|call: &Call, it: Oid| call.environment.next_value(it));
    registry
        .scalar("currval", [REGCLASS], INT8)
        .volatile()
        .rows(|call: &Call, it: Oid| call.environment.current_value(Some(it)));
    registry.scalar("lastval", [], INT8).volatile().rows(|call: &Call| call.environment.current_value(None));
    registry.scalar("setval", [REGCLASS, INT8, BOOL], INT8).volatile().rows(set);
    registry
        .scalar("setval", [REGCLASS, INT8], INT8)
        .volatile()
        .rows(move |call: &Call, it: Oid, value: i64| set(call, it, value, true));
}

fn setting(call: &Call<'_>, name: &str, missing_ok: bool) -> Result<Option<String>> {
    call.environment.require_visible(name)?;
    match call.environment.setting(name) {
        None if !missing_ok => bail!(UNDEFINED_OBJECT, "unrecognized configuration parameter \"{name}\""),
        value => Ok(value),
    }
}

fn sleep(seconds: f64) -> Result<()> {
    runtime::sleep(Duration::try_from_secs_f64(seconds.clamp(0.0, 1e9)).unwrap_or_default())
}

fn format_type(oid: Oid, typmod: Option<i32>, format: &Format<'_>) -> String {
    match (Type::from_oid(oid).filter(|ty| ty.extension().is_none()), typmod) {
        _ if oid == Oid::INVALID => "-".into(),
        (Some(ty), Some(typmod)) => ty.with_typmod(typmod).sql_name(),
        (Some(ty), None) => ty.to_string(),
        (None, _) => format.names.and_then(|names| names.name_of(REGTYPE, oid)).unwrap_or_else(|| "???".into()),
    }
}

/// Why `text` is no value of the type named `name`.
fn input_error(text: &str, name: &str, format: &Format<'_>) -> Result<Option<Error>> {
    // These come from a domain's constraint or from the client, and say nothing of the text.
    let is_bad_input = |error: &Error| ![SqlState::DIVISION_BY_ZERO, SqlState::QUERY_CANCELED].contains(&error.state);
    let ty = format.catalog()?.type_named(name)?;
    // So do the parser's objections to a name.
    let is_malformed = |error: &Error| {
        [SqlState::SYNTAX_ERROR, SqlState::INVALID_PARAMETER_VALUE, SqlState::FEATURE_NOT_SUPPORTED]
            .contains(&error.state)
    };
    match parse_text(ty, text, format) {
        Err(error) if !is_bad_input(&error) || ty.is_object_reference() && is_malformed(&error) => Err(error),
        result => Ok(result.err()),
    }
}

fn input_error_info(call: &Call<'_>) -> Result<Batch> {
    let error = arguments(call, |row| Some(input_error(row.take::<&str>()?, row.take::<&str>()?, row.format())))?;
    let fields = error.map_or_else(Default::default, |error| {
        [Some(error.message.clone()), error.detail.clone(), error.hint.clone(), Some(error.state.code().into())]
    });
    Ok(Batch::from_vectors(fields.map(|field| Vector::single(TEXT.physical(), &field.into())), 1))
}

const SIZE_UNITS: [&str; 6] = ["bytes", "kB", "MB", "GB", "TB", "PB"];

/// In the smallest unit that needs no more than four or five digits.
fn pretty_size(bytes: Numeric) -> Result<String> {
    let (limit, mut shown) = (Numeric::from(10 * 1024), bytes.clone());
    let mut unit = 0;
    while unit + 1 < SIZE_UNITS.len() && shown.abs().compare(&limit).is_ge() {
        unit += 1;
        shown = bytes.divided_at(&(1i64 << (10 * unit)).into(), 0, Rounding::Nearest)?;
    }
    Ok(format!("{shown} {}", SIZE_UNITS[unit]))
}

fn size_in_bytes(text: &str) -> Result<i64> {
    let invalid = || error!(INVALID_PARAMETER_VALUE, "invalid size: \"{text}\"");
    let (number, unit) =
        text.split_at(text.rfind(|last: char| last.is_ascii_digit() || last == '.').ok_or_else(invalid)? + 1);
    let number = Numeric::parse(number)
        .map_err(|error| if error.state == types::SqlState::INVALID_TEXT_REPRESENTATION { invalid() } else { error })?;
    let unit = match unit.trim() {
        "" | "b" | "B" => 0,
        unit => SIZE_UNITS.iter().position(|known| known.eq_ignore_ascii_case(unit)).ok_or_else(|| {
            invalid()
                .detail(format!("Invalid size unit: \"{unit}\"."))
                .hint("Valid units are \"bytes\", \"B\", \"kB\", \"MB\", \"GB\", \"TB\", and \"PB\".")
        })?,
    };
    number.times(&(1i64 << (10 * unit)).into())?.to_integer(INT8)
}
