//! COPY FROM.
//!
//! It runs in rounds with three stages at once: the connection reads the next chunks, any core converts those read in
//! the last round, and one core inserts those converted before. So rows arrive, and errors are found, in order.

use std::borrow::Cow;
use std::sync::Arc;

use catalog::Table;
use executor::Statement;
use executor::modify::{StatementTriggers, TableWriter};
use expr::{ColumnId, Predicate, Program, Standalone};
use functions::Volatility;
use parser::ast::CopyStatement;
use planner::bind::{Purpose, RelationLock, bind_expression, column_default};
use runtime::status::{Count, count};
use storage::FileId;
use storage::am::InsertMode;
use types::{Batch, Column, Error, Result, SqlState, Vector, bail, error};

use super::chunks::{Chunk, Chunker};
use super::convert::{Converted, Converter, Fault, InputColumn, Line, Part};
use super::endpoint::Endpoint;
use super::options::{Form, Options, Verbosity};
use crate::Context;
use crate::routine::as_query;

const CHUNK_BYTES: usize = 512 << 10;
const CHUNKS_PER_WORKER: usize = 4;
/// Rows are completed and inserted in slices of at most this many values, however wide the table.
const SLICE_VALUES: usize = 1 << 20;
/// Error messages show this many bytes of a line or a value.
const SHOWN_BYTES: usize = 100;

pub(super) fn load(
    cx: &mut Context,
    copy: &CopyStatement,
    table: &Arc<Table>,
    columns: &[usize],
    options: &Options,
) -> Result<u64> {
    if table.persistence != catalog::Persistence::Temporary {
        cx.require_writable("COPY FROM")?;
    }
    if table.is_partitioned() {
        if options.freeze {
            bail!(FEATURE_NOT_SUPPORTED, "cannot perform COPY FREEZE on a partitioned table");
        }
        crate::ddl::descendants(cx, table.oid, storage::LockMode::RowExclusive)?;
    }
    if options.freeze && !cx.is_new_file(FileId(table.file)) {
        bail!(
            OBJECT_NOT_IN_PREREQUISITE_STATE,
            "cannot perform COPY FREEZE because the table was not created or truncated in the current subtransaction"
        );
    }
    let converter = converter(table, columns, options)?;
    let mut inserter = Inserter::new(cx, copy, table, columns, options)?;
    let statement = inserter.statement.clone();
    let (triggers, in_use) =
        (StatementTriggers::new(table, catalog::TriggerEvent::Insert), [(table.oid, RelationLock::RowExclusive)]);
    cx.lend(|| as_query(&statement.snapshot, &in_use, || triggers.begin(&statement)))?;
    // Triggers that run for each row need the connection.
    let family = cx.catalog().family(table);
    let mut tables = [table].into_iter().chain(family.iter().flat_map(|family| family.descendants()));
    let inserts_here = tables
        .any(|table| table.triggers.iter().any(|it| it.for_each_row && it.timing != catalog::TriggerTiming::After));
    let mut endpoint = Endpoint::open(&copy.endpoint, true, options, cx)?;
    let work = crate::monitor::Work::Copy { is_from: true, is_file: !endpoint.is_client() };
    let size = match &copy.endpoint {
        parser::ast::CopyEndpoint::File(name) => {
            cx.storage().directory().join(name).metadata().map_or(0, |it| it.len())
        }
        _ => 0,
    };
    let _shown = cx.show_progress(work, table.oid, size);
    if endpoint.is_client() {
        cx.client().copy_in(options.form == Form::Binary, columns.len())?;
    }
    let mut chunker = Chunker::new(options, columns.len(), CHUNK_BYTES);
    let per_round = CHUNKS_PER_WORKER * runtime::workers().min(8);
    let mut read_round = |cx: &mut Context| {
        let mut read = || endpoint.read(cx.client());
        let (mut chunks, mut bytes) = (Vec::new(), 0);
        while bytes < per_round * CHUNK_BYTES
            && let Some(chunk) = chunker.next(&mut read)?
        {
            bytes += chunk.bytes.len();
            chunks.push(chunk);
        }
        Ok((chunks, bytes < per_round * CHUNK_BYTES))
    };

    let ((mut chunks, mut all_read), mut converted) = (read_round(cx)?, Vec::new());
    while !chunks.is_empty() || !converted.is_empty() {
        if inserts_here {
            let insert = || converted.drain(..).try_for_each(|chunk| inserter.insert(chunk));
            cx.lend(|| as_query(&statement.snapshot, &in_use, insert))?;
        }
        let insert = (!converted.is_empty()).then_some(Task::Insert(&mut inserter, converted));
        let tasks = insert.into_iter().chain(chunks.into_iter().map(Task::Convert)).collect();
        let work = |task: Task<'_, '_>| match task {
            Task::Insert(inserter, chunks) => {
                chunks.into_iter().try_for_each(|chunk| inserter.insert(chunk)).map(|()| None)
            }
            Task::Convert(chunk) => converter.convert(chunk, &statement.environment.format()).map(Some),
        };
        let results;
        ((chunks, all_read), results) = match all_read {
            true => ((Vec::new(), true), runtime::parallel(tasks, work)?),
            false => runtime::parallel_beside(|| read_round(cx), tasks, work)?,
        };
        converted = results.into_iter().flatten().collect();
    }
    triggers.end(&statement)?;
    cx.lend(|| as_query(&statement.snapshot, &in_use, || statement.fire_after_events()))?;
    if inserter.rejected > 0 && options.verbosity != Verbosity::Silent {
        let rows = if inserter.rejected == 1 { "row was" } else { "rows were" };
        let message = format!("{} {rows} skipped due to data type incompatibility", inserter.rejected);
        statement.environment.notice(Error::notice(message));
    }
    Ok(inserter.inserted)
}

enum Task<'a, 'b> {
    Insert(&'a mut Inserter<'b>, Vec<Converted>),
    Convert(Chunk),
}

fn converter<'a>(table: &Table, positions: &[usize], options: &'a Options) -> Result<Converter<'a>> {
    let columns = || positions.iter().map(|&position| &table.columns[position]);
    let names: Vec<_> = columns().map(|column| column.name.as_str()).collect();
    let not_null = options.force_not_null.flags(&names, Some(table))?;
    let forced = not_null.into_iter().zip(options.force_null.flags(&names, Some(table))?).collect();
    let columns = columns().map(|column| InputColumn {
        name: column.name.clone(),
        ty: column.ty,
        has_default: column.default.is_some() || column.identity.is_some() || column.ty.domain().is_some(),
    });
    Ok(Converter { options, columns: columns.collect(), forced })
}

/// The stage that must see rows in order: defaults, the filter, constraints and the table itself.
struct Inserter<'a> {
    statement: Arc<Statement>,
    table: &'a Table,
    columns: &'a [usize],
    options: &'a Options,
    writer: TableWriter,
    /// For each of the table's columns: its place in the input, and its default.
    sources: Vec<(Option<usize>, Option<Program>)>,
    filter: Option<Predicate>,
    /// The most rows that are written together.
    step: usize,
    lines_before: u64,
    ended: bool,
    inserted: u64,
    rejected: u64,
}

impl<'a> Inserter<'a> {
    fn new(
        cx: &mut Context,
        copy: &CopyStatement,
        table: &'a Arc<Table>,
        columns: &'a [usize],
        options: &'a Options,
    ) -> Result<Self> {
        let (mut sources, mut evaluated) = (Vec::new(), Vec::new());
        for (position, column) in table.columns.iter().enumerate() {
            let is_stored = !column.dropped && column.generated.is_none();
            let default = is_stored.then(|| column_default(&cx.catalog(), column)).transpose()?;
            let may_be_used = options.default.is_some() || !columns.contains(&position);
            if let Some(fixed) = default.as_ref().filter(|it| may_be_used && it.volatility() == Volatility::Immutable) {
                // Its error does not wait for a row.
                expr::evaluate_constant(fixed, &[], &*cx.environment())?;
            }
            evaluated.extend(default.clone().filter(|_| !columns.contains(&position)));
            sources.push((
                columns.iter().position(|&listed| listed == position),
                default.map(|expr| Program::compile(&expr, &[])),
            ));
        }
        let mut filter = None;
        if let Some(condition) = &copy.filter {
            let condition =
                cx.with_host(|host| bind_expression(host, condition, Some(table), Purpose::CopyWhere, None))?;
            let mut used = condition.columns().map(|id| &table.columns[id.0 as usize]);
            if let Some(column) = used.find(|column| column.generated.is_some()) {
                return Err(error!(
                    INVALID_COLUMN_REFERENCE,
                    "generated columns are not supported in COPY FROM WHERE conditions"
                )
                .detail(format!("Column \"{}\" is a generated column.", column.name)));
            }
            let layout: Vec<_> = (0..table.columns.len() as u32).map(ColumnId).collect();
            filter = Some(Predicate::compile([&condition], &layout));
            evaluated.push(condition.clone());
        }
        let most_rows = SLICE_VALUES / sources.len().max(1);
        Ok(Self {
            statement: cx.statement()?,
            table,
            columns,
            options,
            writer: TableWriter::new(table),
            sources,
            filter,
            step: if executor::writes_row_by_row(table, &evaluated) { 1 } else { most_rows },
            lines_before: 0,
            ended: false,
            inserted: 0,
            rejected: 0,
        })
    }

    fn insert(&mut self, chunk: Converted) -> Result<()> {
        if self.ended {
            return Ok(());
        }
        chunk.parts.into_iter().try_for_each(|part| self.insert_part(part, &chunk.bytes))?;
        if let Some(fault) = chunk.fault {
            return Err(self.locate(fault, &chunk.bytes));
        }
        self.lines_before += u64::from(chunk.lines);
        self.ended = chunk.ended;
        Ok(())
    }

    fn insert_part(&mut self, part: Part, bytes: &[u8]) -> Result<()> {
        let Part { mut vectors, mut lines, defaulted, rejected } = part;
        for (input, rows) in defaulted.iter().enumerate().filter(|(_, rows)| !rows.is_empty()) {
            let defaults = self.defaults(self.columns[input], rows.len())?;
            vectors[input] = replace_rows(&vectors[input], rows, &defaults);
        }
        let mut given = Batch::from_vectors(vectors, lines.len());
        if !rejected.is_empty() {
            let is_kept = |row: &u32| rejected.binary_search_by_key(row, |(row, _)| *row).is_err();
            let kept: Vec<_> = (0..lines.len() as u32).filter(is_kept).collect();
            keep_rows(&mut given, &mut lines, &kept);
            rejected.into_iter().try_for_each(|(_, fault)| self.reject(fault, bytes))?;
        }
        let step = self.step;
        for start in (0..given.len).step_by(step) {
            runtime::check_interrupt()?;
            let rows = start..given.len.min(start + step);
            let slice = if rows.len() == given.len { given.clone() } else { given.slice(rows.clone()) };
            self.insert_rows(&slice, &lines[rows], bytes)?;
        }
        Ok(())
    }

    fn host(&self) -> Standalone<'_> {
        Standalone { environment: &*self.statement.environment, parameters: &[] }
    }

    fn defaults(&self, position: usize, count: usize) -> Result<Column> {
        match &self.sources[position].1 {
            Some(default) => default.evaluate(&Batch::new(Vec::new(), count), &mut self.host()),
            None => Ok(Arc::new(Vector::all_null(self.table.columns[position].ty.physical(), count))),
        }
    }

    fn insert_rows(&mut self, given: &Batch, lines: &[Line], bytes: &[u8]) -> Result<()> {
        let columns = self.sources.iter().enumerate().map(|(position, (input, _))| match input {
            Some(input) => Ok(given.columns[*input].clone()),
            None => self.defaults(position, given.len),
        });
        let (mut rows, mut lines) = (Batch::new(columns.collect::<Result<_>>()?, given.len), Cow::Borrowed(lines));
        if let Some(filter) = &self.filter
            && let Some(kept) = filter.select(&rows, &mut self.host())?
        {
            count(Count::RowsExcluded, rows.len - kept.len());
            keep_rows(&mut rows, lines.to_mut(), &kept);
        }
        if rows.len == 0 {
            return Ok(());
        }
        let mode = if self.options.freeze { InsertMode::Frozen } else { InsertMode::Normal };
        let inserted = self.writer.insert(&self.statement, &rows, mode).map_err(|failure| {
            let Some(mut line) = failure.row.map(|row| lines[row].clone()) else { return failure.error };
            line.text.take_if(|_| failure.error.state == SqlState::UNIQUE_VIOLATION);
            self.locate(Fault { error: failure.error, line, column: None, value: None }, bytes)
        })?;
        self.inserted += inserted as u64;
        count(Count::Rows, rows.len);
        Ok(())
    }

    fn reject(&mut self, fault: Fault, bytes: &[u8]) -> Result<()> {
        self.rejected += 1;
        count(Count::RowsSkipped, 1);
        if self.options.verbosity == Verbosity::Verbose {
            self.statement.environment.notice(Error::notice(format!(
                "skipping row due to data type incompatibility at line {} for column \"{}\": \"{}\"",
                self.lines_before + u64::from(fault.line.number),
                fault.column.map_or("", |column| self.column_name(column)),
                shown(fault.value.as_deref().unwrap_or_default().as_bytes()),
            )));
        }
        let Some(limit) = self.options.reject_limit.filter(|&limit| self.rejected > limit) else { return Ok(()) };
        let error = error!(
            INVALID_TEXT_REPRESENTATION,
            "skipped more than REJECT_LIMIT ({limit}) rows due to data type incompatibility"
        );
        Err(self.locate(Fault { error, ..fault }, bytes))
    }

    fn column_name(&self, input: usize) -> &str {
        &self.table.columns[self.columns[input]].name
    }

    fn locate(&self, fault: Fault, bytes: &[u8]) -> Error {
        let place = format!("COPY {}, line {}", self.table.name, self.lines_before + u64::from(fault.line.number));
        let (place, text) = match fault.column {
            Some(column) => {
                (format!("{place}, column {}", self.column_name(column)), fault.value.as_deref().map(str::as_bytes))
            }
            None => (place, fault.line.text.map(|text| &bytes[text.start as usize..text.end as usize])),
        };
        fault.error.context(text.map(|text| format!("{place}: \"{}\"", shown(text))).unwrap_or(place))
    }
}

fn shown(text: &[u8]) -> String {
    let start = text[..text.len().min(SHOWN_BYTES)].utf8_chunks().next().map_or("", |part| part.valid());
    format!("{start}{}", if text.len() > SHOWN_BYTES { "..." } else { "" })
}

fn keep_rows(batch: &mut Batch, lines: &mut Vec<Line>, kept: &[u32]) {
    *batch = batch.gather(kept);
    *lines = kept.iter().map(|&row| lines[row as usize].clone()).collect();
}

fn replace_rows(vector: &Vector, rows: &[u32], replacements: &Vector) -> Vector {
    let mut picks: Vec<_> = (0..vector.len() as u32).collect();
    rows.iter().zip(vector.len() as u32..).for_each(|(&row, replacement)| picks[row as usize] = replacement);
    let mut both = vector.clone();
    both.append(replacements);
    both.gather(&picks)
}
