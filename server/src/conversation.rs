//! The message loop of an established connection.
//!
//! The task waits for input without a fiber. Once whole messages are there, one fiber handles them up to the next that
//! wants an answer sent, and the task then writes everything at once.

use std::pin::pin;

use engine::{Connection, Formats};
use pgwire::messages::PgWireFrontendMessage as Request;
use pgwire::messages::data::{NoData, ParameterDescription};
use pgwire::messages::extendedquery::{BindComplete, CloseComplete, ParseComplete, PortalSuspended};
use runtime::{Turnaround, catch_panic, on_fiber};
use types::{Error, Result, Severity, SqlState, bail};

use crate::wire::{Frame, Wire};

struct Conversation {
    wire: Wire,
    connection: Connection,
    /// An extended-protocol message has failed, so all is ignored up to the next Sync.
    skipping: bool,
    /// The last message was answered with ReadyForQuery.
    idle: bool,
}

enum Next {
    Continue,
    Send,
    Close,
}

pub async fn run(wire: Wire, connection: Connection) {
    let mut conversation = Conversation { wire, connection, skipping: false, idle: true };
    let ended = conversation.converse().await;
    let Conversation { mut wire, connection, .. } = conversation;
    if let Err(error) = ended {
        connection.log(&error);
        wire.out.report(&error.severity(Severity::Fatal));
    }
    Box::pin(async {
        // A new interrupt, because the connection's own may be raised for good.
        on_fiber(&runtime::Interrupt::new(), || connection.close(&mut wire)).await;
        wire.close().await;
    })
    .await;
}

impl Conversation {
    async fn converse(&mut self) -> Result<()> {
        let backend = self.connection.backend().clone();
        let mut terminated = pin!(backend.interrupt.terminated());
        let (mut next, mut turnaround) = (Next::Send, Turnaround::default());
        loop {
            match next {
                Next::Close => return Ok(()),
                Next::Continue => {}
                Next::Send => {
                    self.wire.send_with_others().await;
                    tokio::select! {
                        biased;
                        sent = self.wire.flush() => sent?,
                        error = &mut terminated => return Err(error),
                    }
                }
            }
            let timeout = self.connection.idle_timeout().filter(|_| self.idle);
            let time_out = async {
                let (deadline, error) = timeout?;
                Box::pin(tokio::time::sleep_until(deadline.into())).await;
                Some(error)
            };
            next = tokio::select! {
                biased;
                error = &mut terminated => return Err(error),
                arrived = turnaround.wait(self.wire.wait_for_frame()) => {
                    arrived?;
                    on_fiber(&backend.interrupt, || self.handle_buffered()).await?
                }
                () = backend.notified(), if self.idle && self.connection.is_listening() => {
                    self.connection.report_changes(&mut self.wire);
                    Next::Send
                }
                Some(error) = time_out => return Err(error),
            };
        }
    }

    /// Fails only with what ends the connection.
    fn handle_buffered(&mut self) -> Result<Next> {
        while let Some(frame) = self.wire.take_frame()? {
            let next = self.handle(frame)?;
            if !matches!(next, Next::Continue) || self.wire.out.is_full() {
                self.connection.wait_durable();
                return Ok(if matches!(next, Next::Close) { next } else { Next::Send });
            }
        }
        Ok(Next::Continue)
    }

    fn handle(&mut self, frame: Frame) -> Result<Next> {
        let kind = frame.kind;
        match kind {
            b'X' => return Ok(Next::Close),
            // What remains of a COPY that has failed.
            b'd' | b'c' | b'f' => return Ok(Next::Continue),
            b'S' => self.skipping = false,
            _ if self.skipping => return Ok(Next::Continue),
            _ => {}
        }
        self.idle = matches!(kind, b'Q' | b'S' | b'F');
        if let Err(error) = catch_panic(|| self.answer(frame)) {
            let error = self.connection.explain_error(error);
            self.connection.abort(&mut self.wire);
            if error.severity == Severity::Fatal {
                return Err(error);
            }
            self.connection.log(&error);
            self.wire.out.report(&error);
            self.skipping = !self.idle;
        }
        if self.idle {
            self.connection.become_idle(&mut self.wire);
            self.wire.out.ready(self.connection.status());
        }
        Ok(if self.idle || self.skipping || kind == b'H' { Next::Send } else { Next::Continue })
    }

    fn answer(&mut self, frame: Frame) -> Result<()> {
        let Self { wire, connection, .. } = self;
        if frame.kind == b'F' {
            let call = frame.function_call()?;
            let (formats, result_formats) =
                (Formats::from_codes(&call.formats)?, Formats::from_codes(&[call.result_format])?);
            let arguments = engine::Arguments { values: &call.values, formats, result_formats };
            return connection
                .call_function(call.oid, arguments, wire)
                .map(|result| wire.out.function_result(result.as_deref()));
        }
        match frame.decode(wire.out.encoding)? {
            Request::Query(query) => connection.query(&query.query, wire)?,
            Request::Parse(parse) => {
                connection.parse(name(&parse.name), &parse.query, &parse.type_oids, wire)?;
                wire.out.put(&ParseComplete::new());
            }
            Request::Bind(bind) => {
                let arguments = engine::Arguments {
                    values: &bind.parameters,
                    formats: Formats::from_codes(&bind.parameter_format_codes)?,
                    result_formats: Formats::from_codes(&bind.result_column_format_codes)?,
                };
                connection.bind(name(&bind.portal_name), name(&bind.statement_name), arguments, wire)?;
                wire.out.put(&BindComplete::new());
            }
            Request::Describe(describe) if describe.target_type == b'S' => {
                let (parameters, results) = connection.describe_statement(name(&describe.name), wire)?;
                wire.out.put(&ParameterDescription::new(parameters.iter().map(|ty| ty.oid().0).collect()));
                match results {
                    Some(columns) => wire.out.describe(&columns, &Formats::default()),
                    None => wire.out.put(&NoData::new()),
                }
            }
            Request::Describe(describe) if describe.target_type == b'P' => {
                match connection.describe_portal(name(&describe.name))? {
                    Some((columns, formats)) => wire.out.describe(columns, formats),
                    None => wire.out.put(&NoData::new()),
                }
            }
            Request::Describe(describe) => {
                bail!(PROTOCOL_VIOLATION, "invalid DESCRIBE message subtype {}", describe.target_type)
            }
            Request::Execute(execute) => {
                let limit = u64::try_from(execute.max_rows).ok().filter(|&rows| rows > 0);
                if !connection.execute(name(&execute.name), limit, wire)? {
                    wire.out.put(&PortalSuspended::new());
                }
            }
            Request::Close(close) => {
                match close.target_type {
                    b'S' => connection.close_statement(name(&close.name)),
                    b'P' => connection.close_portal(name(&close.name)),
                    other => bail!(PROTOCOL_VIOLATION, "invalid CLOSE message subtype {other}"),
                }
                wire.out.put(&CloseComplete::new());
            }
            Request::Sync(_) => connection.sync(wire)?,
            Request::Flush(_) => {}
            other => return Err(Error::new(SqlState::PROTOCOL_VIOLATION, format!("unexpected message {other:?}"))),
        }
        Ok(())
    }
}

fn name(name: &Option<String>) -> &str {
    name.as_deref().unwrap_or_default()
}
