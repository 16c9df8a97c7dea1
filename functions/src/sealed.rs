//! An environment for running an expression on values that the user may have no right to see.

use types::format::Format;
use types::{Error, Oid, Result, Vector};

use crate::search::Definition;
use crate::{Call, Environment, FunctionRef, Random, RoutineUse, RowSource};

/// Nothing gets out of it but the result: it has no connection, and no catalog through which a routine or a domain's
/// constraint could be reached.
pub struct Sealed {
    format: Format<'static>,
    random: Random,
}

impl Sealed {
    pub fn with_format_of(environment: &dyn Environment) -> Self {
        let Format { settings, now, .. } = environment.format();
        Self { format: Format { settings, now, names: None }, random: Random::default() }
    }
}

fn refuse<T>() -> Result<T> {
    Err(Error::internal("this function needs a connection"))
}

impl Environment for Sealed {
    fn format(&self) -> Format<'_> {
        self.format.clone()
    }

    fn statement_time(&self) -> i64 {
        self.format.now
    }

    fn setting(&self, _: &str) -> Option<String> {
        None
    }

    fn require_visible(&self, _: &str) -> Result<()> {
        refuse()
    }

    fn require_execute(&self, _: FunctionRef) -> Result<()> {
        Ok(())
    }

    fn set_setting(&self, _: &str, _: Option<&str>, _: bool) -> Result<String> {
        refuse()
    }

    fn current_user(&self) -> String {
        String::new()
    }

    fn session_user(&self) -> String {
        String::new()
    }

    fn current_database(&self) -> String {
        String::new()
    }

    fn current_schemas(&self, _: bool) -> Vec<String> {
        Vec::new()
    }

    fn backend_pid(&self) -> i32 {
        0
    }

    fn quote_identifier(&self, name: &str) -> String {
        name.to_owned()
    }

    fn next_value(&self, _: Oid) -> Result<i64> {
        refuse()
    }

    fn next_identity(&self, _: Oid) -> Result<i64> {
        refuse()
    }

    fn current_value(&self, _: Option<Oid>) -> Result<i64> {
        refuse()
    }

    fn set_value(&self, _: Oid, _: i64, _: bool) -> Result<()> {
        refuse()
    }

    fn call_routine(&self, _: &'static RoutineUse, _: &Call<'_>) -> Result<Vector> {
        refuse()
    }

    fn call_set_routine(&self, _: &'static RoutineUse, _: &Call<'_>) -> Result<Box<dyn RowSource>> {
        refuse()
    }

    fn extension_qualifier(&self, _: &str) -> Option<String> {
        None
    }

    fn search_definition(&self, _: Oid) -> Option<Definition> {
        None
    }

    fn notice(&self, _: Error) {}

    fn random(&self) -> &Random {
        &self.random
    }
}
