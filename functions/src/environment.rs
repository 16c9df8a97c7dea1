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
    fn require_visible(&self, _setting: &str) -> Result<()> {
        Ok(())
    }
    /// Fails unless the current user may call the function.
    fn require_execute(&self, _function: FunctionRef) -> Result<()> {
        Ok(())
    }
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
    fn next_identity(&self, sequence: Oid) -> Result<i64> {
        self.next_value(sequence)
    }
    /// `None` is the sequence that this connection last advanced.
    fn current_value(&self, sequence: Option<Oid>) -> Result<i64>;
    fn set_value(&self, sequence: Oid, value: i64, is_called: bool) -> Result<()>;
    fn call_routine(&self, _routine: &'static RoutineUse, _call: &Call<'_>) -> Result<types::Vector> {
        no_connection()
    }

    fn call_set_routine(&self, _routine: &'static RoutineUse, _call: &Call<'_>) -> Result<Box<dyn RowSource>> {
        no_connection()
    }

    /// The schema of an extension, quoted and with a dot, unless the search path has it.
    fn extension_qualifier(&self, _extension: &str) -> Option<String> {
        None
    }

    /// A text search configuration or dictionary that a user has defined.
    fn search_definition(&self, _oid: Oid) -> Option<crate::search::Definition> {
        None
    }

    fn notice(&self, notice: Error);
    fn random(&self) -> &Random;
}

/// No connection, and default settings: enough for immutable functions.
#[derive(Default)]
pub struct PlainEnvironment {
    format: Format<'static>,
    random: Random,
}

fn no_connection<T>() -> Result<T> {
    Err(Error::unsupported("calling this function outside a connection"))
}

impl Environment for PlainEnvironment {
    fn format(&self) -> Format<'_> {
        self.format.clone()
    }

    fn statement_time(&self) -> i64 {
        self.format.now
    }

    fn setting(&self, _: &str) -> Option<String> {
        None
    }

    fn set_setting(&self, _: &str, _: Option<&str>, _: bool) -> Result<String> {
        no_connection()
    }

    fn current_user(&self) -> String {
        "postgres".into()
    }

    fn session_user(&self) -> String {
        self.current_user()
    }

    fn current_database(&self) -> String {
        "postgres".into()
    }

    fn current_schemas(&self, _: bool) -> Vec<String> {
        Vec::new()
    }

    fn backend_pid(&self) -> i32 {
        0
    }

    fn quote_identifier(&self, name: &str) -> String {
        format!("\"{}\"", name.replace('"', "\"\""))
    }

    fn next_value(&self, _: Oid) -> Result<i64> {
        no_connection()
    }

    fn current_value(&self, _: Option<Oid>) -> Result<i64> {
        no_connection()
    }

    fn set_value(&self, _: Oid, _: i64, _: bool) -> Result<()> {
        no_connection()
    }

    fn notice(&self, _: Error) {}

    fn random(&self) -> &Random {
        &self.random
    }
}
