//! A plan's operators, ready to be run any number of times.

use std::sync::Arc;

use planner::plan::Query;
use types::{BATCH_ROWS, Batch, Result};

use crate::build::Builder;
use crate::operator::BoxedOperator;
use crate::parallel::Gather;
use crate::surplus::Surplus;
use crate::{Context, Profile, Statement};

pub struct Execution {
    query: Arc<Query>,
    root: BoxedOperator,
    context: Context,
    surplus: Surplus,
    profile: Option<Profile>,
    at_end: bool,
}

impl Execution {
    pub fn new(query: Arc<Query>) -> Result<Self> {
        Self::build(query, None)
    }

    /// Keeps a [`Profile`], which is complete after [`Self::finish`].
    pub fn measured(query: Arc<Query>) -> Result<Self> {
        Self::build(query, Some(Profile::default()))
    }

    fn build(query: Arc<Query>, profile: Option<Profile>) -> Result<Self> {
        let mut builder = Builder::new(&query, profile);
        let root = Gather::if_useful(builder.build(&query.root)?, &query.root);
        let (context, profile) = builder.finish()?;
        Ok(Self { query, root, context, surplus: Surplus::default(), profile, at_end: true })
    }

    pub fn query(&self) -> &Arc<Query> {
        &self.query
    }

    pub fn profile(&self) -> Option<&Profile> {
        self.profile.as_ref()
    }

    pub fn start(&mut self, statement: Arc<Statement>) -> Result<()> {
        self.context.start(statement, &self.query.parameters);
        self.at_end = false;
        self.root.open(&mut self.context)
    }

    /// At least one row and at most `wanted`, or none at the end. Pass `usize::MAX` if all will be read.
    pub fn next(&mut self, wanted: usize) -> Result<Option<Batch>> {
        if self.surplus.is_empty() && !self.at_end {
            runtime::check_interrupt()?;
            match self.root.next(&mut self.context, wanted.min(BATCH_ROWS))? {
                Some(batch) => self.surplus.put(batch),
                None => self.at_end = true,
            }
        }
        Ok(self.surplus.take(wanted))
    }

    /// The next row, if it has been computed already.
    pub fn ready_row(&mut self) -> Option<Vec<types::Value>> {
        self.surplus.take_row()
    }

    /// Completes the changes that WITH clauses make, lets go of the statement, and returns the rows that the main
    /// statement changed. A statement that changes rows must have been read to its end.
    pub fn finish(&mut self) -> Result<u64> {
        let result = self.context.complete_changes();
        self.abandon();
        result
    }

    /// Lets go of the statement, as after an error.
    pub fn abandon(&mut self) {
        self.root.close();
        self.context.close();
        self.surplus = Surplus::default();
        self.at_end = true;
    }
}
