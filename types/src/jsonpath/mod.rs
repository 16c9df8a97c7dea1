//! The SQL/JSON path language. A value of `jsonpath` is stored as its canonical text.

mod lexer;
mod parser;
mod print;

use crate::CompareOp;

/// In a range of levels, `last`.
pub const LAST_LEVEL: u32 = u32::MAX;

#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    pub strict: bool,
    pub expr: Expr,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Root,
    Current,
    Last,
    Variable(String),
    /// A scalar, as `jsonb`.
    Literal(Vec<u8>),
    /// What it starts from is not itself a chain.
    Chain(Box<Expr>, Vec<Accessor>),
    Sign {
        negative: bool,
        operand: Box<Expr>,
    },
    Binary(Operator, Box<Expr>, Box<Expr>),
    Not(Box<Expr>),
    IsUnknown(Box<Expr>),
    Exists(Box<Expr>),
    /// The flags are some of `ismxq`, in that order.
    LikeRegex {
        operand: Box<Expr>,
        pattern: String,
        flags: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Or,
    And,
    Compare(CompareOp),
    StartsWith,
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Accessor {
    Member(String),
    AllMembers,
    /// Each is an index, and for a range the last one too.
    Elements(Vec<(Expr, Option<Expr>)>),
    AllElements,
    /// `**`, from one level to another.
    Descendants(u32, u32),
    Filter(Expr),
    /// With its arguments, as `jsonb`.
    Method(Method, Vec<Vec<u8>>),
}

macro_rules! methods {
    ($($variant:ident $name:literal),*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Method {
            $($variant),*
        }

        impl Method {
            const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }
        }
    };
}

methods!(
    Type "type", Size "size", Abs "abs", Floor "floor", Ceiling "ceiling", Double "double", KeyValue "keyvalue",
    Bigint "bigint", Boolean "boolean", Decimal "decimal", Integer "integer", Number "number", String "string",
    DateTime "datetime", Date "date", Time "time", TimeTz "time_tz", Timestamp "timestamp", TimestampTz "timestamp_tz"
);

impl Operator {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Or => "||",
            Self::And => "&&",
            Self::Compare(CompareOp::Eq) => "==",
            Self::Compare(CompareOp::Ne) => "!=",
            Self::Compare(op) => op.symbol(),
            Self::StartsWith => "starts with",
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Modulo => "%",
        }
    }

    fn precedence(self) -> u8 {
        match self {
            Self::Or => 0,
            Self::And => 1,
            Self::Compare(_) | Self::StartsWith => COMPARISON,
            Self::Add | Self::Subtract => 3,
            Self::Multiply | Self::Divide | Self::Modulo => 4,
        }
    }
}

const COMPARISON: u8 = 2;
const SIGN: u8 = 5;

impl Expr {
    /// Whether it is true, false or unknown, and not a sequence of items.
    pub fn is_predicate(&self) -> bool {
        match self {
            Self::Binary(operator, ..) => operator.precedence() <= COMPARISON,
            _ => matches!(self, Self::Not(_) | Self::IsUnknown(_) | Self::Exists(_) | Self::LikeRegex { .. }),
        }
    }
}
