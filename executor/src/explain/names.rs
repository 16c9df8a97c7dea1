//! How EXPLAIN spells columns and subqueries. A computed column is shown as what computes it.

use std::cell::RefCell;

use expr::{ColumnId, Expr, SubqueryId};
use hashbrown::{HashMap, HashSet};
use planner::plan::{AggregateCall, Attribute, JoinKind, Node, Plan, Query, Scan, SubqueryKind, WindowCall};
use planner::print::{Printer, Scope};
use types::{Result, SortOrder};

/// Definitions nest, and each may use another twice, so a long one is cut short where it is used.
const LONGEST_DEFINITION: usize = 2000;

enum Definition<'a> {
    Stored(&'a Scan, Attribute),
    Expr(&'a Expr),
    Same(ColumnId),
    Aggregate(&'a AggregateCall),
    Window(&'a WindowCall),
    Word(&'static str),
}

pub(super) struct Names<'a> {
    query: &'a Query,
    definitions: HashMap<ColumnId, Definition<'a>>,
    /// In the order of their numbers.
    subqueries: Vec<SubqueryId>,
    correlated: HashSet<SubqueryId>,
    widened: HashMap<&'a Expr, &'a Expr>,
    /// Whether a column needs its table's name to be clear.
    pub several_relations: bool,
    spelled: RefCell<HashMap<(ColumnId, bool), String>>,
}

/// The names as one node uses them.
pub(super) struct Naming<'a> {
    pub names: &'a Names<'a>,
    pub qualified: bool,
    /// Its columns go without their table's name.
    pub scan: Option<&'a Scan>,
}

impl<'a> Names<'a> {
    pub fn new(query: &'a Query) -> Self {
        let mut names = Self {
            query,
            definitions: HashMap::new(),
            subqueries: Vec::new(),
            correlated: HashSet::new(),
            widened: query.widened.iter().map(|(wide, written)| (wide, written)).collect(),
            several_relations: false,
            spelled: RefCell::default(),
        };
        let (mut pending, mut relations) = (vec![&query.root], 0);
        while let Some(root) = pending.pop() {
            for plan in root.nodes() {
                relations +=
                    usize::from(matches!(plan.node, Node::Scan(_) | Node::CteScan { .. } | Node::ExpandSets(_)));
                names.define(plan);
                for call in shown_expressions(&plan.node).into_iter().flat_map(Expr::nodes) {
                    if let expr::Op::Subquery(id) = call.op
                        && !names.subqueries.contains(&id)
                    {
                        names.add_subquery(id, &call.args);
                        pending.push(&query.subquery(id).plan);
                    }
                }
            }
        }
        names.several_relations = relations > 1;
        names
    }

    fn add_subquery(&mut self, id: SubqueryId, operands: &'a [Expr]) {
        let subquery = self.query.subquery(id);
        self.subqueries.push(id);
        self.definitions.extend(subquery.parameters.iter().copied().zip(operands.iter().map(Definition::Expr)));
        if subquery.plan.expressions().flat_map(Expr::columns).any(|column| subquery.parameters.contains(&column)) {
            self.correlated.insert(id);
        }
    }

    fn define(&mut self, plan: &'a Plan) {
        let all = &mut self.definitions;
        let computed = |(id, expr): &'a (ColumnId, Expr)| (*id, Definition::Expr(expr));
        let mut like = |columns: &[ColumnId], input: &Plan| {
            all.extend(columns.iter().copied().zip(input.output.iter().copied().map(Definition::Same)));
        };
        match &plan.node {
            Node::Append { inputs, columns, .. } => inputs.iter().take(1).for_each(|input| like(columns, input)),
            Node::SetOp { left: first, columns, .. } | Node::RecursiveUnion { seed: first, columns, .. } => {
                like(columns, first)
            }
            Node::Scan(scan) => {
                all.extend(scan.columns.iter().map(|&(id, attribute)| (id, Definition::Stored(scan, attribute))))
            }
            Node::Project { columns, .. } => all.extend(columns.iter().map(computed)),
            Node::Aggregate(node) => {
                all.extend(node.keys.iter().map(computed));
                all.extend(node.calls.iter().map(|call| (call.column, Definition::Aggregate(call))));
                all.extend(node.sets.iter().map(|sets| (sets.number, Definition::Word("(grouping set)"))));
            }
            Node::Window(node) => all.extend(node.calls.iter().map(|call| (call.column, Definition::Window(call)))),
            Node::Join(join) => {
                if let JoinKind::Mark(mark) = join.kind {
                    all.insert(mark, Definition::Word("(matched)"));
                }
            }
            _ => {}
        }
    }

    /// One that runs once, before its value is first needed.
    pub fn is_initial(&self, id: SubqueryId) -> bool {
        !self.correlated.contains(&id) && !matches!(self.query.subquery(id).kind, SubqueryKind::Any(_))
    }

    pub fn subquery_label(&self, id: SubqueryId) -> String {
        let number = self.subqueries.iter().position(|&each| each == id).map_or(0, |at| at + 1);
        format!("{} {number}", if self.is_initial(id) { "InitPlan" } else { "SubPlan" })
    }
}

/// A recheck repeats conditions that are shown below it.
pub(super) fn shown_expressions(node: &Node) -> Vec<&Expr> {
    let mut exprs = node.expressions();
    match node {
        Node::Modify(node) => drop(exprs.drain(..node.target.recheck.len())),
        Node::LockRows(_) => exprs.clear(),
        _ => {}
    }
    exprs
}

impl Naming<'_> {
    fn spell(&self, id: ColumnId, printer: &Printer<'_>) -> Result<String> {
        runtime::check_stack()?;
        let quoted = |name: &str| printer.environment.quote_identifier(name);
        let named = |qualifier: Option<&str>, name: &str| match qualifier.filter(|_| self.qualified) {
            Some(qualifier) => format!("{}.{}", quoted(qualifier), quoted(name)),
            None => quoted(name),
        };
        let filter = |filter: &Option<Expr>| {
            filter
                .as_ref()
                .map_or(Ok(String::new()), |filter| printer.print(filter).map(|text| format!(" FILTER (WHERE {text})")))
        };
        let arguments = |args: &[Expr], name: &str| {
            if args.is_empty() && name == "count" { Ok("*".into()) } else { printer.list(args) }
        };
        Ok(match self.names.definitions.get(&id) {
            Some(Definition::Stored(scan, attribute)) => named(Some(&scan.alias), attribute_name(scan, *attribute)),
            Some(Definition::Expr(expr)) => printer.print(expr)?,
            Some(Definition::Same(other)) => self.column(*other, printer)?,
            Some(Definition::Word(word)) => (*word).into(),
            Some(Definition::Aggregate(call)) => {
                let key = |(key, order): &(Expr, SortOrder)| printer.print(key).map(|key| key + order_suffix(*order));
                let order = call.order.iter().map(key).collect::<Result<Vec<_>>>()?.join(", ");
                let order = if order.is_empty() { order } else { format!(" ORDER BY {order}") };
                let (name, distinct) = (call.function.shown_name(), if call.distinct { "DISTINCT " } else { "" });
                format!("{name}({distinct}{}{order}){}", arguments(&call.args, name)?, filter(&call.filter)?)
            }
            Some(Definition::Window(call)) => {
                let name = call.function.shown_name();
                format!("{name}({}){} OVER (?)", arguments(&call.args, name)?, filter(&call.filter)?)
            }
            None => {
                let info = self.names.query.column(id);
                named(info.qualifier.as_deref(), info.name.as_deref().unwrap_or("?column?"))
            }
        })
    }
}

impl Scope for Naming<'_> {
    fn column(&self, id: ColumnId, printer: &Printer<'_>) -> Result<String> {
        if let Some((scan, attribute)) = self.scan.and_then(|scan| Some((scan, scan.attribute(id)?))) {
            return Ok(printer.environment.quote_identifier(attribute_name(scan, attribute)));
        }
        if let Some(text) = self.names.spelled.borrow().get(&(id, self.qualified)) {
            return Ok(text.clone());
        }
        let mut text = self.spell(id, printer)?;
        if let Some((cut, _)) = text.char_indices().nth(LONGEST_DEFINITION) {
            text.replace_range(cut.., "...");
        }
        self.names.spelled.borrow_mut().insert((id, self.qualified), text.clone());
        Ok(text)
    }

    fn spelled(&self, expr: &Expr, printer: &Printer<'_>) -> Result<Option<String>> {
        expr.as_constant().and_then(|_| self.names.widened.get(expr)).map(|written| printer.print(written)).transpose()
    }

    fn subquery(&self, id: SubqueryId, operands: &[Expr], printer: &Printer<'_>) -> Result<String> {
        let label = self.names.subquery_label(id);
        Ok(match self.names.query.subquery(id).kind {
            _ if self.names.is_initial(id) => format!("({label}).col1"),
            SubqueryKind::Exists => format!("EXISTS({label})"),
            SubqueryKind::Scalar => format!("({label})"),
            SubqueryKind::Array => format!("ARRAY({label})"),
            SubqueryKind::Any(_) => format!("ANY({label} with {})", printer.list(operands)?),
        })
    }
}

fn attribute_name(scan: &Scan, attribute: Attribute) -> &str {
    match attribute {
        Attribute::User(position) => &scan.table.columns[position].name,
        Attribute::Ctid => "ctid",
        Attribute::Xmin => "xmin",
        Attribute::Xmax => "xmax",
        Attribute::TableOid => "tableoid",
    }
}

pub(super) fn order_suffix(order: SortOrder) -> &'static str {
    match (order.descending, order.nulls_first) {
        (false, false) => "",
        (false, true) => " NULLS FIRST",
        (true, true) => " DESC",
        (true, false) => " DESC NULLS LAST",
    }
}
