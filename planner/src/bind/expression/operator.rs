//! Operators.
//!
//! The registry has no comparisons, which the evaluator does for any one type, and no arithmetic on mixed types.
//! PostgreSQL's operators of both kinds are added here as candidates, so that the same one wins as there.

use std::cell::RefCell;
use std::sync::OnceLock;

use expr::{Expr, Op, Syntax, Test};
use functions::{CastContext, registry};
use hashbrown::HashMap;
use parser::ast::{self, ExprKind};
use smallvec::{SmallVec, smallvec};
use types::{Category, CompareOp, Error, Result, Type, error, order};

use super::coerce::cast;
use super::overload::{Choice, Polymorphism, choose};
use crate::bind::binder::{At, Binder, Operand};

const INTEGERS: &[Type] = &[Type::INT2, Type::INT4, Type::INT8];
const FLOATS: &[Type] = &[Type::FLOAT4, Type::FLOAT8];
const INSTANTS: &[Type] = &[Type::DATE, Type::TIMESTAMP, Type::TIMESTAMPTZ];
const NAMES: &[Type] = &[Type::NAME, Type::TEXT];

type Signature = SmallVec<[Type; 2]>;

struct Candidate {
    declared: Signature,
    /// The type that both operands are widened to, for a mixed pair.
    widened: Option<Type>,
    action: Test,
}

/// A set of the extensions, by their places, and of `pg_catalog`.
type Homes = u32;
const CATALOG: Homes = 1 << 31;

fn home(extension: Option<&str>) -> Homes {
    let place = extension.and_then(|name| functions::extension::ALL.iter().position(|it| it.name == name));
    place.map_or(CATALOG, |place| 1 << place)
}

impl Candidate {
    fn is_in(&self, homes: Homes) -> bool {
        0 != homes
            & match self.action {
                Test::Call(function) => home(registry().extension_of(function)),
                // A type compares in its own way even where its extension is not in the search path.
                Test::Compare(_) => CATALOG | home(self.declared[0].extension()),
            }
    }
}

/// An operator, with its polymorphic types resolved.
pub struct Resolved {
    pub operands: Signature,
    pub widened: Option<Type>,
    pub action: Test,
    pub returns: Type,
}

/// Each pair of different types in a family, with the wider one.
fn mixed_pairs(family: &'static [Type]) -> impl Iterator<Item = (Signature, Type)> {
    let pairs = (0..family.len()).flat_map(|left| (0..family.len()).map(move |right| (left, right)));
    pairs.filter(|(left, right)| left != right).map(|(l, r)| (smallvec![family[l], family[r]], family[l.max(r)]))
}

/// Whether the type has `=` of its own, rather than by a cast or as an array.
fn has_own_equality(ty: Type) -> bool {
    let info = ty.info();
    let borrows = matches!(ty, Type::VARCHAR | Type::PG_NODE_TREE | Type::CIDR) || info.name.starts_with("reg");
    let special = matches!(info.category, Category::Array | Category::Range | Category::Pseudo | Category::Unknown);
    order::is_comparable(ty) && !borrows && !special
}

fn is_unordered(ty: Type) -> bool {
    matches!(ty.element().unwrap_or(ty).plain(), Type::XID | Type::CID | Type::ACLITEM)
}

fn comparisons(op: CompareOp) -> Vec<Candidate> {
    let equality = matches!(op, CompareOp::Eq | CompareOp::Ne);
    let own = Type::all().filter(|ty| has_own_equality(*ty) && (equality || !is_unordered(*ty)));
    let same = own
        .chain([Type::ANYARRAY, Type::RECORD, Type::ANYENUM, Type::ANYRANGE, Type::ANYMULTIRANGE])
        .map(|ty| (smallvec![ty, ty], None));
    let mixed = [INTEGERS, FLOATS, INSTANTS, NAMES].into_iter().flat_map(mixed_pairs);
    let mixed = mixed.chain(equality.then(|| (smallvec![Type::XID, Type::INT4], Type::XID)));
    let all = same.chain(mixed.map(|(declared, wider)| (declared, Some(wider))));
    all.map(|(declared, widened)| Candidate { declared, widened, action: Test::Compare(op) }).collect()
}

fn candidates(symbol: &str) -> Option<(&'static str, &'static [Candidate])> {
    static TABLE: OnceLock<HashMap<&'static str, Vec<Candidate>>> = OnceLock::new();
    let table = TABLE.get_or_init(|| {
        use CompareOp::{Eq, Ge, Gt, Le, Lt, Ne};
        let mut table: HashMap<_, _> = [Eq, Ne, Lt, Le, Gt, Ge].map(|op| (op.symbol(), comparisons(op))).into();
        for &function in registry().all() {
            let Some(symbol) = function.symbol else { continue };
            let (list, action) = (table.entry(symbol).or_default(), Test::Call(function));
            list.push(Candidate { declared: function.args.as_slice().into(), widened: None, action });
            if matches!(symbol, "+" | "-" | "*" | "/") {
                let mixed = [INTEGERS, FLOATS].into_iter().flat_map(mixed_pairs);
                let served = mixed.filter(|(_, wider)| function.args == [*wider, *wider]);
                list.extend(served.map(|(declared, wider)| Candidate { declared, widened: Some(wider), action }));
            }
        }
        table
    });
    table.get_key_value(symbol).map(|(symbol, list)| (*symbol, list.as_slice()))
}

fn best(candidates: &'static [Candidate], homes: Homes, args: &[Type]) -> Result<&'static Candidate, Choice> {
    // An unknown operand is first taken to have the other's type.
    let assumed: Signature = match *args {
        [Type::UNKNOWN, other] | [other, Type::UNKNOWN] => smallvec![other, other],
        _ => args.into(),
    };
    if let Some(exact) = candidates.iter().find(|candidate| candidate.declared == assumed && candidate.is_in(homes)) {
        return Ok(exact);
    }
    let fitting: Vec<_> = candidates
        .iter()
        .filter(|candidate| candidate.declared.len() == args.len() && candidate.is_in(homes))
        .collect();
    match choose(&fitting.iter().map(|candidate| candidate.declared.as_slice()).collect::<Vec<_>>(), args) {
        Choice::One(index) => Ok(fitting[index]),
        failure => Err(failure),
    }
}

pub fn resolve(operator: &ast::Operator, args: &[Type]) -> Result<Resolved> {
    resolve_in(
        if operator.schema.as_deref().is_none_or(|schema| schema == "pg_catalog") { CATALOG } else { 0 },
        operator,
        args,
    )
}

fn resolve_in(homes: Homes, operator: &ast::Operator, args: &[Type]) -> Result<Resolved> {
    type Memory = HashMap<(&'static str, Homes, Signature), Result<&'static Candidate, Choice>>;
    thread_local!(static CHOSEN: RefCell<Memory> = RefCell::default());

    let args: Signature = args.iter().map(|ty| ty.plain()).collect();
    let chosen = candidates(&operator.symbol).map_or(Err(Choice::None), |(symbol, candidates)| {
        // Types come and go, and would fill the memory.
        if !args.iter().all(|ty| ty.is_built_in()) {
            return best(candidates, homes, &args);
        }
        CHOSEN.with_borrow_mut(|chosen| {
            *chosen.entry((symbol, homes, args.clone())).or_insert_with(|| best(candidates, homes, &args))
        })
    });
    let candidate = chosen.map_err(|failure| unresolved(operator, &args, failure))?;
    let polymorphism = Polymorphism::infer(&candidate.declared, &args).unwrap_or_default();
    let mut operands: Signature =
        candidate.declared.iter().map(|ty| polymorphism.resolve(*ty)).collect::<Result<_>>()?;
    if let ([Type::RECORD, Type::RECORD], [row, Type::UNKNOWN] | [Type::UNKNOWN, row]) = (&operands[..], &args[..]) {
        operands = smallvec![*row; 2];
    }
    let returns = match candidate.action {
        Test::Compare(op) => {
            if let Some(element) = operands[0].element() {
                check_elements_compare(element, op)?;
            }
            Type::BOOL
        }
        Test::Call(function) => polymorphism.resolve(function.returns)?,
    };
    Ok(Resolved { operands, widened: candidate.widened, action: candidate.action, returns })
}

pub fn check_elements_compare(element: Type, op: CompareOp) -> Result<()> {
    match op {
        CompareOp::Eq | CompareOp::Ne => require_equality(element),
        _ if check_sortable(element) => Ok(()),
        _ => Err(error!(UNDEFINED_FUNCTION, "could not identify a comparison function for type {element}")),
    }
}

fn unresolved(operator: &ast::Operator, args: &[Type], failure: Choice) -> Error {
    let name = operator.schema.iter().map(|schema| format!("{schema}.")).collect::<String>() + &operator.symbol;
    let written = match args {
        [left, right] => format!("{left} {name} {right}"),
        _ => format!("{name} {}", args[0]),
    };
    if failure == Choice::Ambiguous {
        return error!(AMBIGUOUS_FUNCTION, "operator is not unique: {written}")
            .hint("Could not choose a best candidate operator. You might need to add explicit type casts.");
    }
    error!(UNDEFINED_FUNCTION, "operator does not exist: {written}").hint(match args {
        [_] => "No operator matches the given name and argument type. You might need to add an explicit type cast.",
        _ => "No operator matches the given name and argument types. You might need to add explicit type casts.",
    })
}

pub fn is_built_in_operator(symbol: &str, operands: &[Type]) -> bool {
    candidates(symbol).is_some_and(|(_, all)| all.iter().any(|candidate| *candidate.declared == *operands))
}

pub fn check_sortable(ty: Type) -> bool {
    order::is_comparable(ty) && !is_unordered(ty)
}

pub fn require_ordering(ty: Type) -> Result<()> {
    if ty.collation() == types::collation::Collation::INDETERMINATE {
        return Err(super::collation::indeterminate("string comparison"));
    }
    if check_sortable(ty) { Ok(()) } else { Err(no_ordering(ty)) }
}

pub fn no_ordering(ty: Type) -> Error {
    error!(UNDEFINED_FUNCTION, "could not identify an ordering operator for type {ty}")
        .hint("Use an explicit ordering operator or modify the query.")
}

pub fn require_equality(ty: Type) -> Result<()> {
    if order::is_comparable(ty) {
        return Ok(());
    }
    Err(error!(UNDEFINED_FUNCTION, "could not identify an equality operator for type {ty}"))
}

pub fn widen(expr: Expr, to: Type) -> Result<Expr> {
    let from = expr.ty;
    if from.is(Type::INT4) && to == Type::XID {
        // No cast leads to `xid`, which is held like an `oid`.
        return Ok(Expr::new(Op::Relabel(Syntax::HiddenCast), vec![widen(expr, Type::OID)?], to));
    }
    if let Some(function) = registry().comparison_cast(from, to) {
        return Ok(Expr::new(Op::Call(function, Syntax::HiddenCast), vec![expr], to));
    }
    cast(expr, to, CastContext::Explicit, Syntax::HiddenCast)
        .ok_or_else(|| Error::internal(format!("no cast from {from} to {to}")))
}

impl Resolved {
    pub fn apply(&self, operands: Vec<Expr>) -> Expr {
        match self.action {
            Test::Compare(op) => Expr::predicate(Op::Compare(op), operands),
            Test::Call(function) if function.symbol.is_none() => {
                Expr::new(Op::Call(function, Syntax::Function), operands, self.returns)
            }
            Test::Call(function) => Expr::new(Op::Call(function, Syntax::Operator), operands, self.returns),
        }
    }
}

impl Binder<'_> {
    pub fn operation(
        &mut self,
        operator: &ast::Operator,
        left: Option<&ast::Expr>,
        right: &ast::Expr,
        at: usize,
    ) -> Result<Expr> {
        self.check_operator_schema(operator, at)?;
        let Some(left) = left else {
            let operand = self.expression(right)?;
            let resolved = self.resolve_operator(operator, &[operand.ty()], at)?;
            return Ok(resolved.apply(vec![self.operand_for(&resolved, 0, operand)?]));
        };
        if let (ExprKind::Row { fields, .. }, ExprKind::Row { .. } | ExprKind::Subquery(_)) = (&left.kind, &right.kind)
        {
            return self.row_operation(operator, fields, right, at);
        }
        let (left, right) = (self.expression(left)?, self.expression(right)?);
        self.binary(operator, left, right, at)
    }

    /// Chooses among the built-in operators and those that users have defined.
    pub fn resolve_operator(&mut self, operator: &ast::Operator, args: &[Type], at: usize) -> Result<Resolved> {
        let mut defined = self.user_operators(operator, args.len(), at);
        let homes = self.homes(operator);
        if defined.is_empty() {
            let usual = resolve_in(homes, operator, args);
            if usual.is_ok() || !self.database.has_casts() {
                return usual.at(at);
            }
        }
        let args: Signature = args.iter().map(|ty| ty.declared()).collect();
        let built_in = candidates(&operator.symbol).into_iter().flat_map(|(_, all)| all);
        let mut built_in: Vec<&[Type]> = built_in.filter(|it| it.is_in(homes)).map(|it| &*it.declared).collect();
        defined.retain(|(it, rank)| self.hides_built_in(*rank) || !built_in.contains(&&*it.operands));
        built_in
            .retain(|declared| declared.len() == args.len() && defined.iter().all(|(it, _)| it.operands != *declared));
        let signatures: Vec<_> = defined.iter().map(|(it, _)| &*it.operands).chain(built_in).collect();
        let assumed: Signature = match args[..] {
            [Type::UNKNOWN, other] | [other, Type::UNKNOWN] => smallvec![other, other],
            _ => args.clone(),
        };
        let exact = signatures.iter().position(|declared| **declared == *assumed);
        match exact.map_or_else(|| self.choose_converting(&signatures, &args), Choice::One) {
            Choice::One(index) if let Some((chosen, _)) = defined.get(index) => {
                let (function, operands, returns) = self.use_operator(chosen, &args, at)?;
                Ok(Resolved { operands: operands.into(), widened: None, action: Test::Call(function), returns })
            }
            Choice::One(index) => resolve_in(homes, operator, &self.converted(&args, signatures[index])).at(at),
            failure => Err(unresolved(operator, &args, failure).at(at)),
        }
    }

    fn homes(&self, operator: &ast::Operator) -> Homes {
        let extensions = self.database.extensions().map(|it| Some(it.name.as_str())).filter(|it| home(*it) != CATALOG);
        let reached = extensions.chain([None]).filter(|it| self.reaches(operator.schema.as_deref(), *it));
        reached.fold(0, |homes, it| homes | home(it))
    }

    pub fn check_operator_schema(&self, operator: &ast::Operator, at: usize) -> Result<()> {
        let Some(schema) = &operator.schema else { return Ok(()) };
        self.host.search_path().require_schema(&self.database, schema).map(drop).at(at)
    }

    pub fn binary(&mut self, operator: &ast::Operator, left: Operand, right: Operand, at: usize) -> Result<Expr> {
        let (resolved, operands) = self.prepare_binary(operator, left, right, at)?;
        Ok(resolved.apply(operands.into()))
    }

    /// The operator, and its operands as it takes them.
    pub fn prepare_binary(
        &mut self,
        operator: &ast::Operator,
        left: Operand,
        right: Operand,
        at: usize,
    ) -> Result<(Resolved, [Expr; 2])> {
        let resolved = self.resolve_operator(operator, &[left.ty(), right.ty()], at)?;
        let operands = [self.operand_for(&resolved, 0, left)?, self.operand_for(&resolved, 1, right)?];
        if let (Test::Compare(op), Type::RECORD) = (resolved.action, resolved.operands[0]) {
            self.check_rows_alike(&operands[0], &operands[1], op)?;
        }
        Ok((resolved, operands))
    }

    pub fn operand_for(&mut self, resolved: &Resolved, side: usize, operand: Operand) -> Result<Expr> {
        let expr = self.implicit(operand, resolved.operands[side])?;
        match resolved.widened {
            Some(wider) => widen(expr, wider),
            None => Ok(expr),
        }
    }
}
