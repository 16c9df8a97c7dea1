//! What each index method can do, its operator classes, and exclusion constraints.

use catalog::{Column, ExclusionOperator, Index, SearchClass, Table};
use expr::Op;
use functions::index::IndexMethod;
use parser::ast::{self, ObjectKind};
use planner::bind::{self, Purpose};
use types::{CompareOp, Error, Result, Type, bail, error};

use super::table_edit::TableEdit;
use super::{index, options};
use crate::Context;
use crate::system::search_classes;

/// The operators that give the same for their operands in either order.
const SYMMETRIC: [&str; 6] = ["=", "<>", "&&", "-|-", "~=", "%"];

pub(super) fn named(cx: &mut Context, name: Option<&str>) -> Result<IndexMethod> {
    if name == Some("rtree") {
        cx.notice(Error::notice("substituting access method \"gist\" for obsolete method \"rtree\""));
        return Ok(IndexMethod::Gist);
    }
    options::check_access_method(ObjectKind::Index, name)?;
    Ok(name.and_then(IndexMethod::named).unwrap_or_default())
}

fn refuse(method: IndexMethod, what: &str) -> Error {
    error!(FEATURE_NOT_SUPPORTED, "access method \"{}\" does not support {what}", method.name())
}

/// The class that an element names, for a method other than the B-tree.
pub(super) fn class(cx: &Context, method: IndexMethod, element: &ast::IndexElement) -> Result<SearchClass> {
    if element.descending.is_some() {
        return Err(refuse(method, "ASC/DESC options"));
    } else if element.nulls_first.is_some() {
        return Err(refuse(method, "NULLS FIRST/LAST options"));
    }
    let Some(name) = &element.operator_class else { return Ok(SearchClass::default()) };
    let database = cx.catalog();
    let is_named = |class: &&search_classes::Class| {
        let schema = database.schema(class.schema(&database)).map(|schema| &schema.name);
        class.method == method
            && class.name == name.name
            && name.schema.as_ref().is_none_or(|given| Some(given) == schema)
    };
    let Some(class) = search_classes::all(&database).find(is_named) else {
        bail!(UNDEFINED_OBJECT, "operator class \"{name}\" does not exist for access method \"{}\"", method.name());
    };
    // Whether it is the default is settled once it has been found to fit the type.
    let options = options::for_class(method, &class.name, &element.class_options)?;
    Ok(SearchClass { name: class.name.clone(), is_default: false, options })
}

/// Checks a new or changed definition, and gives it the classes and operators for its keys' types.
pub(super) fn resolve(cx: &mut Context, index: &mut Index) -> Result<()> {
    use IndexMethod::{BTree, Brin, Gin, Hash, SpGist};
    let method = index.method;
    let lacking = [
        (index.unique && method != BTree, "unique indexes"),
        (!index.include.is_empty() && matches!(method, Hash | Gin | Brin), "included columns"),
        (index.keys.len() > 1 && matches!(method, Hash | SpGist), "multicolumn indexes"),
        (!index.exclusion.is_empty() && matches!(method, Gin | Brin), "exclusion constraints"),
    ];
    if let Some((_, what)) = lacking.into_iter().find(|(lacks, _)| *lacks) {
        return Err(refuse(method, what));
    }
    check_options(method, &index.options)?;
    if method == BTree {
        index::check_key_types(index)?;
    }
    for key in index.keys.iter_mut().filter(|_| method != BTree) {
        super::column::check_type("expr", key.expr.ty)?;
        key.search_class = class_for(cx, method, &key.search_class, key.expr.ty)?;
    }
    for position in 0..index.exclusion.len() {
        index.exclusion[position].test = exclusion_test(cx, index, position)?;
    }
    Ok(())
}

fn class_for(cx: &Context, method: IndexMethod, given: &SearchClass, ty: Type) -> Result<SearchClass> {
    let database = cx.catalog();
    let mut classes = search_classes::all(&database).filter(|class| class.method == method && class.accepts(ty));
    if !given.name.is_empty() && !given.is_default {
        let refusal = || error!(DATATYPE_MISMATCH, "operator class \"{}\" does not accept data type {ty}", given.name);
        return classes
            .find(|class| class.name == given.name)
            .map(|class| SearchClass { is_default: class.is_default, ..given.clone() })
            .ok_or_else(refusal);
    }
    let takes_any_that_sorts = match method {
        IndexMethod::Gin => database.extension_named("btree_gin").is_some(),
        IndexMethod::Gist => database.extension_named("btree_gist").is_some(),
        _ => method != IndexMethod::SpGist,
    };
    match classes.find(|class| class.is_default) {
        Some(class) if class.name == given.name => Ok(given.clone()),
        Some(class) => Ok(SearchClass { name: class.name.clone(), is_default: true, ..SearchClass::default() }),
        None if takes_any_that_sorts && bind::check_sortable(ty) => {
            Ok(SearchClass { is_default: true, ..SearchClass::default() })
        }
        None => Err(error!(
            UNDEFINED_OBJECT,
            "data type {ty} has no default operator class for access method \"{}\"",
            method.name()
        )
        .hint(
            "You must specify an operator class for the index or define a default operator class for the data type.",
        )),
    }
}

pub(super) fn check_options(method: IndexMethod, options: &catalog::Options) -> Result<()> {
    let known: &[&str] = match method {
        IndexMethod::BTree => &["fillfactor", "deduplicate_items", "vacuum_cleanup_index_scale_factor"],
        IndexMethod::Hash | IndexMethod::SpGist => &["fillfactor"],
        IndexMethod::Gist => &["fillfactor", "buffering"],
        IndexMethod::Gin => &["fastupdate", "gin_pending_list_limit"],
        IndexMethod::Brin => &["pages_per_range", "autosummarize"],
    };
    match options.0.iter().find(|(name, _)| !known.contains(&name.as_str())) {
        Some((name, _)) => bail!(INVALID_PARAMETER_VALUE, "unrecognized parameter \"{name}\""),
        None => Ok(()),
    }
}

fn exclusion_test(cx: &mut Context, index: &Index, position: usize) -> Result<expr::Expr> {
    let (ty, symbol) = (index.keys[position].expr.ty, index.exclusion[position].symbol.as_str());
    let pair = Table { columns: vec![Column::new("one", ty), Column::new("other", ty)], ..Table::default() };
    let side = |name: &str| Box::new(ast::Expr { at: 0, kind: ast::ExprKind::Column(vec![name.into()]) });
    let kind =
        ast::ExprKind::Operator { operator: ast::Operator::new(symbol), left: Some(side("one")), right: side("other") };
    let written = ast::Expr { at: 0, kind };
    let test =
        cx.with_host(|host| bind::bind_expression(host, &written, Some(&pair), Purpose::IndexPredicate, None))?;

    let declared = |side: usize| if let Op::Call(function, _) = test.op { function.args[side] } else { ty.plain() };
    let signature = format!("{symbol}({},{})", declared(0), declared(1));
    if !SYMMETRIC.contains(&symbol) {
        return Err(error!(WRONG_OBJECT_TYPE, "operator {signature} is not commutative")
            .detail("Only commutative operators can be used in exclusion constraints."));
    }
    let is_member = match index.search_class(position) {
        Some(class) => class.search_for(symbol, false).is_some(),
        None => test.op == Op::Compare(CompareOp::Eq) || symbol == "<>" && index.method == IndexMethod::Gist,
    };
    if !is_member {
        let family = crate::system::operator_classes::default_for(ty).map_or("", |class| class.name);
        let family = if index.is_btree() { family } else { &index.keys[position].search_class.name };
        return Err(error!(WRONG_OBJECT_TYPE, "operator {signature} is not a member of operator family \"{family}\"")
            .detail("The exclusion operator must be related to the index operator class for the constraint."));
    }
    Ok(test)
}

/// [`resolve`] fills in the test.
fn operator(symbol: &str) -> ExclusionOperator {
    ExclusionOperator { symbol: symbol.into(), test: expr::Expr::boolean(false) }
}

pub(super) fn exclusion_index(cx: &mut Context, edit: &TableEdit, written: &ast::Exclusion) -> Result<Index> {
    let method = named(cx, written.method.as_deref())?;
    options::check_tablespace(written.tablespace.as_deref())?;
    let included = |name: &String| {
        let missing = || error!(UNDEFINED_COLUMN, "column \"{name}\" named in key does not exist");
        edit.table.column_position(name).ok_or_else(missing)
    };
    Ok(Index {
        method,
        keys: written
            .elements
            .iter()
            .map(|(element, _)| index::key(cx, edit, method, element))
            .collect::<Result<_>>()?,
        exclusion: written.elements.iter().map(|(_, with)| operator(&with.symbol)).collect(),
        include: written.include.iter().map(included).collect::<Result<_>>()?,
        predicate: written.predicate.as_ref().map(|test| edit.bind(cx, test, Purpose::IndexPredicate)).transpose()?,
        options: options::parse(ObjectKind::Index, &written.options)?,
        ..Index::default()
    })
}

/// Turns a key's index into one for the same key whose last column is WITHOUT OVERLAPS.
pub(super) fn without_overlaps(table: &Table, index: Index) -> Result<Index> {
    let Some((period, others @ [_, ..])) = index.keys.split_last() else {
        bail!(SYNTAX_ERROR, "constraint using WITHOUT OVERLAPS needs at least two columns");
    };
    if !period.expr.ty.is_range() && !period.expr.ty.is_multirange() {
        let name = period.column().map_or("", |position| &table.columns[position].name);
        bail!(DATATYPE_MISMATCH, "column \"{name}\" in WITHOUT OVERLAPS is not a range or multirange type");
    }
    let exclusion = others.iter().map(|_| operator("=")).chain([operator("&&")]).collect();
    Ok(Index { method: IndexMethod::Gist, unique: false, without_overlaps: true, exclusion, ..index })
}
