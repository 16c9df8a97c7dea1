//! Large values, kept out of line.
//!
//! A value is compressed, cut into chunks, and stored as rows of a second heap. If there are several chunks, the list of
//! their TIDs is stored the same way, until one chunk remains. Chunks are inserted and deleted by the writer of the row
//! that they belong to, so they last exactly as long as it can be seen, and readers need not test their visibility.
//! Versions of a row share the values that an update left alone.

use std::borrow::Cow;
use std::cmp::Reverse;

use types::{Data, Error, Result, Strings, Vector, error};

use super::lane::Lane;
use super::page::HeapPage;
use super::store::Store;
use super::stored::{Cell, StoredColumn};
use crate::{Access, PAGE_SIZE, PageStream, Prefetcher, Tid, Transaction, WriteId};

/// A row's largest values move out until it takes no more than this.
const INLINE_ROW_BYTES: usize = PAGE_SIZE / 4;
/// Four fill a page.
const CHUNK_BYTES: usize = 3720;
const TID_BYTES: usize = 6;
/// Chunks are written this many at a time, which bounds the copies held.
const CHUNKS_AT_ONCE: usize = 256;

#[derive(Clone, Copy)]
pub struct Pointer {
    /// Of the value itself.
    pub len: u32,
    compressed: bool,
    /// How many lists of TIDs lie between `root` and the value.
    depth: u8,
    root: Tid,
}

impl Pointer {
    const BYTES: usize = 6 + TID_BYTES;

    pub fn of(cell: Cell<'_>) -> Option<Self> {
        let Cell::External(bytes) = cell else { return None };
        Some(Self {
            len: i32::read(bytes, 0) as u32,
            compressed: bytes[4] != 0,
            depth: bytes[5],
            root: read_tid(&bytes[6..]),
        })
    }

    fn write(self, out: &mut Vec<u8>) {
        out.extend(self.len.to_le_bytes());
        out.extend([self.compressed.into(), self.depth]);
        write_tid(self.root, out);
    }
}

fn read_tid(bytes: &[u8]) -> Tid {
    Tid::new(i32::read(&bytes[2..], 0) as u32, u16::read(bytes, 0))
}

fn write_tid(tid: Tid, out: &mut Vec<u8>) {
    out.extend(&tid.to_u64().to_le_bytes()[..TID_BYTES]);
}

impl Store {
    pub fn has_large_values(&self) -> bool {
        self.chunks.as_ref().is_some_and(|chunks| chunks.relation.page_count() > 0)
    }

    fn chunks(&self) -> &Store {
        self.chunks.as_ref().expect("a table with text has a heap of chunks")
    }

    /// Replaces the values that make their rows too large with pointers.
    pub fn move_out_of_line(&self, by: WriteId, columns: &mut [StoredColumn<'_>], rows: usize) -> Result<()> {
        let longest = |column: &StoredColumn<'_>| match &column.vector.data {
            Data::Bytes(strings) => strings.views().iter().map(|view| view.len()).max().unwrap_or(0),
            data => data.physical().width().unwrap_or(0),
        };
        if columns.iter().map(longest).sum::<usize>() <= INLINE_ROW_BYTES {
            return Ok(());
        }
        let chosen = choose_large_values(columns, rows);
        for (column, chosen) in columns.iter_mut().zip(chosen).filter(|(_, chosen)| !chosen.is_empty()) {
            column.external.resize(rows, false);
            chosen.into_iter().for_each(|row| column.external[row] = true);
            let mut strings = Strings::with_capacity(rows);
            let mut writer = strings.writer();
            for (value, &external) in column.vector.strings().iter().zip(&column.external) {
                if external && value.len() > Pointer::BYTES {
                    let pointer = self.chunks().write_value(by, value)?;
                    writer.push_with(|out| pointer.write(out));
                } else {
                    writer.push(value);
                }
            }
            column.vector = Cow::Owned(Vector { data: Data::Bytes(strings), nulls: column.vector.nulls.clone() });
        }
        Ok(())
    }

    /// The column with its values in place of its pointers.
    pub fn expand(&self, column: StoredColumn<'_>) -> Result<Vector> {
        if !column.external.contains(&true) {
            return Ok(column.vector.into_owned());
        }
        let mut strings = Strings::with_capacity(column.vector.len());
        let mut writer = strings.writer();
        let cells = || (0..column.vector.len()).map(|row| column.cell(row));
        let pointers: Vec<_> = cells().filter_map(Pointer::of).collect();
        let (mut done, mut loaded) = (0, 0);
        for cell in cells() {
            match Pointer::of(cell) {
                Some(pointer) => {
                    if done == loaded {
                        loaded += self.chunks().load_values(&pointers[done..])?;
                    }
                    done += 1;
                    writer.push_with(|out| self.chunks().read_value(pointer, out))?;
                }
                None => writer.push(cell.bytes()),
            }
        }
        Ok(Vector { data: Data::Bytes(strings), nulls: column.vector.nulls.clone() })
    }

    /// Deletes the chunks of values that no new version keeps.
    pub fn release_values(&self, txn: &Transaction, pointers: &[Pointer]) -> Result<()> {
        let mut loaded = 0;
        for (done, &pointer) in pointers.iter().enumerate() {
            if done == loaded {
                loaded += self.chunks().load_values(&pointers[done..])?;
            }
            let mut tids = vec![pointer.root];
            for _ in 0..pointer.depth {
                let listed = self.chunks().read_list(&tids)?;
                self.chunks().delete(txn, &std::mem::replace(&mut tids, listed), false)?;
            }
            self.chunks().delete(txn, &tids, false)?;
        }
        Ok(())
    }

    fn write_value(&self, by: WriteId, value: &[u8]) -> Result<Pointer> {
        let packed = lz4_flex::block::compress(value);
        let compressed = packed.len() < value.len() - value.len() / 8;
        let mut tids = self.write_chunks(by, if compressed { &packed } else { value })?;
        let mut depth = 0;
        while tids.len() > 1 {
            let mut list = Vec::with_capacity(tids.len() * TID_BYTES);
            tids.into_iter().for_each(|tid| write_tid(tid, &mut list));
            (tids, depth) = (self.write_chunks(by, &list)?, depth + 1);
        }
        Ok(Pointer { len: value.len() as u32, compressed, depth, root: tids[0] })
    }

    fn write_chunks(&self, by: WriteId, bytes: &[u8]) -> Result<Vec<Tid>> {
        let mut tids = Vec::new();
        for part in bytes.chunks(CHUNK_BYTES * CHUNKS_AT_ONCE) {
            runtime::check_interrupt()?;
            let chunks = Vector::from(part.chunks(CHUNK_BYTES).collect::<Strings>());
            let count = chunks.len();
            tids.extend(self.place(by, &[chunks.into()], count)?);
            self.state().activity.count(count, 0, 0);
        }
        Ok(tids)
    }

    /// Starts reading as many of the first values as the pool has room for, a level of lists at a time. Returns how many.
    fn load_values(&self, pointers: &[Pointer]) -> Result<usize> {
        if pointers.len() == 1 || self.relation.cached_pages() >= self.relation.page_count() {
            return Ok(pointers.len());
        }
        let mut pages = 0;
        let fits = |pointer: &&Pointer| {
            pages += pointer.len as usize / PAGE_SIZE + 2;
            pages <= self.relation.pool_pages() / 8
        };
        let mut wanted: Vec<_> =
            pointers.iter().take_while(fits).map(|pointer| (pointer.root, pointer.depth)).collect();
        let count = wanted.len().max(1);
        let mut stream = PageStream::new(self.relation.clone(), Prefetcher::new(), Access::Random);
        while !wanted.is_empty() {
            self.load(&mut stream, &wanted.iter().map(|&(tid, _)| tid).collect::<Vec<_>>())?;
            for (list, depth) in std::mem::take(&mut wanted).into_iter().filter(|&(_, depth)| depth > 0) {
                wanted.extend(self.read_list(&[list])?.into_iter().map(|tid| (tid, depth - 1)));
            }
        }
        Ok(count)
    }

    fn read_value(&self, pointer: Pointer, out: &mut Vec<u8>) -> Result<()> {
        let tids = (0..pointer.depth).try_fold(vec![pointer.root], |tids, _| self.read_list(&tids))?;
        let (start, len) = (out.len(), pointer.len as usize);
        let read = if pointer.compressed {
            let mut packed = Vec::new();
            self.read_chunks(&tids, &mut packed)?;
            out.resize(start + len, 0);
            lz4_flex::block::decompress_into(&packed, &mut out[start..]).ok()
        } else {
            out.reserve(len);
            self.read_chunks(&tids, out)?;
            Some(out.len() - start)
        };
        if read == Some(len) { Ok(()) } else { Err(self.damaged(pointer.root)) }
    }

    fn read_list(&self, tids: &[Tid]) -> Result<Vec<Tid>> {
        let mut list = Vec::new();
        self.read_chunks(tids, &mut list)?;
        Ok(list.chunks_exact(TID_BYTES).map(read_tid).collect())
    }

    fn read_chunks(&self, tids: &[Tid], out: &mut Vec<u8>) -> Result<()> {
        let pages = || tids.chunk_by(|a, b| a.page == b.page);
        let mut stream = (pages().count() > 2).then(|| {
            let mut stream = PageStream::new(self.relation.clone(), Prefetcher::new(), Access::Random);
            pages().for_each(|tids| stream.push(tids[0].page));
            stream
        });
        for tids in pages() {
            runtime::check_interrupt()?;
            let streamed = stream.as_mut().map_or(Ok(None), PageStream::next_page)?;
            let page = HeapPage(streamed.map_or_else(|| self.relation.pin(tids[0].page), Ok)?.read());
            for &tid in tids {
                if !page.state(tid.slot.into()).is_row() {
                    return Err(self.damaged(tid));
                }
                out.extend_from_slice(page.columns().get(0).cell(tid.slot.into()).bytes());
            }
        }
        Ok(())
    }

    fn damaged(&self, tid: Tid) -> Error {
        let file = self.relation.file().0;
        error!(DATA_CORRUPTED, "the out-of-line value at ({},{}) of file {file} is damaged", tid.page, tid.slot)
    }
}

/// For each column, the rows whose values must move out.
fn choose_large_values(columns: &[StoredColumn<'_>], rows: usize) -> Vec<Vec<usize>> {
    let fixed: usize = columns.iter().filter_map(|column| column.vector.physical().width()).sum();
    let (mut chosen, mut values) = (vec![Vec::new(); columns.len()], Vec::new());
    for row in 0..rows {
        values.clear();
        values.extend(columns.iter().enumerate().filter_map(|(index, column)| match &column.vector.data {
            Data::Bytes(strings) => Some((Reverse(strings.views()[row].len()), index)),
            _ => None,
        }));
        let mut size = fixed + values.iter().map(|&(Reverse(len), _)| len).sum::<usize>();
        if size > INLINE_ROW_BYTES {
            values.sort_unstable();
        }
        for &(Reverse(len), index) in &values {
            if size <= INLINE_ROW_BYTES || len <= Pointer::BYTES {
                break;
            }
            chosen[index].push(row);
            size -= len - Pointer::BYTES;
        }
    }
    chosen
}
