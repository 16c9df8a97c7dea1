//! A page's state in the pool, in one word.

use std::sync::atomic::Ordering::{AcqRel, Acquire};

use crate::sync::{AtomicU64, RwLock};

/// The number of a frame, from 1.
pub(super) type Frame = u32;

pub(super) const MAX_FRAMES: usize = FRAME as usize;

const FRAME: u64 = (1 << 30) - 1;
const PIN: u64 = 1 << 30;
const PINS: u64 = ((1 << 26) - 1) * PIN;
const USE: u64 = 1 << 56;
const USES: u64 = 3 * USE;
/// The frame is being filled, and cannot be pinned.
pub(super) const READING: u64 = 1 << 58;
/// Somebody waits for the read.
pub(super) const AWAITED: u64 = 1 << 59;
pub(super) const DIRTY: u64 = 1 << 60;
/// A copy is on its way to disk.
pub(super) const WRITING: u64 = 1 << 61;
/// Earlier frames of the page are still pinned.
pub(super) const RETIRED: u64 = 1 << 62;

/// Sixteen bytes for each page of a relation, so that finding, pinning and latching it touch one cache line.
#[derive(Default)]
#[repr(align(16))]
pub(super) struct Slot {
    word: AtomicU64,
    pub latch: RwLock<()>,
}

impl Slot {
    #[inline]
    pub fn load(&self) -> State {
        State(self.word.load(Acquire))
    }

    /// Applies `change` atomically, unless it declines. Either way, returns the state that it saw.
    #[inline]
    pub fn update(&self, mut change: impl FnMut(State) -> Option<State>) -> Result<State, State> {
        self.word
            .fetch_update(AcqRel, Acquire, |word| change(State(word)).map(|state| state.0))
            .map(State)
            .map_err(State)
    }

    #[inline]
    pub fn set(&self, flags: u64) -> State {
        State(self.word.fetch_or(flags, AcqRel))
    }

    pub fn clear(&self, flags: u64) -> State {
        State(self.word.fetch_and(!flags, AcqRel))
    }

    pub fn replace(&self, state: State) -> State {
        State(self.word.swap(state.0, AcqRel))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct State(u64);

impl State {
    pub const ABSENT: Self = Self(0);

    /// A page that has just arrived. It outlasts one pass of the clock.
    pub fn arrived(frame: Frame, flags: u64) -> Self {
        Self(u64::from(frame) | USE | flags)
    }

    #[inline]
    pub fn frame(self) -> Frame {
        (self.0 & FRAME) as Frame
    }

    #[inline]
    pub fn has(self, flags: u64) -> bool {
        self.0 & flags != 0
    }

    #[inline]
    pub fn is_readable(self) -> bool {
        self.has(FRAME) && !self.has(READING)
    }

    /// The pins on the current frame.
    #[inline]
    pub fn pins(self) -> u32 {
        ((self.0 & PINS) / PIN) as u32
    }

    pub fn is_busy(self) -> bool {
        self.has(PINS | READING | WRITING | RETIRED)
    }

    pub fn uses(self) -> u8 {
        ((self.0 & USES) / USE) as u8
    }

    pub fn was_used(self) -> bool {
        self.has(USES)
    }

    pub fn with(self, flags: u64) -> Self {
        Self(self.0 | flags)
    }

    #[inline]
    pub fn pinned(self) -> Self {
        Self(self.0 + PIN)
    }

    #[inline]
    pub fn unpinned(self) -> Self {
        Self(self.0 - PIN)
    }

    #[inline]
    pub fn used(self) -> Self {
        if self.0 & USES == USES { self } else { Self(self.0 + USE) }
    }

    pub fn aged(self) -> Self {
        if self.was_used() { Self(self.0 - USE) } else { self }
    }

    /// The page on another frame, with one pin.
    pub fn moved_to(self, frame: Frame) -> Self {
        Self(self.0 & !(FRAME | PINS) | u64::from(frame) | PIN)
    }
}
