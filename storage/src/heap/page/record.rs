//! The heap's log record: a list of steps on one page, each of which adds a row or ends one.
//!
//! Other changes are logged as bytes or as an image.

use smallvec::SmallVec;
use types::{Result, error};

use super::{HeapPage, State};
use crate::heap::lane::width_of;
use crate::heap::stored::{Cell, Cells};
use crate::{Page, Tid, WriteId};

const PUT: u8 = 1;
const END: u8 = 2;

/// A cell's first byte. From 1 to 16 it is the width of an integer.
const NULL: u8 = 0;
const BYTES: u8 = 32;
const EXTERNAL: u8 = 33;

#[derive(Default)]
pub struct Record(SmallVec<[u8; 256]>);

impl Record {
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn put(&mut self, slot: usize, state: State, inserter_number: u8, cells: &[Cell<'_>]) {
        self.step(PUT, slot, state.0);
        self.0.push(inserter_number);
        for cell in cells {
            match *cell {
                Cell::Null => self.0.push(NULL),
                Cell::Integer(value) => {
                    let width = width_of(value);
                    self.0.push(width);
                    self.0.extend_from_slice(&value.to_le_bytes()[..width.into()]);
                }
                Cell::Bytes(bytes) | Cell::External(bytes) => {
                    let [low, high] = (bytes.len() as u16).to_le_bytes();
                    self.0.extend_from_slice(&[
                        if matches!(cell, Cell::Bytes(_)) { BYTES } else { EXTERNAL },
                        low,
                        high,
                    ]);
                    self.0.extend_from_slice(bytes);
                }
            }
        }
    }

    pub fn end(&mut self, slot: usize, flags: u8, successor: Tid) {
        self.step(END, slot, flags);
        if flags & State::REPLACED != 0 {
            self.0.extend_from_slice(&successor.to_u64().to_le_bytes()[..6]);
        }
    }

    fn step(&mut self, kind: u8, slot: usize, state: u8) {
        self.0.extend_from_slice(&[kind, slot as u8, (slot >> 8) as u8, state]);
    }
}

pub fn redo(page: &mut Page, by: WriteId, mut payload: &[u8]) -> Result<()> {
    let mut page = HeapPage(page);
    while !payload.is_empty() {
        redo_step(&mut page, by, &mut payload)
            .ok_or_else(|| error!(DATA_CORRUPTED, "a heap log record does not match its page"))?;
    }
    Ok(())
}

fn redo_step(page: &mut HeapPage<&mut Page>, by: WriteId, payload: &mut &[u8]) -> Option<()> {
    let (kind, slot, state) =
        (unsigned(payload, 1)? as u8, unsigned(payload, 2)? as usize, unsigned(payload, 1)? as u8);
    match kind {
        PUT => {
            let number = unsigned(payload, 1)? as u8;
            let cells: Cells<'_> = (0..page.columns().count()).map(|_| cell(payload)).collect::<Option<_>>()?;
            (slot == page.next_slot() && page.has_room(slot, &cells)).then(|| {
                page.put_cells(slot, &cells);
                page.start_row(slot, State(state), if number == 0 { WriteId::FROZEN } else { by }, number);
            })
        }
        END => {
            let successor = unsigned(payload, if state & State::REPLACED != 0 { 6 } else { 0 })?;
            page.state(slot).is_row().then(|| page.end(slot, by, state, Tid::from_u64(successor as u64)))
        }
        _ => None,
    }
}

fn cell<'a>(payload: &mut &'a [u8]) -> Option<Cell<'a>> {
    Some(match unsigned(payload, 1)? as u8 {
        NULL => Cell::Null,
        width @ 1..=16 => {
            let unused = 128 - 8 * u32::from(width);
            Cell::Integer((unsigned(payload, width.into())? as i128) << unused >> unused)
        }
        tag => {
            let len = unsigned(payload, 2)? as usize;
            let bytes = payload.split_off(..len)?;
            if tag == BYTES { Cell::Bytes(bytes) } else { Cell::External(bytes) }
        }
    })
}

fn unsigned(payload: &mut &[u8], width: usize) -> Option<u128> {
    Some(payload.split_off(..width)?.iter().rev().fold(0, |value, &byte| value << 8 | u128::from(byte)))
}
