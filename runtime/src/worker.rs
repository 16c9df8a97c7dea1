//! The worker threads: one single-threaded async runtime for each core.

use std::cell::{Cell, OnceCell};
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::{LocalSet, spawn_local};
use types::Result;

use crate::disk::{IoMethod, ring};
use crate::waiting::erase_lifetime;
use crate::{Interrupt, on_fiber};

enum Message {
    Run(Box<dyn FnOnce() + Send>),
    Stop,
}

#[derive(Clone)]
pub(crate) struct Mailbox(UnboundedSender<Message>);

impl Mailbox {
    pub fn spawn<F: Future<Output = ()> + 'static>(&self, make: impl FnOnce() -> F + Send + 'static) {
        // A worker that has stopped drops the task, as it does those that it was running.
        let _ = self.0.send(Message::Run(Box::new(|| drop(spawn_local(make())))));
    }
}

/// A worker's view of its runtime.
pub(crate) struct Team {
    pub me: usize,
    pub mailboxes: Arc<[Mailbox]>,
}

thread_local! {
    pub(crate) static TEAM: OnceCell<Team> = const { OnceCell::new() };
    static ERRANDS: Cell<usize> = const { Cell::new(0) };
}

/// Marks a task that may outlive whoever asked for it. Its worker does not stop before it ends.
pub(crate) struct Errand(());

impl Errand {
    pub fn begin() -> Self {
        ERRANDS.set(ERRANDS.get() + 1);
        Self(())
    }
}

impl Drop for Errand {
    fn drop(&mut self) {
        ERRANDS.set(ERRANDS.get() - 1);
    }
}

/// How many tasks [`parallel`](crate::parallel) can run at once from here.
pub fn workers() -> usize {
    TEAM.with(|team| team.get().map_or(1, |team| team.mailboxes.len()))
}

/// Dropping it stops the workers. Tasks that run fibers must have ended by then.
pub struct Runtime {
    mailboxes: Arc<[Mailbox]>,
    threads: Vec<JoinHandle<()>>,
}

impl Runtime {
    pub fn start(workers: usize, io_method: IoMethod) -> Result<Self> {
        let (senders, receivers): (Vec<_>, Vec<_>) = (0..workers.max(1)).map(|_| unbounded_channel()).unzip();
        let mut runtime = Self { mailboxes: senders.into_iter().map(Mailbox).collect(), threads: Vec::new() };
        for (me, messages) in receivers.into_iter().enumerate() {
            let team = Team { me, mailboxes: runtime.mailboxes.clone() };
            let (started, start) = mpsc::channel();
            let thread = std::thread::Builder::new().name(format!("forerun-work-{me}")).spawn(move || {
                TEAM.with(|cell| _ = cell.set(team));
                if let Err(error) = run_worker(io_method, messages, || _ = started.send(Ok(()))) {
                    _ = started.send(Err(error));
                }
            })?;
            runtime.threads.push(thread);
            start.recv().map_err(io::Error::other)?.map_err(|error| {
                io::Error::new(error.kind(), format!("could not start a worker with io_method {io_method}: {error}"))
            })?;
        }
        Ok(runtime)
    }

    pub fn workers(&self) -> usize {
        self.mailboxes.len()
    }

    /// Starts a task on one worker. The future is made there, so it need not be `Send`.
    pub fn spawn_on<F: Future<Output = ()> + 'static>(&self, worker: usize, make: impl FnOnce() -> F + Send + 'static) {
        self.mailboxes[worker % self.mailboxes.len()].spawn(make);
    }

    /// Runs `work` on a fiber, and blocks this thread until it returns.
    pub fn run<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        let mut result = None;
        let job = Box::new(|| result = Some(catch_unwind(AssertUnwindSafe(work))));
        // SAFETY: `recv` returns only when the task, and with it the job, is gone.
        let job = unsafe { erase_lifetime(job) };
        let (running, finished) = mpsc::channel::<()>();
        self.spawn_on(0, || async move {
            on_fiber(&Interrupt::new(), job).await;
            drop(running);
        });
        _ = finished.recv();
        result.expect("the workers run until they are dropped").unwrap_or_else(|panic| resume_unwind(panic))
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        for mailbox in self.mailboxes.iter() {
            _ = mailbox.0.send(Message::Stop);
        }
        for thread in self.threads.drain(..) {
            if thread.thread().id() != std::thread::current().id() {
                _ = thread.join();
            }
        }
    }
}

fn run_worker(io_method: IoMethod, mut messages: UnboundedReceiver<Message>, started: impl FnOnce()) -> io::Result<()> {
    let serve = async {
        started();
        while let Some(Message::Run(job)) = messages.recv().await {
            job();
        }
        while ERRANDS.get() > 0 {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        ring::drain().await;
    };
    if io_method == IoMethod::IoUring {
        ring::start_runtime()?.block_on(serve);
    } else {
        LocalSet::new().block_on(&tokio::runtime::Builder::new_current_thread().enable_all().build()?, serve);
    }
    Ok(())
}
