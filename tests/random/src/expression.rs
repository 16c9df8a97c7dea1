//! Expressions. Each is an atom or in parentheses, and few can fail.

use crate::generator::{Column, Generator, PARAMETER_MARK, Scope};
use crate::kind::Kind;

/// Forms whose operands are written `<kind>`, by the first letter of a column of that kind. `<=>` is the form's own.
const ANY_KIND: &[&str] = &[
    "coalesce(<=>, <=>)",
    "(CASE WHEN <b> THEN <=> ELSE <=> END)",
    "(CASE WHEN <b> THEN <=> WHEN <b> THEN <=> END)",
    "(CASE <i> WHEN <i> THEN <=> WHEN 2 THEN <=> ELSE <=> END)",
    "nullif(<=>, <=>)",
    "greatest(<=>, <=>)",
    "least(<=>, <=>, <=>)",
];

fn forms(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Integer => &[
            "(<i> + <i>)",
            "(<i> - <i>)",
            "(<i> + 1)",
            "(<i>::bigint * <i>)",
            "(<i> / nullif(<i>, 0))",
            "(<i> % 3)",
            "(- <i>)",
            "abs(<i>)",
            "(<i> & <i>)",
            "<i>::bigint",
            "<n>::bigint",
            "<b>::int",
            "length(<t>)",
            "strpos(<t>, <t>)",
            "(<d> - <d>)",
            "extract(day FROM <s>)::int",
            "cardinality(<a>)",
            "(<a>)[<i> % 4]",
            "array_position(<a>, <i>::int)",
            "num_nulls(<i>, <t>)",
            "lower(<g>)",
            "inlined(<i>, <i>)",
            "called(<i>)",
            "(ROW(<i>, <t>)::pair).n",
            "<i>::whole",
        ],
        Kind::Text => &[
            "(<t> || <t>)",
            "lower(<t>)",
            "upper(<t>)",
            "substr(<t>, (<i> % 5)::int, 3)",
            "left(<t>, (<i> % 4)::int)",
            "replace(<t>, <t>, 'x')",
            "btrim(<t>, 'a')",
            "concat(<t>, <i>, <b>)",
            "concat_ws('-', <t>, <d>)",
            "split_part(<t>, ' ', 2)",
            "<i>::text",
            "round(<n>, 1)::text",
            "<p>::text",
            "<t>::varchar(2)",
            "array_to_string(<a>, ',', '*')",
            "(<j> ->> 'a')",
            "jsonb_typeof(<j>)",
            "ROW(<i>, <t>)::text",
            "<e>::text",
            "format('%s:%L', <u>, <t>)",
            "regexp_replace(<t>, '[ab]', '_')",
            "to_char(<s>, 'YYYY-MM')",
        ],
        Kind::Numeric => &[
            "(<n> + <n>)",
            "(<n> - <i>)",
            "(<n> * <n>)",
            "(round(<n>, 2) / nullif(<i>, 0))",
            "(<n> % nullif(<n>, 0))",
            "<i>::numeric",
            "abs(<n>)",
            "round(<n>)",
            "trunc(<n>, 1)",
            "ceil(<n>)",
        ],
        Kind::Float => {
            &["(<f> + <f>)", "(<f> * <i>)", "(<f> - <n>)", "(- <f>)", "<i>::float8", "floor(<f>)", "<n>::float8"]
        }
        Kind::Date => &["(<d> + (<i> % 400)::int)", "<s>::date", "(<d> - 1)"],
        Kind::Timestamp => &[
            "(<s> + interval '1 month')",
            "(<d> + interval '12 hours')",
            "(<s> - (<i> % 50) * interval '1 hour')",
            "date_trunc('month', <s>)",
            "<d>::timestamp",
            "(<s> + justify_interval(<v>))",
        ],
        Kind::Interval => &["(<v> + <v>)", "(<s> - <s>)", "(- <v>)", "((<i> % 50) * interval '12 hours')"],
        Kind::Enum => &["(enum_range(NULL::mood))[<i> % 5]"],
        Kind::Uuid => &["md5(<t>)::uuid"],
        Kind::Range => &["(<g> * <g>)", "range_merge(<g>, <g>)", "int4range(NULL, (<i> % 9)::int)"],
        Kind::Padded => &["<t>::char(3)"],
        Kind::Array => &[
            "(ARRAY[<i>::int, <i>::int])",
            "(<a> || <a>)",
            "array_append(<a>, <i>::int)",
            "array_remove(<a>, <i>::int)",
            "((<a>)[1:2])",
        ],
        Kind::Json => &[
            "to_jsonb(<i>)",
            "to_jsonb(<a>)",
            "jsonb_build_object('a', <i>, 'b', <t>)",
            "(<j> -> 'a')",
            "(<j> -> 0)",
            "(<j> || <j>)",
        ],
        Kind::Boolean => &[
            "(<b> AND <b>)",
            "(<b> OR <b>)",
            "(<b> AND <b> OR <b>)",
            "(NOT <b>)",
            "(<b> IS TRUE)",
            "(<b> IS NOT FALSE)",
            "(<b> IS UNKNOWN)",
            "((<i>, <t>) < (<i>, <t>))",
            "((<i>, <i>) = (<i>, <i>))",
            "((<i>, <i>) IN ((1, 1), (<i>, 2)))",
            "((<i>, <t>) IS NOT NULL)",
            "(<i> = ANY (<a>::int[]))",
            "(<i> > ALL (<a>::int[]))",
            "(<i> <= <n>)",
            "(<f> > <i>)",
            "(<d> >= <s>)",
            "(<t> LIKE <t>)",
            "(<a> && <a>)",
            "(<g> && <g>)",
            "(<t> COLLATE \"C\" < <t>)",
            "(ROW(<i>, <t>)::pair >= ROW(<i>, <t>)::pair)",
            "((<i>, <n>) IS DISTINCT FROM (<i>, <n>))",
        ],
    }
}

fn kind_of_letter(letter: &str, own: Kind) -> Option<Kind> {
    if letter == "=" { Some(own) } else { Kind::WEIGHTED.into_iter().find(|kind| kind.column(0)[..1] == *letter) }
}

impl Generator {
    pub fn expression(&mut self, kind: Kind, scope: &Scope, size: usize) -> String {
        self.part(|this| match this.dice.below(if size == 0 { 1 } else { 20 }) {
            0..=7 if kind != Kind::Boolean || size == 0 => this.leaf(kind, scope),
            0 => this.leaf(kind, scope),
            1..=4 => this.restriction(scope),
            5..=7 => this.comparison(scope, size - 1),
            8..=10 if scope.depth > 0 && scope.budget > 5 => this.subquery_expression(kind, scope),
            choice => {
                let form = this.dice.pick(if choice < 16 { forms(kind) } else { ANY_KIND });
                this.fill(form, kind, scope, size - 1)
            }
        })
    }

    /// An expression in the one form of its value.
    pub fn value(&mut self, kind: Kind, scope: &Scope, size: usize) -> String {
        let (sql, variant) = (self.expression(kind, scope, size), self.dice.chance(40));
        if scope.local.iter().any(|column| column.sql == sql) { sql } else { kind.canonical(sql, variant) }
    }

    fn fill(&mut self, form: &str, own: Kind, scope: &Scope, size: usize) -> String {
        let (mut sql, mut rest) = (String::new(), form);
        while !rest.is_empty() {
            let letter = rest.strip_prefix('<').and_then(|rest| rest.get(..2)?.strip_suffix('>'));
            let operand = letter.and_then(|letter| kind_of_letter(letter, own));
            sql += &operand.map_or_else(|| rest[..1].to_owned(), |kind| self.expression(kind, scope, size));
            rest = &rest[if operand.is_some() { 3 } else { 1 }..];
        }
        sql
    }

    pub fn column_of(&mut self, kind: Kind, columns: &[Column]) -> Option<String> {
        let columns: Vec<_> = columns.iter().filter(|column| column.kind == kind).collect();
        self.part(|this| (!columns.is_empty()).then(|| this.dice.pick(&columns).sql.clone()))
    }

    fn leaf(&mut self, kind: Kind, scope: &Scope) -> String {
        let columns = match self.dice.below(10) {
            0..=5 => &scope.local[..],
            6 | 7 if scope.outer.is_empty() => &scope.local,
            6 | 7 => &scope.outer,
            _ => &[],
        };
        self.column_of(kind, columns).unwrap_or_else(|| self.literal(kind))
    }

    pub fn literal(&mut self, kind: Kind) -> String {
        let (value, ty) = (self.dice.pick_literal(kind.values()), self.dice.pick(kind.types()));
        match (self.dice.below(16), kind) {
            (15, _) => format!("NULL::{ty}"),
            (7.., _) if self.uses_parameters => format!("{PARAMETER_MARK}{ty}={value}{PARAMETER_MARK}"),
            (..=12, Kind::Integer | Kind::Numeric) if value.starts_with('-') => format!("({value})"),
            (..=12, Kind::Integer | Kind::Numeric | Kind::Boolean) => value.into(),
            _ => format!("'{value}'::{ty}"),
        }
    }

    pub fn comparison_operator(&mut self) -> &'static str {
        self.dice.pick(&["=", "=", "<>", "<", "<=", ">", ">="])
    }

    fn comparison(&mut self, scope: &Scope, size: usize) -> String {
        let kind = self.kind_in(scope);
        let [left, right] = [0, 1].map(|_| self.expression(kind, scope, size));
        match self.dice.below(10) {
            ..=5 => format!("({left} {} {right})", self.comparison_operator()),
            6 => format!("({left} IS {}DISTINCT FROM {right})", self.negation()),
            7 => format!("({left} IS {}NULL)", self.negation()),
            8 => format!("({left} {}IN ({right}, {}))", self.negation(), self.expression(kind, scope, size)),
            _ => format!("({left} BETWEEN SYMMETRIC {right} AND {})", self.expression(kind, scope, size)),
        }
    }

    pub fn negation(&mut self) -> &'static str {
        self.dice.pick(&["", "NOT "])
    }

    /// A test of one column, of the sort that an index, a scan key or a partition bound can answer.
    pub fn restriction(&mut self, scope: &Scope) -> String {
        if scope.local.is_empty() {
            return self.literal(Kind::Boolean);
        }
        let Column { sql: column, kind, .. } = self.dice.pick(&scope.local);
        let other = match kind {
            Kind::Integer => self.dice.pick(&[kind, kind, kind, kind, Kind::Numeric, Kind::Float]),
            Kind::Numeric | Kind::Float => self.dice.pick(&[kind, kind, Kind::Integer]),
            Kind::Date | Kind::Timestamp => self.dice.pick(&[kind, Kind::Date, Kind::Timestamp]),
            Kind::Text | Kind::Padded => self.dice.pick(&[kind, kind, kind, Kind::Text, Kind::Padded]),
            _ => self.dice.pick(&[kind]),
        };
        let fixed = Scope { local: Vec::new(), ..scope.clone() };
        let [first, second] = [0, 1].map(|_| match self.dice.below(8) {
            5 => format!("'{}'", self.dice.pick_literal(kind.values())),
            6 => self.expression(other, &fixed, 2),
            _ => self.expression(other, &fixed, 0),
        });
        let (form, operator, not) = (self.dice.below(14), self.comparison_operator(), self.negation());
        match (form, kind) {
            (5, _) => format!("({first} {operator} {column})"),
            (6, _) => format!("({column} IS {not}NULL)"),
            (7, _) => format!("({column} {not}IN ({first}, {second}, {}))", self.literal(kind)),
            (8, _) => format!("({column} {not}BETWEEN {first} AND {second})"),
            (9, _) => format!("({column} IS {not}DISTINCT FROM {first})"),
            (10, _) => format!("({column} {operator} {first} OR {})", self.part(|this| this.restriction(scope))),
            (2..=4 | 11, Kind::Array | Kind::Range) => {
                format!("({column} {} {first})", self.dice.pick(&["@>", "&&", "<@"]))
            }
            (2..=4, Kind::Json) => format!("({column} @> {first})"),
            (11, Kind::Json) => format!("({column} ? 'a')"),
            (11 | 12, Kind::Text | Kind::Padded) => {
                let test = self.dice.pick(&["LIKE", "NOT LIKE", "ILIKE"]);
                format!(
                    "({column} {test} '{}')",
                    self.dice.pick_literal(&["a%", "%b", "%a%", "_", "a_c%", "a rather%too", "a\\_%"])
                )
            }
            (13, Kind::Text) => format!("(lower({column}) {operator} {first})"),
            (11, Kind::Integer) => {
                format!("({column} {operator} {} ({}))", self.dice.pick(&["ANY", "ALL"]), self.literal(Kind::Array))
            }
            (12, Kind::Integer) => format!("(abs({column}) {operator} {first})"),
            (13, Kind::Integer) => {
                let next = self.dice.pick(&scope.local);
                format!("(({column}, {}) {operator} ({first}, {}))", next.sql, self.literal(next.kind))
            }
            _ => format!("({column} {operator} {first})"),
        }
    }

    /// Compares a column of each side, mostly for equality.
    pub fn link(&mut self, left: &[Column], right: &[Column]) -> String {
        self.link_by(false, left, right)
    }

    /// PostgreSQL needs a `plain` equality for a full join.
    pub fn link_by(&mut self, plain: bool, left: &[Column], right: &[Column]) -> String {
        self.part(|this| {
            let pairs = left.iter().flat_map(|one| right.iter().map(move |other| (one, other)));
            let family = |column: &Column| match column.kind {
                Kind::Numeric | Kind::Float => Kind::Integer,
                Kind::Timestamp => Kind::Date,
                Kind::Padded => Kind::Text,
                kind => kind,
            };
            let pairs: Vec<_> = pairs.filter(|(one, other)| family(one) == family(other)).collect();
            if pairs.is_empty() {
                return "true".into();
            }
            let (one, other) = this.dice.pick(&pairs);
            if plain {
                return format!("{} = {}", one.sql, other.sql);
            }
            let operator = match this.dice.below(10) {
                ..=6 => "=",
                7 => "IS NOT DISTINCT FROM",
                _ => this.comparison_operator(),
            };
            let [one, other] = [one, other].map(|column| {
                let scope = Scope { local: vec![column.clone()], ..Scope::default() };
                this.maybe(15, |this| this.expression(column.kind, &scope, 1)).unwrap_or_else(|| column.sql.clone())
            });
            format!("{one} {operator} {other}")
        })
    }

    /// For WHERE, ON and HAVING.
    pub fn condition(&mut self, scope: &Scope) -> String {
        self.part(|this| match this.dice.below(10) {
            ..=3 => this.restriction(scope),
            4..=6 if scope.depth > 0 && scope.budget > 5 => this.subquery_expression(Kind::Boolean, scope),
            _ => this.expression(Kind::Boolean, scope, 2),
        })
    }

    fn subquery_expression(&mut self, kind: Kind, scope: &Scope) -> String {
        let inner = scope.for_subquery();
        match (self.dice.below(10), kind) {
            (1..=3, Kind::Boolean) => {
                let kinds = [self.kind()];
                format!("({}EXISTS ({}))", self.negation(), self.query(&kinds, &inner).sql)
            }
            (4.., Kind::Boolean) => {
                let kinds = self.several(2, |this| this.kind_in(scope));
                let operands =
                    self.part(|this| kinds.iter().map(|&kind| this.expression(kind, scope, 1)).collect::<Vec<_>>());
                let test = match self.dice.below(5) {
                    ..=2 => format!("{}IN", self.negation()),
                    _ => format!("{} {}", self.comparison_operator(), self.dice.pick(&["ANY", "ALL"])),
                };
                format!("(({}) {test} ({}))", operands.join(", "), self.query(&kinds, &inner).sql)
            }
            (3.., Kind::Array) => {
                format!(
                    "(ARRAY(SELECT x::int FROM ({}) elements (x) ORDER BY 1))",
                    self.query(&[Kind::Integer], &inner).sql
                )
            }
            _ => format!("({})", self.single_row(&[kind], &inner)),
        }
    }
}
