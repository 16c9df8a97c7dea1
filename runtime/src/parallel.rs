//! Scoped tasks on all workers.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use tokio::sync::Notify;
use types::Result;

use crate::interrupt::{Scope, Stop};
use crate::worker::TEAM;
use crate::{Interrupt, catch_panic, on_fiber, wait, workers};

/// Runs `work` on each task, on this fiber and on fibers of the other workers, and returns the results in order.
///
/// Whoever is free takes the next task, so a busy worker delays nothing, and tasks must not wait for each other.
/// The first error is returned, and stops the others at their next `check_interrupt`.
pub fn parallel<T: Send, R: Send>(tasks: Vec<T>, work: impl Fn(T) -> Result<R> + Sync) -> Result<Vec<R>> {
    run_tasks(None, tasks, work)
}

/// Like [`parallel`], but this fiber runs `here` before it joins in. That suits work which cannot leave the thread,
/// such as talking to the client.
pub fn parallel_beside<H, T: Send, R: Send>(
    here: impl FnOnce() -> Result<H>,
    tasks: Vec<T>,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<(H, Vec<R>)> {
    let mut own = None;
    let results = run_tasks(Some(Box::new(|| here().map(|result| own = Some(result)))), tasks, work)?;
    Ok((own.expect("it ran without an error"), results))
}

type OwnTask<'a> = Option<Box<dyn FnOnce() -> Result<()> + 'a>>;

fn run_tasks<T: Send, R: Send>(
    own: OwnTask<'_>,
    tasks: Vec<T>,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let results: Vec<_> = tasks.iter().map(|_| Mutex::new(None)).collect();
    let tasks: Vec<_> = tasks.into_iter().map(|task| Mutex::new(Some(task))).collect();
    for_each_index(own, tasks.len(), &|index| {
        let task = tasks[index].lock().take().expect("each index is given out once");
        let result = work(task)?;
        *results[index].lock() = Some(result);
        Ok(())
    })?;
    Ok(results.into_iter().filter_map(Mutex::into_inner).collect())
}

fn for_each_index(own: OwnTask<'_>, count: usize, work: &(dyn Fn(usize) -> Result<()> + Sync)) -> Result<()> {
    let helpers = (count + usize::from(own.is_some())).min(workers()).saturating_sub(1);
    if helpers == 0 {
        own.map_or(Ok(()), catch_panic)?;
        return (0..count).try_for_each(|index| catch_panic(|| work(index)));
    }
    Scope::with_current(|scope| {
        let interrupt = scope.map_or_else(Interrupt::new, |scope| scope.interrupt.clone());
        let stop = Stop { raised: AtomicBool::new(false), outer: scope.and_then(|scope| scope.stop) };
        let remaining = Mutex::new(0..count);
        let failure = Mutex::new(None);
        let fail = |error| {
            failure.lock().get_or_insert(error);
            stop.raised.store(true, Relaxed);
            interrupt.changed.notify_waiters();
        };
        let take_tasks = || {
            Scope::enter(&interrupt, Some(&stop), || {
                while !stop.raised.load(Relaxed) {
                    let Some(index) = remaining.lock().next() else { break };
                    catch_panic(|| work(index)).unwrap_or_else(fail);
                }
            });
        };
        share(&take_tasks, helpers, &interrupt, || {
            if let Some(own) = own {
                Scope::enter(&interrupt, Some(&stop), || catch_panic(own)).unwrap_or_else(fail);
            }
        });
        failure.into_inner().map_or(Ok(()), Err)
    })
}

/// An invitation to run a borrowed closure. It is withdrawn when the owner has run out of tasks.
struct Offer {
    state: Mutex<OfferState>,
    helper_left: Notify,
}

struct OfferState {
    job: Option<&'static (dyn Fn() + Sync)>,
    helping: usize,
}

/// Runs `job` on up to `helpers` other workers, and here after `first`. Neither may panic.
fn share(job: &(dyn Fn() + Sync), helpers: usize, interrupt: &Arc<Interrupt>, first: impl FnOnce()) {
    // SAFETY: helpers use the job only while they are counted, and this function outlasts the count.
    let shared = unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(job) };
    let state = Mutex::new(OfferState { job: Some(shared), helping: 0 });
    let offer = Arc::new(Offer { state, helper_left: Notify::new() });
    TEAM.with(|team| {
        let team = team.get().expect("only a worker has helpers");
        for mailbox in team.mailboxes.iter().cycle().skip(team.me + 1).take(helpers) {
            let (offer, interrupt) = (offer.clone(), interrupt.clone());
            mailbox.spawn(|| help(offer, interrupt));
        }
    });
    first();
    job();
    offer.state.lock().job = None;
    while offer.state.lock().helping > 0 {
        wait(offer.helper_left.notified());
    }
}

async fn help(offer: Arc<Offer>, interrupt: Arc<Interrupt>) {
    on_fiber(&interrupt, || {
        let mut state = offer.state.lock();
        let Some(job) = state.job else { return };
        state.helping += 1;
        drop(state);
        job();
        offer.state.lock().helping -= 1;
        offer.helper_left.notify_one();
    })
    .await;
}
