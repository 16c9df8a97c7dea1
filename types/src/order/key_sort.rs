//! Sorting byte keys as 64-bit numbers.
//!
//! Most bits of real keys are the same in every row. Those that differ are packed, as many as fit, above the row's
//! number, and the numbers are sorted. Rows that are still tied are sorted again in the same way, from where the packing
//! stopped.

use super::SortKeys;

/// So few rows are sorted sooner by comparing their keys.
const FEW_ROWS: usize = 12;

/// The rows in key order. Equal keys keep their order.
pub(super) fn sort_rows(keys: &SortKeys) -> Vec<u32> {
    let mut rows: Vec<u32> = (0..keys.len() as u32).collect();
    let mut packer = Packer { keys, row_bits: keys.len().max(1).ilog2() + 1, entries: Vec::new(), words: Vec::new() };
    let mut pending = vec![(0..rows.len(), 0)];
    while let Some((range, depth)) = pending.pop() {
        let (mut start, rows) = (range.start, &mut rows[range]);
        if rows.len() <= FEW_ROWS {
            rows.sort_by_key(|&row| keys.get(row as usize).get(depth..).unwrap_or_default());
            continue;
        }
        let (rest, row_bits) = (packer.pack(rows, depth), packer.row_bits);
        packer.entries.sort_unstable();
        rows.iter_mut().zip(&packer.entries).for_each(|(row, entry)| *row = (entry & ((1 << row_bits) - 1)) as u32);
        let Some(depth) = rest else { continue };
        for tied in packer.entries.chunk_by(|a, b| (a ^ b) >> row_bits == 0) {
            if tied.len() > 1 {
                pending.push((start..start + tied.len(), depth));
            }
            start += tied.len();
        }
    }
    rows
}

struct Packer<'a> {
    keys: &'a SortKeys,
    row_bits: u32,
    entries: Vec<u64>,
    words: Vec<u64>,
}

impl Packer<'_> {
    /// Fills `entries`. Returns the depth of the first word that they do not hold whole, if the keys have one.
    fn pack(&mut self, rows: &[u32], mut depth: usize) -> Option<usize> {
        let longest = rows.iter().map(|&row| self.keys.get(row as usize).len()).max().unwrap_or(0);
        self.entries.clear();
        self.entries.extend(rows.iter().map(|&row| u64::from(row)));
        let mut free_end = u64::BITS;
        while depth < longest {
            self.words.clear();
            self.words.extend(rows.iter().map(|&row| self.keys.word(row as usize, depth)));
            let first = self.words[0];
            let mut differing = self.words.iter().fold(0, |bits, word| bits | (word ^ first));
            while differing != 0 {
                let top = u64::BITS - differing.leading_zeros();
                let width = (differing << differing.leading_zeros()).leading_ones().min(free_end - self.row_bits);
                if width == 0 {
                    return Some(depth);
                }
                let (from, mask) = (top - width, (1 << width) - 1);
                free_end -= width;
                for (entry, word) in self.entries.iter_mut().zip(&self.words) {
                    *entry |= (word >> from & mask) << free_end;
                }
                differing &= !(mask << from);
            }
            depth += 8;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn random_keys_come_out_as_a_stable_sort_gives_them() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let (longest, letters, shared) = (rng.usize(..40), rng.u8(1..), rng.usize(..20));
            let mut keys = SortKeys::default();
            for _ in 0..rng.usize(..2000) {
                let own: Vec<u8> = (0..rng.usize(..=longest)).map(|_| rng.u8(1..=letters)).collect();
                keys.push(&[&vec![7; shared][..], &own, &[0]].concat());
            }
            let mut expected: Vec<u32> = (0..keys.len() as u32).collect();
            expected.sort_by_key(|&row| keys.get(row as usize));
            assert_eq!(keys.sorted_rows(), expected);
        }
    }
}
