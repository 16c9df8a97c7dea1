//! A position in a query's rows, which portals and SQL cursors both have.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use executor::{Budget, Spool};
use parking_lot::Mutex;
use parser::ast::FetchDirection;
use types::{Batch, Oid, Result, Value, bail, error};

use crate::plan::Running;

/// A row of `pg_cursors`.
#[derive(Clone)]
pub(crate) struct CursorRow {
    pub name: String,
    pub statement: String,
    pub is_holdable: bool,
    pub is_binary: bool,
    pub is_scrollable: bool,
    pub creation_time: i64,
}

/// What the connection's other statements can see of a cursor.
pub(crate) struct CursorListing {
    pub row: CursorRow,
    /// For `WHERE CURRENT OF`, each row ends with a `ctid` and a `tableoid` of some tables. Each is listed for both.
    pub tables: Vec<Oid>,
    pub locks_rows: bool,
    /// It has outlived its transaction, so its rows' places may have gone to others.
    pub is_held: AtomicBool,
    pub current: Mutex<Option<Vec<Value>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scrolling {
    Never,
    /// Rows are not kept until the first step backwards, which runs the query again.
    OnDemand,
    Spooled,
}

pub(crate) struct Cursor {
    /// Until every row is in the spool.
    running: Option<Running>,
    /// The rows read so far, but for the first `unspooled`.
    spool: Option<Spool>,
    unspooled: u64,
    scrolling: Scrolling,
    work_mem: usize,
    /// The number of the current row, from 1. After the last row it is one more than that row's.
    position: u64,
    is_after_last: bool,
    pub listing: Option<Arc<CursorListing>>,
}

type Each<'a> = dyn FnMut(Batch) -> Result<()> + 'a;

impl Cursor {
    pub fn new(running: Running, scrolling: Scrolling, work_mem: usize) -> Self {
        let spool = (scrolling == Scrolling::Spooled).then(|| Spool::new(Budget::new(work_mem)));
        Self { running: Some(running), spool, scrolling, work_mem, ..Self::empty() }
    }

    pub fn over(spool: Spool) -> Self {
        Self { spool: Some(spool), ..Self::empty() }
    }

    fn empty() -> Self {
        Self {
            running: None,
            spool: None,
            unspooled: 0,
            scrolling: Scrolling::Never,
            work_mem: 0,
            position: 0,
            is_after_last: false,
            listing: None,
        }
    }

    pub fn running(&self) -> Option<&Running> {
        self.running.as_ref()
    }

    /// Reads the rest of the query, so that the cursor can outlive its transaction.
    pub fn materialize(&mut self) -> Result<()> {
        self.listing.iter().for_each(|listing| listing.is_held.store(true, Relaxed));
        match self.scrolling {
            _ if self.spool.is_some() || self.running.is_none() => {}
            Scrolling::Never => {
                self.unspooled = self.position - u64::from(self.is_after_last);
                self.spool = Some(Spool::new(Budget::new(self.work_mem)));
            }
            _ => self.start_spooling()?,
        }
        self.fill(u64::MAX)
    }

    fn start_spooling(&mut self) -> Result<()> {
        self.spool = Some(Spool::new(Budget::new(self.work_mem)));
        self.running.as_mut().map_or(Ok(()), Running::rewind)
    }

    /// Spools up to this row, if there is one.
    fn fill(&mut self, last: u64) -> Result<()> {
        while let (Some(running), Some(spool)) = (&mut self.running, &mut self.spool) {
            let missing = last.saturating_sub(self.unspooled + spool.rows());
            if missing == 0 {
                break;
            }
            match running.next(usize::try_from(missing).unwrap_or(usize::MAX))? {
                Some(batch) => spool.push(batch)?,
                None => self.running.take().map(Running::finish).transpose().map(drop)?,
            }
        }
        Ok(())
    }

    /// Gives the number of rows fetched.
    pub fn fetch(&mut self, direction: FetchDirection, each: &mut Each) -> Result<u64> {
        let skip: &mut Each = &mut |_| Ok(());
        match direction {
            FetchDirection::Forward(0) | FetchDirection::Backward(0) | FetchDirection::Relative(0) => {
                if self.position == 0 || self.is_after_last {
                    return Ok(0);
                }
                self.backward(1, skip)?;
                self.forward(1, each)
            }
            FetchDirection::Forward(count @ 1..) | FetchDirection::Backward(count @ ..0) => {
                self.forward(count.unsigned_abs(), each)
            }
            FetchDirection::Forward(count) | FetchDirection::Backward(count) => {
                self.backward(count.unsigned_abs(), each)
            }
            FetchDirection::Relative(count @ 1..) => {
                self.forward(count as u64 - 1, skip)?;
                self.forward(1, each)
            }
            FetchDirection::Relative(count) => {
                self.backward(count.unsigned_abs() - 1, skip)?;
                self.backward(1, each)
            }
            FetchDirection::Absolute(row @ 0..) => {
                let before = (row as u64).saturating_sub(1);
                if before < self.position {
                    self.allow_backward()?;
                    (self.position, self.is_after_last) = (0, false);
                    self.remember(None);
                }
                self.forward(before - self.position, skip)?;
                self.forward((row > 0).into(), each)
            }
            FetchDirection::Absolute(from_end) => {
                self.forward(u64::MAX, skip)?;
                self.backward(from_end.unsigned_abs() - 1, skip)?;
                self.backward(1, each)
            }
        }
    }

    pub fn forward(&mut self, count: u64, each: &mut Each) -> Result<u64> {
        let mut left = count;
        while left > 0 && !self.is_after_last {
            runtime::check_interrupt()?;
            let batch = self.read_forward(left)?;
            self.remember(batch.as_ref());
            self.is_after_last = batch.is_none();
            self.position += batch.as_ref().map_or(1, |batch| batch.len as u64);
            if let Some(batch) = batch {
                left -= batch.len as u64;
                each(batch)?;
            }
        }
        Ok(count - left)
    }

    /// Steps to the next row if that takes no work, and no batch has to be cut for it.
    pub fn ready_row(&mut self) -> Option<Vec<Value>> {
        let row = self.running.as_mut().filter(|_| self.spool.is_none())?.ready_row()?;
        self.position += 1;
        self.note_current(Some((row.len(), |column| Value::clone(&row[column]))));
        Some(row)
    }

    /// Some of the rows after the current one.
    fn read_forward(&mut self, most: u64) -> Result<Option<Batch>> {
        if self.spool.is_none() {
            let wanted = usize::try_from(most).unwrap_or(usize::MAX);
            return self.running.as_mut().map_or(Ok(None), |running| running.next(wanted));
        }
        if self.spool.as_ref().is_some_and(|spool| self.unspooled + spool.rows() <= self.position) {
            self.fill(self.position + most.min(types::BATCH_ROWS as u64))?;
        }
        Ok(self.spooled(self.position)?.map(|(batch, offset)| {
            let available = (batch.len - offset) as u64;
            batch.slice(offset..offset + available.min(most) as usize)
        }))
    }

    /// The batch that holds the row with this many before it, and the row's place there.
    fn spooled(&self, before: u64) -> Result<Option<(Batch, usize)>> {
        let Some(spool) = &self.spool else { return Ok(None) };
        let row = before - self.unspooled;
        Ok(spool.batch_at(row)?.map(|(batch, first)| (batch, (row - first) as usize)))
    }

    fn allow_backward(&mut self) -> Result<()> {
        if self.scrolling == Scrolling::Never {
            return Err(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "cursor can only scan forward")
                .hint("Declare it with SCROLL option to enable backward scan."));
        }
        if self.spool.is_none() {
            self.start_spooling()?;
            self.fill(self.position)?;
            // A volatile query may give fewer rows the second time.
            let rows = self.spool.as_ref().map_or(0, Spool::rows);
            self.position = self.position.min(rows + 1);
        }
        Ok(())
    }

    fn backward(&mut self, count: u64, each: &mut Each) -> Result<u64> {
        self.allow_backward()?;
        let mut left = count;
        while left > 0 && self.position > 0 {
            runtime::check_interrupt()?;
            self.is_after_last = false;
            let earlier = self.position.checked_sub(2).map(|before| self.spooled(before)).transpose()?.flatten();
            let batch = earlier.map(|(batch, offset)| {
                let rows: Vec<u32> = (0..=offset as u32).rev().take(left.min(u32::MAX.into()) as usize).collect();
                batch.gather(&rows)
            });
            self.remember(batch.as_ref());
            self.position -= batch.as_ref().map_or(self.position, |batch| batch.len as u64);
            if let Some(batch) = batch {
                left -= batch.len as u64;
                each(batch)?;
            }
        }
        Ok(count - left)
    }

    /// The cursor is on the last row of `batch`, or on none.
    fn remember(&self, batch: Option<&Batch>) {
        self.note_current(
            batch.map(|batch| (batch.columns.len(), |column: usize| batch.columns[column].value(batch.len - 1))),
        );
    }

    /// `row` is the current row's width, and a way to its values.
    fn note_current(&self, row: Option<(usize, impl Fn(usize) -> Value)>) {
        let Some(listing) = self.listing.as_ref().filter(|listing| !listing.tables.is_empty()) else { return };
        let mut current = listing.current.lock();
        let Some((width, value)) = row else { return *current = None };
        let places = current.get_or_insert_default();
        places.clear();
        places.extend((width - listing.tables.len()..width).map(value));
    }

    /// Lets the execution be used again.
    pub fn close(self) {
        if let Some(running) = self.running {
            // Only a query that changes rows has anything left to do, and such a one is never suspended.
            _ = running.finish();
        }
    }
}

impl CursorListing {
    /// The `ctid` of the row that the cursor is on, or NULL if that is in another member of the table's family.
    pub fn current_of(&self, database: &catalog::Database, table: &catalog::Table) -> Result<Value> {
        let (cursor, name) = (&self.row.name, &table.name);
        if self.is_held.load(Relaxed) {
            bail!(INVALID_CURSOR_STATE, "cursor \"{cursor}\" is held from a previous transaction");
        }
        let reads_table = |place: &usize| {
            let scanned = self.tables[*place];
            let family = database.table(scanned).and_then(|scanned| database.family(scanned));
            scanned == table.oid || family.is_some_and(|family| family.place_of(table.oid).is_some())
        };
        let places: Vec<usize> = (0..self.tables.len()).step_by(2).filter(reads_table).collect();
        let problem = match (&places[..], self.locks_rows) {
            (&[place], _) => {
                let Some(current) = &*self.current.lock() else {
                    bail!(INVALID_CURSOR_STATE, "cursor \"{cursor}\" is not positioned on a row");
                };
                return Ok(if current[place + 1] == table.oid.into() { current[place].clone() } else { Value::Null });
            }
            ([], true) => "does not have a FOR UPDATE/SHARE reference to",
            (_, true) => "has multiple FOR UPDATE/SHARE references to",
            (_, false) => "is not a simply updatable scan of",
        };
        bail!(INVALID_CURSOR_STATE, "cursor \"{cursor}\" {problem} table \"{name}\"")
    }
}
