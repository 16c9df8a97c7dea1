//! What `CREATE STATISTICS` declares. It is a hint that is kept for dumps: the planner takes its own samples.

use expr::Expr;
use serde::{Deserialize, Serialize};
use types::Oid;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StatisticsHint {
    pub oid: Oid,
    pub name: String,
    pub schema: Oid,
    pub owner: Oid,
    pub table: Oid,
    pub temporary: bool,
    /// Positions in the table, in order.
    pub columns: Vec<usize>,
    pub expressions: Vec<Expr>,
    /// As in `pg_statistic_ext.stxkind`.
    pub kinds: Vec<char>,
    pub target: Option<i16>,
}

impl StatisticsHint {
    /// The kinds that can be asked for, with their letters.
    pub const KINDS: [(&str, char); 3] = [("ndistinct", 'd'), ("dependencies", 'f'), ("mcv", 'm')];
}
