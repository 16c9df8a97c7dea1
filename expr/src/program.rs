//! An expression made ready for batches of a given layout.

use std::sync::Arc;

use functions::{FunctionRef, Volatility};
use smallvec::SmallVec;
use types::array::Array;
use types::order::ValueSet;
use types::{Batch, Column, CompareOp, Result, Type, Value, Vector};

use crate::evaluate::{Evaluator, full_length};
use crate::{ColumnId, Expr, Host, Op, SubqueryId, Test};

/// Which of a batch's rows to work on: all of them, or these.
pub type Rows<'a> = Option<&'a [u32]>;

/// Immutable and cheap to clone, so the workers of a parallel plan share it.
#[derive(Clone)]
pub struct Program(Arc<Compiled>);

struct Compiled {
    root: Node,
    needs: Needs,
}

/// What limits where and how often a program may run.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    pub volatile_calls: usize,
    /// They need the connection, so no worker can make them.
    pub calls_routines: bool,
    pub subqueries: Vec<SubqueryId>,
}

impl Needs {
    pub fn is_volatile(&self) -> bool {
        self.volatile_calls > 0
    }

    pub fn of<'a>(programs: impl IntoIterator<Item = &'a Program>) -> Self {
        programs.into_iter().fold(Self::default(), |mut all, program| {
            all.volatile_calls += program.0.needs.volatile_calls;
            all.calls_routines |= program.0.needs.calls_routines;
            all.subqueries.extend(&program.0.needs.subqueries);
            all
        })
    }
}

pub(crate) struct Node {
    pub step: Step,
    pub args: Vec<Node>,
    pub ty: Type,
}

pub(crate) enum Step {
    Input(usize),
    Constant(Column),
    Call(FunctionRef, SmallVec<[Type; 3]>),
    /// `= ANY` of a constant array, or `<> ALL` if negated.
    InSet {
        set: ValueSet,
        negated: bool,
    },
    /// Needs no preparation.
    Other(Op),
}

impl Program {
    /// `layout` names the batch's columns. Any other column is asked of the host.
    pub fn compile(expr: &Expr, layout: &[ColumnId]) -> Self {
        let mut needs = Needs::default();
        let root = compile(expr, layout, &mut needs);
        Self(Arc::new(Compiled { root, needs }))
    }

    pub fn ty(&self) -> Type {
        self.0.root.ty
    }

    /// The position of the input column that this merely passes on.
    pub fn as_input(&self) -> Option<usize> {
        if let Step::Input(position) = self.0.root.step { Some(position) } else { None }
    }

    pub fn evaluate(&self, batch: &Batch, host: &mut dyn Host) -> Result<Column> {
        self.evaluate_rows(batch, None, host)
    }

    /// One value for each of `rows`. The other rows are not touched, so they cause no error.
    pub fn evaluate_rows(&self, batch: &Batch, rows: Rows<'_>, host: &mut dyn Host) -> Result<Column> {
        match rows.map_or(batch.len, <[u32]>::len) {
            0 => Ok(Arc::new(Vector::new(self.ty().physical()))),
            len => Ok(full_length(Evaluator { batch, host }.value(&self.0.root, rows)?, len)),
        }
    }

    /// For a program that uses no input column.
    pub fn evaluate_once(&self, host: &mut dyn Host) -> Result<Value> {
        Ok(self.evaluate(&Batch::unit(), host)?.value(0))
    }

    pub(crate) fn root(&self) -> &Node {
        &self.0.root
    }
}

fn compile(expr: &Expr, layout: &[ColumnId], needs: &mut Needs) -> Node {
    needs.calls_routines |= expr.routine().is_some();
    let step = match &expr.op {
        // Any other operand keeps a node of its own, because what it computes depends on its type.
        Op::Relabel(_) if expr.without_relabel().as_column().is_some() => {
            return Node { ty: expr.ty, ..compile(expr.without_relabel(), layout, needs) };
        }
        Op::Let(id) => {
            let inner: Vec<_> = layout.iter().copied().chain([*id]).collect();
            let args = vec![compile(&expr.args[0], layout, needs), compile(&expr.args[1], &inner, needs)];
            return Node { step: Step::Other(Op::Let(ColumnId(layout.len() as u32))), args, ty: expr.ty };
        }
        Op::Const(value) => Step::Constant(Arc::new(Vector::single(expr.ty.physical(), value))),
        Op::Column(id) if let Some(position) = layout.iter().rposition(|each| each == id) => Step::Input(position),
        Op::Call(function, _) => {
            needs.volatile_calls += usize::from(function.volatility == Volatility::Volatile);
            Step::Call(*function, expr.args.iter().map(|arg| arg.ty).collect())
        }
        &Op::Quantified { test: Test::Compare(op), all }
            if op == if all { CompareOp::Ne } else { CompareOp::Eq }
                && let Some(Value::Bytes(array)) = expr.args[1].as_constant() =>
        {
            Step::InSet { set: ValueSet::new(expr.args[0].compared_type(), &Array::decode(array).values), negated: all }
        }
        op => {
            if let Op::Subquery(id) = op {
                needs.subqueries.push(*id);
            }
            Step::Other(op.clone())
        }
    };
    Node { step, args: expr.args.iter().map(|arg| compile(arg, layout, needs)).collect(), ty: expr.ty }
}
