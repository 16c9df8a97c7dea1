//! What the planner and the executor know of a function.

use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use types::{Batch, Error, Physical, Result, Type, Value, Vector};

use crate::{Accumulator, Environment, RoutineUse, registry};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Volatility {
    Immutable,
    /// Fixed within one statement.
    Stable,
    Volatile,
}

pub struct Function {
    /// As in `pg_proc`. An operator's function also has the operator's symbol.
    pub name: &'static str,
    pub symbol: Option<&'static str>,
    pub args: Vec<Type>,
    /// The last argument may repeat.
    pub variadic: bool,
    /// Of every argument, or of none.
    pub arg_names: Vec<&'static str>,
    /// Of the last arguments.
    pub defaults: Vec<Value>,
    /// It implements some syntax, and cannot be called by name.
    pub hidden: bool,
    pub returns: Type,
    /// The names and types of the columns, for a function with OUT parameters.
    pub columns: Vec<(&'static str, Type)>,
    pub volatility: Volatility,
    /// A NULL argument gives NULL, or no rows. The body sees to that; this is for the planner.
    pub strict: bool,
    /// No argument makes it fail, so it may run on rows that PostgreSQL would not reach.
    pub infallible: bool,
    pub body: Body,
    pub on_words: Option<OnWords>,
    pub on_values: Option<OnValues>,
    /// For one that a user has defined.
    pub routine: Option<&'static RoutineUse>,
}

/// The arguments for `len` calls of one function.
pub struct Call<'a> {
    /// Each holds `len` values, or else one value that stands for all rows.
    pub args: &'a [&'a Vector],
    /// As resolved for this call: never polymorphic, and with modifiers.
    pub arg_types: &'a [Type],
    /// A cast finds the modifier to apply here.
    pub returns: Type,
    pub len: usize,
    pub environment: &'a dyn Environment,
}

impl<'a> Call<'a> {
    /// The environment as its own type, for the functions that the server adds.
    pub fn environment_as<T: Environment>(&self) -> Result<&'a T> {
        (self.environment as &dyn Any).downcast_ref().ok_or_else(|| Error::internal("this function needs a connection"))
    }
}

/// The arguments for one call, as plain values.
pub struct OneCall<'a> {
    pub args: &'a [&'a Value],
    pub arg_types: &'a [Type],
    /// Of the result.
    pub form: Physical,
    pub environment: &'a dyn Environment,
    pub scratch: &'a mut Vec<u8>,
}

/// A body for one call whose one or two arguments are each a [`types::Native`] word. None where the call would fail.
pub type OnWords = Box<dyn Fn(u64, u64) -> Option<u64> + Send + Sync>;
/// A body for one call. It fills a NULL with the result.
pub type OnValues = Box<dyn Fn(&mut OneCall<'_>, &mut Value) -> Result<()> + Send + Sync>;
type Kernel<T> = Box<dyn Fn(&Call<'_>) -> Result<T> + Send + Sync>;
type AccumulatorMaker = Box<dyn Fn(&[Type], Type) -> Box<dyn Accumulator> + Send + Sync>;

pub enum Body {
    /// Returns `call.len` values.
    Scalar(Kernel<Vector>),
    /// Called for one row of arguments at a time.
    SetReturning(Kernel<Box<dyn RowSource>>),
    /// Takes the resolved argument and result types. An ordered-set aggregate gets its direct arguments first,
    /// repeated for each row, and then its rows in the order of WITHIN GROUP.
    Aggregate {
        start: AccumulatorMaker,
        ordered_set: bool,
    },
    Window(WindowFunction),
}

/// The rows of one call of a set-returning function.
pub trait RowSource: Send {
    /// At least one row and at most `wanted`, or none at the end.
    fn next(&mut self, wanted: usize) -> Result<Option<Batch>>;

    /// The rows still to come, if that is known.
    fn remaining(&self) -> Option<u64> {
        None
    }

    /// The same rows from the start, if they are kept.
    fn again(&self) -> Option<Box<dyn RowSource>> {
        None
    }
}

/// These depend on a row's place in its partition, which the executor alone knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WindowFunction {
    RowNumber,
    Rank,
    DenseRank,
    PercentRank,
    CumeDist,
    Ntile,
    Lag,
    Lead,
    FirstValue,
    LastValue,
    NthValue,
}

/// A registered function. It is stored by its signature, which outlives any numbering.
#[derive(Clone, Copy)]
pub struct FunctionRef(pub(crate) &'static Function);

impl FunctionRef {
    pub fn get(self) -> &'static Function {
        self.0
    }

    /// For plans and messages. A routine may have been renamed since.
    pub fn shown_name(self) -> &'static str {
        self.0.routine.map_or(self.0.name, |routine| &routine.name)
    }

    /// Whether the states of an aggregate can be combined.
    pub fn can_merge(self) -> bool {
        self.routine.is_none()
    }
}

impl Deref for FunctionRef {
    type Target = Function;

    fn deref(&self) -> &Function {
        self.0
    }
}

impl PartialEq for FunctionRef {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
            || self.routine.zip(other.routine).is_some_and(|(one, other)| one.identity() == other.identity())
    }
}

impl Eq for FunctionRef {}

impl Hash for FunctionRef {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.routine {
            Some(routine) => routine.oid.hash(state),
            None => std::ptr::hash(self.0, state),
        }
    }
}

impl fmt::Debug for FunctionRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.shown_name())
    }
}

impl Serialize for FunctionRef {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.name, &self.args, self.routine).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for FunctionRef {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (name, args, routine) = <(String, Vec<Type>, Option<RoutineUse>)>::deserialize(deserializer)?;
        let unknown = || serde::de::Error::custom(format!("unknown function {name}{args:?}"));
        routine.map(RoutineUse::into_function).or_else(|| registry().by_signature(&name, &args)).ok_or_else(unknown)
    }
}
