//! Which conditions a table AM can test. The optimizer asks this to push one down, and the executor to build its key.

use expr::{Expr, Op, Test};
use functions::Volatility;
use types::order::compares_as_stored;
use types::{CompareOp, Type, oid};

use super::{Attribute, Scan};

/// Columns are positions in the table. Values stay fixed for one scan, and may be of a wider type than the column.
#[derive(Debug)]
pub enum KeyShape<'a> {
    Compare {
        column: usize,
        op: CompareOp,
        value: &'a Expr,
    },
    CompareColumns {
        left: usize,
        op: CompareOp,
        right: usize,
    },
    /// `IS DISTINCT FROM`, or its negation.
    Distinct {
        column: usize,
        value: &'a Expr,
        negated: bool,
    },
    Quantified {
        column: usize,
        op: CompareOp,
        all: bool,
        array: &'a Expr,
    },
    IsNull {
        column: usize,
        negated: bool,
    },
    /// A boolean column that must have this value.
    Truth {
        column: usize,
        value: bool,
    },
    Like {
        column: usize,
        pattern: &'a Expr,
        negated: bool,
    },
    And(Vec<KeyShape<'a>>),
    Or(Vec<KeyShape<'a>>),
}

impl<'a> KeyShape<'a> {
    /// NOT must have been pushed inward. The caller rules out subqueries that call volatile functions.
    pub fn of(condition: &'a Expr, scan: &Scan) -> Option<Self> {
        let plain = |expr: &Expr| match scan.attribute(expr.without_relabel().as_column()?)? {
            Attribute::User(position) => Some(position),
            _ => None,
        };
        // A key compares as its column does. Under another label, as `varchar` beside `char`, it might not.
        let widened = |expr: &Expr| {
            let (key, column) = (key_operand(expr), key_operand(expr).without_relabel());
            plain(key).filter(|_| key.ty.is(column.ty) || compares_as_stored(key.ty) && compares_as_stored(column.ty))
        };
        let fixed = |expr: &'a Expr| {
            let varies = expr.columns().any(|id| scan.attribute(id).is_some());
            (!varies && expr.volatility() < Volatility::Volatile).then_some(expr)
        };
        let each = || condition.args.iter().map(|arg| Self::of(arg, scan)).collect::<Option<Vec<_>>>();
        let distinct = |args: &'a [Expr], negated| {
            let with_value = |key, value| Some(Self::Distinct { column: widened(key)?, value: fixed(value)?, negated });
            with_value(&args[0], &args[1]).or_else(|| with_value(&args[1], &args[0]))
        };
        match (&condition.op, &condition.args[..]) {
            (Op::IsDistinct, args) => distinct(args, false),
            (Op::Not, [test]) if test.op == Op::IsDistinct => distinct(&test.args, true),
            (Op::Not, [test]) if let Op::Is(value) = test.op => {
                let column = plain(&test.args[0])?;
                Some(Self::Or(vec![Self::Truth { column, value: !value }, Self::IsNull { column, negated: false }]))
            }
            (&Op::Compare(op), [left, right]) => {
                let with_value =
                    |key, op, value| Some(Self::Compare { column: widened(key)?, op, value: fixed(value)? });
                with_value(left, op, right).or_else(|| with_value(right, op.flipped(), left)).or_else(|| {
                    let alike = key_operand(left).ty == key_operand(right).ty;
                    alike.then_some(Self::CompareColumns { left: widened(left)?, op, right: widened(right)? })
                })
            }
            (&Op::Quantified { test: Test::Compare(op), all }, [key, array]) => {
                Some(Self::Quantified { column: widened(key)?, op, all, array: fixed(array)? })
            }
            (Op::IsNull, [key]) => Some(Self::IsNull { column: plain(key)?, negated: false }),
            (Op::Column(_), _) => Some(Self::Truth { column: plain(condition)?, value: true }),
            (&Op::Is(value), [key]) => Some(Self::Truth { column: plain(key)?, value }),
            (Op::Not, [test]) if test.op == Op::IsNull => {
                Some(Self::IsNull { column: plain(&test.args[0])?, negated: true })
            }
            (Op::Not, [key]) => Some(Self::Truth { column: plain(key)?, value: false }),
            (Op::Call(function, _), [key, pattern])
                if pattern.ty.is(Type::TEXT) && key.ty.collation().is_deterministic() =>
            {
                let negated = ["~~", "!~~"].iter().position(|&symbol| function.symbol == Some(symbol))? == 1;
                Some(Self::Like { column: plain(key)?, pattern: fixed(pattern)?, negated })
            }
            (Op::And, _) => each().map(Self::And),
            (Op::Or, _) => each().map(Self::Or),
            _ => None,
        }
    }
}

/// Looks through casts that keep every value and their order, so that a bound can be clamped to what is below.
pub fn key_operand(expr: &Expr) -> &Expr {
    let keeps_order = match (&expr.op, &expr.args[..]) {
        (Op::Relabel(_), [inner]) => is_plain_text(inner.ty) && is_plain_text(expr.ty) || inner.ty.is(expr.ty),
        (Op::Call(_, syntax), [inner]) if syntax.is_cast() && expr.ty.typmod() < 0 => matches!(
            (inner.ty.oid(), expr.ty.oid()),
            (oid::INT2, oid::INT4 | oid::INT8 | oid::NUMERIC | oid::FLOAT8)
                | (oid::INT4, oid::INT8 | oid::NUMERIC | oid::FLOAT8)
                | (oid::INT8, oid::NUMERIC)
                | (oid::FLOAT4, oid::FLOAT8)
                | (oid::DATE, oid::TIMESTAMP)
        ),
        _ => false,
    };
    if keeps_order { key_operand(&expr.args[0]) } else { expr }
}

fn is_plain_text(ty: Type) -> bool {
    matches!(ty.oid(), oid::TEXT | oid::VARCHAR | oid::NAME)
}
