//! Every built-in function, on NULLs, boundary values and damaged patterns.

use fastrand::Rng;

use super::{Session, mutate};
use crate::samples::{SAMPLES, unbounded};

/// Volatile functions are left out: they sleep, lock and end connections.
const SIGNATURES: &str = "SELECT quote_ident(proname), array_to_string(proargtypes::oid[]::regtype[], ',') FROM pg_proc
    WHERE provolatile <> 'v' AND prokind IN ('f', 'a') ORDER BY 1, 2";

/// A call with `#` for each text to damage, and those texts between semicolons.
const PATTERNS: &[(&str, &str)] = &[
    ("to_timestamp(#, #)", "2024-02-29 11:05:06.789 PM +02:30;YYYY-MM-DD HH12:MI:SS.MS AM TZH:TZM"),
    ("to_date(#, #)", "Thu 9th week 2024 AD XII;FXDy IWth \"week\" IYYY BC RM"),
    ("to_char(timestamptz '2024-02-29 12:00', #)", "FMMonth DDth, Y,YYY J Q CC SSSS.FF3 OF TMDay"),
    ("to_char(#::numeric, #)", "-12345.678;FML999G990D99V9PR"),
    ("to_number(#, #)", "<12,345.67>;99G999D99PR"),
    ("regexp_replace(#, #, #, 'g')", r"ab abé 12;(?i)\m(a|b){1,2}?(?=[[:alpha:]é-ü])\1*\d?$;<\1\&>"),
    ("regexp_match(#, #, 'b')", r"aab;^\(a*\)\{1,2\}\1[^a]$"),
    ("substring(# SIMILAR # ESCAPE #)", r#"foobar;%!"o_[a-c]{1,2}!"(a|r)+;!"#),
    ("# ILIKE # ESCAPE #", "Été_1;é%!__;!"),
    ("format(#, 'a', 5, NULL)", "%1$-*2$I %% %3$L %5s"),
    ("jsonb_path_query(#::jsonb, #::jsonpath)", r#"{"a": [1, "2024-02-29"]};$.a[last - 0].datetime("YYYY-MM-DD")"#),
    ("decode(#, 'base64'), unistr(#), parse_ident(#)", r#"YWJj ZA==;d\0061\+01F600;a."b ""c""#),
    ("timezone(#, timestamp '2024-03-31 02:30')", "CET-1CEST,M3.5.0,M10.5.0/3"),
];

pub fn signatures(session: &mut Session<'_>) -> String {
    session.server.connect().run(SIGNATURES)
}

pub fn with_nulls(session: &mut Session<'_>, signatures: &str) {
    call_each(session, signatures, |_, _| None);
}

pub fn with_samples(session: &mut Session<'_>, signatures: &str) {
    call_each(session, signatures, |ty, random| {
        let (_, values) = SAMPLES.iter().find(|(name, _)| *name == ty).filter(|_| random.u8(..12) > 0)?;
        random.choice(Vec::from_iter(values.split(';')))
    });
}

fn call_each(session: &mut Session<'_>, signatures: &str, value: impl Fn(&str, &mut Rng) -> Option<&'static str>) {
    for (name, types) in signatures.lines().filter_map(|line| line.split_once('|')) {
        let argument = |ty| match value(concrete(ty), &mut session.random) {
            Some(value) => format!("'{value}'::{}", unbounded(concrete(ty))),
            None if concrete(ty).starts_with("any") => "NULL".into(),
            None => format!("NULL::{}", concrete(ty)),
        };
        let arguments = Vec::from_iter(types.split_terminator(',').map(argument));
        let rows = session.query(&format!("SELECT {name}({}) LIMIT 3", arguments.join(", ")));
        if rows.is_some_and(|rows| rows.len() == 1) {
            compare_in_routine(session, name, &arguments);
        }
    }
}

/// A routine calls a function on plain values, and a subquery on vectors. A difference is raised as an internal error.
fn compare_in_routine(session: &mut Session<'_>, name: &str, arguments: &[String]) {
    let declare = |(place, argument): (usize, &String)| {
        Some(format!("a{place} {} := {argument};", argument.rsplit_once("::")?.1))
    };
    let Some(variables) = arguments.iter().enumerate().map(declare).collect::<Option<String>>() else { return };
    let call = format!("{name}({})", Vec::from_iter((0..arguments.len()).map(|place| format!("a{place}"))).join(", "));
    let fault = format!("RAISE 'a routine differs in %', $name${name}$name$ USING ERRCODE = 'XX000'");
    session.query(&format!(
        "DO $body$ DECLARE {variables} own text; BEGIN own := ({call})::text;
         IF own IS DISTINCT FROM (SELECT ({call})::text) THEN {fault}; END IF;
         EXCEPTION WHEN data_exception THEN {fault}; END $body$"
    ));
}

fn concrete(ty: &str) -> &str {
    match ty {
        "anyarray" | "anycompatiblearray" => "integer[]",
        "anyelement" | "anycompatible" | "anynonarray" | "\"any\"" => "integer",
        "anyrange" => "int4range",
        "anymultirange" => "int4multirange",
        "record" => "pair",
        _ => ty,
    }
}

pub fn with_patterns(session: &mut Session<'_>) {
    for (call, texts) in PATTERNS.iter().cycle().take(PATTERNS.len() * 40) {
        let mut sql = String::from("SELECT ");
        let mut pieces = call.split('#');
        for (text, piece) in texts.split(';').zip(&mut pieces) {
            let text = if session.random.bool() { mutate::text(&mut session.random, text, text) } else { text.into() };
            sql += &format!("{piece}$v${text}$v$");
        }
        sql.extend(pieces);
        session.query(&sql);
    }
}
