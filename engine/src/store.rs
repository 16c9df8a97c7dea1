//! The system heap, which holds the catalog's objects and the tables' statistics as ordinary rows.
//!
//! A row is `(kind smallint, key bigint, body bytea)`. A change deletes the key's row and inserts another.

use std::sync::Arc;

use catalog::{Delta, Object, ObjectKey};
use hashbrown::HashMap;
use parking_lot::Mutex;
use storage::am::{InsertMode, Outcome, ScanColumn, ScanRequest, Table, TableColumn};
use storage::heap::Heap;
use storage::{FileId, Prefetcher, Storage, Tid, Transaction};
use types::{BATCH_ROWS, Batch, Error, Oid, Result, Type, Value, Vector, bail};

const COLUMNS: [Type; 3] = [Type::INT2, Type::INT8, Type::BYTEA];
const OBJECT: i16 = 1;
const STATISTICS: i16 = 2;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    Object(ObjectKey),
    Statistics(FileId),
}

pub(crate) struct Store {
    pub heap: Heap,
    /// Where each key's committed row is.
    rows: Mutex<HashMap<Key, Tid>>,
}

#[derive(Default)]
pub(crate) struct Contents {
    pub objects: Delta,
    pub statistics: Vec<(FileId, Vec<u8>)>,
}

/// Rows that a transaction has written but not yet committed.
pub(crate) struct Written(Vec<(Key, Option<Tid>)>);

impl Key {
    fn encode(self) -> [Value; 2] {
        match self {
            Self::Object(key) => [OBJECT.into(), (i64::from(key.database.0) << 32 | i64::from(key.oid.0)).into()],
            Self::Statistics(file) => [STATISTICS.into(), (file.0 as i64).into()],
        }
    }

    fn decode(kind: i16, key: i64) -> Result<Self> {
        Ok(match kind {
            OBJECT => Self::Object(ObjectKey { database: Oid((key >> 32) as u32), oid: Oid(key as u32) }),
            STATISTICS => Self::Statistics(FileId(key as u64)),
            _ => bail!(DATA_CORRUPTED, "the system heap has a row of unknown kind {kind}"),
        })
    }
}

impl Store {
    pub fn open(storage: &Arc<Storage>) -> Result<(Self, Contents)> {
        let heap = Heap::open(storage, FileId::SYSTEM, COLUMNS.map(TableColumn::new).to_vec(), 100)?;
        let (snapshot, prefetcher) = (&storage.begin().snapshot(), &Prefetcher::new());
        let columns = &[ScanColumn::Stored(0), ScanColumn::Stored(1), ScanColumn::Stored(2), ScanColumn::Tid];
        let mut scan = heap.begin_scan(ScanRequest { snapshot, prefetcher, columns, keys: &[] })?;
        let (mut rows, mut contents) = (HashMap::new(), Contents::default());
        while let Some(Batch { columns, len }) = scan.next(BATCH_ROWS)? {
            for row in 0..len {
                let key = Key::decode(columns[0].values()[row], columns[1].values()[row])?;
                let body = columns[2].strings().get(row);
                match key {
                    Key::Object(key) => contents.objects.set(key, Some(Object::from_bytes(body)?)),
                    Key::Statistics(file) => contents.statistics.push((file, body.to_vec())),
                }
                rows.insert(key, Tid::from_u64(columns[3].values::<i64>()[row] as u64));
            }
        }
        Ok((Self { heap, rows: Mutex::new(rows) }, contents))
    }

    pub fn write_objects(&self, transaction: &Transaction, delta: &Delta) -> Result<Written> {
        let encode = |(key, object): (ObjectKey, Option<&Object>)| {
            Ok((Key::Object(key), object.filter(|object| object.is_durable()).map(Object::to_bytes).transpose()?))
        };
        self.write(transaction, delta.changes().map(encode).collect::<Result<_>>()?)
    }

    /// Sets or removes the body of each key. The caller keeps others from writing the same keys until it has committed.
    pub fn write(&self, transaction: &Transaction, changes: Vec<(Key, Option<Vec<u8>>)>) -> Result<Written> {
        let old: Vec<Tid> = {
            let rows = self.rows.lock();
            changes.iter().filter_map(|(key, _)| rows.get(key).copied()).collect()
        };
        if !old.is_empty() && self.heap.delete(transaction, &old)?.iter().any(|outcome| *outcome != Outcome::Done(())) {
            return Err(Error::internal("a catalog entry was changed by two transactions at once"));
        }
        let mut vectors = COLUMNS.map(|ty| Vector::new(ty.physical()));
        for (key, body) in changes.iter().filter_map(|(key, body)| Some((key, body.as_deref()?))) {
            let values = key.encode().into_iter().chain([body.into()]);
            vectors.iter_mut().zip(values).for_each(|(vector, value)| vector.push(&value));
        }
        let mut tids = match vectors[0].len() {
            0 => Vec::new(),
            len => self.heap.insert(transaction, &Batch::from_vectors(vectors, len), InsertMode::Normal)?,
        }
        .into_iter();
        Ok(Written(changes.into_iter().map(|(key, body)| (key, body.and_then(|_| tids.next()))).collect()))
    }

    pub fn committed(&self, written: Written) {
        let mut rows = self.rows.lock();
        for (key, tid) in written.0 {
            match tid {
                Some(tid) => rows.insert(key, tid),
                None => rows.remove(&key),
            };
        }
    }
}
