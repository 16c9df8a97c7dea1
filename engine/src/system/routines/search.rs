//! The text search functions that run a query.

use std::collections::BTreeMap;

use functions::signature::*;
use functions::{Call, Registry};
use types::scalar::Scalar;
use types::search::{TsQuery, TsVector};
use types::{Batch, Result, Type, Value, bail};

use super::{environment, table};
use crate::routine::with_context;

const STATISTICS: [(&str, Type); 3] = [("word", TEXT), ("ndoc", INT4), ("nentry", INT4)];

pub(super) fn register(registry: &mut Registry) {
    for args in [&[TEXT][..], &[TEXT, TEXT]] {
        registry.set_returning("ts_stat", args, RECORD).columns(STATISTICS).volatile().table(statistics);
    }
    registry.scalar("ts_rewrite", [TSQUERY, TEXT], TSQUERY).volatile().rows(rewrite);
}

/// Visits the rows that have no NULL. The query must have `width` columns of type `ty`.
fn each_row(call: &Call<'_>, sql: &str, ty: Type, width: usize, visit: &mut dyn FnMut(&Batch, usize)) -> Result<()> {
    let statements = parser::parse(sql)?;
    let [only] = &statements[..] else { bail!(INVALID_CURSOR_DEFINITION, "expected a single query") };
    if !matches!(only.statement, parser::ast::Statement::Query(_)) {
        bail!(INVALID_CURSOR_DEFINITION, "expected a query");
    }
    with_context(environment(call)?, |cx| {
        let query = cx.bind("a text search function", &only.statement)?;
        if !query.results.as_ref().is_some_and(|all| all.len() == width && all.iter().all(|it| it.ty.is(ty))) {
            let (name, columns) =
                if width == 1 { ("ts_stat", "one tsvector column") } else { ("ts_rewrite", "two tsquery columns") };
            bail!(INVALID_PARAMETER_VALUE, "{name} query must return {columns}");
        }
        cx.run(query, &mut |_, batch| {
            for row in (0..batch.len).filter(|&row| (0..width).all(|column| !batch.columns[column].is_null(row))) {
                visit(&batch, row);
            }
            Ok(())
        })?;
        Ok(())
    })
}

fn statistics(call: &Call<'_>) -> Result<Batch> {
    let text =
        |place: usize| call.args.get(place).and_then(|it| it.value(0).as_str().map(str::to_owned)).unwrap_or_default();
    let mut weights = text(1).to_ascii_uppercase();
    weights.retain(|letter| ('A'..='D').contains(&letter));
    let mut counts = BTreeMap::<String, (i32, i32)>::new();
    each_row(call, &text(0), TSVECTOR, 1, &mut |batch, row| {
        for (word, positions) in TsVector::at(&batch.columns[0], row).0 {
            let entries = match weights.as_str() {
                "" => positions.len().max(1),
                _ => positions.iter().filter(|position| weights.contains(position.letter())).count(),
            };
            if entries > 0 {
                let counted = counts.entry(word).or_default();
                *counted = (counted.0.saturating_add(1), counted.1.saturating_add(entries as i32));
            }
        }
    })?;
    let rows = counts
        .iter()
        .rev()
        .map(|(word, counted)| [Value::from(word.as_str()), Value::I32(counted.0), Value::I32(counted.1)]);
    Ok(table(STATISTICS, rows))
}

fn rewrite(call: &Call<'_>, query: TsQuery, sql: &str) -> Result<TsQuery> {
    let mut rules = Vec::new();
    each_row(call, sql, TSQUERY, 2, &mut |batch, row| {
        rules.push((TsQuery::at(&batch.columns[0], row), TsQuery::at(&batch.columns[1], row)));
    })?;
    functions::search::rewrite_all(query, rules)
}
