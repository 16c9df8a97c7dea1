//! The one list of functions.

use std::sync::OnceLock;

use types::Type;

use crate::FunctionRef;

#[derive(Default)]
pub struct Registry {
    functions: Vec<FunctionRef>,
}

impl Registry {
    /// The function with exactly these declared argument types.
    pub fn by_signature(&self, name: &str, args: &[Type]) -> Option<FunctionRef> {
        self.functions.iter().copied().find(|function| function.name == name && function.args == args)
    }
}

pub fn registry() -> &'static Registry {
    static REGISTRY: OnceLock<Registry> = OnceLock::new();
    REGISTRY.get_or_init(Registry::default)
}
