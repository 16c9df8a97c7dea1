//! The state of binding one statement.

use std::cell::Cell;
use std::sync::Arc;

use catalog::{Database, View, ViewQuery};
use expr::{ColumnId, Expr};
use hashbrown::HashMap;
use parser::ast;
use types::collation::Collation;
use types::{Error, Oid, Result, Type, bail};

use super::clause::Clause;
use super::cte::Cte;
use super::expression::{Aggregates, Shape};
use super::parameters::ParameterTypes;
use super::range::Range;
use super::scope::Visible;
use super::select::{RowLocks, Rows, Wants, Windows};
use super::{Bound, Command, Host, Parameters, RelationLock};
use crate::plan::{ColumnInfo, Query, SetCall};

/// Views and inlined CTEs can make a short statement exponentially large.
const MAX_COLUMNS_IN_STATEMENT: usize = 2_000_000;

pub struct Binder<'h> {
    pub host: &'h dyn Host,
    pub database: Arc<Database>,
    /// Whether any collation but `C.UTF-8` has been met.
    pub has_collations: bool,
    /// The two implicit collations that last met.
    pub last_conflict: Cell<Option<(Collation, Collation)>>,
    pub query: Query,
    /// By [`ColumnId`].
    facts: Vec<Facts>,
    /// The queries that are being bound, outermost first. The first has no query: it encloses the statement.
    pub levels: Vec<Level>,
    pub ctes: Vec<Cte>,
    /// What a recursive reference would be inside of, outermost first.
    pub recursion_barriers: Vec<&'static str>,
    /// The views that are being expanded, outermost first.
    pub views: Vec<Arc<View>>,
    /// The view that is being defined.
    pub definition: Option<ViewQuery>,
    /// For printing a view.
    pub trace: Option<Box<super::trace::Trace>>,
    /// False to find out whether a view could be changed without INSTEAD OF triggers.
    pub heeds_triggers: bool,
    pub rewriting: super::rule::Rewriting,
    pub parameters: ParameterTypes,
    pub variables: Option<std::rc::Rc<super::Variables>>,
    /// How many of `views` stand for the statement's own text.
    pub own_views: usize,
    /// The functions whose bodies enclose this text. None if calls must stay calls.
    pub inlining: Option<Vec<Oid>>,
    /// The fields of the records whose expressions do not show them.
    pub shapes: HashMap<Expr, Shape>,
    /// The names given to operands that are used twice. Equal operands share one, so equal expressions stay equal.
    pub shared: HashMap<Expr, ColumnId>,
    /// Where columns were named outside aggregates, for the error about one that is not grouped.
    pub references: Vec<(ColumnId, usize)>,
    /// The start of the expression that is being bound, as far as it has been seen.
    pub leftmost: usize,
    pub relations: Vec<(Oid, RelationLock)>,
    pub demands: Vec<super::access::Demand>,
    pub writes: Option<&'static str>,
    pub modifying_cte: bool,
    pub reusable: bool,
}

#[derive(Default)]
pub struct Level {
    /// Where names are looked for next. A view has none, and a CTE's may be far down the stack.
    pub parent: Option<usize>,
    /// The head of the chain of CTEs that can be named.
    pub last_cte: Option<usize>,
    pub clause: Clause,
    pub ranges: Vec<Range>,
    pub scope: Vec<Visible>,
    /// Whether a LATERAL item is being bound.
    pub in_lateral: bool,
    /// The ranges that LATERAL items have used.
    pub lateral_uses: Vec<usize>,
    pub aggregates: Aggregates,
    pub windows: Windows,
    /// Inner calls come before those that use them.
    pub set_calls: Vec<SetCall>,
    pub locks: RowLocks,
    pub merge_action: Option<ColumnId>,
}

#[derive(Clone, Copy)]
pub struct Facts {
    pub level: usize,
    pub role: Role,
    /// The relation and attribute number that it comes straight from.
    pub origin: Option<(Oid, i16)>,
    pub used: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Plain,
    /// Also GROUPING().
    Aggregate,
    Window,
    SetCall,
    /// Named by an [`expr::Op::Let`].
    Local,
}

/// An expression, and where its text starts.
#[derive(Clone, Debug)]
pub struct Operand {
    pub expr: Expr,
    pub at: usize,
}

impl Operand {
    pub fn ty(&self) -> Type {
        self.expr.ty
    }
}

/// Points a failure at a place in the text.
pub trait At {
    #[must_use]
    fn at(self, position: usize) -> Self;
}

impl<T> At for Result<T> {
    fn at(self, position: usize) -> Self {
        self.map_err(|error| error.at(position))
    }
}

/// Returns an error that points at a place in the text.
macro_rules! reject {
    ($at:expr, $($arguments:tt)*) => { return Err(types::error!($($arguments)*).at($at)) };
}
pub(super) use reject;

impl<'h> Binder<'h> {
    pub fn new(host: &'h dyn Host, parameters: Parameters<'_>) -> Self {
        let mut levels = Vec::with_capacity(2);
        levels.push(Level::default());
        let database = host.database();
        Self {
            host,
            has_collations: database.info.collation != Collation::DEFAULT,
            last_conflict: Cell::new(None),
            database,
            query: Query { columns: Vec::with_capacity(16), ..Query::default() },
            facts: Vec::with_capacity(16),
            levels,
            ctes: Vec::new(),
            recursion_barriers: Vec::new(),
            views: Vec::new(),
            definition: None,
            trace: None,
            heeds_triggers: true,
            rewriting: super::rule::Rewriting::new(Some("this statement")),
            parameters: ParameterTypes::new(parameters),
            variables: None,
            own_views: 0,
            inlining: None,
            shapes: HashMap::new(),
            shared: HashMap::new(),
            references: Vec::new(),
            leftmost: 0,
            relations: Vec::new(),
            demands: Vec::new(),
            writes: None,
            modifying_cte: false,
            reusable: true,
        }
    }

    /// For a statement that is to run, and not to be stored.
    pub fn for_statement(host: &'h dyn Host, parameters: Parameters<'_>) -> Self {
        Self { variables: host.variables(), inlining: Some(Vec::new()), ..Self::new(host, parameters) }
    }

    pub fn statement(&mut self, statement: &ast::Statement) -> Result<(Command, Rows)> {
        Ok(match statement {
            ast::Statement::Query(query) => (Command::Select, self.query(query, Wants::default())?),
            ast::Statement::Insert(insert) => (Command::Insert, self.with(&insert.with, |this| this.insert(insert))?),
            ast::Statement::Update(update) => (Command::Update, self.with(&update.with, |this| this.update(update))?),
            ast::Statement::Delete(delete) => (Command::Delete, self.with(&delete.with, |this| this.delete(delete))?),
            ast::Statement::Merge(merge) => (Command::Merge, self.with(&merge.with, |this| this.merge(merge))?),
            _ => return Err(Error::internal("a utility statement has no plan")),
        })
    }

    pub fn finish(mut self, command: Command, rows: Rows) -> Result<Bound> {
        self.query.denied = self.check_demands(&rows.plan).err().or(self.query.denied.take());
        self.query.parameters = self.parameters.finish()?;
        self.query.root = rows.plan.with_output(rows.columns.iter().map(|column| column.id).collect());
        let returns_rows = command == Command::Select || !rows.columns.is_empty();
        self.query.results = returns_rows.then(|| rows.columns.into_iter().map(Into::into).collect());
        self.relations.sort_unstable();
        self.relations.dedup();
        let Self { query, relations, writes, modifying_cte, reusable, .. } = self;
        Ok(Bound { query, command, relations, writes, modifying_cte, reusable, rewritten: None })
    }

    pub fn depth(&self) -> usize {
        self.levels.len() - 1
    }

    pub fn level(&self) -> &Level {
        &self.levels[self.depth()]
    }

    pub fn level_mut(&mut self) -> &mut Level {
        let depth = self.depth();
        &mut self.levels[depth]
    }

    /// Runs `bind` at a new level inside the current one.
    pub fn nested<T>(&mut self, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.nested_in(Some(self.depth()), self.level().last_cte, bind)
    }

    pub fn nested_in<T>(
        &mut self,
        parent: Option<usize>,
        last_cte: Option<usize>,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        runtime::check_stack()?;
        if self.levels.len() > 1 {
            runtime::check_interrupt()?;
        }
        self.check_size()?;
        self.levels.push(Level { parent, last_cte, ..Level::default() });
        let leftmost = self.leftmost;
        let result = bind(self)?;
        self.leftmost = leftmost;
        self.record_used_columns();
        self.levels.pop();
        Ok(result)
    }

    pub fn check_size(&self) -> Result<()> {
        if self.facts.len() > MAX_COLUMNS_IN_STATEMENT {
            bail!(STATEMENT_TOO_COMPLEX, "statement is too complex");
        }
        Ok(())
    }

    pub fn in_clause<T>(&mut self, clause: Clause, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = std::mem::replace(&mut self.level_mut().clause, clause);
        let result = bind(self)?;
        self.level_mut().clause = outer;
        Ok(result)
    }

    pub fn new_column(&mut self, ty: Type) -> ColumnId {
        self.new_column_as(ty, Role::Plain)
    }

    pub fn new_column_as(&mut self, ty: Type, role: Role) -> ColumnId {
        self.facts.push(Facts { level: self.depth(), role, origin: None, used: false });
        self.query.add_column(ColumnInfo { ty, name: None, qualifier: None })
    }

    /// A new column that is to hold the value of `expr`.
    pub fn column_for(&mut self, expr: &Expr) -> ColumnId {
        let id = self.new_column(expr.ty);
        self.copy_shape(expr, id);
        id
    }

    pub fn name_column(&mut self, id: ColumnId, qualifier: Option<&str>, name: &str) {
        let info = &mut self.query.columns[id.0 as usize];
        (info.qualifier, info.name) = (qualifier.map(Into::into), Some(name.into()));
    }

    pub fn column(&self, id: ColumnId) -> Expr {
        Expr::column(id, self.query.type_of(id))
    }

    pub fn facts(&self, id: ColumnId) -> Facts {
        self.facts[id.0 as usize]
    }

    pub fn facts_mut(&mut self, id: ColumnId) -> &mut Facts {
        &mut self.facts[id.0 as usize]
    }

    pub fn mark_used(&mut self, expr: &Expr) {
        expr.nodes().filter_map(Expr::as_column).for_each(|id| self.facts_mut(id).used = true);
    }

    /// The current level's columns in an expression that have this role.
    pub fn columns_as(&self, role: Role, expr: &Expr) -> impl Iterator<Item = ColumnId> {
        let columns = expr.nodes().filter_map(Expr::as_column);
        columns.filter(move |id| self.facts(*id).role == role && self.facts(*id).level == self.depth())
    }

    pub fn has_role(&self, role: Role, expr: &Expr) -> bool {
        self.columns_as(role, expr).next().is_some()
    }

    /// Whether the column belongs to a level below `depth`.
    pub fn is_outside(&self, id: ColumnId, depth: usize) -> bool {
        let facts = self.facts(id);
        facts.level < depth && facts.role != Role::Local
    }

    /// The current level's column with the value of `expr`, which is added to `projection` if there is none.
    pub fn materialize(&mut self, expr: Expr, projection: &mut Vec<(ColumnId, Expr)>) -> ColumnId {
        match expr.as_column() {
            Some(id) if !self.is_outside(id, self.depth()) => id,
            _ => {
                let id = self.column_for(&expr);
                projection.push((id, expr));
                id
            }
        }
    }
}
