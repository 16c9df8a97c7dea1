//! An expression that needs no plan, made ready to be computed from a frame's variables.
//!
//! Logic and the commonest operations work on plain values. Any other operation, and any that fails, goes to the
//! evaluator of queries with its operands as parameters.

use std::cell::OnceCell;

use expr::{Expr, Op, Program};
use functions::{RoutineUse, Volatility};
use smallvec::SmallVec;
use types::numeric::Small;
use types::order::compares_as_stored;
use types::{Physical, Result, Type, Value};

use super::Frame;
use super::list::List;
use super::variable::{Slot, Source, named_by};
use super::word::{self, Word};
use crate::tree::VariableId;

/// Opening an array costs about as much as reading one packed element for each this many that it has.
const ELEMENTS_PER_READ: usize = 16;

pub(super) enum Formula {
    Constant(Value),
    Variable(Source),
    /// With what to do where it gives nothing.
    Word(Word, Physical, Box<Formula>),
    /// OR if true, and otherwise AND.
    Connective(bool, Vec<Formula>),
    IsNull(Box<Formula>),
    Case(Vec<Formula>),
    Coalesce(Vec<Formula>),
    /// Its first operand is this variable.
    OfArray(VariableId, ArrayUse, Box<Operation>),
    Operation(Box<Operation>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ArrayUse {
    Element,
    Length,
    Upper,
    /// The second operand goes at the subscript that follows, or else at the end.
    Put,
}

type Shortcut = Box<dyn Fn(&[&Value]) -> Option<Value>>;

pub(super) struct Operation {
    operands: Vec<Formula>,
    is_strict: bool,
    shortcut: Option<Shortcut>,
    routine: Option<&'static RoutineUse>,
    /// Over the operands.
    expr: Expr,
    program: OnceCell<Program>,
}

type Operands = SmallVec<[Value; 3]>;

/// Whether it neither reads nor changes anything but its variables, so that nothing shows when or how often it runs.
pub(super) fn is_self_contained(expr: &Expr) -> bool {
    const HARMLESS: [&str; 6] =
        ["clock_timestamp", "random", "gen_random_uuid", "uuidv4", "uuidv7", "uuid_generate_v4"];
    expr.nodes().all(|node| match node.op {
        Op::Call(function, _) | Op::Quantified { test: expr::Test::Call(function), .. } => match function.routine {
            Some(_) => function.volatility == Volatility::Immutable,
            None => function.volatility != Volatility::Volatile || HARMLESS.contains(&function.name),
        },
        _ => true,
    })
}

impl Formula {
    pub fn compile(expr: &Expr, sources: &[Source]) -> Result<Self> {
        runtime::check_stack()?;
        let all = || expr.args.iter().map(|arg| Self::compile(arg, sources)).collect::<Result<Vec<_>>>();
        let general = match &expr.op {
            Op::Const(value) => return Ok(Self::Constant(value.clone())),
            &Op::Parameter(index) => return Ok(Self::Variable(sources[index as usize])),
            Op::Relabel(_) => return Self::compile(&expr.args[0], sources),
            Op::And | Op::Or => Self::Connective(expr.op == Op::Or, all()?),
            Op::IsNull => Self::IsNull(Box::new(Self::compile(&expr.args[0], sources)?)),
            Op::Case => Self::Case(all()?),
            Op::Coalesce => Self::Coalesce(all()?),
            Op::Let(_) => {
                let operands = sources.iter().copied().map(Self::Variable).collect();
                Self::Operation(Box::new(Operation::new(expr.clone(), operands)))
            }
            _ => match array_use(expr).and_then(|used| Some((named_by(&expr.args[0], sources)?, used))) {
                Some((variable, used)) => Self::OfArray(variable, used, Operation::compile(expr, sources, true)?),
                None => Self::Operation(Operation::compile(expr, sources, false)?),
            },
        };
        Ok(match Word::compile(expr, sources) {
            Some(word) => Self::Word(word, expr.ty.physical(), Box::new(general)),
            None => general,
        })
    }

    /// The strings and integers that follow the variable, if this is `variable || …`.
    pub fn suffixes_of(&self, variable: VariableId) -> Option<SmallVec<[&Self; 4]>> {
        let (mut rest, mut parts) = (self, SmallVec::new());
        while let Self::Operation(operation) = rest
            && let (Op::Call(function, _), Some(_)) = (&operation.expr.op, &operation.shortcut)
            && matches!(function.name, "textcat" | "textanycat")
            && function.routine.is_none()
        {
            parts.push(&operation.operands[1]);
            rest = &operation.operands[0];
        }
        parts.reverse();
        matches!(rest, Self::Variable(source) if *source == (variable, None) && !parts.is_empty()).then_some(parts)
    }
}

fn array_use(expr: &Expr) -> Option<ArrayUse> {
    let Op::Call(function, _) = expr.op else { return None };
    let is_first = |dimension: &Expr| dimension.as_constant() == Some(&Value::I32(1));
    match (function.name, &expr.args[..]) {
        ("array_element", [_, _]) => Some(ArrayUse::Element),
        ("cardinality", [_]) => Some(ArrayUse::Length),
        ("array_length", [_, dimension]) if is_first(dimension) => Some(ArrayUse::Length),
        ("array_upper", [_, dimension]) if is_first(dimension) => Some(ArrayUse::Upper),
        ("array_assign_element", [_, _, _]) | ("array_append", [_, _]) => Some(ArrayUse::Put),
        _ => None,
    }
}

/// For operands that are not NULL.
fn shortcut(expr: &Expr) -> Option<Shortcut> {
    let types: Vec<_> = expr.args.iter().map(|arg| arg.ty).collect();
    Some(match expr.op {
        Op::Not => Box::new(|args| Some((!args[0].as_bool()?).into())),
        Op::Compare(op) if types[0].is(Type::NUMERIC) => {
            Box::new(move |args| Some(op.holds(Small::of(args[0])?.minus(Small::of(args[1])?)?.units.cmp(&0)).into()))
        }
        Op::Compare(op) if compares_as_stored(types[0]) => Box::new(move |args| {
            let ordering = match args {
                [Value::Bytes(left), Value::Bytes(right)] => left.cmp(right),
                _ => args[0].as_i64()?.cmp(&args[1].as_i64()?),
            };
            Some(op.holds(ordering).into())
        }),
        Op::Call(function, _) => match &function.get().on_words {
            Some(body) if word::fits(expr.ty) => {
                let physical = expr.ty.physical();
                Box::new(move |args| {
                    let second = args.get(1).copied().map_or(Some(0), word::from_value)?;
                    Some(word::to_value(body(word::from_value(args[0])?, second)?, physical))
                })
            }
            _ => Box::new(functions::on_values(&function, &types, expr.ty)?),
        },
        _ => return None,
    })
}

impl Operation {
    fn new(expr: Expr, operands: Vec<Formula>) -> Self {
        Self { operands, is_strict: false, shortcut: None, routine: None, expr, program: OnceCell::new() }
    }

    /// Constants stay in the expression, which prepares them once, unless something needs every operand.
    fn compile(expr: &Expr, sources: &[Source], needs_all: bool) -> Result<Box<Self>> {
        let (shortcut, mut operands, mut args) = (shortcut(expr), Vec::new(), Vec::new());
        let routine = if let Op::Call(function, _) = expr.op { function.routine } else { None };
        for arg in &expr.args {
            if arg.as_constant().is_some() && !needs_all && shortcut.is_none() && routine.is_none() {
                args.push(arg.clone());
            } else {
                args.push(Expr::new(Op::Parameter(operands.len() as u32), Vec::new(), arg.ty));
                operands.push(Formula::compile(arg, sources)?);
            }
        }
        let is_strict = match expr.op {
            Op::Call(function, _) => function.strict && routine.is_none(),
            _ => matches!(expr.op, Op::Not | Op::Compare(_)),
        };
        let plain = Self::new(Expr::new(expr.op.clone(), args, expr.ty), operands);
        Ok(Box::new(Self { is_strict, shortcut, routine, ..plain }))
    }
}

impl Frame<'_> {
    #[inline]
    pub(super) fn compute(&mut self, formula: &Formula) -> Result<Value> {
        match formula {
            Formula::Constant(value) => Ok(value.clone()),
            Formula::Variable(source) => self.read(*source),
            Formula::Word(word, physical, _) if let Some(word) = word.evaluate(&self.slots) => {
                Ok(word::to_value(word, *physical))
            }
            _ => self.compute_compound(formula),
        }
    }

    fn compute_compound(&mut self, formula: &Formula) -> Result<Value> {
        runtime::check_stack()?;
        match formula {
            Formula::Constant(_) | Formula::Variable(_) => self.compute(formula),
            Formula::Word(_, _, general) => self.compute_compound(general),
            Formula::Connective(deciding, all) => {
                let mut is_known = true;
                for each in all {
                    match self.compute(each)?.as_bool() {
                        Some(value) if value == *deciding => return Ok(value.into()),
                        value => is_known &= value.is_some(),
                    }
                }
                Ok(is_known.then_some(!deciding).into())
            }
            Formula::IsNull(only) => Ok(self.compute(only)?.is_null().into()),
            Formula::Case(parts) => {
                for pair in parts.chunks_exact(2) {
                    if self.compute(&pair[0])?.as_bool() == Some(true) {
                        return self.compute(&pair[1]);
                    }
                }
                self.compute(&parts[parts.len() - 1])
            }
            Formula::Coalesce(all) => {
                let mut values = all.iter().map(|each| self.compute(each));
                values.find(|value| !matches!(value, Ok(Value::Null))).unwrap_or(Ok(Value::Null))
            }
            Formula::OfArray(variable, used, operation) => self.use_array(*variable, *used, operation),
            Formula::Operation(operation) => match (&operation.shortcut, &operation.operands[..]) {
                (Some(shortcut), [only]) => self.take_shortcut(operation, shortcut, [only]),
                (Some(shortcut), [left, right]) => self.take_shortcut(operation, shortcut, [left, right]),
                (_, formulas) => {
                    let operands = self.operands(formulas)?;
                    self.apply(operation, &operands)
                }
            },
        }
    }

    /// Lends it constants and variables, because copying them costs more than most shortcuts do.
    #[inline(always)]
    fn take_shortcut<const N: usize>(
        &mut self,
        operation: &Operation,
        shortcut: &Shortcut,
        formulas: [&Formula; N],
    ) -> Result<Value> {
        let mut values = [const { Value::Null }; N];
        let is_lent = formulas.map(|formula| matches!(formula, Formula::Constant(_) | Formula::Variable((_, None))));
        for at in (0..N).filter(|&at| !is_lent[at]) {
            values[at] = self.compute(formulas[at])?;
        }
        let operands: [_; N] = std::array::from_fn(|at| match formulas[at] {
            Formula::Constant(value) => value,
            Formula::Variable((variable, None)) if let Slot::Scalar(value) = &self.slots[*variable] => value,
            _ => &values[at],
        });
        if operands.iter().all(|value| !value.is_null())
            && let Some(value) = shortcut(&operands)
        {
            return Ok(value);
        }
        for at in (0..N).filter(|&at| is_lent[at]) {
            values[at] = self.compute(formulas[at])?;
        }
        self.apply(operation, &values)
    }

    #[inline]
    fn operands(&mut self, formulas: &[Formula]) -> Result<Operands> {
        let mut values = Operands::new();
        for formula in formulas {
            values.push(self.compute(formula)?);
        }
        Ok(values)
    }

    #[inline]
    fn apply(&mut self, operation: &Operation, operands: &[Value]) -> Result<Value> {
        if operation.is_strict && operands.iter().any(Value::is_null) {
            return Ok(Value::Null);
        }
        if let Some(shortcut) = &operation.shortcut
            && let Some(value) = shortcut(&SmallVec::<[_; 3]>::from_iter(operands))
        {
            return Ok(value);
        }
        if let Some(routine) = operation.routine
            && let Some(value) = self.host.call(routine, operands)?
        {
            return Ok(value);
        }
        self.host.evaluate(operation.program.get_or_init(|| Program::compile(&operation.expr, &[])), operands)
    }

    /// The variable as a list, if it is one or has no more than `most` elements.
    fn list(&mut self, variable: VariableId, most: usize) -> Option<&mut List> {
        let slot = &mut self.slots[variable];
        if let Slot::Scalar(array) = slot {
            *slot = Slot::List(Box::new(List::open(array, most)?));
        }
        if let Slot::List(list) = slot { Some(list) } else { None }
    }

    fn use_array(&mut self, variable: VariableId, used: ArrayUse, operation: &Operation) -> Result<Value> {
        let others = self.operands(&operation.operands[1..])?;
        self.element_reads += usize::from(used == ArrayUse::Element);
        let most = if used == ArrayUse::Element { self.element_reads * ELEMENTS_PER_READ } else { 0 };
        match (used, self.list(variable, most)) {
            (ArrayUse::Element, Some(list)) => {
                Ok(others[0].as_i64().and_then(|subscript| list.get(subscript)).cloned().unwrap_or_default())
            }
            (ArrayUse::Length, Some(list)) if let Some(dimension) = list.dimension() => Ok(dimension.len.into()),
            (ArrayUse::Upper, Some(list)) if let Some(dimension) = list.dimension() => Ok(dimension.upper().into()),
            _ => self.apply_to_array(variable, operation, others),
        }
    }

    fn apply_to_array(&mut self, variable: VariableId, operation: &Operation, mut others: Operands) -> Result<Value> {
        others.insert(0, self.load(variable)?.0);
        self.apply(operation, &others)
    }

    /// Assigns to an array what an operation of [`ArrayUse::Put`] makes of it.
    pub(super) fn put_element(&mut self, variable: VariableId, operation: &Operation) -> Result<()> {
        let others = self.operands(&operation.operands[1..])?;
        if !others.get(1).is_some_and(Value::is_null)
            && let Some(list) = self.list(variable, usize::MAX)
            && list.put(others.get(1).and_then(Value::as_i64), &others[0])
        {
            return Ok(());
        }
        let array = self.apply_to_array(variable, operation, others)?;
        self.store(variable, array)
    }
}
