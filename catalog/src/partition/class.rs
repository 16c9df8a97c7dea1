//! Users' operator classes, which give a hash partition key a hash function of their own.

use expr::{Expr, Op};
use serde::{Deserialize, Serialize};
use types::{Oid, Type};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HashClass {
    pub oid: Oid,
    pub name: String,
    pub schema: Oid,
    pub temporary: bool,
    pub ty: Type,
    /// A `bigint`, from the first parameter.
    pub hash: Expr,
}

impl HashClass {
    pub fn hash_of(&self, value: &Expr) -> Expr {
        let mut hash = self.hash.clone();
        hash.args.iter_mut().filter(|arg| arg.op == Op::Parameter(0)).for_each(|arg| arg.clone_from(value));
        hash
    }
}
