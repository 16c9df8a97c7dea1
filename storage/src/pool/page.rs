//! Pinned and latched pages.

use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use parking_lot::{RwLockReadGuard, RwLockWriteGuard};
use runtime::NoWait;
use types::Result;

use super::slot::{DIRTY, Frame, RETIRED, Slot};
use super::{Page, Pool, Relation, checksum};
use crate::background::stop_server;
use crate::{Change, Lsn, PageNo, Persistence, WriteId};

/// An empty frame, taken before latching so that nothing need wait afterwards.
pub struct SpareFrame {
    pool: Arc<Pool>,
    frame: Frame,
}

impl SpareFrame {
    pub(super) fn new(pool: Arc<Pool>, frame: Frame) -> Self {
        Self { pool, frame }
    }

    pub(super) fn bytes(&mut self) -> &mut Page {
        // SAFETY: no slot points to the frame.
        unsafe { self.pool.memory.page(self.frame).as_mut() }
    }

    pub(super) fn into_frame(mut self) -> Frame {
        std::mem::take(&mut self.frame)
    }
}

impl Drop for SpareFrame {
    fn drop(&mut self) {
        if self.frame != 0 {
            self.pool.release(self.frame);
        }
    }
}

/// Keeps a page cached, and one frame of it in place.
pub struct PinnedPage {
    relation: NonNull<Relation>,
    slot: NonNull<Slot>,
    bytes: NonNull<Page>,
    frame: Frame,
    number: PageNo,
}

// SAFETY: the relation and the slot are `Sync`, and the bytes are reached only under the latch or as a raw pointer.
unsafe impl Send for PinnedPage {}
// SAFETY: as above.
unsafe impl Sync for PinnedPage {}

impl PinnedPage {
    /// # Safety
    /// The caller hands over a pin that it took on `frame` in the page's slot.
    #[inline]
    pub(super) unsafe fn adopt(relation: &Relation, slot: &Slot, number: PageNo, frame: Frame) -> Self {
        Self { relation: relation.into(), slot: slot.into(), bytes: relation.pool.memory.page(frame), frame, number }
    }

    #[inline]
    fn relation(&self) -> &Relation {
        // SAFETY: a pinned page stays cached, and its frame's owner keeps the relation alive.
        unsafe { self.relation.as_ref() }
    }

    /// The reference is valid only while the page is pinned.
    #[inline]
    fn slot(&self) -> &'static Slot {
        // SAFETY: the slot lives as long as the relation. The guards drop their latch before their pin.
        unsafe { self.slot.as_ref() }
    }

    #[inline]
    pub fn number(&self) -> PageNo {
        self.number
    }

    /// The frame that this pin's last latch saw, for reading without the latch those bytes that are never changed
    /// in place.
    #[inline]
    pub fn as_ptr(&self) -> *const u8 {
        self.bytes.as_ptr().cast()
    }

    #[inline]
    pub fn read(mut self) -> ReadGuard {
        let latch = self.slot().latch.read();
        self.catch_up();
        ReadGuard { _latch: latch, _no_wait: NoWait::begin(), pin: self }
    }

    #[inline]
    pub fn write(self) -> WriteGuard {
        WriteGuard::new(self.slot().latch.write(), self)
    }

    pub fn try_write(self) -> Result<WriteGuard, Self> {
        match self.slot().latch.try_write() {
            Some(latch) => Ok(WriteGuard::new(latch, self)),
            None => Err(self),
        }
    }

    /// Moves the pin to the page's current frame, which the caller's latch holds still.
    #[inline]
    fn catch_up(&mut self) {
        if self.slot().load().frame() != self.frame {
            let (Ok(state) | Err(state)) = self.slot().update(|state| Some(state.pinned()));
            // SAFETY: the update took a pin on that frame.
            *self = unsafe { Self::adopt(self.relation(), self.slot(), self.number, state.frame()) };
        }
    }

    /// Tells the pool that a large scan read this page and will not want it again.
    pub(crate) fn reuse_soon(&self) {
        _ = self.slot().update(|state| Some(state.aged()));
        self.relation().pool.reuse_soon(self.frame);
    }

    #[cold]
    fn count_retired_pin(&self, change: i32) {
        // Clearing the flag lets the page, and with it the relation, go.
        let relation = self.relation().share();
        let mut retired = relation.pool.retired.lock();
        let key = self.slot.addr().get();
        let frames = retired.get_mut(&key).expect("a pinned frame is current or retired");
        let index = frames.iter().position(|&(frame, _)| frame == self.frame).expect("the frame is retired");
        frames[index].1 = frames[index].1.wrapping_add_signed(change);
        if frames[index].1 == 0 {
            frames.swap_remove(index);
            if frames.is_empty() {
                retired.remove(&key);
                self.slot().clear(RETIRED);
            }
            drop(retired);
            relation.pool.release(self.frame);
        }
    }
}

impl Clone for PinnedPage {
    fn clone(&self) -> Self {
        if self.slot().update(|state| (state.frame() == self.frame).then(|| state.pinned())).is_err() {
            self.count_retired_pin(1);
        }
        Self { ..*self }
    }
}

impl Drop for PinnedPage {
    #[inline]
    fn drop(&mut self) {
        if self.slot().update(|state| (state.frame() == self.frame).then(|| state.unpinned())).is_err() {
            self.count_retired_pin(-1);
        }
    }
}

/// A page under a shared latch. Nothing may wait while it is held.
pub struct ReadGuard {
    _latch: RwLockReadGuard<'static, ()>,
    _no_wait: NoWait,
    pin: PinnedPage,
}

/// A page under an exclusive latch. Nothing may wait while it is held, and every change must be logged.
pub struct WriteGuard {
    _no_panic: NoPanic,
    _latch: RwLockWriteGuard<'static, ()>,
    _no_wait: NoWait,
    pin: PinnedPage,
}

struct NoPanic;

impl Drop for NoPanic {
    #[inline]
    fn drop(&mut self) {
        if std::thread::panicking() {
            stop_server("a page was left half changed");
        }
    }
}

macro_rules! guard_methods {
    ($guard:ty) => {
        impl $guard {
            #[inline]
            pub fn number(&self) -> PageNo {
                self.pin.number
            }

            /// Grows with every logged change, on unlogged relations too, so it serves as the page's version.
            #[inline]
            pub fn lsn(&self) -> Lsn {
                checksum::lsn(self)
            }

            #[inline]
            pub fn unlatch(self) -> PinnedPage {
                self.pin
            }
        }

        impl Deref for $guard {
            type Target = Page;

            #[inline]
            fn deref(&self) -> &Page {
                // SAFETY: the latch keeps other writers out.
                unsafe { self.pin.bytes.as_ref() }
            }
        }
    };
}

guard_methods!(ReadGuard);
guard_methods!(WriteGuard);

impl DerefMut for WriteGuard {
    #[inline]
    fn deref_mut(&mut self) -> &mut Page {
        // SAFETY: the latch is exclusive. Unlatched readers answer for touching only bytes that do not change.
        unsafe { self.pin.bytes.as_mut() }
    }
}

impl WriteGuard {
    #[inline]
    fn new(latch: RwLockWriteGuard<'static, ()>, mut pin: PinnedPage) -> Self {
        pin.catch_up();
        Self { _no_panic: NoPanic, _latch: latch, _no_wait: NoWait::begin(), pin }
    }

    fn is_only_pin(&self) -> bool {
        // Whoever pins the page from now on has to latch it before reading.
        self.pin.slot().load().pins() == 1
    }

    /// Makes sure that nobody else can see these bytes, so that they may be moved. Returns false if that takes a
    /// frame and none is free.
    #[must_use]
    pub fn unshare(&mut self) -> bool {
        self.is_only_pin() || self.pin.relation().try_spare_frame().map(|spare| self.unshare_with(spare)).is_some()
    }

    pub fn unshare_with(&mut self, mut spare: SpareFrame) {
        if self.is_only_pin() {
            return;
        }
        spare.bytes().copy_from_slice(&self[..]);
        let (old, new) = (self.pin.frame, spare.into_frame());
        let relation = self.pin.relation().share();
        let pool = &relation.pool;
        *pool.owners.get(new).lock() = Some((relation.clone(), self.pin.number));
        let mut retired = pool.retired.lock();
        let (Ok(before) | Err(before)) =
            self.pin.slot().update(|state| Some(state.moved_to(new).with(if state.pins() > 1 { RETIRED } else { 0 })));
        match before.pins() - 1 {
            0 => pool.release(old),
            others => retired.entry(self.pin.slot.addr().get()).or_default().push((old, others)),
        }
        (self.pin.frame, self.pin.bytes) = (new, pool.memory.page(new));
    }

    /// Logs a change that has just been made.
    #[inline]
    pub fn log(&mut self, by: WriteId, change: Change<'_>) {
        log_pages(by, &mut [(self, change)]);
    }

    fn mark_dirty(&self) {
        if !self.pin.slot().load().has(DIRTY) {
            self.pin.relation().dirty.fetch_add(1, SeqCst);
            self.pin.slot().set(DIRTY);
        }
    }

    fn is_logged(&self) -> bool {
        self.pin.relation().persistence() == Persistence::Permanent
    }

    /// Repeats the change of the record that ends at `lsn`, unless the page has it already.
    pub(crate) fn redo(&mut self, lsn: Lsn, change: impl FnOnce(&mut Page) -> Result<()>) -> Result<()> {
        if self.lsn() < lsn {
            change(self)?;
            checksum::set_lsn(self, lsn);
            self.mark_dirty();
        }
        Ok(())
    }
}

/// Logs changes that have just been made to several pages, so that after a crash all of them stand or none.
///
/// `by` must be the write id that the changes put on a page, if they put one there.
pub fn log_pages(by: WriteId, changes: &mut [(&mut WriteGuard, Change<'_>)]) {
    // A checkpoint that starts after the record must find the pages dirty.
    changes.iter().for_each(|(guard, _)| guard.mark_dirty());
    let lsn = changes.iter().find(|(guard, _)| guard.is_logged()).map(|(first, _)| {
        let logged = changes.iter().filter(|(guard, _)| guard.is_logged());
        let parts = logged.map(|(guard, change)| (guard.pin.relation().page_id(guard.number()), &***guard, *change));
        first.pin.relation().pool.log.append_pages(by, parts)
    });
    for (guard, _) in changes {
        let version = lsn.filter(|_| guard.is_logged()).unwrap_or(Lsn(guard.lsn().0 + 1));
        checksum::set_lsn(guard, version);
    }
}
