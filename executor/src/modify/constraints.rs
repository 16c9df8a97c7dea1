//! NOT NULL and CHECK, and how errors describe a table's rows.

use std::sync::Arc;

use catalog::{Generated, Table};
use expr::{ColumnId, Expr, Program};
use types::format::to_text;
use types::{Batch, Error, Result, Type, Value, error};

use super::{RowError, host, row_layout};
use crate::Statement;

/// PostgreSQL cuts each value in "Failing row contains" to this many bytes.
const SHOWN_BYTES: usize = 64;

pub(super) struct Constraints {
    table: Arc<Table>,
    /// In the order in which they are tested.
    rules: Vec<Rule>,
}

enum Rule {
    NotNull(usize),
    /// A virtual column has no stored value to look at.
    VirtualNotNull(usize, Program),
    Check(String, Program),
}

impl Constraints {
    pub fn new(table: &Arc<Table>) -> Self {
        let layout = row_layout(table);
        let definition = |id: ColumnId| {
            let column = table.columns.get(id.0 as usize)?;
            column.default.clone().filter(|_| column.generated == Some(Generated::Virtual))
        };
        let compile = |expr: &Expr| {
            let mut expr = expr.clone();
            expr.substitute(&definition);
            Program::compile(&expr, &layout)
        };
        let not_null =
            table.live_columns().filter(|(position, _)| table.requires_value(*position)).map(|(position, _)| {
                definition(layout[position])
                    .map_or(Rule::NotNull(position), |expr| Rule::VirtualNotNull(position, compile(&expr)))
            });
        let checks = table.checks().into_iter().map(|(name, condition)| Rule::Check(name.into(), compile(condition)));
        Self { table: table.clone(), rules: not_null.chain(checks).collect() }
    }

    /// Fails for the first row that breaks a rule.
    pub fn check(&self, statement: &Statement, rows: &Batch) -> Result<(), RowError> {
        // A later rule may fail on an earlier row, so a failure is looked for again, row by row.
        let check_all = |rows: &Batch| self.rules.iter().try_for_each(|rule| self.check_rule(statement, rule, rows));
        check_all(rows).map_err(|error| {
            if rows.len == 1 { RowError::at(0, error) } else { RowError::locate(error, rows, check_all) }
        })
    }

    fn check_rule(&self, statement: &Statement, rule: &Rule, rows: &Batch) -> Result<()> {
        let first_null = |column: &types::Vector| {
            column.nulls.as_ref().filter(|_| column.has_nulls())?.iter().position(|&null| null)
        };
        let failing = match rule {
            Rule::NotNull(position) => first_null(&rows.columns[*position]),
            Rule::VirtualNotNull(_, value) => first_null(&*value.evaluate(rows, &mut host(statement))?),
            Rule::Check(_, condition) => {
                let result = condition.evaluate(rows, &mut host(statement))?;
                result.values::<bool>().iter().enumerate().position(|(row, &passes)| !passes && !result.is_null(row))
            }
        };
        failing.map_or(Ok(()), |row| Err(self.violation(statement, rule, rows, row)))
    }

    #[cold]
    fn violation(&self, statement: &Statement, rule: &Rule, rows: &Batch, row: usize) -> Error {
        let table = &self.table.name;
        let error = match rule {
            Rule::NotNull(position) | Rule::VirtualNotNull(position, _) => {
                let column = &self.table.columns[*position].name;
                error!(
                    NOT_NULL_VIOLATION,
                    "null value in column \"{column}\" of relation \"{table}\" violates not-null constraint"
                )
                .column(column)
            }
            Rule::Check(name, _) => {
                error!(CHECK_VIOLATION, "new row for relation \"{table}\" violates check constraint \"{name}\"")
                    .constraint(name)
            }
        };
        about_row(error, statement, &self.table, rows, row)
    }
}

/// Whether the user could have read these columns. An error must not show any other.
pub(super) fn may_show(statement: &Statement, table: &Table, positions: &[usize]) -> bool {
    let (Ok(session), Ok(database)) = (statement.relations.session(), statement.relations.database()) else {
        return false;
    };
    database.may_see_values(session.role(), &Arc::new(table.clone()), positions)
}

pub(super) fn may_show_key(statement: &Statement, table: &Table, index: &catalog::Index) -> bool {
    let used: Vec<_> = index.keys.iter().flat_map(|key| key.expr.columns()).map(|id| id.0 as usize).collect();
    may_show(statement, table, &used)
}

/// The same for one column, which in a partition may also be read through a table above.
fn may_show_column(statement: &Statement, table: &Table, name: &str) -> bool {
    let Ok(database) = statement.relations.database() else { return false };
    let above = |table: &&Table| table.bound.as_ref().and(database.table(*table.parents.first()?)).map(|it| &**it);
    std::iter::successors(Some(table), above)
        .any(|table| table.column_position(name).is_some_and(|position| may_show(statement, table, &[position])))
}

/// Adds the row's values, as far as they may be shown, and then does as [`about_table`].
pub(super) fn about_row(mut error: Error, statement: &Statement, table: &Table, rows: &Batch, row: usize) -> Error {
    let is_whole = may_show(statement, table, &table.live_columns().map(|(position, _)| position).collect::<Vec<_>>());
    let shown = table.live_columns().filter(|(_, column)| is_whole || may_show_column(statement, table, &column.name));
    let value = |position: usize, column: &catalog::Column| {
        if column.generated == Some(Generated::Virtual) {
            return "virtual".into();
        }
        let text = show(statement, column.ty, &rows.columns[position].value(row));
        if text.len() > SHOWN_BYTES { format!("{}...", &text[..text.floor_char_boundary(SHOWN_BYTES)]) } else { text }
    };
    let (names, values): (Vec<_>, Vec<String>) =
        shown.map(|(position, column)| (column.name.as_str(), value(position, column))).unzip();
    error.detail = match names.len() {
        count if count == table.live_columns().count() => {
            Some(format!("Failing row contains ({}).", values.join(", ")))
        }
        0 => None,
        _ => Some(format!("Failing row contains ({}) = ({}).", names.join(", "), values.join(", "))),
    };
    about_table(error, statement, table)
}

pub(super) fn show(statement: &Statement, ty: Type, value: &Value) -> String {
    to_text(ty, value, &statement.environment.format()).unwrap_or_else(|| "null".into())
}

/// Fills the error's schema and table fields.
pub(super) fn about_table(mut error: Error, statement: &Statement, table: &Table) -> Error {
    let quoted = statement.environment.format().names.and_then(|names| names.name_of(Type::REGNAMESPACE, table.schema));
    error.schema = quoted.map(|name| match name.strip_prefix('"').and_then(|name| name.strip_suffix('"')) {
        Some(inner) => inner.replace("\"\"", "\""),
        None => name,
    });
    error.table(&table.name)
}
