//! Functions, procedures, aggregates, operators and casts that users define.

use std::sync::Arc;

use expr::Expr;
use functions::{CastContext, FunctionRef, Volatility};
use serde::{Deserialize, Serialize};
use types::{Oid, Type};

use crate::{Database, ViewQuery};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Routine {
    pub oid: Oid,
    pub name: String,
    pub schema: Oid,
    pub owner: Oid,
    /// It is in a connection's temporary schema.
    pub temporary: bool,
    pub kind: RoutineKind,
    pub parameters: Vec<Parameter>,
    pub returns: Type,
    pub returns_set: bool,
    pub volatility: Volatility,
    pub strict: bool,
    pub security_definer: bool,
    pub leakproof: bool,
    /// As `pg_proc.proparallel` has it. No routine runs in a parallel worker, whatever this allows.
    pub parallel: char,
    pub cost: f32,
    pub rows: f32,
    /// In force while it runs.
    pub settings: Vec<(String, String)>,
    pub body: RoutineBody,
}

/// Each is its letter in `pg_proc.prokind`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[repr(u8)]
pub enum RoutineKind {
    Function = b'f',
    Procedure = b'p',
    Aggregate = b'a',
    Window = b'w',
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parameter {
    pub name: Option<String>,
    pub mode: ParameterMode,
    pub ty: Type,
    pub default: Option<Expr>,
}

/// Each is its letter in `pg_proc.proargmodes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[repr(u8)]
pub enum ParameterMode {
    In = b'i',
    Out = b'o',
    InOut = b'b',
    Variadic = b'v',
    Table = b't',
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum RoutineBody {
    /// Its names are looked up when it runs.
    Sql(String),
    /// `RETURN value` or `BEGIN ATOMIC`, whose names keep their meaning as a view's do. A `RETURN` is held as a
    /// `SELECT`, and marked.
    Standard {
        is_block: bool,
        statements: Vec<(ViewQuery, bool)>,
    },
    Plpgsql(String),
    /// Another name for a built-in.
    Internal(FunctionRef),
    Aggregate(Box<Aggregate>),
}

/// A function that another object is built on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Callee {
    BuiltIn(FunctionRef),
    Routine(Oid),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Aggregate {
    pub plain: AggregateMode,
    /// For a window frame that rows also leave.
    pub moving: Option<AggregateMode>,
    pub combine: Option<Callee>,
    pub serialize: Option<(Callee, Callee)>,
    pub sort_operator: Option<String>,
    /// For an ordered-set aggregate, how many parameters come before `ORDER BY`.
    pub direct: Option<usize>,
    pub hypothetical: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AggregateMode {
    pub transition: Callee,
    pub inverse: Option<Callee>,
    pub state: Type,
    pub state_bytes: i32,
    pub initial: Option<String>,
    pub finish: Option<Callee>,
    pub finish_extra: bool,
    /// As `pg_aggregate.aggfinalmodify` has it.
    pub finish_modify: char,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Operator {
    pub oid: Oid,
    pub name: String,
    pub schema: Oid,
    pub owner: Oid,
    pub temporary: bool,
    /// One for a prefix operator.
    pub operands: Vec<Type>,
    pub returns: Type,
    pub function: Callee,
    /// These four are names. They and the next two only describe the operator: the planner does not use them.
    pub commutator: Option<String>,
    pub negator: Option<String>,
    pub restrict: Option<String>,
    pub join: Option<String>,
    pub hashes: bool,
    pub merges: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cast {
    pub oid: Oid,
    /// Made of its types by [`Cast::name_for`].
    pub name: String,
    pub source: Type,
    pub target: Type,
    pub context: CastContext,
    pub method: CastMethod,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum CastMethod {
    Function(Callee),
    Binary,
    InOut,
}

impl ParameterMode {
    pub fn is_input(self) -> bool {
        matches!(self, Self::In | Self::InOut | Self::Variadic)
    }

    pub fn is_output(self) -> bool {
        matches!(self, Self::Out | Self::InOut | Self::Table)
    }
}

impl Routine {
    pub fn inputs(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().filter(|parameter| parameter.mode.is_input())
    }

    /// With its name and schema, these identify it.
    pub fn input_types(&self) -> Vec<Type> {
        self.inputs().map(|parameter| parameter.ty).collect()
    }

    /// Those that a call gives an argument for.
    pub fn passed(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().filter(|parameter| parameter.mode.is_input() || self.kind == RoutineKind::Procedure)
    }

    /// The names and types of the columns that its output parameters make.
    pub fn columns(&self) -> Vec<(String, Type)> {
        let outputs: Vec<_> = self.parameters.iter().filter(|parameter| parameter.mode.is_output()).collect();
        if matches!(outputs[..], [Parameter { name: None, .. }]) && self.kind != RoutineKind::Procedure {
            return Vec::new();
        }
        let name = |parameter: &Parameter, number| parameter.name.clone().unwrap_or_else(|| format!("column{number}"));
        outputs.into_iter().zip(1..).map(|(parameter, number)| (name(parameter, number), parameter.ty)).collect()
    }

    pub fn aggregate(&self) -> Option<&Aggregate> {
        if let RoutineBody::Aggregate(aggregate) = &self.body { Some(aggregate) } else { None }
    }

    /// What messages call it.
    pub fn noun(&self) -> &'static str {
        match self.kind {
            RoutineKind::Procedure => "procedure",
            RoutineKind::Aggregate => "aggregate",
            RoutineKind::Function | RoutineKind::Window => "function",
        }
    }
}

impl Aggregate {
    pub fn modes(&self) -> impl Iterator<Item = &AggregateMode> {
        [&self.plain].into_iter().chain(&self.moving)
    }

    pub fn callees(&self) -> impl Iterator<Item = Callee> {
        let of_modes = self.modes().flat_map(|mode| [Some(mode.transition), mode.inverse, mode.finish]).flatten();
        of_modes.chain(self.combine).chain(self.serialize.into_iter().flat_map(<[Callee; 2]>::from))
    }
}

impl Cast {
    pub fn name_for(source: Type, target: Type) -> String {
        format!("{} as {}", source.catalog_oid(), target.catalog_oid())
    }
}

impl Database {
    /// In every schema.
    pub fn routines_named(&self, name: &str) -> impl Iterator<Item = &Arc<Routine>> {
        self.overloads(name).filter_map(|oid| self.routine(oid))
    }

    pub fn operators_named(&self, symbol: &str) -> impl Iterator<Item = &Arc<Operator>> {
        self.overloads(symbol).filter_map(|oid| self.operator(oid))
    }

    pub fn has_casts(&self) -> bool {
        self.casts > 0
    }

    pub fn cast_between(&self, source: Type, target: Type) -> Option<&Arc<Cast>> {
        if !self.has_casts() {
            return None;
        }
        self.overloads(&Cast::name_for(source, target)).find_map(|oid| self.cast(oid))
    }
}
