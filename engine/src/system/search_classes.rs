//! The operator classes of every index method but the B-tree.
//!
//! Those that make keys of their own are in the function registry. Each B-tree class also stands for one in hash and
//! BRIN indexes, and through an extension in GIN and GiST.

use std::sync::LazyLock;

use catalog::{Database, Index};
use functions::index::IndexMethod;
use types::{Oid, Type};

use super::operator_classes;

/// These OIDs are never stored.
const FIRST_OID: u32 = 14000;

pub(crate) struct Class {
    pub oid: Oid,
    pub method: IndexMethod,
    pub name: String,
    pub input: Type,
    pub is_default: bool,
    pub extension: Option<&'static str>,
}

static ALL: LazyLock<Vec<Class>> = LazyLock::new(|| {
    let mut all = Vec::new();
    let mut add = |method, name: String, input, is_default, extension| {
        all.push(Class { oid: Oid(FIRST_OID + all.len() as u32), method, name, input, is_default, extension });
    };
    for class in functions::registry().operator_classes() {
        add(class.method, class.name.into(), class.input, class.is_default, class.extension);
    }
    for class in operator_classes::ALL {
        let (stem, input, is_default) = (class.name.trim_end_matches("_ops"), class.input, class.is_default);
        add(IndexMethod::Hash, class.name.into(), input, is_default, None);
        if is_scalar(input) {
            add(IndexMethod::Brin, format!("{stem}_minmax_ops"), input, is_default, None);
            add(IndexMethod::Brin, format!("{stem}_minmax_multi_ops"), input, false, None);
            add(IndexMethod::Brin, format!("{stem}_bloom_ops"), input, false, None);
            add(IndexMethod::Gin, class.name.into(), input, is_default, Some("btree_gin"));
            add(IndexMethod::Gist, format!("gist_{}", class.name), input, is_default, Some("btree_gist"));
        }
    }
    add(IndexMethod::SpGist, "text_ops".into(), Type::TEXT, true, None);
    all
});

fn is_scalar(ty: Type) -> bool {
    let has_own_class = |class: &functions::index::OperatorClass| class.is_default && class.input == ty;
    !functions::registry().operator_classes().iter().any(has_own_class)
}

/// Those that the database has.
pub(crate) fn all(database: &Database) -> impl Iterator<Item = &'static Class> {
    ALL.iter().filter(|class| class.extension.is_none_or(|name| database.extension_named(name).is_some()))
}

pub(crate) fn of_key(index: &Index, position: usize) -> Option<&'static Class> {
    let name = &index.keys[position].search_class.name;
    ALL.iter().find(|class| class.method == index.method && class.name == *name)
}

impl Class {
    pub fn accepts(&self, ty: Type) -> bool {
        ty.is(self.input) || operator_classes::default_for(ty).is_some_and(|class| class.input == self.input)
    }

    pub fn schema(&self, database: &Database) -> Oid {
        let extension = self.extension.and_then(|name| database.extension_named(name));
        extension.map_or(catalog::oids::PG_CATALOG, |extension| extension.schema)
    }
}
