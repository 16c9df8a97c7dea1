//! COPY TO. A round of batches is encoded on all cores while the connection sends the round before.

use catalog::Table;
use functions::Environment as _;
use parser::ast::{self, CopyEndpoint, QualifiedName};
use types::{Batch, Result, bail};

use super::encode::{Encoded, Encoder};
use super::endpoint::Endpoint;
use super::options::{Form, Options};
use crate::Context;

const BATCHES_PER_WORKER: usize = 8;

pub(super) fn dump_table(
    cx: &mut Context,
    endpoint: &CopyEndpoint,
    name: &QualifiedName,
    table: &Table,
    columns: &[usize],
    options: &Options,
) -> Result<u64> {
    if table.is_partitioned() {
        return Err(types::error!(WRONG_OBJECT_TYPE, "cannot copy from partitioned table \"{}\"", table.name)
            .hint("Try the COPY (SELECT ...) TO variant."));
    }
    let item = |&position: &usize| ast::SelectItem {
        value: ast::Expr { kind: ast::ExprKind::Column(vec![table.columns[position].name.clone()]), at: name.at },
        alias: None,
    };
    let from =
        ast::FromItem::Table { table: ast::TableRef { name: name.clone(), only: true, alias: None }, sample: None };
    let select = ast::Select { items: columns.iter().map(item).collect(), from: vec![from], ..Default::default() };
    let query = ast::Query::new(ast::QueryBody::Select(Box::new(select)), name.at);
    dump(cx, endpoint, &ast::Statement::Query(Box::new(query)), Some(table), options)
}

pub(super) fn dump_query(
    cx: &mut Context,
    endpoint: &CopyEndpoint,
    query: &ast::Statement,
    options: &Options,
) -> Result<u64> {
    if let ast::Statement::Definition(_) = query {
        bail!(FEATURE_NOT_SUPPORTED, "COPY (SELECT INTO) is not supported");
    }
    dump(cx, endpoint, query, None, options)
}

fn dump(
    cx: &mut Context,
    endpoint: &CopyEndpoint,
    query: &ast::Statement,
    table: Option<&Table>,
    options: &Options,
) -> Result<u64> {
    let query = cx.bind("COPY", query)?;
    let Some(results) = query.results.clone() else {
        bail!(FEATURE_NOT_SUPPORTED, "COPY query must have a RETURNING clause");
    };
    let names: Vec<_> = results.iter().map(|column| column.name.as_str()).collect();
    let force_quote = options.force_quote.flags(&names, table)?;
    let encoder = Encoder::new(options, results.iter().map(|column| column.ty), force_quote);
    let endpoint = Endpoint::open(endpoint, false, options, cx)?;
    let work = crate::monitor::Work::Copy { is_from: false, is_file: !endpoint.is_client() };
    let _shown = cx.show_progress(work, table.map(|table| table.oid).unwrap_or_default(), 0);
    if endpoint.is_client() {
        cx.client().copy_out(options.form == Form::Binary, results.len())?;
    }
    let mut output = Output { encoder: &encoder, endpoint, batches: Vec::new(), encoded: vec![encoder.header(&names)] };
    // Waiting batches may pin their pages, so a small pool gets short rounds.
    let per_round = (BATCHES_PER_WORKER * runtime::workers()).min(cx.storage().pool_pages() / 1024);
    let (mut rows, mut bytes) = (0, 0);
    let work_mem = cx.settings().work_mem;
    cx.run(query, &mut |cx, batch| {
        rows += batch.len as u64;
        bytes += batch.memory();
        output.batches.push(batch);
        if output.batches.len() >= per_round || bytes > work_mem {
            bytes = 0;
            output.round(cx)?;
        }
        Ok(())
    })?;
    output.finish(cx)?;
    Ok(rows)
}

struct Output<'a> {
    encoder: &'a Encoder<'a>,
    endpoint: Endpoint,
    batches: Vec<Batch>,
    encoded: Vec<Encoded>,
}

impl Output<'_> {
    /// Bytes that belong to no row yet, and must start the next message.
    fn take_unfinished(&mut self) -> Encoded {
        self.encoded.pop_if(|encoded| encoded.ends.is_empty()).unwrap_or_default()
    }

    fn round(&mut self, cx: &mut Context) -> Result<()> {
        let (encoder, environment) = (self.encoder, cx.environment());
        let starts = std::iter::once(self.take_unfinished()).chain(std::iter::repeat_with(Encoded::default));
        let tasks = self.batches.drain(..).zip(starts).collect();
        let encode = |(batch, mut out): (Batch, Encoded)| {
            encoder.add_rows(&batch, &environment.format(), &mut out);
            Ok(out)
        };
        self.encoded = runtime::parallel_beside(|| self.send(cx), tasks, encode)?.1;
        Ok(())
    }

    fn send(&mut self, cx: &mut Context) -> Result<()> {
        cx.transaction().wait_durable();
        self.encoded.drain(..).try_for_each(|rows| self.endpoint.write(cx.client(), &rows.bytes, &rows.ends))
    }

    fn finish(mut self, cx: &mut Context) -> Result<()> {
        if !self.batches.is_empty() {
            self.round(cx)?;
        }
        let mut trailer = self.take_unfinished();
        self.encoder.add_trailer(&mut trailer);
        self.encoded.push(trailer);
        self.send(cx)?;
        if self.endpoint.is_client() { cx.client().copy_done() } else { Ok(()) }
    }
}
