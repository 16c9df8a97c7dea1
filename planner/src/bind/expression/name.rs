//! The names of result columns that have no alias.

use parser::ast::{self, ExprKind, Indirection, SqlValue};

pub fn column_name(expr: &ast::Expr) -> Option<&str> {
    guess(expr).map(|(name, _)| name)
}

/// With whether the name is a firm one, which a cast or CASE around it passes on.
fn guess(expr: &ast::Expr) -> Option<(&str, bool)> {
    let firm_or = |inner, fallback| Option::filter(inner, |(_, firm)| *firm).or(Some((fallback, false)));
    let name = match &expr.kind {
        ExprKind::Column(names) | ExprKind::Star(names) => names.last()?,
        ExprKind::Indirection { base, path } => {
            let field = path.iter().rev().find_map(|step| match step {
                Indirection::Field(name) => Some((name.as_str(), true)),
                _ => None,
            });
            return field.or_else(|| guess(base));
        }
        ExprKind::Function(call) => &call.name.name,
        ExprKind::Cast { operand, target } => return firm_or(guess(operand), target.name.name.as_str()),
        ExprKind::Case { otherwise, .. } => return firm_or(otherwise.as_deref().and_then(guess), "case"),
        ExprKind::Collate { operand, .. } => return guess(operand),
        ExprKind::Subquery(query) => first_column_name(query).unwrap_or("?column?"),
        ExprKind::Exists(_) => "exists",
        ExprKind::Array(_) | ExprKind::ArraySubquery(_) => "array",
        ExprKind::Row { .. } => "row",
        ExprKind::Coalesce(_) => "coalesce",
        ExprKind::Greatest(_) => "greatest",
        ExprKind::Least(_) => "least",
        ExprKind::NullIf(..) => "nullif",
        ExprKind::Grouping(_) => "grouping",
        ExprKind::Json(json) => json.name()?,
        ExprKind::MergeAction => "merge_action",
        ExprKind::SqlValue(value) => sql_value_name(*value),
        _ => return None,
    };
    Some((name, true))
}

fn first_column_name(query: &ast::Query) -> Option<&str> {
    match &query.body {
        ast::QueryBody::Select(select) => {
            let item = select.items.first()?;
            item.alias.as_deref().or_else(|| column_name(&item.value))
        }
        ast::QueryBody::Values(_) => Some("column1"),
        ast::QueryBody::SetOperation { operands, .. } => first_column_name(&operands[0]),
    }
}

/// Also the name of its function.
pub fn sql_value_name(value: SqlValue) -> &'static str {
    match value {
        SqlValue::CurrentDate => "current_date",
        SqlValue::CurrentTime(_) => "current_time",
        SqlValue::CurrentTimestamp(_) => "current_timestamp",
        SqlValue::LocalTime(_) => "localtime",
        SqlValue::LocalTimestamp(_) => "localtimestamp",
        SqlValue::CurrentRole => "current_role",
        SqlValue::CurrentUser => "current_user",
        SqlValue::SessionUser => "session_user",
        SqlValue::User => "user",
        SqlValue::CurrentCatalog => "current_catalog",
        SqlValue::CurrentSchema => "current_schema",
    }
}
