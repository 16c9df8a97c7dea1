//! What all parts of the statement generator share.

use crate::dice::Dice;
use crate::kind::Kind;

/// A value that a query level offers. It is in its [canonical](Kind::canonical) form.
#[derive(Clone)]
pub struct Column {
    pub sql: String,
    pub kind: Kind,
    /// A grouping expression, an aggregate or a window call, which no subquery may mention.
    pub is_computed: bool,
}

impl Column {
    pub fn new(sql: String, kind: Kind) -> Self {
        Self { sql, kind, is_computed: false }
    }
}

/// A table, a view or a WITH query.
#[derive(Clone)]
pub struct Relation {
    pub name: String,
    pub columns: Vec<Column>,
    /// Whether the first column, `id`, tells its rows apart.
    pub has_id: bool,
    pub rows: usize,
    /// Whether it can be changed, and has a unique index on `id`.
    pub is_writable: bool,
}

#[derive(Clone, Default)]
pub struct Scope {
    pub local: Vec<Column>,
    pub outer: Vec<Column>,
    /// Of the FROM items to the left, which only a lateral item can see.
    pub lateral: Vec<Column>,
    /// About how many rows a query that starts here may handle.
    pub budget: usize,
    /// How much deeper queries may nest.
    pub depth: usize,
}

impl Scope {
    pub fn for_subquery(&self) -> Self {
        let visible = self.local.iter().filter(|column| !column.is_computed).chain(&self.outer);
        Self {
            outer: visible.cloned().collect(),
            budget: self.budget,
            depth: self.depth.saturating_sub(1),
            ..Self::default()
        }
    }

    /// For expressions that are evaluated for each of these rows.
    pub fn over(&self, columns: &[Column], rows: usize) -> Self {
        Self { local: columns.to_vec(), budget: self.budget / rows.max(1), ..self.clone() }
    }

    pub fn uncorrelated(&self) -> Self {
        Self { outer: Vec::new(), ..self.clone() }
    }

    pub fn without_subqueries(&self) -> Self {
        Self { depth: 0, ..self.clone() }
    }
}

/// Stands on both sides of a literal that is to be sent as a parameter.
pub const PARAMETER_MARK: char = '\u{1}';

pub struct Generator {
    pub dice: Dice,
    pub relations: Vec<Relation>,
    pub uses_parameters: bool,
    aliases: usize,
}

impl Generator {
    pub fn new(dice: Dice, relations: Vec<Relation>) -> Self {
        Self { dice, relations, uses_parameters: false, aliases: 0 }
    }

    /// Makes a part whose choices do not shift those after it.
    pub fn part<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        self.dice.enter();
        let made = make(self);
        self.dice.leave();
        made
    }

    pub fn maybe<T>(&mut self, percent: usize, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.part(|this| this.dice.chance(percent).then(|| make(this)))
    }

    /// An optional clause, or nothing.
    pub fn clause(&mut self, percent: usize, make: impl FnOnce(&mut Self) -> String) -> String {
        self.maybe(percent, make).unwrap_or_default()
    }

    /// At least one. Each of the others can be taken back by itself.
    pub fn several<T>(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..most)
            .filter_map(|number| if number == 0 { Some(self.part(&mut make)) } else { self.maybe(45, &mut make) })
            .collect()
    }

    pub fn alias(&mut self, prefix: &str) -> String {
        self.aliases += 1;
        format!("{prefix}{}", self.aliases)
    }

    pub fn kind(&mut self) -> Kind {
        self.dice.pick(&Kind::WEIGHTED)
    }

    /// Mostly one that some column has.
    pub fn kind_in(&mut self, scope: &Scope) -> Kind {
        self.part(|this| {
            if scope.local.is_empty() || this.dice.chance(15) { this.kind() } else { this.dice.pick(&scope.local).kind }
        })
    }

    pub fn direction(&mut self) -> &'static str {
        self.dice.pick(&["", "", "", " DESC", " DESC", " NULLS FIRST", " DESC NULLS LAST"])
    }
}

pub fn names_of(columns: &[Column]) -> Vec<String> {
    columns.iter().map(|column| column.sql.clone()).collect()
}

pub fn qualified(alias: &str, columns: &[Column]) -> Vec<Column> {
    columns.iter().map(|column| Column::new(format!("{alias}.{}", column.sql), column.kind)).collect()
}

/// The columns of a query that returns these kinds.
pub fn result_columns(kinds: &[Kind]) -> Vec<Column> {
    kinds.iter().enumerate().map(|(position, &kind)| Column::new(kind.column(position), kind)).collect()
}
