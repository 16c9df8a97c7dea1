//! What the planner knows of tables' contents.

use catalog::Relation;

use planner::statistics::ColumnStatistics;
use types::array::Array;
use types::{Result, Type, Value, Vector};

use crate::system::rows::{array_or_null, row};
use crate::system::{Rows, SystemTable};

pub(super) const TABLES: &[SystemTable] = &[SystemTable {
    oid: 12053,
    name: "pg_stats",
    columns: "schemaname name, tablename name, attname name, inherited bool, null_frac float4, avg_width int4,
              n_distinct float4, most_common_vals anyarray, most_common_freqs _float4, histogram_bounds anyarray,
              correlation float4, most_common_elems anyarray, most_common_elem_freqs _float4,
              elem_count_histogram _float4, range_length_histogram anyarray, range_empty_frac float4 = null,
              range_bounds_histogram anyarray",
    rows: statistics,
}];

fn statistics(rows: &mut Rows) -> Result<()> {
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

            let real = |number: f64| Value::F32(number as f32);
            row!(rows,
                schemaname: rows.database.schema(table.schema).map(|schema| &schema.name),
                tablename: &table.name,
                attname: &column.name,
                null_frac: real(known.null_share),
                avg_width: known.width as i32,
                n_distinct: real(known.distinct),
                most_common_vals: any_array(known.ty, common.iter().map(|(value, _)| value)),
                most_common_freqs: array_or_null(Type::FLOAT4_ARRAY, common.iter().map(|(_, share)| real(*share))),
                histogram_bounds: any_array(known.ty, &known.histogram),
                correlation: real(known.correlation),
            );
        }
    }
    Ok(())
}

fn any_array<'a>(element: Type, values: impl IntoIterator<Item = &'a Value>) -> Option<Value> {
    let values = Vector::from_values(element.physical(), values);
    (!values.is_empty()).then(|| Array::list(element, values).to_value())
}
