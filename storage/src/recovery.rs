//! Bringing a data directory back to its last durable state.
//!
//! The log is read twice from the last checkpoint. The first pass learns which transactions committed, and so which
//! files survive. The second redoes the changes to those files' pages. Nothing is undone: a transaction without a
//! commit record is aborted, and its rows are invisible.
//!
//! Recovery writes no log, so it can be repeated if it crashes. It ends with a checkpoint that starts a new segment
//! and a new checksum chain, which makes whatever lay past the old end unreadable for good.

use std::collections::BTreeMap;
use std::sync::Arc;

use types::{Result, SqlState, bail};

use crate::control::Control;
use crate::files::{Files, SavedFile, SavedFiles};
use crate::log::{self, Cursor, Event, Log, PageChange, Reader, Record, Segments};
use crate::pool::{self, Pool};
use crate::storage::{Shared, io_error};
use crate::txn::{Locks, SavedStatuses, Statuses};
use crate::{Access, Config, Lsn, PageStream, Persistence, Prefetcher, Relation, WriteId};

/// The outcome of the first pass.
pub(crate) struct Analysis {
    pub is_new: bool,
    /// With the statuses and the files as they stood at the end of the log.
    control: Control,
    end: Lsn,
}

pub(crate) fn analyse(config: &Config) -> Result<Analysis> {
    let Some(mut control) = Control::read(&*config.disk, &config.directory)? else { return initialise(config) };
    let (statuses, files) = (&mut control.statuses, &mut control.files);
    let segments = Segments::new(config, control.timeline, control.segment_bytes);
    if !control.clean {
        segments.require_written(control.redo.position.0)?;
    }
    let mut reader = Reader::new(&segments, control.redo);
    while let Some(batch) = reader.next_batch()? {
        for (_, record) in batch {
            match record {
                Record::Pages { by, .. } => statuses.note(by.xid()),
                Record::Event(Event::Commit { xids, dropped }) => {
                    xids.iter().for_each(|&xid| statuses.commit(xid));
                    dropped.iter().for_each(|file| _ = files.files.remove(file));
                }
                Record::Event(Event::CreateFile { file, persistence, by }) => {
                    statuses.note(by);
                    files.next.0 = files.next.0.max(file.0 + 1);
                    files.files.entry(file).or_insert_with(|| SavedFile::new(persistence, by));
                }
                Record::Event(Event::Counter { file, state }) => {
                    files.files.entry(file).and_modify(|file| file.counter = state);
                }
            }
        }
    }
    files.files.retain(|_, file| {
        if file.persistence == Persistence::Unlogged && !control.clean {
            file.pages = Default::default();
        }
        file.persistence != Persistence::Temporary
            && statuses.is_committed(file.created_by)
            && !statuses.is_committed(file.dropped_by)
    });
    Ok(Analysis { is_new: false, end: reader.position(), control })
}

fn initialise(config: &Config) -> Result<Analysis> {
    let Config { disk, directory, .. } = config;
    for name in [pool::DIRECTORY, log::DIRECTORY] {
        let path = directory.join(name);
        disk.create_directory(&path).map_err(io_error("create", &path))?;
        // Both stay empty until there is a control file, so anything here is data that must not be overwritten.
        if !disk.list(&path).map_err(io_error("list", &path))?.is_empty() {
            bail!(DATA_CORRUPTED, "data directory \"{}\" has data but no control file", directory.display());
        }
    }
    let control = Control {
        timeline: 1,
        segment_bytes: Segments::size_for(config.max_wal_bytes),
        redo: Cursor::start_chain(Lsn(0)),
        clean: true,
        statuses: SavedStatuses::initial(),
        files: SavedFiles::initial(),
    };
    Ok(Analysis { is_new: true, end: Lsn(0), control })
}

impl Analysis {
    pub fn open(&self, config: &Config) -> Result<Shared> {
        let control = &self.control;
        let log = Arc::new(Log::open(config, self.segments(config), self.end)?);
        let pool = Arc::new(Pool::new(config, log.clone())?);
        let statuses = Arc::new(Statuses::new(&control.statuses, log.clone()));
        let files = Files::new(&control.files, pool.clone(), statuses.clone());
        Ok(Shared { log, pool, statuses, files, locks: Locks::default() })
    }

    fn segments(&self, config: &Config) -> Segments {
        Segments::new(config, self.control.timeline, self.control.segment_bytes)
    }

    pub fn redo(&self, config: &Config, shared: &Shared) -> Result<()> {
        let start = self.control.redo;
        let relations = shared.files.relations();
        shared.pool.remove_orphans(&relations)?;
        if self.end == start.position {
            return Ok(());
        }
        tracing::info!("recovering from {} bytes of log", self.end.0 - start.position.0);
        shared.pool.repair_torn_pages(&relations, start.position)?;
        let segments = self.segments(config);
        let mut reader = Reader::new(&segments, start);
        let prefetcher = Prefetcher::new();
        while let Some(batch) = reader.next_batch()? {
            // Redo is page-local, so each relation's changes can be replayed on their own.
            let mut by_relation = BTreeMap::<_, Vec<_>>::new();
            for (lsn, record) in batch {
                let Record::Pages { by, changes } = record else { continue };
                for change in changes {
                    by_relation.entry((change.page.file, change.page.fork)).or_default().push((lsn, by, change));
                }
            }
            for ((file, fork), changes) in by_relation {
                if self.control.files.files.contains_key(&file) {
                    redo_relation(shared.files.relation(file, fork)?, &changes, &prefetcher)?;
                }
            }
        }
        Ok(())
    }
}

fn redo_relation(
    relation: Arc<Relation>,
    changes: &[(Lsn, WriteId, PageChange<'_>)],
    prefetcher: &Arc<Prefetcher>,
) -> Result<()> {
    let mut pages = PageStream::new(relation.clone(), prefetcher.clone(), Access::Random);
    changes.iter().for_each(|(_, _, change)| pages.push(change.page.page));
    for (lsn, by, change) in changes {
        // Pages added since the checkpoint have their whole history in the log, so they start again from zeros.
        while relation.page_count() <= change.page.page {
            relation.extend()?;
        }
        match pages.next_page() {
            Ok(page) => page.expect("each change queued its page").write().redo(*lsn, |page| change.redo(page, *by))?,
            // The page goes on failing those who read it, and the rest of the database is usable.
            Err(error) if error.state == SqlState::DATA_CORRUPTED => tracing::warn!("during recovery: {error}"),
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
