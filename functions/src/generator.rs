//! The generator behind `random()`. After `setseed`, it gives the same numbers as PostgreSQL's.

use std::sync::{Mutex, PoisonError};

use dashu_int::UBig;
use dashu_int::ops::DivRem;

/// A connection's generator. It is seeded when first used.
#[derive(Default)]
pub struct Random(Mutex<Option<Generator>>);

impl Random {
    /// `seed` lies between -1 and 1.
    pub(crate) fn seed(&self, seed: f64) {
        self.with(|generator| *generator = Generator::new((seed * ((1u64 << 52) - 1) as f64) as i64 as u64));
    }

    pub(crate) fn with<R>(&self, draw: impl FnOnce(&mut Generator) -> R) -> R {
        let mut generator = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        draw(generator.get_or_insert_with(|| Generator::new(fastrand::u64(..))))
    }
}

/// Blackman and Vigna's xoroshiro128**.
pub(crate) struct Generator(u64, u64);

/// PostgreSQL holds a numeric in groups of four digits.
const GROUP: u64 = 10_000;

impl Generator {
    /// SplitMix64 spreads the seed over the state.
    fn new(seed: u64) -> Self {
        let spread = |step: u64| {
            let mut bits = seed.wrapping_add(step.wrapping_mul(0x9e37_79b9_7f4a_7c15));
            bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
            bits ^ bits >> 31
        };
        Self(spread(1), spread(2))
    }

    #[inline]
    fn bits(&mut self) -> u64 {
        let (first, both) = (self.0, self.0 ^ self.1);
        *self = Self(first.rotate_left(24) ^ both ^ both << 16, both.rotate_left(37));
        first.wrapping_mul(5).rotate_left(7).wrapping_mul(9)
    }

    /// At least 0 and below 1.
    #[inline]
    pub fn fraction(&mut self) -> f64 {
        (self.bits() >> 12) as f64 * f64::EPSILON
    }

    /// From 0 to `most`, inclusive.
    pub fn up_to(&mut self, most: u64) -> u64 {
        if most == 0 {
            return 0;
        }
        loop {
            let drawn = self.bits() >> most.leading_zeros();
            if drawn <= most {
                return drawn;
            }
        }
    }

    /// Like [`Self::up_to`], for the units of a numeric. The draws follow the groups of its digits: the first four
    /// groups together, further ones by fours and then singly, and last a group that the scale cuts short.
    pub fn units_up_to(&mut self, most: &UBig, scale: u16) -> UBig {
        let unused = 10u64.pow(u32::from(scale.next_multiple_of(4) - scale));
        let padded = most * unused;
        let later = padded.to_string().len().div_ceil(4).saturating_sub(4);
        if later == 0 {
            return self.up_to(most.try_into().expect("at most sixteen digits")).into();
        }
        let (leading, _) = padded.div_rem(UBig::from(GROUP).pow(later));
        let (leading, whole) = (u64::try_from(leading).expect("sixteen digits"), later - usize::from(unused > 1));
        loop {
            let mut units = UBig::from(self.up_to(leading));
            for _ in 0..whole / 4 {
                let four = self.up_to(GROUP.pow(4) - 1);
                let reversed = (0..4).fold(0, |sum, place| sum * GROUP + four / GROUP.pow(place) % GROUP);
                units = units * GROUP.pow(4) + reversed;
            }
            for size in std::iter::repeat_n(GROUP, whole % 4).chain((unused > 1).then_some(GROUP / unused)) {
                units = units * size + self.up_to(size - 1);
            }
            if units <= *most {
                return units;
            }
        }
    }
}
