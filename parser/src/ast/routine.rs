//! Statements about functions, procedures, aggregates, operators and casts.

use super::{Expr, Operator, QualifiedName, RoleName, SetValue, TypeName};

#[derive(Clone, Debug, PartialEq)]
pub enum RoutineDefinition {
    Create(CreateRoutine),
    CreateAggregate(CreateAggregate),
    CreateOperator {
        name: Operator,
        attributes: Vec<Attribute>,
    },
    CreateCast(CreateCast),
    Alter {
        target: RoutineRef,
        change: RoutineChange,
    },
    /// The targets are of one kind.
    Drop {
        targets: Vec<RoutineRef>,
        if_exists: bool,
        cascade: bool,
    },
}

impl RoutineDefinition {
    pub fn tag(&self) -> &'static str {
        let tags = |target: &RoutineRef| match target {
            RoutineRef::Routine { noun: RoutineNoun::Function, .. } => ["ALTER FUNCTION", "DROP FUNCTION"],
            RoutineRef::Routine { noun: RoutineNoun::Procedure, .. } => ["ALTER PROCEDURE", "DROP PROCEDURE"],
            RoutineRef::Routine { noun: RoutineNoun::Routine, .. } => ["ALTER ROUTINE", "DROP ROUTINE"],
            RoutineRef::Routine { noun: RoutineNoun::Aggregate, .. } => ["ALTER AGGREGATE", "DROP AGGREGATE"],
            RoutineRef::Operator { .. } => ["ALTER OPERATOR", "DROP OPERATOR"],
            RoutineRef::Cast { .. } => ["ALTER CAST", "DROP CAST"],
        };
        match self {
            Self::Create(create) if create.is_procedure => "CREATE PROCEDURE",
            Self::Create(_) => "CREATE FUNCTION",
            Self::CreateAggregate(_) => "CREATE AGGREGATE",
            Self::CreateOperator { .. } => "CREATE OPERATOR",
            Self::CreateCast(_) => "CREATE CAST",
            Self::Alter { target, .. } => tags(target)[0],
            Self::Drop { targets, .. } => tags(&targets[0])[1],
        }
    }
}

/// The word by which a statement names a routine. `Routine` fits any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoutineNoun {
    Function,
    Procedure,
    Routine,
    Aggregate,
}

/// Names something that exists.
#[derive(Clone, Debug, PartialEq)]
pub enum RoutineRef {
    /// Without parameters, the name must be unique.
    Routine {
        noun: RoutineNoun,
        name: QualifiedName,
        parameters: Option<Vec<Parameter>>,
    },
    Operator {
        name: Operator,
        left: Option<TypeName>,
        right: Option<TypeName>,
    },
    Cast {
        source: TypeName,
        target: TypeName,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateRoutine {
    pub name: QualifiedName,
    pub or_replace: bool,
    pub is_procedure: bool,
    /// The columns of `RETURNS TABLE` come last.
    pub parameters: Vec<Parameter>,
    pub returns: Option<ParameterType>,
    pub returns_set: bool,
    /// Each with its place.
    pub options: Vec<(RoutineOption, usize)>,
    pub body: Option<StandardBody>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: Option<String>,
    pub mode: Option<ParameterMode>,
    pub ty: ParameterType,
    pub default: Option<Expr>,
    pub at: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterMode {
    In,
    Out,
    InOut,
    Variadic,
    Table,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ParameterType {
    Named(TypeName),
    /// `table.column%TYPE`
    OfColumn {
        table: QualifiedName,
        column: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum RoutineOption {
    As(Vec<Source>),
    Language(String),
    Window,
    /// `immutable`, `stable` or `volatile`
    Volatility(&'static str),
    Strict(bool),
    SecurityDefiner(bool),
    Leakproof(bool),
    Cost(String),
    Rows(String),
    Parallel(String),
    Set(SettingChange),
}

/// A change to the settings that a routine, a role or a database brings with it.
#[derive(Clone, Debug, PartialEq)]
pub enum SettingChange {
    Set { name: String, value: SetValue },
    ResetAll,
}

/// Code that is parsed again later.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub text: String,
    /// Where it starts in the statement's text, unless escapes make the two differ.
    pub at: Option<usize>,
}

/// `RETURN value`, or `BEGIN ATOMIC … END`.
#[derive(Clone, Debug, PartialEq)]
pub struct StandardBody {
    pub is_block: bool,
    /// Each with whether it was a `RETURN`, which arrives as a `SELECT` of the same length.
    pub statements: Vec<(Source, bool)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RoutineChange {
    Options(Vec<(RoutineOption, usize)>),
    /// An operator's `SET (…)`.
    Attributes(Vec<Attribute>),
    Rename(String),
    SetOwner(RoleName),
    SetSchema(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateAggregate {
    pub name: QualifiedName,
    pub or_replace: bool,
    /// None in the old form, which has the attribute `basetype`.
    pub parameters: Option<Vec<Parameter>>,
    /// For an ordered-set aggregate, how many parameters come before `ORDER BY`.
    pub direct: Option<usize>,
    pub attributes: Vec<Attribute>,
}

/// `name [= value]`
#[derive(Clone, Debug, PartialEq)]
pub struct Attribute {
    pub name: String,
    pub value: Option<AttributeValue>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum AttributeValue {
    /// Also the name of a function, or a word.
    Type(TypeName),
    SetOf,
    Operator(Operator),
    /// A string, a number or a reserved word.
    Text(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateCast {
    pub source: TypeName,
    pub target: TypeName,
    pub method: CastMethod,
    pub assignment: bool,
    pub implicit: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CastMethod {
    Function(RoutineRef),
    Binary,
    InOut,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DoBlock {
    pub language: Option<String>,
    pub code: Source,
}
