//! Threads that work for everybody, and the last resort when durability cannot be kept.

use std::fmt::Display;
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use types::Result;

use crate::sync;

/// Stops the process, so that recovery restores order from the log.
pub(crate) fn stop_server(reason: impl Display) -> ! {
    tracing::error!("stopping the server: {reason}");
    std::process::abort()
}

/// Wakes one background thread.
#[derive(Default)]
pub(crate) struct Signal {
    state: Mutex<SignalState>,
    changed: Condvar,
    /// The work itself, if it has no thread.
    inline: OnceLock<sync::Mutex<Option<Round>>>,
}

type Round = Box<dyn FnMut() -> Duration + Send>;

#[derive(Default)]
struct SignalState {
    raised: bool,
    stopped: bool,
}

impl Signal {
    pub fn raise(&self) {
        self.state.lock().raised = true;
        self.changed.notify_one();
    }

    /// Raises it on behalf of a caller who holds no lock and is about to wait for the work.
    pub fn demand(&self) {
        match self.inline.get() {
            Some(round) => round.lock().iter_mut().for_each(|round| while round().is_zero() {}),
            None => self.raise(),
        }
    }

    /// Returns false once the thread should end.
    fn wait(&self, timeout: Duration) -> bool {
        let mut state = self.state.lock();
        if !state.raised && !state.stopped {
            self.changed.wait_for(&mut state, timeout);
        }
        state.raised = false;
        !state.stopped
    }
}

/// A thread that runs a round of work whenever it is signalled. Dropping it ends the thread.
pub(crate) struct Background {
    signal: Arc<Signal>,
    thread: Option<JoinHandle<()>>,
}

impl Background {
    /// Each round returns the longest time until the next.
    pub fn start(
        name: &'static str,
        signal: &Arc<Signal>,
        has_thread: bool,
        mut round: impl FnMut() -> Duration + Send + 'static,
    ) -> Result<Self> {
        if !has_thread {
            *signal.inline.get_or_init(Default::default).lock() = Some(Box::new(round));
            return Ok(Self { signal: signal.clone(), thread: None });
        }
        let wakeups = signal.clone();
        let thread = std::thread::Builder::new().name(format!("forerun-{name}")).spawn(move || {
            let rounds = runtime::catch_panic(|| {
                while wakeups.wait(round()) {}
                Ok(())
            });
            rounds.unwrap_or_else(|error| stop_server(format_args!("the {name} thread failed: {error}")));
        })?;
        Ok(Self { signal: signal.clone(), thread: Some(thread) })
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.signal.state.lock().stopped = true;
        self.signal.raise();
        drop(self.signal.inline.get().and_then(|round| round.lock().take()));
        _ = self.thread.take().map(JoinHandle::join);
    }
}
