//! Running SQL/JSON paths.
//!
//! Each step hands its items to the next as it finds them, borrowed from the document, so a path that only asks whether
//! something exists stops at the first.

mod access;
mod datetime;
mod item;
mod methods;
mod places;
mod predicate;

use std::cell::{Cell, OnceCell};
use std::sync::Arc;

use types::json::{Builder, Jsonb, Kind};
use types::jsonpath::Path;
use types::named::*;
use types::{Batch, Error, Result, Strings, Value, error};

pub(super) use datetime::Moment;
pub(super) use item::{Item, Items};
pub use predicate::path_pattern;

use crate::array::one_column;
use crate::kernel::{Memo, Output, Recent, Row, arguments, map_rows};
use crate::{Call, Environment, Registry};

/// Why a path stops early.
pub(super) enum Stop {
    /// The receiver of its items has seen enough.
    Enough,
    /// The data does not suit the path. A filter takes this as unknown, and `silent` suppresses it.
    Unfit(Error),
    Failed(Error),
}

type Flow<T = ()> = Result<T, Stop>;

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub(super) enum Variables<'a> {
    Object(Jsonb<'a>),
    Listed(&'a [&'a [u8]], &'a Items),
}

/// One run of a path over a document.
pub(super) struct Run<'a> {
    strict: bool,
    root: Jsonb<'a>,
    variables: &'a Variables<'a>,
    /// Whether values with and without a time zone may be converted to each other.
    use_zone: bool,
    environment: &'a dyn Environment,
    /// How many objects outside the document `keyvalue()` has numbered.
    other_objects: Cell<i64>,
    places: OnceCell<Result<places::Places>>,
}

impl<'a> Run<'a> {
    pub fn new(
        path: &Path,
        root: Jsonb<'a>,
        variables: &'a Variables<'a>,
        use_zone: bool,
        environment: &'a dyn Environment,
    ) -> Self {
        Self {
            strict: path.strict,
            root,
            variables,
            use_zone,
            environment,
            other_objects: Cell::new(0),
            places: OnceCell::new(),
        }
    }

    /// The items, and the error that ended them if the data did not suit.
    pub fn query(&self, path: &Path) -> Result<(Items, Option<Error>)> {
        let mut items = Items::default();
        match self.items(&path.expr, self.outermost(), &mut |item| items.push(item)) {
            Ok(()) | Err(Stop::Enough) => Ok((items, None)),
            Err(Stop::Unfit(error)) => Ok((items, Some(error))),
            Err(Stop::Failed(error)) => Err(error),
        }
    }

    /// The inner error is one that says that the data did not suit.
    pub fn exists(&self, path: &Path) -> Result<Result<bool>> {
        match self.any_item(&path.expr, self.outermost()) {
            Err(Stop::Unfit(error)) => Ok(Err(error)),
            Err(Stop::Failed(error)) => Err(error),
            found => Ok(Ok(found.unwrap_or(true))),
        }
    }
}

pub(super) fn compile<'m>(memo: &'m mut Memo<Arc<Path>>, text: &str) -> Result<&'m Path> {
    memo.get(text, || parsed(text)).map(|path| &**path)
}

pub(super) fn register(registry: &mut Registry) {
    registry
        .operator("@?", "jsonb_path_exists_opr", [JSONB, JSONPATH], BOOL)
        .strict_batch(|call| each_row(call, false, exists));
    registry
        .operator("@@", "jsonb_path_match_opr", [JSONB, JSONPATH], BOOL)
        .strict_batch(|call| each_row(call, false, matches));
    for (suffix, use_zone) in [("", false), ("_tz", true)] {
        fn declare<'r>(registry: &'r mut Registry, name: String, returns: types::Type) -> crate::Declaration<'r> {
            let stable = name.ends_with("_tz");
            registry
                .scalar(name.leak(), [JSONB, JSONPATH, JSONB, BOOL], returns)
                .names(["target", "path", "vars", "silent"])
                .defaults([Value::from(Jsonb::EMPTY_OBJECT.0), false.into()])
                .stable_if(stable)
        }
        let name = |base: &str| format!("jsonb_path_{base}{suffix}");
        declare(registry, name("exists"), BOOL).strict_batch(move |call| each_row(call, use_zone, exists));
        declare(registry, name("match"), BOOL).strict_batch(move |call| each_row(call, use_zone, matches));
        declare(registry, name("query_array"), JSONB).strict_batch(move |call| {
            each_row(call, use_zone, |run, path, silent| found(run, path, silent)?.to_array())
        });
        declare(registry, name("query_first"), JSONB).strict_batch(move |call| {
            each_row(call, use_zone, |run, path, silent| {
                Ok(found(run, path, silent)?.iter().next().map(|it| it.to_jsonb().into_owned()))
            })
        });
        declare(registry, name("query"), JSONB).table(move |call| query(call, use_zone));
    }
}

type Answer<R> = fn(&Run<'_>, &Path, bool) -> Result<R>;

/// The operators have no variables, and are silent.
fn one_row<R>(
    call: &Call<'_>,
    row: &mut Row<'_>,
    memo: &mut Memo<Arc<Path>>,
    use_zone: bool,
    answer: Answer<R>,
) -> Option<Result<R>> {
    let (root, path) = (Jsonb(row.take::<&[u8]>()?), row.take::<&str>()?);
    let (variables, silent) = (Jsonb(row.take_or::<&[u8]>(Jsonb::EMPTY_OBJECT.0)?), row.take_or::<bool>(true)?);
    if variables.kind() != Kind::Object {
        return Some(Err(error!(INVALID_PARAMETER_VALUE, "\"vars\" argument is not an object")
            .detail("Jsonpath parameters should be encoded as key-value pairs of \"vars\" object.")));
    }
    let variables = &Variables::Object(variables);
    Some(
        compile(memo, path)
            .and_then(|path| answer(&Run::new(path, root, variables, use_zone, call.environment), path, silent)),
    )
}

fn each_row<R: Output>(call: &Call<'_>, use_zone: bool, answer: Answer<R>) -> Result<types::Vector> {
    let mut memo = Memo::default();
    map_rows(call, |row| one_row(call, row, &mut memo, use_zone, answer))
}

fn found(run: &Run<'_>, path: &Path, silent: bool) -> Result<Items> {
    match run.query(path)? {
        (_, Some(error)) if !silent => Err(error),
        (items, _) => Ok(items),
    }
}

fn exists(run: &Run<'_>, path: &Path, silent: bool) -> Result<Option<bool>> {
    run.exists(path)?.map(Some).or_else(|error| if silent { Ok(None) } else { Err(error) })
}

fn matches(run: &Run<'_>, path: &Path, silent: bool) -> Result<Option<bool>> {
    match found(run, path, silent)?.only() {
        Some(Item::Json(value)) if value.kind() == Kind::Boolean => Ok(Some(value == Jsonb::boolean(true))),
        Some(Item::Json(Jsonb::NULL)) => Ok(None),
        _ if silent => Ok(None),
        _ => Err(error!(SINGLETON_SQL_JSON_ITEM_REQUIRED, "single boolean result is expected")),
    }
}

fn query(call: &Call<'_>, use_zone: bool) -> Result<Batch> {
    let items = arguments(call, |row| one_row(call, row, &mut Memo::default(), use_zone, found))?;
    Ok(one_column(Strings::from_iter(items.iter().map(Item::to_jsonb)).into()))
}

/// Hands over the scalar that `build` makes.
fn emit(out: &mut dyn FnMut(Item<'_>) -> Flow, build: impl FnOnce(&mut Builder<'_>)) -> Flow {
    let mut bytes = Vec::new();
    build(&mut Builder::new(&mut bytes));
    out(Item::Json(Jsonb(&bytes)))
}

macro_rules! unfit {
    ($($arguments:tt)*) => { $crate::json::path::Stop::Unfit(types::error!($($arguments)*)) };
}
use unfit;

/// A set-returning function is called for each row, so its path would be parsed for each.
pub(super) fn parsed(text: &str) -> Result<Arc<Path>> {
    const LONGEST_KEPT: usize = 4096;
    thread_local!(static RECENT: Recent<(), Path> = const { Recent::new() });
    match text.len() {
        ..=LONGEST_KEPT => RECENT.with(|recent| recent.get(text, (), || Path::parse(text))),
        _ => Path::parse(text).map(Arc::new),
    }
}
