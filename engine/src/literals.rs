//! Lets short queries that differ only in their literals share a plan.
//!
//! A quick scan of the text turns likely literals into parameters. The result is used only if its syntax tree has each
//! of them in a place where a parameter means just what a literal does, and anything doubtful takes the usual path.

use std::fmt::Write;
use std::sync::Arc;

use functions::Environment as _;
use parser::ast::{Assignment, Expr, ExprKind, QueryBody, RowFilter, Statement};
use planner::bind::Parameters;
use smallvec::SmallVec;
use types::format::parse_text;
use types::{Result, Type, Value};

use crate::Context;
use crate::plan::Analysis;

const LONGEST_TEXT: usize = 2048;
/// A query that costs more than this gains little from a shared plan, and may gain much from its own.
const DEAREST_PLAN: f64 = 500.0;

#[derive(Debug, Default)]
struct Lifted<'a> {
    text: String,
    /// None for a string, whose type comes from its place.
    types: Vec<Option<Type>>,
    literals: SmallVec<[&'a str; 8]>,
}

impl Context<'_> {
    /// The shared query and this text's values, if there is one.
    pub fn match_shape(&mut self, sql: &str) -> Result<Option<(Arc<Analysis>, Vec<Value>)>> {
        match self.try_shape(sql) {
            // The usual path reports it, with the right position.
            Err(error) if ["0A", "22", "3F", "42"].contains(&&error.state.code()[..2]) => Ok(None),
            result => result,
        }
    }

    fn try_shape(&mut self, sql: &str) -> Result<Option<(Arc<Analysis>, Vec<Value>)>> {
        let Some(Lifted { text, types, literals }) = lift(sql) else { return Ok(None) };
        let Some(parsed) = self.connection.cluster.statements.recurring(self.database(), &text, &types)? else {
            return Ok(None);
        };
        let [only] = &parsed.statements[..] else { return Ok(None) };
        if !only.notices.is_empty() || safe_parameters(&only.statement) != literals.len() {
            return Ok(None);
        }
        self.require_not_failed(Some(&only.statement))?;
        let analysis = self.analyze_shared(&parsed, Parameters { types: &types, open: true })?;
        // An interval literal is read according to its column's fields.
        let is_odd = |ty: &Type| ty.element().unwrap_or(*ty).is(Type::INTERVAL) || ty.is(Type::UNKNOWN);
        if analysis.parameter_types().iter().any(is_odd)
            || self.generic_plan(&analysis)?.query.root.estimate.total_cost > DEAREST_PLAN
        {
            return Ok(None);
        }
        let environment = self.environment();
        let format = environment.format();
        let values = analysis.parameter_types().iter().zip(literals).map(|(&ty, text)| parse_text(ty, text, &format));
        let values = values.collect::<Result<_>>()?;
        Ok(Some((analysis, values)))
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | 0x80..)
}

/// None if there is nothing to lift, or the text has comments, escapes or dollar signs.
fn lift(sql: &str) -> Option<Lifted<'_>> {
    let bytes = Some(sql.as_bytes()).filter(|bytes| bytes.len() <= LONGEST_TEXT)?;
    let word_end = |from: usize| from + bytes[from..].iter().take_while(|&&byte| is_word_byte(byte)).count();
    let (mut lifted, mut copied, mut start, mut value_may_follow) = (Lifted::default(), 0, 0, false);
    while let Some(&first) = bytes.get(start) {
        let (end, literal) = match (first, bytes.get(start + 1)) {
            (b'$' | b'\\', _) | (b'-', Some(b'-')) | (b'/', Some(b'*')) => return None,
            (b'"' | b'\'', _) => {
                let close = start + 1 + memchr::memchr(first, &bytes[start + 1..])?;
                let inside = Some(&sql[start + 1..close]).filter(|inside| !inside.contains('\\'))?;
                (close + 1, (first == b'\'').then_some((inside, None)))
            }
            // Straight after an operator, a minus sign may be part of that operator.
            (b'-', Some(b'0'..=b'9')) if value_may_follow && b" (,".contains(&bytes[start - 1]) => {
                (word_end(start + 1), number(&sql[start..word_end(start + 1)]))
            }
            (b'0'..=b'9', _) => (word_end(start), number(&sql[start..word_end(start)])),
            _ => (word_end(start).max(start + 1), None),
        };
        if let Some((literal, ty)) = literal.filter(|_| value_may_follow) {
            lifted.literals.push(literal);
            lifted.types.push(ty);
            lifted.text.reserve(sql.len() - copied + 8);
            lifted.text.push_str(&sql[copied..start]);
            write!(lifted.text, " ${} ", lifted.literals.len()).ok()?;
            copied = end;
        }
        if !first.is_ascii_whitespace() {
            let token = &bytes[start..end];
            value_may_follow = matches!(token, [b'=' | b'<' | b'>' | b'+' | b'-' | b'(' | b','])
                || token.eq_ignore_ascii_case(b"and")
                || token.eq_ignore_ascii_case(b"between");
        }
        start = end;
    }
    (copied > 0).then(|| Lifted { text: lifted.text + &sql[copied..], ..lifted })
}

/// With the type that it has as a literal.
fn number(text: &str) -> Option<(&str, Option<Type>)> {
    let ty = match text.parse::<i64>() {
        Ok(value) if i32::try_from(value).is_ok() => Type::INT4,
        Ok(_) => Type::INT8,
        Err(_) if text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-')) => Type::NUMERIC,
        Err(_) => return None,
    };
    Some((text, Some(ty)))
}

/// Counts those that are compared with a column in WHERE, or are assigned to one.
fn safe_parameters(statement: &Statement) -> usize {
    let in_filter = |filter: &Option<RowFilter>| match filter {
        Some(RowFilter::Where(condition)) => in_condition(condition),
        _ => 0,
    };
    match statement {
        Statement::Query(query) => match &query.body {
            QueryBody::Select(select) => select.filter.as_ref().map_or(0, in_condition),
            _ => 0,
        },
        Statement::Insert(insert) => match insert.source.as_ref().map(|source| &source.body) {
            Some(QueryBody::Values(rows)) => rows.iter().flatten().map(parameters).sum(),
            _ => 0,
        },
        Statement::Update(update) => {
            let assigned = update.assignments.iter().map(|assignment| match assignment {
                Assignment::Single { value, .. } => parameters(value) + beside_column(value, &["+", "-"]),
                Assignment::Multiple { .. } => 0,
            });
            assigned.sum::<usize>() + in_filter(&update.filter)
        }
        Statement::Delete(delete) => in_filter(&delete.filter),
        _ => 0,
    }
}

fn in_condition(condition: &Expr) -> usize {
    match &condition.kind {
        ExprKind::And(terms) | ExprKind::Or(terms) => terms.iter().map(in_condition).sum(),
        ExprKind::Between { operand, low, high, .. } if is_column(operand) => parameters(low) + parameters(high),
        ExprKind::InList { operand, list, .. } if is_column(operand) => list.iter().map(parameters).sum(),
        _ => beside_column(condition, &["=", "<>", "<", "<=", ">", ">="]),
    }
}

fn beside_column(expr: &Expr, operators: &[&str]) -> usize {
    match &expr.kind {
        ExprKind::Operator { operator, left: Some(left), right } if is_column(left) => {
            parameters(right) * usize::from(operators.contains(&operator.symbol.as_str()))
        }
        _ => 0,
    }
}

fn is_column(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Column(_))
}

fn parameters(expr: &Expr) -> usize {
    matches!(expr.kind, ExprKind::Parameter(_)).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The literals, if the text can share a plan.
    fn shared(sql: &str) -> Option<Vec<&str>> {
        let lifted = lift(sql)?;
        let statement = parser::parse(&lifted.text).ok()?.remove(0).statement;
        (safe_parameters(&statement) == lifted.literals.len()).then(|| lifted.literals.to_vec())
    }

    #[test]
    fn literals_are_lifted_only_where_a_parameter_means_the_same() {
        assert_eq!(shared("SELECT 1, t1.c2 FROM t1 WHERE a = 5 LIMIT 3"), Some(vec!["5"]));
        assert_eq!(
            shared("UPDATE t SET a = a + -7, b = b-2 WHERE c IN (1.50,'é')"),
            Some(vec!["-7", "2", "1.50", "é"])
        );
        assert_eq!(shared(r#"DELETE FROM "a = 1" WHERE b BETWEEN 1 AND 2 OR c = date '2'"#), Some(vec!["1", "2"]));
        for sql in [
            "SELECT a, 2 FROM t",
            "SELECT a FROM t ORDER BY a, 1",
            "SELECT a + 1 FROM t GROUP BY a + 1",
            "SELECT a FROM t WHERE a = -2 ^ 2",
            "SELECT a FROM t WHERE a = '1'::int",
            "SELECT a FROM t WHERE a = 'it''s'",
            "SELECT a FROM t WHERE a = 'x'\n'y'",
            "SELECT a FROM t WHERE a = 1e-3",
            "SELECT a FROM t WHERE a = 1 -- AND b = 2",
            "SELECT a FROM t WHERE a = E'\\' AND b = 1'",
            "INSERT INTO t VALUES ('a'::varchar(1))",
        ] {
            assert_eq!(shared(sql), None, "{sql}");
        }
    }
}
