//! Expressions whose every value fits a machine word, which therefore stay in registers.
//!
//! They have no effects, and give None at a NULL or an error. Their [`super::formula::Formula`] then starts again.

use expr::{Expr, Op};
use functions::OnWords;
use types::order::{compares_as_stored, float_rank};
use types::{CompareOp, Native, Physical, Type, Value};

use super::variable::{Slot, Source};
use crate::tree::VariableId;

/// Evaluating one does not check the stack.
const MAX_DEPTH: usize = 32;

pub(super) enum Word {
    Constant(u64),
    Variable(VariableId),
    Field(VariableId, usize),
    /// Of an array that has been opened.
    Element(VariableId, Box<Word>),
    Call(&'static OnWords, Box<[Word; 2]>),
    /// Of signed integers.
    Compare(CompareOp, Box<[Word; 2]>),
    /// The integer that orders a `double precision`.
    Rank(Box<Word>),
    /// OR if true, and otherwise AND.
    Connective(bool, Vec<Word>),
    Not(Box<Word>),
}

pub(super) fn fits(ty: Type) -> bool {
    use Physical::{Bool, F32, F64, I16, I32, I64};
    matches!(ty.physical(), Bool | I16 | I32 | I64 | F32 | F64)
}

#[inline(always)]
pub(super) fn from_value(value: &Value) -> Option<u64> {
    Some(match *value {
        Value::I32(value) => value.to_word(),
        Value::I64(value) => value.to_word(),
        Value::F64(value) => value.to_word(),
        Value::Bool(value) => value.to_word(),
        Value::I16(value) => value.to_word(),
        Value::F32(value) => value.to_word(),
        _ => return None,
    })
}

#[inline(always)]
pub(super) fn to_value(word: u64, physical: Physical) -> Value {
    match physical {
        Physical::Bool => bool::from_word(word).into(),
        Physical::I16 => i16::from_word(word).into(),
        Physical::I32 => i32::from_word(word).into(),
        Physical::F32 => f32::from_word(word).into(),
        Physical::F64 => f64::from_word(word).into(),
        _ => i64::from_word(word).into(),
    }
}

impl Word {
    pub fn compile(expr: &Expr, sources: &[Source]) -> Option<Self> {
        Self::at_depth(expr, sources, 0)
    }

    fn at_depth(expr: &Expr, sources: &[Source], depth: usize) -> Option<Self> {
        if depth > MAX_DEPTH || !fits(expr.ty) {
            return None;
        }
        let inner = |expr| Self::at_depth(expr, sources, depth + 1);
        Some(match (&expr.op, &expr.args[..]) {
            (Op::Const(value), _) => Self::Constant(from_value(value)?),
            (&Op::Parameter(index), _) => match sources[index as usize] {
                (variable, None) => Self::Variable(variable),
                (variable, Some(place)) => Self::Field(variable, place),
            },
            (Op::Relabel(_), [only]) => inner(only)?,
            // A word holds any integer with its sign.
            (Op::Call(function, _), [only]) if function.name == "int8" && only.ty.is_integer() => inner(only)?,
            (Op::Call(function, _), [array, subscript]) if function.name == "array_element" => {
                Self::Element(super::variable::named_by(array, sources)?, Box::new(inner(subscript)?))
            }
            (Op::Call(function, _), [first, rest @ ..]) => {
                let second = rest.first().map_or(Some(Self::Constant(0)), inner)?;
                Self::Call(function.get().on_words.as_ref()?, Box::new([inner(first)?, second]))
            }
            (&Op::Compare(op), [left, right]) if left.ty.is(Type::FLOAT8) => {
                Self::Compare(op, Box::new([inner(left)?, inner(right)?].map(|side| Self::Rank(Box::new(side)))))
            }
            (&Op::Compare(op), [left, right]) if compares_as_stored(left.ty) => {
                Self::Compare(op, Box::new([inner(left)?, inner(right)?]))
            }
            (Op::And | Op::Or, all) => {
                Self::Connective(expr.op == Op::Or, all.iter().map(inner).collect::<Option<_>>()?)
            }
            (Op::Not, [only]) => Self::Not(Box::new(inner(only)?)),
            _ => return None,
        })
    }

    #[inline(always)]
    pub fn evaluate(&self, slots: &[Slot]) -> Option<u64> {
        match self {
            Self::Constant(word) => Some(*word),
            Self::Variable(variable) => match &slots[*variable] {
                Slot::Scalar(value) => from_value(value),
                _ => None,
            },
            _ => self.operation(slots),
        }
    }

    fn operation(&self, slots: &[Slot]) -> Option<u64> {
        match self {
            Self::Call(body, args) => body(args[0].evaluate(slots)?, args[1].evaluate(slots)?),
            Self::Compare(op, sides) => {
                let (left, right) = (sides[0].evaluate(slots)?, sides[1].evaluate(slots)?);
                Some(op.holds(left.cast_signed().cmp(&right.cast_signed())).into())
            }
            Self::Rank(float) => Some(float_rank(f64::from_bits(float.evaluate(slots)?)).cast_unsigned()),
            Self::Field(variable, place) => match &slots[*variable] {
                Slot::Row(row) => from_value(&row.fields.as_ref()?[*place]),
                _ => None,
            },
            Self::Element(variable, subscript) => match &slots[*variable] {
                Slot::List(list) => from_value(list.get(subscript.evaluate(slots)?.cast_signed())?),
                _ => None,
            },
            Self::Connective(deciding, all) => {
                for each in all {
                    if (each.evaluate(slots)? != 0) == *deciding {
                        return Some((*deciding).into());
                    }
                }
                Some((!deciding).into())
            }
            Self::Not(only) => Some(only.evaluate(slots)? ^ 1),
            Self::Constant(_) | Self::Variable(_) => None,
        }
    }
}
