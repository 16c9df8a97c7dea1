//! The integer widths that pages store, read and written at any alignment.

use bytemuck::Pod;

pub trait Lane: Pod + Ord + Default {
    const WIDTH: usize = size_of::<Self>();
    const MIN: Self;
    const MAX: Self;

    fn wide(self) -> i128;

    /// Keeps the low bits.
    fn cut(value: i128) -> Self;

    #[inline(always)]
    fn long(self) -> i64 {
        self.wide() as i64
    }

    #[inline(always)]
    fn read(bytes: &[u8], index: usize) -> Self {
        bytemuck::pod_read_unaligned(&bytes[index * Self::WIDTH..][..Self::WIDTH])
    }

    #[inline(always)]
    fn write(self, bytes: &mut [u8], index: usize) {
        bytes[index * Self::WIDTH..][..Self::WIDTH].copy_from_slice(bytemuck::bytes_of(&self));
    }

    /// In a form that the compiler turns into a vector loop.
    #[inline(always)]
    fn each(bytes: &[u8]) -> impl ExactSizeIterator<Item = Self> {
        // SAFETY: each index leaves a whole value within `bytes`, and any bytes are a valid value.
        (0..bytes.len() / Self::WIDTH).map(|index| unsafe { bytes.as_ptr().cast::<Self>().add(index).read_unaligned() })
    }

    /// The values at these indexes, with one bounds check for all.
    #[inline(always)]
    fn pick(bytes: &[u8], indexes: &[u16]) -> impl ExactSizeIterator<Item = Self> {
        let mut highest = 0;
        for &index in indexes {
            highest = highest.max(index);
        }
        assert!(indexes.is_empty() || usize::from(highest) < bytes.len() / Self::WIDTH);
        // SAFETY: every index was just checked, and any bytes are a valid value.
        indexes.iter().map(|&index| unsafe { bytes.as_ptr().cast::<Self>().add(index.into()).read_unaligned() })
    }

    /// Writes values from the start of `bytes`, as many as fit.
    #[inline(always)]
    fn write_all(bytes: &mut [u8], values: impl Iterator<Item = Self>) {
        for (index, value) in (0..bytes.len() / Self::WIDTH).zip(values) {
            // SAFETY: as in `each`.
            unsafe { bytes.as_mut_ptr().cast::<Self>().add(index).write_unaligned(value) };
        }
    }
}

macro_rules! lanes {
    ($($lane:ty),*) => {$(
        impl Lane for $lane {
            const MIN: Self = <$lane>::MIN;
            const MAX: Self = <$lane>::MAX;

            #[inline(always)]
            fn wide(self) -> i128 {
                self.into()
            }

            #[inline(always)]
            fn cut(value: i128) -> Self {
                value as Self
            }
        }
    )*};
}

lanes!(u8, u16, u64, i8, i16, i32, i64, i128);

/// Evaluates the expression with the name bound to the signed integer type of `width` bytes.
macro_rules! with_lane {
    ($width:expr, $lane:ident => $body:expr) => {
        match $width {
            1 => with_lane!(@as i8, $lane, $body),
            2 => with_lane!(@as i16, $lane, $body),
            4 => with_lane!(@as i32, $lane, $body),
            8 => with_lane!(@as i64, $lane, $body),
            _ => with_lane!(@as i128, $lane, $body),
        }
    };
    (@as $ty:ty, $lane:ident, $body:expr) => {{
        type $lane = $ty;
        $body
    }};
}

pub(super) use with_lane;

/// The fewest bytes, as a power of two, that hold the value.
pub fn width_of(value: i128) -> u8 {
    let bits = 129 - (value ^ (value >> 127)).leading_zeros();
    bits.div_ceil(8).next_power_of_two() as u8
}
