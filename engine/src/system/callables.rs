//! The names and definitions of the routines, operators and casts that users define.

use std::fmt::Write;

use catalog::{
    Callee, Database, Object, Operator, Parameter, ParameterMode, Routine, RoutineBody, RoutineKind, SearchPath, oids,
};
use functions::{Volatility, registry};
use parser::quote_identifier;
use planner::bind::schema_rank;
use types::quote::quote_literal;
use types::{Oid, Result, Type};

use crate::ddl::Language;
use crate::settings::ListForm;
use crate::type_catalog::type_name;
use crate::{Environment, Settings};

fn schema_name(database: &Database, schema: Oid) -> String {
    let name = database.schema(schema).map_or("", |schema| if schema.temporary { "pg_temp" } else { &schema.name });
    quote_identifier(name).into_owned()
}

/// Whether its name and input types alone find it.
pub(super) fn is_routine_visible(database: &Database, path: &SearchPath, routine: &Routine) -> bool {
    let (rank, inputs) = (|schema| schema_rank(database, path, None, schema), routine.input_types());
    let defined =
        database.routines_named(&routine.name).filter(|other| other.input_types() == inputs).map(|other| other.schema);
    let built_in = registry().by_signature(&routine.name, &inputs).map(|_| oids::PG_CATALOG);
    rank(routine.schema).is_some() && defined.chain(built_in).filter_map(rank).min() == rank(routine.schema)
}

pub(super) fn is_operator_visible(database: &Database, path: &SearchPath, operator: &Operator) -> bool {
    let rank = |schema| schema_rank(database, path, None, schema);
    let alike = database.operators_named(&operator.name).filter(|other| other.operands == operator.operands);
    rank(operator.schema).is_some() && alike.filter_map(|other| rank(other.schema)).min() == rank(operator.schema)
}

fn qualified(database: &Database, schema: Oid, name: &str, is_visible: bool) -> String {
    if is_visible { name.into() } else { format!("{}.{name}", schema_name(database, schema)) }
}

/// Quoted, and qualified unless the search path finds it.
pub(super) fn routine_name(database: &Database, path: &SearchPath, routine: &Routine) -> String {
    qualified(database, routine.schema, &quote_identifier(&routine.name), is_routine_visible(database, path, routine))
}

/// As `regproc` prints it: qualified unless its name alone finds it and no other.
pub(super) fn unique_routine_name(database: &Database, path: &SearchPath, routine: &Routine) -> String {
    let seen = database.routines_named(&routine.name).filter(|other| is_routine_visible(database, path, other));
    let is_alone = seen.map(|other| other.oid).eq([routine.oid]) && registry().functions(&routine.name).is_empty();
    qualified(database, routine.schema, &quote_identifier(&routine.name), is_alone)
}

fn type_list(database: &Database, path: &SearchPath, types: &[Type]) -> String {
    types.iter().map(|ty| type_name(database, path, *ty)).collect::<Vec<_>>().join(",")
}

pub(crate) fn routine_signature(database: &Database, path: &SearchPath, routine: &Routine) -> String {
    format!("{}({})", routine_name(database, path, routine), type_list(database, path, &routine.input_types()))
}

pub(super) fn operator_name(database: &Database, path: &SearchPath, operator: &Operator) -> String {
    qualified(database, operator.schema, &operator.name, is_operator_visible(database, path, operator))
}

pub(super) fn operator_signature(database: &Database, path: &SearchPath, operator: &Operator) -> String {
    let none = if operator.operands.len() == 1 { "NONE," } else { "" };
    format!("{}({none}{})", operator_name(database, path, operator), type_list(database, path, &operator.operands))
}

/// What messages call it, if it is one of these.
pub(crate) fn describe_callable(database: &Database, path: &SearchPath, object: &Object) -> Option<String> {
    Some(match object {
        Object::Routine(routine) => format!("function {}", routine_signature(database, path, routine)),
        Object::Operator(operator) => format!("operator {}", operator_signature(database, path, operator)),
        Object::Cast(cast) => format!(
            "cast from {} to {}",
            type_name(database, path, cast.source),
            type_name(database, path, cast.target)
        ),
        _ => return None,
    })
}

pub(super) fn callee_oid(callee: Callee) -> Oid {
    match callee {
        Callee::Routine(oid) => oid,
        Callee::BuiltIn(function) => super::names::function_oid(function),
    }
}

/// A routine, to be printed for one connection.
pub(super) struct Shown<'a>(pub &'a Environment, pub &'a Routine);

impl Shown<'_> {
    fn type_name(&self, ty: Type) -> String {
        type_name(self.0.catalog(), self.0.search_path(), ty)
    }

    pub fn default(&self, parameter: &Parameter) -> Result<Option<String>> {
        parameter
            .default
            .as_ref()
            .map(|default| planner::print::stored_expression(default, None, false, self.0))
            .transpose()
    }

    fn parameter(&self, parameter: &Parameter) -> String {
        let mode = match parameter.mode {
            ParameterMode::In if self.1.kind == RoutineKind::Procedure => "IN ",
            ParameterMode::In | ParameterMode::Table => "",
            ParameterMode::Out => "OUT ",
            ParameterMode::InOut => "INOUT ",
            ParameterMode::Variadic => "VARIADIC ",
        };
        let name = parameter.name.as_ref().map_or_else(String::new, |name| format!("{} ", quote_identifier(name)));
        format!("{mode}{name}{}", self.type_name(parameter.ty))
    }

    pub fn arguments(&self, with_defaults: bool) -> Result<String> {
        let mut all = Vec::new();
        for parameter in self.1.parameters.iter().filter(|parameter| parameter.mode != ParameterMode::Table) {
            let default = if with_defaults { self.default(parameter)? } else { None };
            all.push(
                self.parameter(parameter) + &default.map_or_else(String::new, |default| format!(" DEFAULT {default}")),
            );
        }
        let Some(direct) = self.1.aggregate().and_then(|aggregate| aggregate.direct) else { return Ok(all.join(", ")) };
        let ordered = &all[direct.min(all.len() - 1)..];
        Ok(format!("{} ORDER BY {}", all[..direct].join(", "), ordered.join(", ")).trim_start().into())
    }

    /// None for a procedure.
    pub fn result(&self) -> Option<String> {
        let routine = self.1;
        let columns: Vec<_> = routine
            .parameters
            .iter()
            .filter(|it| it.mode == ParameterMode::Table)
            .map(|it| self.parameter(it))
            .collect();
        (routine.kind != RoutineKind::Procedure).then(|| match (columns.is_empty(), routine.returns_set) {
            (false, _) => format!("TABLE({})", columns.join(", ")),
            (_, true) => format!("SETOF {}", self.type_name(routine.returns)),
            _ => self.type_name(routine.returns),
        })
    }

    /// `RETURN …` or `BEGIN ATOMIC … END`, if that is its body.
    pub fn standard_body(&self) -> Result<Option<String>> {
        let RoutineBody::Standard { is_block, statements } = &self.1.body else { return Ok(None) };
        let mut lines = String::new();
        for (query, is_return) in statements {
            if let Some(text) =
                planner::print::body_statement(&super::routines::Inspector(self.0), self.1, query, *is_return)
            {
                lines += &if *is_block { format!("{}{text};\n", if *is_return { " " } else { "" }) } else { text };
                continue;
            }
            let view = catalog::View { query: query.clone(), ..catalog::View::default() };
            let text = planner::bind::view_sql(self.0.catalog(), self.0.search_path(), &view);
            let mut text = text.trim().trim_end_matches(';').to_owned();
            if *is_return {
                text.replace_range(.."SELECT".len(), "RETURN");
            }
            lines += &if *is_block { format!(" {text};\n") } else { text };
        }
        Ok(Some(if *is_block { format!("BEGIN ATOMIC\n{lines}END") } else { lines }))
    }

    /// As `pg_proc.prosrc` has it.
    pub fn source(&self) -> &str {
        match &self.1.body {
            RoutineBody::Sql(text) | RoutineBody::Plpgsql(text) => text,
            RoutineBody::Standard { .. } => "",
            RoutineBody::Internal(function) => function.name,
            RoutineBody::Aggregate(_) => "aggregate_dummy",
        }
    }

    /// Those that differ from their defaults, on one line.
    fn properties(&self) -> String {
        let routine = self.1;
        let flags = [
            (routine.kind == RoutineKind::Window, " WINDOW"),
            (routine.volatility == Volatility::Immutable, " IMMUTABLE"),
            (routine.volatility == Volatility::Stable, " STABLE"),
            (routine.parallel == 's', " PARALLEL SAFE"),
            (routine.parallel == 'r', " PARALLEL RESTRICTED"),
            (routine.strict, " STRICT"),
            (routine.security_definer, " SECURITY DEFINER"),
            (routine.leakproof, " LEAKPROOF"),
        ];
        let mut line: String = flags.iter().filter(|(is_set, _)| *is_set).map(|(_, words)| *words).collect();
        line.extend((routine.cost != 100.0).then(|| format!(" COST {}", routine.cost)));
        line.extend((routine.returns_set && routine.rows != 1000.0).then(|| format!(" ROWS {}", routine.rows)));
        if line.is_empty() { line } else { line + "\n" }
    }

    pub fn definition(&self) -> Result<String> {
        let (routine, noun) = (self.1, self.1.noun());
        let name = qualified(self.0.catalog(), routine.schema, &quote_identifier(&routine.name), false);
        let mut sql = format!("CREATE OR REPLACE {} {name}({})\n", noun.to_uppercase(), self.arguments(true)?);
        sql.extend(self.result().map(|result| format!(" RETURNS {result}\n")));
        let _ = write!(sql, " LANGUAGE {}\n{}", Language::of(&routine.body).name(), self.properties());
        for (name, value) in &routine.settings {
            let items =
                parser::split_identifiers(value, ',').filter(|_| Settings::list_form(name) == ListForm::Identifiers);
            let items: Vec<_> =
                items.unwrap_or_else(|| vec![value.clone()]).iter().map(|item| quote_literal(item)).collect();
            let _ = writeln!(sql, " SET {} TO {}", quote_identifier(name), items.join(", "));
        }
        if let Some(body) = self.standard_body()? {
            return Ok(sql + &body + "\n");
        }
        let (source, mut quote) = (self.source(), format!("${noun}"));
        while source.contains(&quote) {
            quote.push('x');
        }
        Ok(format!("{sql}AS {quote}${source}{quote}$\n"))
    }
}
