//! An expression that needs no plan, made ready to be computed from a frame's variables.
//!
//! Logic and the commonest operations work on plain values. Any other operation, and any that fails, goes to the
//! evaluator of queries with its operands as parameters.

use std::cell::OnceCell;

use expr::{Expr, Op, Program, Standalone};
use functions::{OnValues, OneCall, RoutineUse, Shortcut, Volatility, as_shortcut};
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

pub(super) struct Operation {
    operands: Vec<Formula>,
    is_strict: bool,
    shortcut: Option<Shortcut>,
    /// It can run no routine and change nothing, so it needs nothing of the host but the environment.
    is_inert: bool,
    /// With the operands' types and the result's form.
    body: Option<(&'static OnValues, Vec<Type>, Physical)>,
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

/// Only a type of a user's can bring a check or a cast that calls a routine.
fn is_inert(expr: &Expr) -> bool {
    let is_simple = |ty: Type| ty.is_built_in() && !ty.element().unwrap_or(ty).is_row();
    let is_steady = match expr.op {
        Op::Call(function, _) | Op::Quantified { test: expr::Test::Call(function), .. } => {
            function.routine.is_none() && function.volatility != Volatility::Volatile
        }
        _ => true,
    };
    is_steady && is_simple(expr.ty) && expr.args.iter().all(|arg| is_simple(arg.ty))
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
        Op::Not => as_shortcut(|args| Some((!args[0].as_bool()?).into())),
        Op::Compare(op) if types[0].is(Type::NUMERIC) => as_shortcut(move |args| {
            Some(op.holds(Small::of(args[0])?.minus(Small::of(args[1])?)?.units.cmp(&0)).into())
        }),
        Op::Compare(op) if compares_as_stored(types[0]) => as_shortcut(move |args| {
            let ordering = match args {
                [Value::Bytes(left), Value::Bytes(right)] => left.cmp(right),
                _ => args[0].as_i64()?.cmp(&args[1].as_i64()?),
            };
            Some(op.holds(ordering).into())
        }),
        Op::Call(function, _) => match &function.get().on_words {
            Some(body) if word::fits(expr.ty) => {
                let physical = expr.ty.physical();
                as_shortcut(move |args| {
                    let second = args.get(1).copied().map_or(Some(0), word::from_value)?;
                    Some(word::to_value(body(word::from_value(args[0])?, second)?, physical))
                })
            }
            _ => functions::shortcut(&function, &types, expr.ty, expr.args.last().and_then(Expr::as_constant))?,
        },
        _ => return None,
    })
}

impl Operation {
    fn new(expr: Expr, operands: Vec<Formula>) -> Self {
        let (shortcut, body, routine, program) = Default::default();
        Self { operands, is_strict: false, shortcut, is_inert: false, body, routine, expr, program }
    }

    /// Constants stay in the expression, which prepares them once, unless something needs every operand.
    fn compile(expr: &Expr, sources: &[Source], needs_all: bool) -> Result<Box<Self>> {
        let (shortcut, mut operands, mut args) = (shortcut(expr), Vec::new(), Vec::new());
        let routine = if let Op::Call(function, _) = expr.op { function.routine } else { None };
        let is_inert = is_inert(expr);
        let body = match expr.op {
            Op::Call(function, _) if is_inert => function.get().on_values.as_ref(),
            _ => None,
        };
        let body = body.map(|body| (body, expr.args.iter().map(|arg| arg.ty).collect(), expr.ty.plain().physical()));
        for arg in &expr.args {
            if arg.as_constant().is_some() && !needs_all && shortcut.is_none() && body.is_none() && routine.is_none() {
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
        Ok(Box::new(Self { is_strict, shortcut, is_inert, body, routine, ..plain }))
    }
}

/// An operand that can be used where it lies.
#[inline(always)]
fn lent<'v>(slots: &'v [Slot], formula: &'v Formula) -> Option<&'v Value> {
    match formula {
        Formula::Constant(value) => Some(value),
        Formula::Variable((variable, place)) => match (&slots[*variable], place) {
            (Slot::Scalar(value), _) => Some(value),
            (Slot::Row(row), Some(place)) => Some(&row.fields.as_ref()?[*place]),
            _ => None,
        },
        _ => None,
    }
}

impl Frame<'_> {
    #[inline]
    pub(super) fn compute(&mut self, formula: &Formula) -> Result<Value> {
        let mut value = Value::Null;
        self.compute_into(formula, &mut value).map(|()| value)
    }

    /// `out` is NULL until then. Passing values back instead would cost more than most operations do.
    #[inline(always)]
    pub(super) fn compute_into(&mut self, formula: &Formula, out: &mut Value) -> Result<()> {
        match formula {
            Formula::Operation(operation) => self.operate(operation, out),
            Formula::Variable(_) if let Some(value) = lent(&self.slots, formula) => {
                out.fill(value.clone());
                Ok(())
            }
            Formula::Word(word, physical, _) if let Some(word) = word.evaluate(&self.slots) => {
                out.fill(word::to_value(word, *physical));
                Ok(())
            }
            _ => self.compute_other(formula, out),
        }
    }

    fn compute_other(&mut self, formula: &Formula, out: &mut Value) -> Result<()> {
        runtime::check_stack()?;
        match formula {
            Formula::Constant(value) => out.fill(value.clone()),
            Formula::Variable(source) => out.fill(self.read(*source)?),
            Formula::Word(_, _, general) => return self.compute_other(general, out),
            Formula::Connective(deciding, all) => {
                let mut is_known = true;
                for each in all {
                    match self.truth(each)? {
                        Some(value) if value == *deciding => {
                            out.fill(value.into());
                            return Ok(());
                        }
                        value => is_known &= value.is_some(),
                    }
                }
                out.fill(is_known.then_some(!deciding).into());
            }
            Formula::IsNull(only) => out.fill(self.compute(only)?.is_null().into()),
            Formula::Case(parts) => {
                for pair in parts.chunks_exact(2) {
                    if self.truth(&pair[0])? == Some(true) {
                        return self.compute_into(&pair[1], out);
                    }
                }
                return self.compute_into(&parts[parts.len() - 1], out);
            }
            Formula::Coalesce(all) => {
                for each in all {
                    self.compute_into(each, out)?;
                    if !out.is_null() {
                        break;
                    }
                }
            }
            Formula::OfArray(variable, used, operation) => out.fill(self.use_array(*variable, *used, operation)?),
            Formula::Operation(operation) => return self.operate(operation, out),
        }
        Ok(())
    }

    #[inline]
    pub(super) fn truth(&mut self, formula: &Formula) -> Result<Option<bool>> {
        let mut value = Value::Null;
        self.compute_into(formula, &mut value).map(|()| value.as_bool())
    }

    #[inline]
    fn operate(&mut self, operation: &Operation, out: &mut Value) -> Result<()> {
        runtime::check_stack()?;
        let takes_values = operation.shortcut.is_some() || operation.body.is_some();
        match &operation.operands[..] {
            [only] if takes_values => self.apply_in_place(operation, [only], out),
            [left, right] if takes_values => self.apply_in_place(operation, [left, right], out),
            [first, second, third] if takes_values => self.apply_in_place(operation, [first, second, third], out),
            _ => self.apply_to_copies(operation, out),
        }
    }

    /// Lends it constants and variables.
    #[inline(never)]
    fn apply_in_place<const N: usize>(
        &mut self,
        operation: &Operation,
        formulas: [&Formula; N],
        out: &mut Value,
    ) -> Result<()> {
        let mut values = [const { Value::Null }; N];
        for at in 0..N {
            if lent(&self.slots, formulas[at]).is_none() {
                self.compute_into(formulas[at], &mut values[at])?;
            }
        }
        let args: [_; N] = std::array::from_fn(|at| lent(&self.slots, formulas[at]).unwrap_or(&values[at]));
        if let Some(shortcut) = &operation.shortcut
            && args.iter().all(|value| !value.is_null())
            && shortcut(&args, out)
        {
            return Ok(());
        }
        if let Some((body, arg_types, form)) = &operation.body {
            let (environment, scratch) = (self.host.settled(), &mut self.scratch);
            return body(&mut OneCall { args: &args, arg_types, form: *form, environment, scratch }, out);
        }
        let values = args.map(Value::clone);
        self.apply(operation, &values).map(|value| out.fill(value))
    }

    #[inline(never)]
    fn apply_to_copies(&mut self, operation: &Operation, out: &mut Value) -> Result<()> {
        let operands = self.operands(&operation.operands)?;
        self.apply(operation, &operands).map(|value| out.fill(value))
    }

    #[inline]
    fn operands(&mut self, formulas: &[Formula]) -> Result<Operands> {
        let mut values = Operands::new();
        for (at, formula) in formulas.iter().enumerate() {
            values.push(Value::Null);
            self.compute_into(formula, &mut values[at])?;
        }
        Ok(values)
    }

    #[inline]
    fn apply(&mut self, operation: &Operation, operands: &[Value]) -> Result<Value> {
        if operation.is_strict && operands.iter().any(Value::is_null) {
            return Ok(Value::Null);
        }
        let mut value = Value::Null;
        if operation.shortcut.as_ref().is_some_and(|it| it(&SmallVec::<[_; 3]>::from_iter(operands), &mut value)) {
            return Ok(value);
        }
        if let Some(routine) = operation.routine
            && let Some(value) = self.host.call(routine, operands)?
        {
            return Ok(value);
        }
        let program = operation.program.get_or_init(|| Program::compile(&operation.expr, &[]));
        if operation.is_inert {
            return program.evaluate_alone(&mut Standalone { environment: self.host.settled(), parameters: operands });
        }
        self.host.evaluate(program, operands)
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
        let (mut value, mut subscript) = (Value::Null, Value::Null);
        self.compute_into(&operation.operands[1], &mut value)?;
        let place = operation.operands.get(2).map(|place| self.compute_into(place, &mut subscript)).transpose()?;
        if (place.is_none() || !subscript.is_null())
            && self.list(variable, usize::MAX).is_some_and(|list| list.put(subscript.as_i64(), &value))
        {
            return Ok(());
        }
        let others = [value].into_iter().chain(place.map(|()| subscript)).collect();
        let array = self.apply_to_array(variable, operation, others)?;
        self.store(variable, array)
    }
}
