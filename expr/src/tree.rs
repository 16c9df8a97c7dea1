//! An expression whose names and types are resolved.

use functions::{FunctionRef, Volatility};
use serde::{Deserialize, Serialize};
use types::{CompareOp, Type, Value};

/// Names one column within a whole query. In an expression that the catalog stores with a table, it is the column's
/// position in that table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ColumnId(pub u32);

/// A place in the query's list of subqueries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SubqueryId(pub u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Expr {
    pub op: Op,
    pub args: Vec<Expr>,
    pub ty: Type,
}

/// Operands that are compared or merged have been cast to one type, though their modifiers may differ.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op {
    Const(Value),
    /// A column of the input, or else of an enclosing query's current row.
    Column(ColumnId),
    /// `$1` is 0.
    Parameter(u32),
    /// A scalar function, an operator or a cast.
    Call(FunctionRef, Syntax),
    /// A cast that leaves the value as it is, such as `varchar` to `text`.
    Relabel(Syntax),
    Compare(CompareOp),
    /// Any number of operands, each evaluated only for the rows that are still undecided.
    And,
    Or,
    Not,
    /// Of the value itself. The binder spells out the test of a row's fields.
    IsNull,
    /// `IS TRUE` or `IS FALSE`.
    Is(bool),
    IsDistinct,
    /// Pairs of condition and result, and then the ELSE result.
    Case,
    Coalesce,
    NullIf,
    Greatest,
    Least,
    /// `args[0] test ANY (args[1])` or `ALL`, where `args[1]` is an array. An IN list is one of these.
    Quantified {
        test: Test,
        all: bool,
    },
    /// `ARRAY[…]`. Operands that are themselves arrays add a dimension.
    Array,
    Row,
    /// A record's field, from 0.
    Field(u32),
    /// Evaluates `args[0]` once, and `args[1]` with that value as this column. For operands that SQL uses twice and
    /// that are volatile or large.
    Let(ColumnId),
    /// The operands are the values of the subquery's parameters: it sees the enclosing query through them alone.
    Subquery(SubqueryId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Test {
    Compare(CompareOp),
    Call(FunctionRef),
}

/// How a call was written, for printing it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Syntax {
    Function,
    Operator,
    ExplicitCast,
    ImplicitCast,
    /// A widening that stands in for one of PostgreSQL's cross-type operators. It is never printed.
    HiddenCast,
    /// A keyword with no parentheses, such as `CURRENT_DATE`.
    Keyword,
    /// A `COLLATE` clause, whose collation is that of the type.
    Collate,
}

impl Syntax {
    pub fn is_cast(self) -> bool {
        matches!(self, Self::ExplicitCast | Self::ImplicitCast | Self::HiddenCast)
    }
}

impl Expr {
    pub fn new(op: Op, args: Vec<Expr>, ty: Type) -> Self {
        Self { op, args, ty }
    }

    pub fn constant(value: impl Into<Value>, ty: Type) -> Self {
        Self::new(Op::Const(value.into()), Vec::new(), ty)
    }

    pub fn null(ty: Type) -> Self {
        Self::constant(Value::Null, ty)
    }

    pub fn boolean(value: bool) -> Self {
        Self::constant(value, Type::BOOL)
    }

    pub fn column(id: ColumnId, ty: Type) -> Self {
        Self::new(Op::Column(id), Vec::new(), ty)
    }

    pub fn predicate(op: Op, args: Vec<Expr>) -> Self {
        Self::new(op, args, Type::BOOL)
    }

    pub fn compare(op: CompareOp, left: Self, right: Self) -> Self {
        Self::predicate(Op::Compare(op), vec![left, right])
    }

    #[must_use]
    pub fn negated(self) -> Self {
        Self::predicate(Op::Not, vec![self])
    }

    /// TRUE if there are none.
    pub fn and(operands: impl IntoIterator<Item = Self>) -> Self {
        Self::flattened(Op::And, operands)
    }

    /// FALSE if there are none.
    pub fn or(operands: impl IntoIterator<Item = Self>) -> Self {
        Self::flattened(Op::Or, operands)
    }

    fn flattened(op: Op, operands: impl IntoIterator<Item = Self>) -> Self {
        let mut args = Vec::new();
        for operand in operands {
            if operand.op == op { args.extend(operand.args) } else { args.push(operand) }
        }
        match args.len() {
            0 => Self::boolean(op == Op::And),
            1 => args.remove(0),
            _ => Self::predicate(op, args),
        }
    }

    /// The conditions that must all hold. None for TRUE.
    pub fn into_conjuncts(self) -> Vec<Self> {
        match self.op {
            Op::And => self.args.into_iter().flat_map(Self::into_conjuncts).collect(),
            Op::Const(Value::Bool(true)) => Vec::new(),
            _ => vec![self],
        }
    }

    pub fn as_column(&self) -> Option<ColumnId> {
        if let Op::Column(id) = self.op { Some(id) } else { None }
    }

    pub fn as_constant(&self) -> Option<&Value> {
        if let Op::Const(value) = &self.op { Some(value) } else { None }
    }

    /// Its type with no modifier, but with the collation that decides comparisons.
    pub fn compared_type(&self) -> Type {
        self.ty.plain().with_collation(self.ty.collation())
    }

    /// The string that this gives another order.
    pub fn before_collation(&self) -> Option<&Self> {
        matches!(self.op, Op::Call(function, _) if function.hidden && function.name == "collate").then(|| &self.args[0])
    }

    pub fn without_relabel(&self) -> &Self {
        if let Op::Relabel(_) = self.op { self.args[0].without_relabel() } else { self }
    }

    /// This node and all below it, parents first.
    pub fn nodes(&self) -> impl Iterator<Item = &Self> {
        let mut pending: smallvec::SmallVec<[&Self; 16]> = smallvec::smallvec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(node.args.iter().rev());
            Some(node)
        })
    }

    /// The columns that it needs from outside, with repeats.
    pub fn columns(&self) -> impl Iterator<Item = ColumnId> {
        let mut local = Vec::new();
        self.nodes().filter_map(move |node| {
            if let Op::Let(id) = node.op {
                local.push(id);
            }
            node.as_column().filter(|id| !local.contains(id))
        })
    }

    /// Changes each node, children first.
    pub fn rewrite(&mut self, change: &mut impl FnMut(&mut Self)) {
        self.args.iter_mut().for_each(|arg| arg.rewrite(change));
        change(self);
    }

    /// Replaces the columns for which `replacement` has an expression.
    pub fn substitute(&mut self, replacement: &impl Fn(ColumnId) -> Option<Self>) {
        self.rewrite(&mut |node| {
            if let Some(expr) = node.as_column().and_then(replacement) {
                *node = expr;
            }
        });
    }

    /// The user's routine that this node calls.
    pub fn routine(&self) -> Option<&'static functions::RoutineUse> {
        match self.op {
            Op::Call(function, _) | Op::Quantified { test: Test::Call(function), .. } => function.routine,
            _ => None,
        }
    }

    pub fn has_subquery(&self) -> bool {
        self.nodes().any(|node| matches!(node.op, Op::Subquery(_)))
    }

    /// Parameters and subqueries count as stable. Whether a subquery calls volatile functions is the plan's to say.
    pub fn volatility(&self) -> Volatility {
        let of_node = |node: &Self| match node.op {
            // Joining text with another value is as steady as that value's text, and no setting changes these.
            Op::Call(function, _)
                if matches!(function.name, "textanycat" | "anytextcat")
                    && node.args.iter().all(|arg| {
                        arg.ty.is_integer()
                            || [Type::TEXT, Type::NUMERIC, Type::BOOL, Type::UUID].contains(&arg.ty.plain())
                    }) =>
            {
                Volatility::Immutable
            }
            Op::Call(function, _) | Op::Quantified { test: Test::Call(function), .. } => function.volatility,
            Op::Parameter(_) | Op::Subquery(_) => Volatility::Stable,
            _ => Volatility::Immutable,
        };
        self.nodes().map(of_node).max().unwrap_or(Volatility::Immutable)
    }

    /// Whether it may run on rows that SQL would not reach.
    pub fn is_infallible(&self) -> bool {
        self.nodes().all(|node| match node.op {
            Op::Call(function, _) | Op::Quantified { test: Test::Call(function), .. } => function.infallible,
            Op::Subquery(_) | Op::Array => false,
            _ => true,
        })
    }
}
