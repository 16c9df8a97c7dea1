//! `RAISE`, `ASSERT` and `GET DIAGNOSTICS`.

use types::{Error, Result, Severity, SqlState, Type, Value, bail, error};

use super::Frame;
use super::block::Caught;
use crate::tree::{Raise, Sql, Target};

pub(crate) fn states_named(name: &str) -> Result<Vec<SqlState>> {
    let states: Vec<_> = SqlState::named(name).collect();
    if states.is_empty() {
        bail!(UNDEFINED_OBJECT, "unrecognized exception condition \"{name}\"");
    }
    Ok(states)
}

impl Frame<'_> {
    pub(super) fn raise(&mut self, raise: &Raise) -> Result<()> {
        if raise.condition.is_none() && raise.format.is_none() && raise.options.is_empty() {
            let Some(Caught { error, place }) = self.caught.last().cloned() else {
                bail!(
                    STACKED_DIAGNOSTICS_ACCESSED_WITHOUT_ACTIVE_HANDLER,
                    "RAISE without parameters cannot be used outside an exception handler"
                );
            };
            self.location.place.set(place);
            return Err(error);
        }
        let mut message = raise.format.as_ref().map(|(pieces, values)| self.format(pieces, values)).transpose()?;
        let mut code = raise.condition.as_ref().map(|(written, _)| written.clone());
        let mut report = Error::notice("").severity(raise.severity.unwrap_or(Severity::Error));
        for (option, value) in &raise.options {
            let text = self
                .text(value)?
                .ok_or_else(|| error!(NULL_VALUE_NOT_ALLOWED, "RAISE statement option cannot be null"))?;
            let field = match *option {
                "errcode" => &mut code,
                "message" => &mut message,
                "detail" => &mut report.detail,
                "hint" => &mut report.hint,
                "column" => &mut report.column,
                "constraint" => &mut report.constraint,
                "datatype" => &mut report.data_type,
                "table" => &mut report.table,
                _ => &mut report.schema,
            };
            if field.replace(text).is_some() {
                bail!(SYNTAX_ERROR, "RAISE option already specified: {}", option.to_uppercase());
            }
        }
        let state = match (&raise.condition, &code) {
            (Some((_, state)), _) => Some(*state),
            (None, Some(code)) => {
                Some(SqlState::from_code(code).map_or_else(|| states_named(code).map(|all| all[0]), Ok)?)
            }
            (None, None) => None,
        };
        report.state =
            state.filter(|state| *state != SqlState::SUCCESSFUL_COMPLETION).unwrap_or(match report.severity {
                Severity::Error => SqlState::RAISE_EXCEPTION,
                Severity::Warning => SqlState::WARNING,
                _ => SqlState::SUCCESSFUL_COMPLETION,
            });
        report.message = message.or(code).unwrap_or_else(|| report.state.code().into());
        report.routine = Some("exec_stmt_raise".into());
        self.host.report(report)
    }

    fn format(&mut self, pieces: &[String], values: &[Sql]) -> Result<String> {
        let mut message = pieces[0].clone();
        for (value, piece) in values.iter().zip(&pieces[1..]) {
            message.extend([self.text(value)?.as_deref().unwrap_or("<NULL>"), piece]);
        }
        Ok(message)
    }

    pub(super) fn assert(&mut self, condition: &Sql, message: Option<&Sql>) -> Result<()> {
        if self.host.setting("plpgsql.check_asserts") == "off" || self.holds(condition)? {
            return Ok(());
        }
        let message = message.map(|message| self.text(message)).transpose()?.flatten();
        Err(Error::new(SqlState::ASSERT_FAILURE, message.unwrap_or_else(|| "assertion failed".into())))
    }

    /// `inner`, and then a line for each routine that called this one.
    fn call_stack(&mut self, inner: impl IntoIterator<Item = String>) -> String {
        let outer = self.host.stack().iter().rev().skip(1).map(ToString::to_string);
        inner.into_iter().chain(outer).collect::<Vec<_>>().join("\n")
    }

    pub(super) fn diagnostics(&mut self, stacked: bool, items: &[(Target, &'static str)]) -> Result<()> {
        let caught = self.caught.last().filter(|_| stacked).cloned();
        if stacked && caught.is_none() {
            bail!(
                STACKED_DIAGNOSTICS_ACCESSED_WITHOUT_ACTIVE_HANDLER,
                "GET STACKED DIAGNOSTICS cannot be used outside an exception handler"
            );
        }
        for (target, item) in items {
            let (value, ty): (Value, _) = match (*item, &caught) {
                ("row_count", _) => ((self.row_count as i64).into(), Type::INT8),
                ("pg_routine_oid", _) => (self.function.oid.into(), Type::OID),
                ("pg_context", _) | (_, None) => (self.call_stack([self.location.to_string()]).into(), Type::TEXT),
                (item, Some(caught)) => (self.stacked_item(item, caught).unwrap_or_default().into(), Type::TEXT),
            };
            self.assign(target, value, Some(ty))?;
        }
        Ok(())
    }

    fn stacked_item(&mut self, item: &str, Caught { error, place }: &Caught) -> Option<String> {
        match item {
            "returned_sqlstate" => Some(error.state.code().into()),
            "message_text" => Some(error.message.clone()),
            "pg_exception_detail" => error.detail.clone(),
            "pg_exception_hint" => error.hint.clone(),
            "column_name" => error.column.clone(),
            "constraint_name" => error.constraint.clone(),
            "pg_datatype_name" => error.data_type.clone(),
            "table_name" => error.table.clone(),
            "schema_name" => error.schema.clone(),
            _ => Some(self.call_stack(error.context.clone().into_iter().chain([self.location.describe(*place)]))),
        }
    }
}
