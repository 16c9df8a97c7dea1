//! Statements that the server runs for itself, in the connection's transaction.

use std::sync::Arc;

use planner::bind::{self, Expect, Parameters};
use storage::Snapshot;
use types::{Batch, Result, Type, Value};

use super::frame::Frame;
use crate::Context;

impl Context<'_> {
    /// Runs one query or change. It reads under `snapshot` if there is one, and otherwise sees all changes so far.
    pub(crate) fn run_internally(
        &mut self,
        sql: &str,
        arguments: &[(Type, Value)],
        snapshot: Option<&Snapshot>,
    ) -> Result<Vec<Batch>> {
        let parsed = parser::parse(sql)?.remove(0);
        let (types, values): (Vec<_>, Vec<_>) = arguments.iter().map(|(ty, value)| (Some(*ty), value.clone())).unzip();
        let frame = Frame { is_read_only: snapshot.is_some(), snapshot: snapshot.cloned(), ..Frame::default() };
        self.in_frame(frame, |session| {
            let (cx, parameters) = (&mut *session.cx, Parameters { types: &types, open: false });
            cx.next_command();
            let (analysis, _) =
                cx.analyze(|host| bind::bind_body(host, &parsed.statement, parameters, None, Expect::Rows))?;
            let (mut running, mut batches) = (cx.start(Arc::new(analysis), values)?, Vec::new());
            cx.lend(|| {
                while let Some(batch) = running.next(usize::MAX)? {
                    batches.push(batch);
                }
                running.finish()
            })?;
            cx.next_command();
            Ok(batches)
        })
    }
}
