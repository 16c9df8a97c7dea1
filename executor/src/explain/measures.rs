//! The estimated and the measured figures of a node.

use planner::plan::{Access, Estimate, Node};
use storage::IoStats;

use super::report::{Entry, Field};
use super::{Options, milliseconds};
use crate::NodeProfile;

pub(super) fn add_totals(entry: &mut Entry, estimate: &Estimate, actual: Option<&NodeProfile>, options: &Options) {
    if options.costs {
        let Estimate { rows, startup_cost, total_cost, .. } = *estimate;
        // The sum of no widths is a negative zero.
        let width = estimate.width.abs();
        entry.heading += &format!("  (cost={startup_cost:.2}..{total_cost:.2} rows={rows:.0} width={width:.0})");
        entry.number("Startup Cost", startup_cost, 2);
        entry.number("Total Cost", total_cost, 2);
        entry.number("Plan Rows", rows, 0);
        entry.number("Plan Width", width, 0);
    }
    let Some(actual) = actual else { return };
    let loops = actual.loops.max(1) as f64;
    let [startup, total] = [actual.startup_time, actual.total_time].map(|time| milliseconds(time) / loops);
    let rows = actual.rows as f64 / loops;
    let time = if options.timing { format!("time={startup:.3}..{total:.3} ") } else { String::new() };
    entry.heading += &match actual.loops {
        0 => " (never executed)".into(),
        loops => format!(" (actual {time}rows={rows:.2} loops={loops})"),
    };
    if options.timing {
        entry.number("Actual Startup Time", startup, 3);
        entry.number("Actual Total Time", total, 3);
    }
    entry.number("Actual Rows", rows, 2);
    entry.number("Actual Loops", actual.loops as f64, 0);
}

/// What the node's own operator measured.
pub(super) fn add_work(entry: &mut Entry, node: &Node, actual: &NodeProfile, options: &Options) {
    let kilobytes = |bytes: u64| bytes.div_ceil(1024) as f64;
    let (memory, disk) = (kilobytes(actual.peak_memory as u64), kilobytes(actual.spilled_bytes));
    match node {
        Node::Scan(scan) => {
            if actual.runtime_filters > 0 {
                entry.count("Runtime Filters", actual.runtime_filters as f64);
            }
            entry.count("Pages Skipped", actual.pages_skipped as f64);
            match &scan.access {
                Access::Index(access) => {
                    if access.index_only {
                        entry.property("Heap Fetches", Field::Number(actual.heap_fetches as f64, 0));
                    }
                    entry.property("Index Searches", Field::Number(actual.index.searches as f64, 0));
                }
                Access::Nearest(_) => {
                    let index = actual.indexes.first().copied().unwrap_or_default();
                    entry.property("Index Searches", Field::Number(index.searches as f64, 0));
                    add_io(entry, IoStats::default(), index.io, options);
                }
                Access::Bitmap(_) => {
                    let [exact, lossy] = actual.heap_pages;
                    add_line(entry, "Heap Blocks:", [("exact", exact), ("lossy", lossy)]);
                    entry.number("Exact Heap Blocks", exact as f64, 0);
                    entry.number("Lossy Heap Blocks", lossy as f64, 0);
                }
                _ => {}
            }
        }
        Node::Sort { .. } if actual.loops > 0 => {
            let method = if actual.top_n { "top-N heapsort" } else { "quicksort" };
            let (method, place, used) =
                if disk > 0.0 { ("external merge", "Disk", disk) } else { (method, "Memory", memory) };
            entry.lines.push(format!("Sort Method: {method}  {place}: {used}kB"));
            entry.field("Sort Method", method);
            entry.number("Sort Space Used", used, 0);
            entry.field("Sort Space Type", place);
        }
        _ if memory + disk > 0.0 => {
            let spilled = if disk > 0.0 { format!("  Disk Usage: {disk}kB") } else { String::new() };
            entry.lines.push(format!("Memory Usage: {memory}kB{spilled}"));
            entry.number("Peak Memory Usage", memory, 0);
            entry.number("Disk Usage", disk, 0);
        }
        _ => {}
    }
    if actual.workers > 1 {
        entry.count("Workers Launched", actual.workers as f64);
    }
    add_io(entry, actual.table_io, actual.index.io, options);
}

pub(super) fn add_io(entry: &mut Entry, table: IoStats, index: IoStats, options: &Options) {
    for (name, io) in [("Table I/O", table), ("Index I/O", index)] {
        entry.io += io;
        let wanted = io.hits + io.pages_read;
        if !options.io || wanted + io.reads_issued == 0 {
            continue;
        }
        let figures = [
            ("wanted", "Pages Wanted", wanted as f64, 0),
            ("runs", "Runs", io.runs as f64, 0),
            ("forward", "Forward Steps", io.forward_steps as f64, 0),
            ("backward", "Backward Steps", io.backward_steps as f64, 0),
            ("reads", "Reads", io.reads_issued as f64, 0),
            ("batches", "Batches", (io.reads_issued - io.reads_batched) as f64, 0),
            ("pages/read", "Pages per Read", io.mean_read_pages(), 1),
            ("depth", "Depth", io.mean_depth(), 1),
            ("waits", "Waits", io.waits as f64, 0),
            ("unused", "Unused Pages", io.unused as f64, 0),
        ];
        let shown: String =
            figures.iter().map(|&(short, _, value, digits)| format!(" {short}={value:.digits$}")).collect();
        entry.lines.push(format!("{name}:{shown}"));
        entry.fields.push((name, Field::Figures(figures.map(|(_, name, value, digits)| (name, value, digits)).into())));
    }
}

/// Leaves out the zeros, and the whole line if all are.
fn add_line(entry: &mut Entry, start: &str, counts: [(&str, u64); 2]) {
    let counts = counts.into_iter().filter(|(_, count)| *count > 0);
    let counts: String = counts.map(|(name, count)| format!(" {name}={count}")).collect();
    if !counts.is_empty() {
        entry.lines.push(format!("{start}{counts}"));
    }
}

/// Once the entry has its children.
pub(super) fn add_buffers(entry: &mut Entry, options: &Options) {
    if !options.analyze || !options.buffers {
        return;
    }
    let io = entry.io;
    add_line(entry, "Buffers: shared", [("hit", io.hits), ("read", io.pages_read)]);
    entry.number("Shared Hit Blocks", io.hits as f64, 0);
    entry.number("Shared Read Blocks", io.pages_read as f64, 0);
    if options.timing {
        if io.waits > 0 {
            entry.lines.push(format!("I/O Timings: shared read={:.3}", milliseconds(io.wait_time)));
        }
        entry.number("Shared I/O Read Time", milliseconds(io.wait_time), 3);
    }
}
