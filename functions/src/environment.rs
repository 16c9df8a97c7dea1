//! What a function may ask of the connection that calls it.

use std::any::Any;

use types::format::Format;
use types::{Error, Oid, Result};

use crate::{Call, FunctionRef, Random, RoutineUse, RowSource};

/// Shared by the workers of a parallel plan.
pub trait Environment: Any + Send + Sync {
    /// Its `now` is the start of the transaction.
    fn format(&self) -> Format<'_>;
    fn statement_time(&self) -> i64;
    fn setting(&self, name: &str) -> Option<String>;
    /// Fails for a setting that the current user may not see.
    fn require_visible(&self, setting: &str) -> Result<()>;
    /// Fails unless the current user may call the function.
    fn require_execute(&self, function: FunctionRef) -> Result<()>;
    /// `None` restores the default. Returns the new value.
    fn set_setting(&self, name: &str, value: Option<&str>, local: bool) -> Result<String>;
    fn current_user(&self) -> String;
    fn session_user(&self) -> String;
    fn current_database(&self) -> String;
    fn current_schemas(&self, with_implicit: bool) -> Vec<String>;
    fn backend_pid(&self) -> i32;
    /// In double quotes, if the grammar needs them.
    fn quote_identifier(&self, name: &str) -> String;
    fn next_value(&self, sequence: Oid) -> Result<i64>;
    /// For an identity column, whose sequence needs no privilege.
    fn next_identity(&self, sequence: Oid) -> Result<i64>;
    /// `None` is the sequence that this connection last advanced.
    fn current_value(&self, sequence: Option<Oid>) -> Result<i64>;
    fn set_value(&self, sequence: Oid, value: i64, is_called: bool) -> Result<()>;
    fn call_routine(&self, routine: &'static RoutineUse, call: &Call<'_>) -> Result<types::Vector>;
    fn call_set_routine(&self, routine: &'static RoutineUse, call: &Call<'_>) -> Result<Box<dyn RowSource>>;
    /// The schema of an extension, quoted and with a dot, unless the search path has it.
    fn extension_qualifier(&self, extension: &str) -> Option<String>;
    /// A text search configuration or dictionary that a user has defined.
    fn search_definition(&self, oid: Oid) -> Option<crate::search::Definition>;
    fn notice(&self, notice: Error);
    fn random(&self) -> &Random;
}
