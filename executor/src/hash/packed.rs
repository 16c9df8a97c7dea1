//! Keys of any types, as a few words for each row.
//!
//! Rows with different words have different keys. Rows with the same words have the same keys, unless a string is too
//! long to be held in its words: those hold its hash, and the bytes decide.

use std::borrow::Cow;
use std::hash::{BuildHasher, Hasher};
use std::sync::{Arc, LazyLock};

use foldhash::fast::FixedState;
use types::order::{compares_as_stored, equatable};
use types::{Column, Data, Physical, Type, Vector, oid};

/// Random, so that nobody can choose keys that collide.
static SEED: LazyLock<u64> = LazyLock::new(|| fastrand::u64(..));

const SHORT_PADDED: usize = 16;

#[derive(Clone, Copy)]
struct Field {
    ty: Type,
    bits: usize,
    /// In bits from the row's start. A field of up to 64 bits lies within one word.
    offset: usize,
    /// The bit that says NULL. Text needs none: it has words to spare for that.
    null_flag: Option<usize>,
}

#[derive(Clone)]
pub(crate) struct KeyLayout {
    fields: Vec<Field>,
    /// NULL is a key like any other.
    with_nulls: bool,
    width: usize,
}

#[derive(Default)]
pub(crate) struct PackedKeys {
    /// Row after row.
    pub words: Vec<u64>,
    pub width: usize,
    pub hashes: Vec<u64>,
    /// The comparable form of each key that may hold a long string.
    pub strings: Vec<Column>,
    pub has_long_strings: bool,
}

fn bits_of(ty: Type) -> usize {
    match ty.physical() {
        // One character is at most four bytes, none of them zero.
        _ if ty.max_characters() == Some(1) && is_equal_as_stored(ty) => 32,
        _ if ty.oid() == oid::FLOAT4 => 64,
        Physical::Bytes => 128,
        physical => physical.width().map_or(128, |bytes| bytes * 8),
    }
}

impl KeyLayout {
    /// Without `with_nulls`, the words of a row with a NULL key mean nothing.
    pub fn new(types: &[Type], with_nulls: bool) -> Self {
        let types = types.iter().map(|ty| ty.with_collation(ty.collation().for_equality()));
        let mut fields: Vec<Field> =
            types.map(|ty| Field { ty, bits: bits_of(ty), offset: 0, null_flag: None }).collect();
        let mut widest_first: Vec<&mut Field> = fields.iter_mut().collect();
        widest_first.sort_by_key(|field| std::cmp::Reverse(field.bits));
        let mut end = 0;
        for field in widest_first {
            field.offset = end;
            end += field.bits;
        }
        let is_text = |ty: Type| ty.physical() == Physical::Bytes && compares_as_stored(ty) || ty.is(Type::BPCHAR);
        for field in fields.iter_mut().filter(|field| with_nulls && !is_text(field.ty)) {
            field.null_flag = Some(end);
            end += 1;
        }
        Self { fields, with_nulls, width: end.div_ceil(64).max(1) }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// For each key, where [`PackedKeys::strings`] has its very values, if it does.
    pub fn verbatim_strings(&self) -> impl Iterator<Item = Option<usize>> {
        self.fields.iter().scan(0, |strings, field| {
            let (position, is_string) = (*strings, field.is_string());
            *strings += usize::from(is_string);
            Some((is_string && is_equal_as_stored(field.ty)).then_some(position))
        })
    }

    pub fn pack(&self, keys: &[Column], rows: usize) -> PackedKeys {
        let width = self.width;
        let mut packed = PackedKeys { words: vec![0; rows * width], width, ..PackedKeys::default() };
        for (field, key) in self.fields.iter().zip(keys) {
            let values = hashable(field.ty, key);
            if rows > 0 {
                packed.has_long_strings |= field.write(&values, &mut packed.words, width);
            }
            if let Some(nulls) = values.nulls.as_ref().filter(|_| self.with_nulls) {
                let rows = packed.words.chunks_exact_mut(width).zip(nulls);
                rows.filter(|(_, null)| **null).for_each(|(row, _)| field.write_null(row));
            }
            if field.is_string() {
                packed.strings.push(match values {
                    Cow::Borrowed(_) => key.clone(),
                    Cow::Owned(values) => Arc::new(values),
                });
            }
        }
        let seed = *SEED;
        packed.hashes = match width {
            1 => packed.words.iter().map(|&word| mix(seed, word)).collect(),
            2 => packed.words.as_chunks().0.iter().map(|&[first, second]| mix(mix(seed, first), second)).collect(),
            _ => packed
                .words
                .chunks_exact(width)
                .map(|row| row.iter().fold(seed, |hash, &word| mix(hash, word)))
                .collect(),
        };
        packed
    }
}

/// Like [`equatable`], with shortcuts for keys that all have one modifier.
fn hashable(ty: Type, key: &Vector) -> Cow<'_, Vector> {
    if is_equal_as_stored(ty) {
        Cow::Borrowed(key)
    } else if ty.is(Type::NUMERIC) && ty.physical() == Physical::Bytes {
        Cow::Owned(types::numeric::trimmed_forms(key))
    } else {
        equatable(ty, key)
    }
}

/// Values that are padded to one length are equal when their bytes are, and only long ones gain by a trim.
fn is_equal_as_stored(ty: Type) -> bool {
    let is_short = ty.is(Type::BPCHAR) && ty.max_characters().is_some_and(|most| most <= SHORT_PADDED);
    is_short && ty.collation().orders_by_bytes() || ty.physical() == Physical::Bytes && compares_as_stored(ty)
}

/// Without the length that `Hash` would add, since the first word has it.
#[inline(always)]
fn hash_text(hasher: &FixedState, text: &[u8]) -> u64 {
    let mut hasher = hasher.build_hasher();
    hasher.write(text);
    hasher.finish()
}

#[inline(always)]
fn mix(hash: u64, word: u64) -> u64 {
    let product = u128::from(hash ^ word) * 0x9e37_79b9_7f4a_7c15;
    (product as u64 ^ (product >> 64) as u64).wrapping_mul(0xd6e8_feb8_6659_fd93)
}

impl Field {
    fn is_string(self) -> bool {
        self.bits == 128 && self.ty.physical() == Physical::Bytes
    }

    /// Returns whether a string was too long for its words.
    fn write(self, values: &Vector, words: &mut [u64], width: usize) -> bool {
        #[inline(always)]
        fn narrow<T: Copy>(words: &mut [u64], width: usize, shift: usize, values: &[T], bits: impl Fn(T) -> u64) {
            if width == 1 {
                return words.iter_mut().zip(values).for_each(|(word, &value)| *word |= bits(value) << shift);
            }
            words.chunks_mut(width).zip(values).for_each(|(row, &value)| row[0] |= bits(value) << shift);
        }
        let (words, shift) = (&mut words[self.offset / 64..], self.offset % 64);
        match &values.data {
            Data::Bool(values) => narrow(words, width, shift, values, u64::from),
            Data::I16(values) => narrow(words, width, shift, values, |value| u64::from(value as u16)),
            Data::I32(values) => narrow(words, width, shift, values, |value| u64::from(value as u32)),
            Data::I64(values) | Data::Decimal(values, _) => narrow(words, width, shift, values, |value| value as u64),
            Data::I128(values) => {
                for (row, &value) in words.chunks_mut(width).zip(values) {
                    row[..2].copy_from_slice(&[value as u64, (value >> 64) as u64]);
                }
            }
            Data::Bytes(strings) if self.bits == 32 => {
                narrow(words, width, shift, strings.views(), |view| view.words()[0] >> 32)
            }
            Data::Bytes(strings) => {
                let (hasher, mut any_long) = (FixedState::with_seed(*SEED), false);
                for (index, (row, view)) in words.chunks_mut(width).zip(strings.views()).enumerate() {
                    row[..2].copy_from_slice(&view.words());
                    if !view.is_inline() {
                        (row[1], any_long) = (hash_text(&hasher, strings.get(index)), true);
                    }
                }
                return any_long;
            }
            Data::F32(_) | Data::F64(_) => unreachable!("comparable vectors hold no floats"),
        }
        false
    }

    /// No character is all ones, and no string is that long.
    fn write_null(self, row: &mut [u64]) {
        match self.bits {
            128 => row[self.offset / 64..][..2].fill(u64::MAX),
            bits => row[self.offset / 64] |= u64::MAX >> (64 - bits) << (self.offset % 64),
        }
        self.null_flag.into_iter().for_each(|flag| row[flag / 64] |= 1 << (flag % 64));
    }
}

impl PackedKeys {
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[u64] {
        &self.words[row * self.width..][..self.width]
    }

    /// For two rows whose words are the same.
    #[inline(always)]
    pub fn same_strings<'a>(&self, row: usize, others: impl IntoIterator<Item = &'a Vector>, other_row: usize) -> bool {
        let same = |(ours, theirs): (&Column, &Vector)| {
            ours.is_null(row) || ours.strings().equals(row, theirs.strings(), other_row)
        };
        self.strings.iter().zip(others).all(same)
    }
}
