//! Turns the binder's plan into a fast one.
//!
//! The statement and each subquery that it still uses go through the same passes. Every pass leaves a plan that can
//! run, and keeps the `output` of its root. None moves a volatile expression, or moves a fallible one to rows where
//! PostgreSQL would not run it.

mod aggregates;
mod barrier;
mod column_set;
mod conditions;
mod context;
mod decorrelate;
mod equivalence;
mod exact_pattern;
mod physical;
mod postpone;
mod projections;
mod properties;
mod prune;
mod pushdown;
mod ranks;
mod reshape;
mod simplify;

use std::cell::{Cell, RefCell};
use std::mem::take;

use expr::{ColumnId, Expr, Op, SubqueryId};
use functions::Volatility;
use types::{Result, Type};

pub use conditions::implies;
pub use context::{Context, IndexFacts, Measurements, Optimized, Settings, TableFacts};

use crate::plan::{ColumnInfo, Node, Plan, Query, SubqueryKind};
use physical::{Costs, Profiles};

type Pass = fn(&mut Optimizer<'_>, Plan) -> Result<Plan>;

/// After these, a subquery is in the form from which it can be joined into its caller.
const PREPARING: &[Pass] = &[simplify::run, postpone::run, decorrelate::run, projections::run];
const FINISHING: &[Pass] =
    &[pushdown::run, barrier::run, ranks::run, aggregates::run, prune::run, physical::run, prune::run];

pub fn optimize(query: &mut Query, context: &Context<'_>) -> Result<Optimized> {
    query.denied.clone().map_or(Ok(()), Err)?;
    let root = take(&mut query.root);
    let mut optimizer = Optimizer {
        subqueries: vec![SubqueryState::default(); query.subqueries.len()],
        profiles: Profiles::default(),
        costs: Costs::new(context.settings),
        guessed_parameter: Cell::new(false),
        had_choice: false,
        widened: RefCell::default(),
        query,
        context,
    };
    optimizer.find_volatile_subqueries()?;
    let root = optimizer.apply(PREPARING, root)?;
    optimizer.query.root = optimizer.apply(FINISHING, root)?;
    optimizer.query.widened = optimizer.widened.take();
    Ok(Optimized { wants_parameters: optimizer.guessed_parameter.get() && optimizer.had_choice })
}

struct Optimizer<'a> {
    query: &'a mut Query,
    context: &'a Context<'a>,
    costs: Costs,
    profiles: Profiles,
    subqueries: Vec<SubqueryState>,
    /// An estimate would have used a parameter's value.
    guessed_parameter: Cell<bool>,
    /// Some part of the plan was chosen by its estimate.
    had_choice: bool,
    widened: RefCell<Vec<(Expr, Expr)>>,
}

#[derive(Clone, Default)]
struct SubqueryState {
    volatile: Option<bool>,
    /// The plan between the two lists of passes.
    prepared: Option<Plan>,
    finished: bool,
    /// Its columns are now part of another plan, so a second call of it cannot become a join too.
    joined: bool,
}

impl Optimizer<'_> {
    fn apply(&mut self, passes: &[Pass], mut plan: Plan) -> Result<Plan> {
        runtime::check_stack()?;
        let output = plan.output.clone();
        for pass in passes {
            plan = pass(self, plan)?;
            plan.output.clone_from(&output);
        }
        Ok(plan)
    }

    /// A copy of the subquery's plan after the preparing passes.
    fn prepared_subquery(&mut self, id: SubqueryId) -> Result<Plan> {
        let at = id.0 as usize;
        if let Some(plan) = &self.subqueries[at].prepared {
            return Ok(plan.clone());
        }
        let plan = take(&mut self.query.subqueries[at].plan);
        if let SubqueryKind::Any(mut test) = self.query.subqueries[at].kind.clone() {
            self.simplify(&mut test)?;
            self.query.subqueries[at].kind = SubqueryKind::Any(test);
        }
        let plan = self.apply(PREPARING, plan)?;
        Ok(self.subqueries[at].prepared.insert(plan).clone())
    }

    fn finish_subquery(&mut self, id: SubqueryId) -> Result<()> {
        let at = id.0 as usize;
        if self.subqueries[at].finished {
            return Ok(());
        }
        let mut plan = self.prepared_subquery(id)?;
        match self.query.subqueries[at].kind.clone() {
            SubqueryKind::Exists => {
                // Its select list is never evaluated, even if that is volatile.
                while let Node::Project { input, .. } = &mut plan.node {
                    plan = reshape::take_plan(input);
                }
                plan = reshape::first_row(plan).with_output(Vec::new());
            }
            SubqueryKind::Any(test) => self.finish_subqueries(&test)?,
            SubqueryKind::Scalar | SubqueryKind::Array => {}
        }
        self.query.subqueries[at].plan = self.apply(FINISHING, plan)?;
        self.subqueries[at].finished = true;
        Ok(())
    }

    fn finish_subqueries(&mut self, expr: &Expr) -> Result<()> {
        subqueries_of(expr).try_for_each(|id| self.finish_subquery(id))
    }

    fn find_volatile_subqueries(&mut self) -> Result<()> {
        (0..self.subqueries.len()).try_for_each(|at| self.find_volatility(SubqueryId(at as u32)))
    }

    fn find_volatility(&mut self, id: SubqueryId) -> Result<()> {
        if self.subqueries[id.0 as usize].volatile.is_some() {
            return Ok(());
        }
        runtime::check_stack()?;
        let subquery = self.query.subquery(id);
        let test = if let SubqueryKind::Any(test) = &subquery.kind { Some(test) } else { None };
        let exprs = || subquery.plan.expressions().chain(test);
        let inner: Vec<SubqueryId> = exprs().flat_map(subqueries_of).collect();
        let mut volatile = exprs().any(|expr| expr.volatility() == Volatility::Volatile)
            || subquery.plan.nodes().any(|plan| has_effects(&plan.node));
        for inner in inner {
            self.find_volatility(inner)?;
            volatile |= self.subqueries[inner.0 as usize].volatile == Some(true);
        }
        self.subqueries[id.0 as usize].volatile = Some(volatile);
        Ok(())
    }

    /// A subquery without operands runs only once, so its value is fixed whatever it calls.
    fn is_volatile(&self, expr: &Expr) -> bool {
        expr.nodes().any(|node| match node.op {
            Op::Subquery(id) => !node.args.is_empty() && self.subqueries[id.0 as usize].volatile == Some(true),
            Op::Call(function, _) | Op::Quantified { test: expr::Test::Call(function), .. } => {
                function.volatility == Volatility::Volatile
            }
            _ => false,
        })
    }

    /// Whether it matters how often, and for which rows, the plan runs.
    fn is_volatile_plan(&self, plan: &Plan) -> bool {
        plan.nodes().any(|plan| has_effects(&plan.node)) || plan.expressions().any(|expr| self.is_volatile(expr))
    }

    fn column(&self, id: ColumnId) -> Expr {
        Expr::column(id, self.query.type_of(id))
    }

    fn new_column(&mut self, ty: Type) -> ColumnId {
        self.query.add_column(ColumnInfo { ty, name: None, qualifier: None })
    }
}

fn subqueries_of(expr: &Expr) -> impl Iterator<Item = SubqueryId> {
    expr.nodes().filter_map(|node| if let Op::Subquery(id) = node.op { Some(id) } else { None })
}

fn has_effects(node: &Node) -> bool {
    match node {
        Node::LockRows(_) | Node::Modify(_) => true,
        Node::ExpandSets(node) => node.calls.iter().any(|call| call.function.volatility == Volatility::Volatile),
        Node::Scan(scan) => matches!(scan.access, crate::plan::Access::Sample(_)),
        _ => false,
    }
}
