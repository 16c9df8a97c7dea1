//! Bringing a data directory back to its last durable state.
//!
//! The log is read twice from the last checkpoint. The first pass learns which transactions committed, and so which
//! files survive. The second redoes the changes to those files' pages. Nothing is undone: a transaction without a
//! commit record is aborted, and its rows are invisible.
//!
//! Recovery writes no log, so it can be repeated if it crashes. It ends with a checkpoint that starts a new segment,
//! which puts whatever lay past the old end out of reach for good.

use std::collections::BTreeMap;
use std::sync::Arc;

use types::{Result, SqlState, bail};

use crate::control::Control;
use crate::files::{Files, SavedFile, SavedFiles};
use crate::ids::PageId;
use crate::log::{self, Cursor, Event, Log, LogIdentity, PageChange, Record, Segments};
use crate::pool::{self, Pool};
use crate::storage::{Shared, io_error};
use crate::txn::{Locks, SavedStatuses, Statuses};
use crate::{Access, Config, FileId, Lsn, PageNo, PageStream, Persistence, Prefetcher, Relation, WriteId};

/// The outcome of the first pass.
pub(crate) struct Analysis {
    pub is_new: bool,
    /// With the statuses and the files as they stood at the end of the log.
    pub control: Control,
    pub end: Cursor,
    /// Of the log that will be written from now on.
    pub next_log: LogIdentity,
    /// That log starts in the first segment after this.
    pub used: Lsn,
    source: Segments,
    /// For each fork, when it was cut and to how many pages.
    truncations: BTreeMap<(FileId, u8), Vec<(Lsn, PageNo)>>,
}

/// Of the data directory's own log.
pub(crate) fn analyse(config: &Config) -> Result<Analysis> {
    let Some(control) = Control::read(&*config.disk, &config.directory)? else { return initialise(config) };
    let (clean, segments_end) = (control.clean, control.segments_end);
    let source = Segments::new(config, control.log);
    let mut analysis = Analysis::of(control, source, Lsn::MAX)?;
    let (source, end) = (&analysis.source, analysis.end.position);
    if clean {
        return Ok(analysis);
    }
    let is_missing = end < segments_end && !source.numbers()?.contains(&(end.0 / source.size()));
    match if is_missing { Err(source.damaged(end)) } else { source.require_end_at(end) } {
        Err(error) if error.state == SqlState::DATA_CORRUPTED && config.discard_damaged_log => {
            tracing::warn!("{error}: later commits are lost, and tables may hold parts of them");
            // Pages may have changes from the lost part, and its marks must not be believed again.
            let last = source.numbers()?.last().map_or(0, |number| (number + 1) * source.size());
            analysis.used = end.max(segments_end).max(Lsn(last));
            analysis.next_log.salt = fastrand::u64(..);
        }
        Err(error) if error.state == SqlState::DATA_CORRUPTED => {
            return Err(error.hint(
                "Starting would lose committed transactions. Restore a backup, or copy the directory and start with \
                 --discard-damaged-log to dump what is left.",
            ));
        }
        checked => checked?,
    }
    Ok(analysis)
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
    let log = LogIdentity::random(Segments::size_for(config.max_wal_bytes));
    let control = Control {
        log,
        redo: Cursor::start_chain(Lsn(0)),
        segments_end: Lsn(0),
        clean: true,
        statuses: SavedStatuses::initial(),
        files: SavedFiles::initial(),
    };
    Ok(Analysis { is_new: true, ..Analysis::of(control, Segments::new(config, log), Lsn::MAX)? })
}

impl Analysis {
    /// Reads the log from the checkpoint up to its end, or up to `until`.
    pub fn of(mut control: Control, source: Segments, until: Lsn) -> Result<Self> {
        let (statuses, files) = (&mut control.statuses, &mut control.files);
        let mut truncations = BTreeMap::<_, Vec<_>>::new();
        let end = source.read_records(control.redo, until, |batch| {
            for (lsn, record) in batch {
                match record {
                    Record::Pages { by, .. } => statuses.note(by.xid()),
                    Record::Mark(_) => {}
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
                    Record::Event(Event::Truncate { file, fork, pages }) => {
                        truncations.entry((file, fork)).or_default().push((lsn, pages));
                        let fork = usize::from(fork);
                        files.files.entry(file).and_modify(|file| file.pages[fork] = file.pages[fork].min(pages));
                    }
                }
            }
            Ok(())
        })?;
        files.files.retain(|_, file| {
            if file.persistence == Persistence::Unlogged && !control.clean {
                file.pages = Default::default();
            }
            file.persistence != Persistence::Temporary
                && statuses.is_committed(file.created_by)
                && !statuses.is_committed(file.dropped_by)
        });
        Ok(Self { is_new: false, end, next_log: control.log, used: end.position, control, source, truncations })
    }

    pub fn open(&self, config: &Config) -> Result<Shared> {
        let control = &self.control;
        let log = Arc::new(Log::open(config, Segments::new(config, self.next_log), self.end.moved_to(self.used))?);
        let pool = Arc::new(Pool::new(config, log.clone())?);
        let statuses = Arc::new(Statuses::new(&control.statuses, log.clone()));
        let files = Files::new(&control.files, pool.clone(), statuses.clone());
        Ok(Shared { log, pool, statuses, files, locks: Locks::default() })
    }

    /// Whether the change at `lsn` is to a page that outlasts the log.
    fn matters(&self, page: PageId, lsn: Lsn) -> bool {
        let is_cut = |cuts: &Vec<(Lsn, PageNo)>| cuts.iter().any(|&(at, pages)| at > lsn && pages <= page.page);
        self.control.files.files.contains_key(&page.file)
            && !self.truncations.get(&(page.file, page.fork)).is_some_and(is_cut)
    }

    pub fn redo(&self, shared: &Shared) -> Result<()> {
        let start = self.control.redo;
        let relations = shared.files.relations();
        shared.pool.remove_orphans(&relations)?;
        if self.end.position == start.position {
            return Ok(());
        }
        tracing::info!("recovering from {} bytes of log", self.end.position.0 - start.position.0);
        shared.pool.repair_torn_pages(&relations, start.position)?;
        let prefetcher = Prefetcher::new();
        let end = self.source.read_records(start, self.end.position, |batch| {
            // Redo is page-local, so each relation's changes can be replayed on their own.
            let mut by_relation = BTreeMap::<_, Vec<_>>::new();
            for (lsn, record) in batch {
                let Record::Pages { by, changes } = record else { continue };
                for change in changes.into_iter().filter(|change| self.matters(change.page, lsn)) {
                    by_relation.entry((change.page.file, change.page.fork)).or_default().push((lsn, by, change));
                }
            }
            by_relation.into_iter().try_for_each(|((file, fork), changes)| {
                redo_relation(shared.files.relation(file, fork)?, &changes, &prefetcher)
            })
        })?;
        if end.position == self.end.position { Ok(()) } else { Err(self.source.damaged(end.position)) }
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
            Err(error) if error.state == SqlState::DATA_CORRUPTED => {
                // A second look tells damage from a read that went wrong, after which no change may be skipped.
                match relation.pin(change.page.page) {
                    Ok(page) => page.write().redo(*lsn, |page| change.redo(page, *by))?,
                    // The page goes on failing those who read it, and the rest of the database is usable.
                    Err(again) if again.state == error.state => tracing::warn!("during recovery: {error}"),
                    Err(other) => return Err(other),
                }
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
