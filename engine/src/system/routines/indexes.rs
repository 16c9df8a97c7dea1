//! The functions that bring PostgreSQL's GIN and BRIN indexes up to date. Forerun's always are, so these find no work.

use catalog::Relation;
use functions::index::IndexMethod;
use functions::signature::*;
use functions::{Call, Registry};
use types::{Oid, Result, bail};

use super::environment;

pub(super) fn register(registry: &mut Registry) {
    registry
        .scalar("gin_clean_pending_list", [REGCLASS], INT8)
        .volatile()
        .rows(|call: &Call, index: Oid| require(call, index, IndexMethod::Gin).map(|()| 0i64));
    registry
        .scalar("brin_summarize_new_values", [REGCLASS], INT4)
        .volatile()
        .rows(|call: &Call, index: Oid| require(call, index, IndexMethod::Brin).map(|()| 0i32));
    registry.scalar("brin_summarize_range", [REGCLASS, INT8], INT4).volatile().rows(
        |call: &Call, index: Oid, block: i64| -> Result<i32> {
            if u32::try_from(block).is_err() {
                bail!(NUMERIC_VALUE_OUT_OF_RANGE, "block number out of range: {block}");
            }
            require(call, index, IndexMethod::Brin).map(|()| 0)
        },
    );
}

fn require(call: &Call, oid: Oid, method: IndexMethod) -> Result<()> {
    let environment = environment(call)?;
    match environment.catalog().relation(oid) {
        Some(Relation::Index(index)) if index.method == method => {
            environment.catalog().require_owner(environment.user(), &catalog::Object::Index(index))
        }
        Some(Relation::Index(index)) => {
            bail!(WRONG_OBJECT_TYPE, "\"{}\" is not a {} index", index.name, method.name().to_uppercase())
        }
        Some(other) => bail!(WRONG_OBJECT_TYPE, "\"{}\" is not an index", other.name()),
        None => bail!(UNDEFINED_TABLE, "could not open relation with OID {oid}"),
    }
}
