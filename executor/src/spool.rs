//! Batches kept for later, in memory or in a temporary file.

use std::sync::Arc;

use parking_lot::Mutex;
use runtime::TempFile;
use types::{Batch, Result, Vector};

use crate::operator::Operator;
use crate::{Budget, Context};

/// Several spools may share one file, so that many partitions or runs need only one descriptor.
#[derive(Clone, Default)]
pub(crate) struct SpillFile(Option<Arc<TempFile>>);

#[derive(Clone)]
pub(crate) enum Stored {
    Memory(Batch),
    Disk { file: Arc<TempFile>, offset: u64, bytes: usize, len: usize },
}

impl SpillFile {
    pub fn write(&mut self, batch: &Batch) -> Result<Stored> {
        let file = match &self.0 {
            Some(file) => file.clone(),
            None => self.0.insert(Arc::new(TempFile::new()?)).clone(),
        };
        let mut bytes = Vec::new();
        batch.columns.iter().for_each(|column| column.pack(&mut bytes));
        Ok(Stored::Disk { offset: file.append(&bytes)?, file, bytes: bytes.len(), len: batch.len })
    }

    pub fn bytes(&self) -> u64 {
        self.0.as_ref().map_or(0, |file| file.len())
    }
}

impl Stored {
    pub fn read(&self) -> Result<Batch> {
        match self {
            Self::Memory(batch) => Ok(batch.clone()),
            Self::Disk { file, offset, bytes, len } => {
                let mut buffer = vec![0; *bytes];
                file.read_at(*offset, &mut buffer)?;
                let mut rest = &buffer[..];
                Ok(Batch::from_vectors(
                    std::iter::from_fn(|| (!rest.is_empty()).then(|| Vector::unpack(&mut rest))),
                    *len,
                ))
            }
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Memory(Batch { len, .. }) | Self::Disk { len, .. } => *len,
        }
    }
}

/// Keeps batches in memory while its budget allows.
#[derive(Default)]
pub(crate) struct Keeper {
    budget: Budget,
    memory: usize,
    file: SpillFile,
}

impl Keeper {
    pub fn new(budget: Budget) -> Self {
        Self { budget, ..Self::default() }
    }

    pub fn keep(&mut self, batch: Batch) -> Result<Stored> {
        let memory = self.memory + batch.memory() + size_of::<Vector>() * batch.columns.len();
        if !self.budget.allows(memory) {
            return self.file.write(&batch);
        }
        self.memory = memory;
        Ok(Stored::Memory(batch))
    }

    pub fn memory(&self) -> usize {
        self.memory
    }

    pub fn spilled_bytes(&self) -> u64 {
        self.file.bytes()
    }
}

/// Rows that can be read again, from any position.
#[derive(Default)]
pub struct Spool {
    keeper: Keeper,
    batches: Vec<Stored>,
    /// The number of rows up to and including each batch.
    ends: Vec<u64>,
    /// The rows after those. Small batches gather here, since keeping one costs far more than a row does.
    tail: Batch,
}

impl Spool {
    const TAIL_ROWS: usize = 256;
    const TAIL_BYTES: usize = 32 << 10;

    pub fn new(budget: Budget) -> Self {
        Self { keeper: Keeper::new(budget), ..Self::default() }
    }

    pub fn push(&mut self, batch: Batch) -> Result<()> {
        let is_small = |batch: &Batch| batch.len < Self::TAIL_ROWS && batch.memory() < Self::TAIL_BYTES;
        if self.tail.len > 0 && is_small(&batch) {
            let columns = self.tail.columns.iter_mut().zip(&batch.columns);
            columns.for_each(|(gathered, column)| Arc::make_mut(gathered).append(column));
            self.tail.len += batch.len;
        } else {
            self.keep_tail()?;
            self.tail = batch;
        }
        if is_small(&self.tail) { Ok(()) } else { self.keep_tail() }
    }

    fn keep_tail(&mut self) -> Result<()> {
        if self.tail.len > 0 {
            let end = self.rows();
            self.batches.push(self.keeper.keep(std::mem::take(&mut self.tail))?);
            self.ends.push(end);
        }
        Ok(())
    }

    fn kept_rows(&self) -> u64 {
        self.ends.last().copied().unwrap_or(0)
    }

    pub fn rows(&self) -> u64 {
        self.kept_rows() + self.tail.len as u64
    }

    /// The batch that holds this row, and the number of its first row.
    pub fn batch_at(&self, row: u64) -> Result<Option<(Batch, u64)>> {
        let index = self.ends.partition_point(|&end| end <= row);
        match self.batches.get(index) {
            Some(stored) => Ok(Some((stored.read()?, self.ends[index] - stored.len() as u64))),
            None => Ok((row < self.rows()).then(|| (self.tail.clone(), self.kept_rows()))),
        }
    }

    pub(crate) fn stored(&self) -> impl Iterator<Item = Stored> {
        self.batches.iter().cloned().chain((self.tail.len > 0).then(|| Stored::Memory(self.tail.clone())))
    }
}

/// Returns stored batches in order. Its clones share them out.
#[derive(Clone)]
pub(crate) struct StoredRows(Arc<Mutex<std::vec::IntoIter<Stored>>>);

impl StoredRows {
    pub fn new(batches: Vec<Stored>) -> Self {
        Self(Arc::new(Mutex::new(batches.into_iter())))
    }
}

impl Operator for StoredRows {
    fn open(&mut self, _: &mut Context) -> Result<()> {
        Ok(())
    }

    fn next(&mut self, _: &mut Context, _: usize) -> Result<Option<Batch>> {
        let stored = self.0.lock().next();
        stored.map(|stored| stored.read()).transpose()
    }

    fn close(&mut self) {}
}
