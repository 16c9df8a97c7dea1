//! How a scan reaches its rows.

use expr::Expr;
use planner::plan::{Access, Bitmap, BitmapNode, IndexAccess, Plan, SampleMethod, Scan};
use types::Result;

use super::describe::{Describer, titled};
use super::measures::{add_buffers, add_io, add_totals};
use super::report::{Entry, Field};
use crate::NodeProfile;

impl Describer<'_> {
    pub(super) fn scan_title(&self, scan: &Scan) -> Entry {
        let mut entry = titled(match scan.access {
            Access::Sequential => "Seq Scan",
            Access::Sample(_) => "Sample Scan",
            Access::Index(ref access) if access.index_only => "Index Only Scan",
            Access::Index(_) | Access::Nearest(_) => "Index Scan",
            Access::Bitmap(_) => "Bitmap Heap Scan",
        });
        let ordered = match &scan.access {
            Access::Index(access) => Some((&access.index, access.backward)),
            Access::Nearest(nearest) => Some((&nearest.index, false)),
            _ => None,
        };
        if let Some((index, backward)) = ordered {
            let direction = if backward { " Backward" } else { "" };
            entry.heading += &format!("{direction} using {}", self.environment.quote_identifier(&index.name));
            entry.field("Scan Direction", if backward { "Backward" } else { "Forward" });
            entry.field("Index Name", &index.name);
        }
        self.add_table(&mut entry, &scan.table, &scan.alias);
        entry
    }

    pub(super) fn add_access(&self, entry: &mut Entry, plan: &Plan, scan: &Scan) -> Result<()> {
        match &scan.access {
            Access::Sequential => {}
            Access::Sample(sample) => {
                let method = if sample.method == SampleMethod::System { "system" } else { "bernoulli" };
                entry.property("Sampling", Field::Text(format!("{method} ({})", self.print(&sample.percent, None)?)));
            }
            Access::Index(access) => self.add_index_conditions(entry, access, scan)?,
            Access::Nearest(nearest) => {
                entry.property("Order By", Field::Text(self.print(&nearest.distance.condition, Some(scan))?));
            }
            Access::Bitmap(access) => {
                let removed =
                    ("Rows Removed by Index Recheck", self.per_loop(plan, |actual| actual.rows_rechecked_out));
                self.add_conditions(entry, ("Recheck Cond", Some(removed)), &access.recheck, Some(scan))?;
                let (child, _) = self.describe_bitmap(&access.source, scan, self.actual(plan).as_ref(), &mut 0)?;
                entry.adopt("Outer", child);
            }
        }
        Ok(())
    }

    fn add_index_conditions(&self, entry: &mut Entry, access: &IndexAccess, scan: &Scan) -> Result<()> {
        let conditions: Vec<Expr> = access.conditions.iter().map(|each| each.condition.clone()).collect();
        self.add_conditions(entry, ("Index Cond", None), &conditions, Some(scan))
    }

    /// `number` counts the indexes described so far. Also returns the entries that the part read.
    fn describe_bitmap(
        &self,
        bitmap: &Bitmap,
        scan: &Scan,
        whole: Option<&NodeProfile>,
        number: &mut usize,
    ) -> Result<(Entry, u64)> {
        runtime::check_stack()?;
        let options = super::Options { timing: false, ..*self.options };
        let totals = |entry: &mut Entry, rows| {
            let actual = whole.map(|whole| NodeProfile { loops: whole.loops, rows, ..NodeProfile::default() });
            add_totals(entry, &bitmap.estimate, actual.as_ref(), &options);
        };
        let (mut entry, mut entries);
        match &bitmap.node {
            BitmapNode::Index(access) => {
                let actual = whole.map(|whole| whole.indexes.get(*number).copied().unwrap_or_default());
                (entry, entries) = (titled("Bitmap Index Scan"), actual.map_or(0, |actual| actual.entries));
                *number += 1;
                entry.heading += &format!(" on {}", self.environment.quote_identifier(&access.index.name));
                entry.field("Index Name", &access.index.name);
                totals(&mut entry, entries);
                self.add_index_conditions(&mut entry, access, scan)?;
                if let Some(actual) = actual {
                    entry.property("Index Searches", Field::Number(actual.searches as f64, 0));
                    add_io(&mut entry, Default::default(), actual.io, self.options);
                }
            }
            BitmapNode::And(parts) | BitmapNode::Or(parts) => {
                entry = titled(if matches!(bitmap.node, BitmapNode::And(_)) { "BitmapAnd" } else { "BitmapOr" });
                entries = 0;
                for part in parts {
                    let (child, read) = self.describe_bitmap(part, scan, whole, number)?;
                    entry.adopt("Member", child);
                    entries += read;
                }
                totals(&mut entry, entries);
            }
        }
        add_buffers(&mut entry, self.options);
        Ok((entry, entries))
    }
}
