//! Tasks that other workers do ahead, while their owner is busy with the earlier results.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;
use types::Result;

use crate::worker::{Errand, TEAM};
use crate::{Interrupt, catch_panic, on_fiber, wait};

/// Gives results in the order of their tasks. A task cannot be canceled once a helper has it, so each must be short.
pub struct Pipeline<T, R> {
    shared: Arc<Shared<T, R>>,
}

struct Shared<T, R> {
    work: Box<dyn Fn(T) -> Result<R> + Send + Sync>,
    state: Mutex<State<T, R>>,
    finished: Notify,
}

struct State<T, R> {
    /// The tasks that nobody has begun, which are the last ones.
    waiting: VecDeque<T>,
    /// For those that have been begun.
    results: VecDeque<Option<Result<R>>>,
    /// How many results have been taken.
    taken: usize,
    /// The workers that may help and are not doing so, counted from the owner's.
    idle: Vec<usize>,
}

impl<T: Send + 'static, R: Send + 'static> Pipeline<T, R> {
    /// `workers` counts the owner.
    pub fn new(workers: usize, work: impl Fn(T) -> Result<R> + Send + Sync + 'static) -> Self {
        let idle = (1..workers.min(crate::workers())).collect();
        let state = Mutex::new(State { waiting: VecDeque::new(), results: VecDeque::new(), taken: 0, idle });
        Self { shared: Arc::new(Shared { work: Box::new(work), state, finished: Notify::new() }) }
    }

    /// The tasks whose results have not been taken.
    pub fn pending(&self) -> usize {
        let state = self.shared.state.lock();
        state.waiting.len() + state.results.len()
    }

    pub fn push(&self, task: T) {
        let mut state = self.shared.state.lock();
        state.waiting.push_back(task);
        // The owner is about to ask for a first task, and would only have to wait for a helper.
        if state.waiting.len() + state.results.len() > 1
            && let Some(helper) = state.idle.pop()
        {
            let shared = self.shared.clone();
            TEAM.with(|team| {
                let team = team.get().expect("only a worker has helpers");
                team.mailboxes[(team.me + helper) % team.mailboxes.len()].spawn(move || shared.help(helper));
            });
        }
    }

    /// The earliest result. Until that is there, this fiber does tasks itself.
    pub fn pop(&self) -> Result<Option<R>> {
        loop {
            let mut state = self.shared.state.lock();
            if let Some(result) = state.results.pop_front_if(|result| result.is_some()) {
                state.taken += 1;
                return result.transpose();
            }
            let (next, is_empty) = (state.begin(), state.results.is_empty());
            drop(state);
            match next {
                Some(next) => self.shared.perform(next),
                None if is_empty => return Ok(None),
                None => wait(self.shared.finished.notified()),
            }
        }
    }
}

impl<T, R> Drop for Pipeline<T, R> {
    fn drop(&mut self) {
        let abandoned = std::mem::take(&mut self.shared.state.lock().waiting);
        drop(abandoned);
    }
}

impl<T, R> State<T, R> {
    /// The next task, with its number.
    fn begin(&mut self) -> Option<(usize, T)> {
        let task = self.waiting.pop_front()?;
        self.results.push_back(None);
        Some((self.taken + self.results.len() - 1, task))
    }
}

impl<T, R> Shared<T, R> {
    fn perform(&self, (number, task): (usize, T)) {
        let result = catch_panic(|| (self.work)(task));
        let state = &mut *self.state.lock();
        state.results[number - state.taken] = Some(result);
        self.finished.notify_one();
    }

    async fn help(self: Arc<Self>, helper: usize) {
        let _errand = Errand::begin();
        let next = || {
            let mut state = self.state.lock();
            let next = state.begin();
            state.idle.extend(next.is_none().then_some(helper));
            next
        };
        // Not the owner's interrupt: by now that may be about another statement.
        on_fiber(&Interrupt::new(), || std::iter::from_fn(next).for_each(|next| self.perform(next))).await;
    }
}
