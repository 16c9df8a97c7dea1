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
}

impl Spool {
    pub fn new(budget: Budget) -> Self {
        Self { keeper: Keeper::new(budget), ..Self::default() }
    }

    pub fn push(&mut self, batch: Batch) -> Result<()> {
        let end = self.rows() + batch.len as u64;
        self.batches.push(self.keeper.keep(batch)?);
        self.ends.push(end);
        Ok(())
    }

    pub fn rows(&self) -> u64 {
        self.ends.last().copied().unwrap_or(0)
    }

    /// The batch that holds this row, and the number of its first row.
    pub fn batch_at(&self, row: u64) -> Result<Option<(Batch, u64)>> {
        let index = self.ends.partition_point(|&end| end <= row);
        self.batches.get(index).map(|stored| Ok((stored.read()?, self.ends[index] - stored.len() as u64))).transpose()
    }

    pub(crate) fn stored(&self) -> &[Stored] {
        &self.batches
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
