//! Functions in FROM.

use expr::{ColumnId, Expr, Op, Syntax};
use functions::{Volatility, registry};
use parser::ast::{self, ExprKind};
use types::{CompareOp, Error, Result, Type};

use super::Source;
use crate::bind::binder::{Binder, Operand, reject};
use crate::bind::clause::Clause;
use crate::bind::expression::{Locals, built_in, column_name, written_fields};
use crate::bind::range::RangeKind;
use crate::bind::select::{Output, Rows};
use crate::plan::{ExpandSets, Node, Plan, SetCall};

/// What the functions of one item have come to so far.
#[derive(Default)]
struct Calls {
    sets: Vec<SetCall>,
    /// The values of the functions that return one row.
    singles: Vec<(ColumnId, Expr)>,
    /// The fields of the records that either kind returns.
    fields: Vec<(ColumnId, Expr)>,
    outputs: Vec<Output>,
    any_record: bool,
    has_out_name: bool,
}

/// `unnest(a, b)` stands for `unnest(a), unnest(b)`.
fn split_unnest(function: &ast::FromFunction) -> Vec<ast::Expr> {
    match &function.call.kind {
        ExprKind::Function(call) if call.name.name == "unnest" && call.arguments.len() > 1 && !call.variadic => {
            let single =
                |argument: &ast::Argument| ast::FunctionCall { arguments: vec![argument.clone()], ..(**call).clone() };
            let kinds = call.arguments.iter().map(|argument| ExprKind::Function(Box::new(single(argument))));
            kinds.map(|kind| ast::Expr { kind, at: function.call.at }).collect()
        }
        _ => vec![function.call.clone()],
    }
}

impl Binder<'_> {
    pub fn function_source(&mut self, written: &ast::FromFunctions) -> Result<Source> {
        let first_name = column_name(&written.functions[0].call).unwrap_or("?column?");
        let name = written.alias.as_ref().map_or(first_name, |alias| &alias.name);
        let mut calls = Calls::default();
        for function in &written.functions {
            let declared =
                if function.column_types.is_empty() { &written.column_types } else { &function.column_types };
            for call in split_unnest(function) {
                self.add_function(&call, declared, &mut calls)?;
            }
        }
        let Calls { mut sets, mut singles, fields, mut outputs, any_record, has_out_name } = calls;
        let count = sets.len() + singles.len();
        if let Some(column) = written.column_types.first().filter(|_| count > 1 || written.with_ordinality) {
            let what = if count > 1 { "ROWS FROM() with multiple functions" } else { "WITH ORDINALITY" };
            reject!(column.name.at, SYNTAX_ERROR, "{what} cannot be used with a column definition list");
        }
        let scalar = count == 1 && !any_record;

        if scalar && !has_out_name {
            outputs[0].name = name.into();
        }

        let ordinality =
            (written.with_ordinality || !singles.is_empty() && !sets.is_empty()).then(|| self.new_column(Type::INT8));
        outputs.extend(
            ordinality.filter(|_| written.with_ordinality).map(|id| Output::new("ordinality", id, Type::INT8, 0)),
        );
        let one = Expr::constant(1i64, Type::INT8);
        let plan = if sets.is_empty() {
            singles.extend(ordinality.map(|id| (id, one)));
            Plan::unit()
        } else {
            if let Some(ordinality) = ordinality.filter(|_| !singles.is_empty()) {
                // A function of one row has its value in the first, which this series makes sure of.
                let function = built_in("generate_series", &[Type::INT8; 2])?;
                sets.push(SetCall { function, args: vec![one.clone(); 2], columns: vec![self.new_column(Type::INT8)] });
                let first = Expr::compare(CompareOp::Eq, self.column(ordinality), one);
                for (_, value) in &mut singles {
                    *value = Expr::new(Op::Case, vec![first.clone(), value.clone(), Expr::null(value.ty)], value.ty);
                }
            }
            let scan = ExpandSets { input: Plan::unit(), calls: sets, ordinality, alias: Some(name.into()) };
            Plan::new(Node::ExpandSets(Box::new(scan)))
        };
        let aliases = written.alias.iter().flat_map(|alias| &alias.columns).map(Some).chain(std::iter::repeat(None));
        for (output, alias) in outputs.iter().zip(aliases) {
            self.name_column(output.id, Some(name), alias.unwrap_or(&output.name));
        }
        let kind = if scalar && !written.with_ordinality { RangeKind::ScalarFunction } else { RangeKind::Functions };
        let rows = Rows::new(plan.project(singles).project(fields), outputs);
        self.rows_source(rows, Some(name), kind, written.alias.as_ref())
    }

    fn add_function(&mut self, written: &ast::Expr, declared: &[ast::TypedColumn], calls: &mut Calls) -> Result<()> {
        // The call must stay a call, for its OUT parameters to name the columns.
        let inlining = self.inlining.take();
        let value = self.expression_in(Clause::FromFunction, written);
        self.inlining = inlining;
        let Operand { mut expr, at } = self.resolve_unknown(value?)?;
        let mut name = column_name(written).unwrap_or("?column?");
        let wanted =
            declared.iter().map(|column| Ok((column.name.name.clone(), self.resolve_type(&column.type_name)?)));
        let wanted: Vec<_> = wanted.collect::<Result<_>>()?;
        let mut has_out_parameters = false;
        let own = if let Op::Call(function, _) = &mut expr.op { Some(function) } else { None };
        if let Some(function) = own.or(self.level_mut().set_calls.first_mut().map(|call| &mut call.function)) {
            has_out_parameters = !function.columns.is_empty();
            if let [(only, _)] = function.get().columns[..] {
                (name, calls.has_out_name) = (only, true);
            }
            if let Some(used) = function.routine.filter(|used| used.returns == Type::RECORD && !has_out_parameters) {
                *function = functions::RoutineUse { wanted: wanted.clone(), ..used.clone() }.into_function();
            }
        }
        let own = if let Op::Call(function, _) = expr.op { Some((function, &mut expr.args)) } else { None };
        let set_call = self.level_mut().set_calls.first_mut().map(|call| (call.function, &mut call.args));
        if let Some((function, args)) = own.or(set_call).filter(|_| !wanted.is_empty())
            && functions::json::takes_column_list(function)
        {
            args.push(Expr::constant(
                types::record::join_names(wanted.iter().map(|(name, _)| name.as_str())),
                Type::BYTEA,
            ));
            args.extend(wanted.iter().map(|(_, ty)| Expr::null(*ty)));
        }
        match &self.level().set_calls[..] {
            // As a set, it is not called again when the query around it is.
            [] if let Op::Call(function, _) = expr.op
                && function.volatility == Volatility::Volatile =>
            {
                let id = self.column_for(&expr);
                let args = std::mem::replace(&mut expr, self.column(id)).args;
                calls.sets.push(SetCall { function, args, columns: vec![id] });
            }
            [] => {
                let id = self.column_for(&expr);
                calls.singles.push((id, std::mem::replace(&mut expr, self.column(id))));
            }
            [_] if expr.as_column().is_some() || written_fields(&expr).is_some() => {
                calls.sets.append(&mut self.level_mut().set_calls);
            }
            _ => reject!(at, FEATURE_NOT_SUPPORTED, "set-returning functions must appear at top level of FROM"),
        }
        if !expr.ty.is_row() {
            if let Some(column) = declared.first() {
                reject!(
                    column.name.at,
                    SYNTAX_ERROR,
                    "a column definition list is only allowed for functions returning \"record\""
                );
            }
            calls.outputs.extend(expr.as_column().map(|id| Output::new(name, id, expr.ty, at)));
            return Ok(());
        }
        calls.any_record = true;
        if let Some(column) = declared.first().filter(|_| expr.ty.is_composite()) {
            let message = "a column definition list is redundant for a function returning a named composite type";
            reject!(column.name.at, SYNTAX_ERROR, "{message}");
        }
        if !wanted.is_empty() && self.shape_of(&expr).is_none() {
            let (check, width) = (registry().hidden("expect_fields"), Expr::constant(wanted.len() as i32, Type::INT4));
            expr = Expr::new(Op::Call(check, Syntax::HiddenCast), vec![expr, width], Type::RECORD);
            self.shapes.insert(expr.clone(), wanted.into());
        }
        let fields = self.split_record(expr.clone(), &mut Locals::default());
        match declared.first() {
            Some(column) if has_out_parameters => {
                reject!(
                    column.name.at,
                    SYNTAX_ERROR,
                    "a column definition list is redundant for a function with OUT parameters"
                )
            }
            None if fields.is_none() => {
                reject!(at, SYNTAX_ERROR, "a column definition list is required for functions returning \"record\"")
            }
            _ => {}
        }
        let mut fields =
            fields.ok_or_else(|| Error::unsupported("a column definition list for records of unknown shape").at(at))?;
        if !declared.is_empty() {
            let types: Vec<_> =
                declared.iter().map(|column| self.resolve_type(&column.type_name)).collect::<Result<_>>()?;
            if !types.iter().map(|ty| ty.oid()).eq(fields.iter().map(|(_, field)| field.ty.oid())) {
                types::bail!(DATATYPE_MISMATCH, "function return row and query-specified return row do not match");
            }
            fields.iter_mut().zip(declared).for_each(|((name, _), column)| name.clone_from(&column.name.name));
        }
        for (name, field) in fields {
            let ty = field.ty;
            calls.outputs.push(Output::new(name, self.materialize(field, &mut calls.fields), ty, at));
        }
        Ok(())
    }
}
