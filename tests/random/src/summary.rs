//! Aggregates, GROUP BY and windows. No result depends on the order in which rows arrive.

use crate::generator::{Column, Generator, Scope, names_of};
use crate::kind::Kind;

fn computed(sql: String, kind: Kind) -> Column {
    Column { sql, kind, is_computed: true }
}

/// Forms with `$` for the argument and `#` for FILTER and OVER, and the argument's kind. No float is summed.
fn aggregates(kind: Kind) -> Vec<(&'static str, Kind)> {
    let mut forms = match kind {
        Kind::Integer => vec![
            ("count(*)#", kind),
            ("count($)#", kind),
            ("count($)#", Kind::Text),
            ("sum($)#::bigint", kind),
            ("sum($)#::bigint", kind),
            ("bit_or($)#", kind),
        ],
        Kind::Numeric => vec![
            ("sum($)#", kind),
            ("round(avg($)#, 2)", kind),
            ("round(avg($)#, 2)", Kind::Integer),
            ("round(var_pop($)#, 2)", Kind::Integer),
        ],
        Kind::Boolean => return vec![("bool_and($)#", kind), ("bool_or($)#", kind)],
        Kind::Uuid => return vec![("max($::text)#::uuid", kind)],
        Kind::Range => return vec![("range_intersect_agg($)#", kind), ("range_merge(range_agg($)#)", kind)],
        Kind::Interval => vec![("justify_interval(sum($)#)", kind)],
        Kind::Json => return vec![("to_jsonb(max($)#)", Kind::Text)],
        _ => Vec::new(),
    };
    forms.extend([("min($)#", kind), ("max($)#", kind)]);
    forms
}

impl Generator {
    fn aggregate_filter(&mut self, scope: &Scope) -> String {
        let mut scope = scope.without_subqueries();
        scope.local.retain(|column| !column.is_computed);
        self.clause(15, |this| format!(" FILTER (WHERE {})", this.condition(&scope)))
    }

    /// It mentions no outer column, or it might belong to the outer query.
    pub fn aggregate(&mut self, kind: Kind, scope: &Scope) -> Column {
        let scope = &scope.uncorrelated();
        self.part(|this| {
            let (mut form, mut argument) = this.dice.pick(&aggregates(kind));
            let (variant, direction, other) = (this.dice.below(10), this.direction(), this.kind_in(scope));
            let filter = this.aggregate_filter(scope);
            match (variant, kind) {
                (3, Kind::Integer) => (form, argument) = ("count(DISTINCT $)#", other),
                (4, Kind::Integer) => (form, argument) = ("sum(DISTINCT $)#::bigint", kind),
                (5, Kind::Integer) => (form, argument) = ("rank(2) WITHIN GROUP (ORDER BY $~)#", kind),
                (3 | 4, Kind::Text) => (form, argument) = ("left(string_agg($, ',' ORDER BY ^~, $)#, 40)", kind),
                (5, Kind::Text) => {
                    (form, argument) = ("md5(string_agg(DISTINCT $::text, '' ORDER BY $::text~)#)", kind)
                }
                (..=4, Kind::Array) => {
                    (form, argument) = ("((array_agg($::int ORDER BY ^, $::int~)#)[1:5])", Kind::Integer)
                }
                (..=4, Kind::Json) => (form, argument) = ("(jsonb_agg($ ORDER BY $~)# -> 1)", kind),
                (6, _) => (form, argument) = ("percentile_disc(0.5) WITHIN GROUP (ORDER BY $~)#", kind),
                (7, _) => (form, argument) = ("mode() WITHIN GROUP (ORDER BY $)#", kind),
                _ => {}
            }
            let (argument, key) = (this.value(argument, scope, 1), this.value(other, &scope.without_subqueries(), 1));
            let piece = |letter| match letter {
                '$' => argument.clone(),
                '^' => key.clone(),
                '~' => direction.into(),
                '#' => filter.clone(),
                _ => letter.to_string(),
            };
            computed(form.chars().map(piece).collect(), kind)
        })
    }

    /// The GROUP BY clause, and what can be selected after it.
    pub fn grouping(&mut self, wanted: &[Kind], scope: &Scope) -> (String, Vec<Column>) {
        let shape = self.dice.below(12);
        let key = |this: &mut Self| this.grouping_key(scope, shape >= 8);
        let mut keys = self.maybe(85, |this| this.several(3, key)).unwrap_or_default();
        let names = names_of(&keys);
        let clause = self.part(|this| match (shape, &names[..]) {
            (_, []) => " GROUP BY ()".into(),
            (8, _) => format!(" GROUP BY ROLLUP ({})", names.join(", ")),
            (9, _) => format!(" GROUP BY CUBE ({})", names.join(", ")),
            (10, [first, ..]) => format!(" GROUP BY GROUPING SETS (({}), {first}, ())", names.join(", ")),
            (11, [first, .., last]) => {
                let distinct = this.dice.pick(&["", "DISTINCT "]);
                format!(" GROUP BY {distinct}{first}, ROLLUP ({}), GROUPING SETS ({last}, ())", names.join(", "))
            }
            _ => format!(" GROUP BY {}", names.join(", ")),
        });
        if self.dice.chance(25) && !names.is_empty() {
            keys.push(computed(format!("grouping({})", names.join(", ")), Kind::Integer));
        }
        // A subquery may use an aggregate of this level.
        keys.extend(self.maybe(20, |this| this.column_of(Kind::Integer, &scope.local)).flatten().map(|column| {
            computed(
                format!("(SELECT max({column}) + count(*) FROM tab0 WHERE tab0.id < count({column}))"),
                Kind::Integer,
            )
        }));
        self.part(|this| keys.extend(wanted.iter().map(|&kind| this.aggregate(kind, scope))));
        (clause, keys)
    }

    fn grouping_key(&mut self, scope: &Scope, in_sets: bool) -> Column {
        let (column, kind) = (self.dice.pick(&scope.local), self.kind_in(scope));
        let key = self.maybe(25, |this| this.value(kind, &scope.uncorrelated().without_subqueries(), 2));
        // A constant would be taken for a position, and a column must stay a column for subqueries to see it.
        let is_useful = |key: &String| scope.local.iter().any(|column| key.contains(&column.sql) && *key != column.sql);
        let guarded = |key| match kind {
            // PostgreSQL forgets that a set makes a key NULL, if the key folds to a constant.
            _ if in_sets => format!("(CASE WHEN {} IS NOT NULL THEN {key} END)", column.sql),
            // It merges `(a OR b) OR c` into one list, and then does not find the key there.
            Kind::Boolean => format!("({key})::boolean"),
            _ => key,
        };
        key.filter(is_useful).map(guarded).map_or(column, |key| computed(key, kind))
    }

    /// Calls that count rows all have one window, in which only rows that are wholly alike can change places.
    pub fn window_calls(&mut self, wanted: &[Kind], scope: &Scope, identity: &[String]) -> Vec<Column> {
        let scope = &scope.without_subqueries();
        let total = self.part(|this| {
            let (partition, frame) = (this.partition(scope), this.frame(&["ROWS"], "2"));
            let mut keys = this.maybe(60, |this| this.sort_keys(scope)).unwrap_or_default();
            keys.extend(identity.iter().cloned());
            format!(" OVER ({partition} ORDER BY {}{frame})", keys.join(", "))
        });
        let call = |this: &mut Self, kind| {
            let (choice, by_peers) = (this.dice.below(12), this.peer_window(scope));
            let (value, other) = (this.value(kind, scope, 1), this.value(kind, scope, 0));
            let (form, argument) = this.dice.pick(&aggregates(kind));
            let (argument, filter) = (this.value(argument, scope, 1), this.aggregate_filter(scope));
            let aggregate = |window: &str| {
                let (before, after) = form.split_once('#').expect("each form has it");
                format!("{}{filter}{window}{after}", before.replace('$', &argument))
            };
            match (choice, kind) {
                (1, Kind::Integer) => format!("{}{total}", this.dice.pick(&["row_number()", "ntile(3)"])),
                (2, Kind::Integer) => format!("{}{by_peers}", this.dice.pick(&["rank()", "dense_rank()"])),
                (1 | 2, Kind::Float) => format!("{}{by_peers}", this.dice.pick(&["percent_rank()", "cume_dist()"])),
                (3, _) => format!("{}({value}){total}", this.dice.pick(&["lag", "lead"])),
                (4, _) => format!("{}({value}, 2, {other}){total}", this.dice.pick(&["lag", "lead"])),
                (5, _) => format!("{}({value}){total}", this.dice.pick(&["first_value", "last_value"])),
                // PostgreSQL counts the current row, though it lies outside a frame that excludes ties.
                (6, _) if !total.contains("TIES") => format!("nth_value({value}, 2){total}"),
                (7 | 8, _) => aggregate(&total),
                _ => aggregate(&by_peers),
            }
        };
        wanted.iter().map(|&kind| computed(self.part(|this| call(this, kind)), kind)).collect()
    }

    fn partition(&mut self, scope: &Scope) -> String {
        self.clause(60, |this| {
            format!("PARTITION BY {}", this.several(2, |this| this.dice.pick(&scope.local).sql).join(", "))
        })
    }

    fn sort_keys(&mut self, scope: &Scope) -> Vec<String> {
        self.several(2, |this| {
            let kind = this.kind_in(scope);
            this.expression(kind, scope, 1) + this.direction()
        })
    }

    /// Its frames take a row's peers together, apart from the row itself.
    fn peer_window(&mut self, scope: &Scope) -> String {
        let partition = self.partition(scope);
        let order = self.clause(75, |this| {
            let (key, direction) = (this.dice.pick(&scope.local), this.direction());
            let frame = match key.kind {
                Kind::Integer => this.frame(&["RANGE", "GROUPS"], "2"),
                Kind::Numeric | Kind::Float => this.frame(&["RANGE"], "1.5"),
                Kind::Date | Kind::Timestamp | Kind::Interval => this.frame(&["RANGE"], "interval '1 day'"),
                _ => this.frame(&["GROUPS"], "1"),
            };
            format!(" ORDER BY {}{direction}{frame}", key.sql)
        });
        format!(" OVER ({partition}{order})")
    }

    fn frame(&mut self, units: &[&str], distance: &str) -> String {
        self.clause(65, |this| {
            let (preceding, following) = (format!("{distance} PRECEDING"), format!("{distance} FOLLOWING"));
            let bounds = ["UNBOUNDED PRECEDING", &preceding, "CURRENT ROW", &following, "UNBOUNDED FOLLOWING"];
            let start = this.dice.below(4);
            let end = this.dice.pick(&bounds[start.max(1)..]);
            let exclusion = this.dice.pick(&["", "", "", " EXCLUDE CURRENT ROW", " EXCLUDE GROUP", " EXCLUDE TIES"]);
            format!(" {} BETWEEN {} AND {end}{exclusion}", this.dice.pick(units), bounds[start])
        })
    }
}
