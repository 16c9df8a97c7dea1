//! A heap's forks, opened with its columns.

use std::sync::{Arc, OnceLock};

use types::{Physical, Result, Type};

use super::state::HeapState;
use super::summary::SummaryMap;
use crate::am::TableColumn;
use crate::{FileId, Relation, Storage};

/// Each is followed by the fork of its summary map.
const ROWS_FORK: u8 = 0;
const CHUNKS_FORK: u8 = 2;

pub struct Store {
    pub relation: Arc<Relation>,
    pub map: SummaryMap,
    pub columns: Vec<TableColumn>,
    pub fillfactor: u8,
    /// The heap that holds large values, if a column could have one.
    pub chunks: Option<Box<Store>>,
    state: Arc<OnceLock<HeapState>>,
}

impl Store {
    pub fn open(storage: &Storage, file: FileId, columns: Vec<TableColumn>, fillfactor: u8) -> Result<Self> {
        let mut store = Self::open_fork(storage, file, ROWS_FORK, columns, fillfactor.clamp(10, 100))?;
        if store.columns.iter().any(|column| column.ty.physical() == Physical::Bytes) {
            let chunks = Self::open_fork(storage, file, CHUNKS_FORK, vec![TableColumn::new(Type::BYTEA)], 100)?;
            store.chunks = Some(Box::new(chunks));
        }
        Ok(store)
    }

    fn open_fork(storage: &Storage, file: FileId, fork: u8, columns: Vec<TableColumn>, fillfactor: u8) -> Result<Self> {
        let (relation, map) = (storage.relation(file, fork)?, SummaryMap(storage.relation(file, fork + 1)?));
        let state = relation.attachment(OnceLock::new);
        if state.get().is_none() {
            // Several may load at once. Nobody writes until one has finished, so the first to finish is right.
            let loaded = HeapState::load(&relation, &map)?;
            state.get_or_init(|| loaded);
        }
        Ok(Self { relation, map, columns, fillfactor, chunks: None, state })
    }

    #[inline]
    pub fn state(&self) -> &HeapState {
        self.state.get().expect("it was loaded on opening")
    }
}
