//! Integers as few bytes that sort as the integers do, for keys that are stored.
//!
//! The first byte is also the column's marker. It is a small integer itself, or else says how many bytes follow: the
//! low ones of the value, big-endian.

/// Markers below this are for negative values, the longest first.
const ZERO: u8 = 9;
/// Markers from this on are for the values that do not fit in one, the shortest first.
const ONE_BYTE: u8 = 238;
const LAST: u8 = ONE_BYTE + 7;

#[inline(always)]
pub(super) fn write(value: i64, out: &mut Vec<u8>) {
    if (0..i64::from(ONE_BYTE - ZERO)).contains(&value) {
        return out.push(ZERO + value as u8);
    }
    let count = 8 - ((value ^ (value >> 63) | 1).leading_zeros() / 8) as u8;
    let mut bytes = [if value < 0 { ZERO - count } else { ONE_BYTE + count - 1 }; 9];
    bytes[1..].copy_from_slice(&(value << (64 - 8 * count)).to_be_bytes());
    out.extend_from_slice(&bytes);
    out.truncate(out.len() - usize::from(8 - count));
}

/// How many bytes follow this marker.
#[inline(always)]
pub(super) fn bytes_after(marker: u8) -> usize {
    usize::from(match marker {
        1..ZERO => ZERO - marker,
        ONE_BYTE..=LAST => marker - ONE_BYTE + 1,
        _ => 0,
    })
}

/// `None` if the marker is a NULL's.
#[inline(always)]
pub(super) fn read(bytes: &[u8]) -> Option<i64> {
    let append =
        |start: i64| bytes[1..=bytes_after(bytes[0])].iter().fold(start, |all, &byte| all << 8 | i64::from(byte));
    match bytes[0] {
        1..ZERO => Some(append(-1)),
        marker @ ZERO..ONE_BYTE => Some((marker - ZERO).into()),
        ONE_BYTE..=LAST => Some(append(0)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_around_every_power_of_two_sort_and_read_back() {
        let near = |value: i64| (-2..=2).map(move |step| value.saturating_add(step));
        let powers = (0..64).flat_map(|bit| [1 << bit, (1i64 << bit).wrapping_neg()]);
        let mut values: Vec<i64> = powers.chain([i64::MAX, 228]).flat_map(near).collect();
        values.sort_unstable();
        values.dedup();
        let mut previous = Vec::new();
        for value in values {
            let mut bytes = Vec::new();
            write(value, &mut bytes);
            assert!(previous < bytes, "{value}");
            assert_eq!((read(&bytes), 1 + bytes_after(bytes[0])), (Some(value), bytes.len()));
            previous = bytes;
        }
    }
}
