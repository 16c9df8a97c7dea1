//! What the planner knows of tables' contents.

use catalog::Relation;
use functions::Environment;
use planner::statistics::ColumnStatistics;
use types::format::to_text;
use types::{Result, Type, Value};

use crate::system::rows::{array_or_null, row};
use crate::system::{Rows, SystemTable};

pub(super) const TABLES: &[SystemTable] = &[SystemTable {
    oid: 12053,
    name: "pg_stats",
    columns: "schemaname name, tablename name, attname name, inherited bool, null_frac float4, avg_width int4,
              n_distinct float4, most_common_vals _text, most_common_freqs _float4, histogram_bounds _text,
              correlation float4, most_common_elems _text, most_common_elem_freqs _float4,
              elem_count_histogram _float4",
    rows: statistics,
}];

fn statistics(rows: &mut Rows) -> Result<()> {
    let format = rows.environment.format();
    for relation in rows.database.relations() {
        let (Relation::Table(table), user) = (relation.clone(), rows.environment.user()) else { continue };
        let Some(statistics) = rows.environment.cluster.statistics(&table) else { continue };
        let database = rows.database;
        let is_readable = |position| {
            !database.row_security_binds(&table, user)
                && database.require_on_columns(user, &relation, catalog::Privileges::SELECT, &[position]).is_ok()
        };
        for (position, column) in table.live_columns().filter(|(position, _)| is_readable(*position)) {
            let Some(Some(known @ ColumnStatistics { common, .. })) = statistics.columns.get(position) else {
                continue;
            };
            let text = |value: &Value| to_text(known.ty, value, &format);
            let real = |number: f64| Value::F32(number as f32);
            row!(rows,
                schemaname: rows.database.schema(table.schema).map(|schema| &schema.name),
                tablename: &table.name,
                attname: &column.name,
                null_frac: real(known.null_share),
                avg_width: known.width as i32,
                n_distinct: real(known.distinct),
                most_common_vals: array_or_null(Type::TEXT_ARRAY, common.iter().map(|(value, _)| text(value))),
                most_common_freqs: array_or_null(Type::FLOAT4_ARRAY, common.iter().map(|(_, share)| real(*share))),
                histogram_bounds: array_or_null(Type::TEXT_ARRAY, known.histogram.iter().map(text)),
                correlation: real(known.correlation),
            );
        }
    }
    Ok(())
}
