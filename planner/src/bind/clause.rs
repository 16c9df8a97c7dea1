//! Where an expression stands, which decides what it may contain.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Clause {
    #[default]
    From,
    FromFunction,
    JoinCondition,
    Where,
    GroupBy,
    Having,
    SelectList,
    OrderBy,
    Filter,
    WindowKeys,
    /// With the name that messages give it.
    WindowFrame(&'static str),
    Limit,
    Offset,
    Values,
    /// The one row of an INSERT.
    InsertedRow,
    Update,
    MergeWhen,
    Returning,
    Policy,
    Default,
    Check,
    Generated,
    IndexKey,
    IndexPredicate,
    PartitionKey,
    PartitionBound,
    Transform,
    CopyWhere,
    TriggerWhen,
    ExecuteArgument,
    CallArgument,
}

impl Clause {
    /// As in "aggregate functions are not allowed in …".
    pub fn name(self) -> &'static str {
        match self {
            Self::From => "FROM clause of their own query level",
            Self::FromFunction => "functions in FROM",
            Self::JoinCondition => "JOIN conditions",
            Self::Where => "WHERE",
            Self::GroupBy => "GROUP BY",
            Self::Having => "HAVING",
            Self::SelectList => "SELECT",
            Self::OrderBy => "ORDER BY",
            Self::Filter => "FILTER",
            Self::WindowKeys => "window definitions",
            Self::WindowFrame(name) => name,
            Self::Limit => "LIMIT",
            Self::Offset => "OFFSET",
            Self::Values | Self::InsertedRow => "VALUES",
            Self::Update => "UPDATE",
            Self::MergeWhen => "MERGE WHEN conditions",
            Self::Returning => "RETURNING",
            Self::Policy => "policy expressions",
            Self::Default => "DEFAULT expressions",
            Self::Check => "check constraints",
            Self::Generated => "column generation expressions",
            Self::IndexKey => "index expressions",
            Self::IndexPredicate => "index predicates",
            Self::PartitionKey => "partition key expressions",
            Self::PartitionBound => "partition bound",
            Self::Transform => "transform expressions",
            Self::TriggerWhen => "trigger WHEN conditions",
            Self::CopyWhere => "COPY FROM WHERE conditions",
            Self::ExecuteArgument => "EXECUTE parameters",
            Self::CallArgument => "CALL arguments",
        }
    }

    /// The name for errors about window and set-returning functions.
    pub fn general_name(self) -> &'static str {
        if let Self::WindowFrame(_) = self { Self::WindowKeys.name() } else { self.name() }
    }

    pub fn allows_aggregates(self) -> bool {
        matches!(self, Self::SelectList | Self::OrderBy | Self::Having | Self::WindowKeys)
    }

    pub fn is_about_results(self) -> bool {
        self.allows_aggregates() || self == Self::GroupBy
    }

    pub fn allows_windows(self) -> bool {
        matches!(self, Self::SelectList | Self::OrderBy)
    }

    pub fn allows_sets(self) -> bool {
        matches!(
            self,
            Self::SelectList
                | Self::OrderBy
                | Self::GroupBy
                | Self::WindowKeys
                | Self::FromFunction
                | Self::InsertedRow
        )
    }

    /// As in "cannot use subquery in …", if that is so.
    pub fn refuses_subqueries(self) -> Option<&'static str> {
        match self {
            Self::Default
            | Self::Check
            | Self::Generated
            | Self::IndexKey
            | Self::IndexPredicate
            | Self::PartitionKey
            | Self::Transform
            | Self::CopyWhere
            | Self::TriggerWhen
            | Self::CallArgument
            | Self::ExecuteArgument => self.name().strip_suffix('s'),
            Self::PartitionBound => Some(self.name()),
            _ => None,
        }
    }
}
