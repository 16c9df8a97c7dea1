//! The syntax of SQL/JSON, from the calls that it was bound to.

use expr::Expr;
use functions::json::standard::{Behavior, ENTRY_ARGUMENTS, Entry, Operation, Wrapper};
use parser::quote_identifier;
use types::{Result, Value};

use super::{Binding, Printer};

fn is_true(option: &Expr) -> bool {
    option.as_constant() == Some(&Value::Bool(true))
}

/// Of one entry's arguments.
pub(super) fn entry_of(entry: &[Expr]) -> Entry {
    Entry::from_bits(entry[0].as_constant().and_then(Value::as_i64).unwrap_or_default())
}

fn unique(is_unique: bool) -> &'static str {
    if is_unique { " WITH UNIQUE KEYS" } else { "" }
}

/// Those that are not the defaults.
pub(super) fn constructor_options(is_object: bool, absent_on_null: bool, unique_keys: bool) -> String {
    let nulls = match (is_object, absent_on_null) {
        (true, true) => " ABSENT ON NULL",
        (false, false) => " NULL ON NULL",
        _ => "",
    };
    format!("{nulls}{}", unique(unique_keys))
}

pub(super) fn text_of(option: &Expr) -> &str {
    option.as_constant().and_then(Value::as_str).unwrap_or_default()
}

impl Printer<'_> {
    /// `None` unless `function` is one of those behind that syntax.
    pub(super) fn json(&self, function: &str, call: &Expr) -> Result<Option<String>> {
        Ok(Some(match (function.trim_start_matches("stable_"), &call.args[..]) {
            ("sql_json_scalar", args) => format!("JSON_SCALAR({})", self.list(args)?),
            ("sql_json_unique", args) => format!("JSON({} WITH UNIQUE KEYS)", self.list(args)?),
            ("sql_json_decode", args) => format!("JSON_SERIALIZE({} FORMAT JSON)", self.list(args)?),
            ("sql_json_encode", args) => format!("JSON_SERIALIZE({} RETURNING bytea)", self.list(args)?),
            ("sql_is_json", [operand, wanted, keys]) => {
                let kind = Some(text_of(wanted))
                    .filter(|kind| *kind != "value")
                    .map(|kind| format!(" {}", kind.to_uppercase()));
                format!(
                    "{} IS JSON{}{}",
                    self.operand(operand, Binding::Atom)?,
                    kind.unwrap_or_default(),
                    unique(is_true(keys))
                )
            }
            (name @ ("sql_json_array" | "sql_json_object"), [absent, keys, parts @ ..]) => {
                let is_object = name == "sql_json_object";
                let part =
                    |part: &[Expr]| Ok(part.iter().map(|it| self.print(it)).collect::<Result<Vec<_>>>()?.join(" : "));
                let parts = parts.chunks(1 + usize::from(is_object)).map(part).collect::<Result<Vec<_>>>()?.join(", ");
                let options = constructor_options(is_object, is_true(absent), is_true(keys));
                let (name, space) = (name["sql_".len()..].to_uppercase(), if parts.is_empty() { "" } else { " " });
                format!("{name}({parts}{options}{space}RETURNING {})", call.ty)
            }
            ("sql_json_query", _) => self.json_query(call)?,
            _ => return Ok(None),
        }))
    }

    fn json_query(&self, call: &Expr) -> Result<String> {
        let (input, entry) = call.args.split_at(call.args.len() - ENTRY_ARGUMENTS);
        let operation = entry_of(entry).operation;
        let name = match operation {
            Operation::Exists => "JSON_EXISTS",
            Operation::Value => "JSON_VALUE",
            _ => "JSON_QUERY",
        };
        let mut sql = format!("{name}({}, {}", self.print(&input[0])?, self.json_path(&entry[1])?);
        for (position, (name, value)) in text_of(&input[1]).split_terminator('\0').zip(&input[2..]).enumerate() {
            sql += &format!(
                "{} {} AS {}",
                if position == 0 { " PASSING" } else { "," },
                self.print(value)?,
                quote_identifier(name)
            );
        }
        if operation != Operation::Exists {
            sql += &format!(" RETURNING {}", self.type_name(call.ty));
        }
        Ok(sql + &self.json_clauses(entry)? + ")")
    }

    pub(super) fn json_path(&self, path: &Expr) -> Result<String> {
        match path.as_constant().and_then(Value::as_str) {
            Some(path) => Ok(format!("'{}'", path.replace('\'', "''"))),
            None => self.print(path),
        }
    }

    /// An entry's wrapper, quotes and behaviors.
    pub(super) fn json_clauses(&self, entry: &[Expr]) -> Result<String> {
        let (options, mut sql) = (entry_of(entry), String::new());
        let usual = if options.operation == Operation::Exists { Behavior::False } else { Behavior::Null };
        if options.operation == Operation::Query {
            sql += match options.wrapper {
                Wrapper::Without => " WITHOUT WRAPPER",
                Wrapper::Conditional => " WITH CONDITIONAL WRAPPER",
                Wrapper::Always => " WITH UNCONDITIONAL WRAPPER",
            };
            sql += if options.omit_quotes { " OMIT QUOTES" } else { " KEEP QUOTES" };
        }
        for (behavior, value, event) in [(options.on_empty, &entry[4], "EMPTY"), (options.on_error, &entry[5], "ERROR")]
        {
            match behavior {
                _ if behavior == usual => {}
                Behavior::Default => sql += &format!(" DEFAULT {} ON {event}", self.print(value)?),
                _ => sql += &format!(" {} ON {event}", behavior.keywords()),
            }
        }
        Ok(sql)
    }
}
