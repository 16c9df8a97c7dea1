//! The schema as an immutable value.
//!
//! A [`Catalog`] is cheap to clone and shares its parts with its clones. It is nothing more than its [`Object`]s: names,
//! a table's list of indexes and dependencies are all derived from them, so storing the objects stores everything.
//!
//! A transaction records its changes in a [`Delta`], and sees the newest committed catalog with that delta applied. The
//! catalog checks nothing: whoever changes an object or takes a name holds the lock on it, so deltas never conflict.

mod acl;
mod cluster;
mod comment;
mod database;
mod delta;
mod dependency;
mod execution;
mod family;
mod foreign_key;
mod index_entry;
mod index_method;
mod linguistic;
mod object;
mod partition;
mod policy;
mod relation;
mod rights;
mod role;
mod routine;
mod rule;
mod search_path;
mod sequence;
mod statistics;
mod table;
mod trigger;
mod type_lookup;
mod user_type;
mod view;

#[cfg(test)]
mod tests;

pub use acl::{Acl, AclItem, Held, PUBLIC, Privileges, dependent_privileges};
pub use cluster::Catalog;
pub use comment::Comment;
pub use database::Database;
pub use delta::Delta;
pub use dependency::{Address, Dependency, DependencyKind};
pub use execution::initial_function_acl;
pub use family::{ColumnMap, Family, Member};
pub use foreign_key::{Deferral, Derivation, ForeignKey, Reference, ReferentialAction, Side};
pub use index_method::{ExclusionOperator, SearchClass};
pub use linguistic::{Linguistic, LinguisticClass, LinguisticKind};
pub use object::{DatabaseInfo, Extension, Object, ObjectKey, Schema, oids};
pub use partition::{
    HASH_SEED, HashClass, PartitionBound, PartitionKey, Partitions, RangeEnd, Span, Strategy, hash_rows,
};
pub use policy::{Policy, RowSecurity};
pub use relation::{Persistence, Relation};
pub use rights::{AclKind, DefaultGrants, Grants, Securable};
pub use role::{Link, Membership, ParameterGrants, Role, Roles, ServerWide, SettingList, predefined};
pub use routine::{
    Aggregate, AggregateMode, Callee, Cast, CastMethod, Operator, Parameter, ParameterMode, Routine, RoutineBody,
    RoutineKind,
};
pub use rule::Rule;
pub use search_path::{SearchPath, Standing};
pub use sequence::{Sequence, SequenceOwner};
pub use statistics::StatisticsHint;
pub use table::{
    Column, ColumnTuning, Constraint, ConstraintKind, Generated, Identity, Index, IndexKey, IndexState,
    Materialization, OnCommit, Options, ReplicaIdentity, Table, TableKind,
};
pub use trigger::{Firing, RowPart, Trigger, TriggerColumn, TriggerConstraint, TriggerEvent, TriggerTiming};
pub use user_type::{Domain, NamedType, RangeDefinition, TypeKind, UserType};
pub use view::{FrozenLiteral, FrozenRelation, View, ViewQuery};
