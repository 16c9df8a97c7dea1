//! One operator's share of working memory.

use runtime::memory::Reservation;
use types::Result;

/// The server's account moves in steps of this size, so that small queries never touch it.
const STEP: usize = 256 << 10;

#[derive(Default)]
pub struct Budget {
    limit: usize,
    reservation: Reservation,
}

impl Budget {
    pub fn new(limit: usize) -> Self {
        Self { limit, reservation: Reservation::new() }
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    /// Whether the operator may hold `bytes` in all. If not, it should spill.
    pub fn allows(&mut self, bytes: usize) -> bool {
        let missing = self.settle(bytes);
        bytes <= self.limit && self.reservation.try_grow(missing)
    }

    /// For what cannot spill: past the operator's own limit if need be, but never past the server's.
    pub fn require(&mut self, bytes: usize) -> Result<()> {
        let missing = self.settle(bytes);
        self.reservation.grow(missing)
    }

    /// Gives back what is not needed for `bytes`, and returns what is missing.
    fn settle(&mut self, bytes: usize) -> usize {
        let (needed, held) = (bytes / STEP * STEP, self.reservation.bytes());
        self.reservation.shrink(held.saturating_sub(needed));
        needed.saturating_sub(held)
    }
}
