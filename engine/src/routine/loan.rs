//! Lending a connection to the routines that its statement calls.
//!
//! The executor sees only an [`Environment`], but a routine may run any statement, and so needs the whole connection.
//! Whoever runs a plan therefore lends its [`Context`] for the time, through a chain of links on the fiber's stack.
//! Where nothing has been lent, a routine gets a stand-in: the same transaction and settings, but cursors of its own,
//! and no way to change the catalog.

use std::cell::Cell;
use std::ptr::NonNull;

use planner::bind::RelationLock;
use storage::Snapshot;
use types::{Error, Oid, Result};

use crate::detached::Detached;
use crate::{Connection, Context, Environment};

struct Link<'a> {
    outer: *const (),
    holds: Held<'a>,
}

enum Held<'a> {
    /// Empty while a routine has it.
    Context(Cell<Option<NonNull<Context<'a>>>>),
    /// A query that is running.
    Query(&'a Snapshot, &'a [(Oid, RelationLock)]),
}

#[inline]
fn with_link<R>(holds: Held<'_>, work: impl FnOnce() -> R) -> R {
    let link = Link { outer: runtime::fiber_local(), holds };
    runtime::with_fiber_local((&raw const link).cast(), work)
}

/// Shows `search` the links, innermost first, until it finds something.
#[inline]
fn find_link<R>(mut search: impl FnMut(&Held<'_>) -> Option<R>) -> Option<R> {
    let mut next = runtime::fiber_local();
    // SAFETY: only `with_link` sets the fiber's pointer, to a link that outlives the work during which it is set.
    while let Some(link) = unsafe { next.cast::<Link<'_>>().as_ref() } {
        if let Some(found) = search(&link.holds) {
            return Some(found);
        }
        next = link.outer;
    }
    None
}

impl Context<'_> {
    /// Runs something that may call routines.
    #[inline]
    pub fn lend<R>(&mut self, work: impl FnOnce() -> R) -> R {
        with_link(Held::Context(Cell::new(Some(NonNull::from(self)))), work)
    }
}

/// Runs a step of a query, so that the routines which it calls can share its snapshot and must leave its tables alone.
#[inline]
pub(crate) fn as_query<R>(snapshot: &Snapshot, relations: &[(Oid, RelationLock)], work: impl FnOnce() -> R) -> R {
    with_link(Held::Query(snapshot, relations), work)
}

/// That of the query which made the current call, if one did.
pub(super) fn calling_snapshot() -> Option<Snapshot> {
    find_link(|held| Some(if let Held::Query(snapshot, _) = held { Some(Snapshot::clone(snapshot)) } else { None }))?
}

/// Whether a query that is waiting for the current routine uses the relation.
pub(crate) fn is_used_by_caller(relation: Oid) -> bool {
    let uses = |held: &Held<'_>| matches!(held, Held::Query(_, used) if used.iter().any(|(oid, _)| *oid == relation));
    find_link(|held| uses(held).then_some(())).is_some()
}

/// Gives a statement's functions their connection.
pub(crate) fn with_context<R>(
    environment: &Environment,
    work: impl FnOnce(&mut Context<'_>) -> Result<R>,
) -> Result<R> {
    borrow(|lent| match lent {
        Some(cx) => {
            cx.kept = environment.this.upgrade();
            work(cx)
        }
        None => with_stand_in(environment, work),
    })
}

/// For the lender's own use, between the steps of what it has lent to.
pub(crate) fn with_lender<R>(work: impl FnOnce(&mut Context<'_>) -> Result<R>) -> Result<R> {
    borrow(|lent| work(lent.ok_or_else(|| Error::internal("nothing has been lent"))?))
}

#[inline]
fn borrow<R>(work: impl FnOnce(Option<&mut Context<'_>>) -> R) -> R {
    struct GiveBack<'c, T>(&'c Cell<Option<T>>, Option<T>);
    impl<T> Drop for GiveBack<'_, T> {
        fn drop(&mut self) {
            self.0.set(self.1.take());
        }
    }
    let mut work = Some(work);
    let done = find_link(|held| {
        let Held::Context(lent) = held else { return None };
        let loan = GiveBack(lent, lent.take());
        // SAFETY: `lend` holds the context's only borrow and does not use it, and taking it from the link keeps any
        // other routine from using it meanwhile. The new context has lifetimes of its own, so nothing shorter-lived can
        // be stored in the lender's.
        let lender = loan.1.map(|mut lender| unsafe { lender.as_mut() });
        Some(work.take()?(lender.map(|lender| Context::new(lender.connection, lender.client)).as_mut()))
    });
    done.unwrap_or_else(|| work.expect("the work has not been done")(None))
}

#[cold]
fn with_stand_in<R>(environment: &Environment, work: impl FnOnce(&mut Context<'_>) -> Result<R>) -> Result<R> {
    let (mut connection, mut relay) = (Connection::stand_in(environment), Detached::default());
    let result = work(&mut Context::new(&mut connection, &mut relay));
    // The real connection must still hear what the stand-in has.
    connection.take_news(&mut relay);
    relay.notices.into_iter().for_each(|notice| environment.notice(notice));
    environment.connection.change_settings(|_| Ok(()))?;
    result
}
