//! The one list of functions.

use std::sync::OnceLock;

use hashbrown::HashMap;
use types::{Oid, Type};

use crate::{Cast, CastContext, CastMethod, Declaration, Function, FunctionRef};

#[derive(Default)]
pub struct Registry {
    functions: Vec<FunctionRef>,
    by_name: HashMap<&'static str, Vec<FunctionRef>>,
    by_symbol: HashMap<&'static str, Vec<FunctionRef>>,
    hidden: HashMap<&'static str, Vec<FunctionRef>>,
    extensions: HashMap<FunctionRef, &'static str>,
    /// The functions of the operators that the binder provides by itself.
    listed_symbols: HashMap<FunctionRef, &'static str>,
    pub(crate) casts: HashMap<(Oid, Oid), Cast>,
    pub(crate) operator_classes: Vec<crate::index::OperatorClass>,
    pub(crate) ordered_distances: Vec<(Type, crate::index::MakeRing)>,
    /// The template of dictionaries that change a token and pass it on.
    pub(crate) filter_template: Option<crate::search::MakeFilter>,
    /// For each type of an extension that has one, the JSON text that stands for a value in a document.
    pub(crate) json_forms: HashMap<Oid, fn(&types::Vector, usize) -> String>,
}

static REGISTRY: OnceLock<Registry> = OnceLock::new();

/// Builds the registry with the server's own functions too. Call it before [`registry`]; later calls do nothing.
pub fn install(extend: fn(&mut Registry)) {
    REGISTRY.get_or_init(|| build(extend));
}

pub fn registry() -> &'static Registry {
    REGISTRY.get_or_init(|| build(|_| {}))
}

fn build(extend: fn(&mut Registry)) -> Registry {
    let mut registry = Registry::default();
    crate::register_builtins(&mut registry);
    extend(&mut registry);
    registry
}

impl Registry {
    pub fn all(&self) -> &[FunctionRef] {
        &self.functions
    }

    /// Every overload that can be called by this name.
    pub fn functions(&self, name: &str) -> &[FunctionRef] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// A prefix operator has one argument.
    pub fn operators(&self, symbol: &str) -> &[FunctionRef] {
        self.by_symbol.get(symbol).map_or(&[], Vec::as_slice)
    }

    /// The operator that `pg_operator` lists the function under.
    pub fn symbol_of(&self, function: FunctionRef) -> Option<&'static str> {
        function.symbol.or_else(|| self.listed_symbols.get(&function).copied())
    }

    pub(crate) fn list_last_as(&mut self, symbol: &'static str) {
        self.listed_symbols.extend(self.functions.last().map(|function| (*function, symbol)));
    }

    /// The extension without which a database does not have the function.
    pub fn extension_of(&self, function: FunctionRef) -> Option<&'static str> {
        self.extensions.get(&function).copied()
    }

    /// Marks all that `register` declares as the extension's.
    pub fn within_extension(&mut self, name: &'static str, register: fn(&mut Self)) {
        let (functions, classes) = (self.functions.len(), self.operator_classes.len());
        register(self);
        self.extensions.extend(self.functions[functions..].iter().map(|function| (*function, name)));
        self.operator_classes[classes..].iter_mut().for_each(|class| class.extension = Some(name));
    }

    /// Panics if there is none.
    pub fn hidden(&self, name: &str) -> FunctionRef {
        self.hidden[name][0]
    }

    /// The function with exactly these declared argument types.
    pub fn by_signature(&self, name: &str, args: &[Type]) -> Option<FunctionRef> {
        let hidden = self.hidden.get(name).into_iter().flatten();
        self.functions(name).iter().chain(hidden).copied().find(|function| function.args == args)
    }

    pub fn scalar(&mut self, name: &'static str, args: impl AsRef<[Type]>, returns: Type) -> Declaration<'_> {
        Declaration::new(self, name, args.as_ref(), returns)
    }

    pub fn set_returning(&mut self, name: &'static str, args: impl AsRef<[Type]>, returns: Type) -> Declaration<'_> {
        self.scalar(name, args, returns)
    }

    pub fn aggregate(&mut self, name: &'static str, args: impl AsRef<[Type]>, returns: Type) -> Declaration<'_> {
        self.scalar(name, args, returns)
    }

    pub fn operator(
        &mut self,
        symbol: &'static str,
        name: &'static str,
        args: impl AsRef<[Type]>,
        returns: Type,
    ) -> Declaration<'_> {
        self.scalar(name, args, returns).symbol(symbol)
    }

    /// A cast, whose function is named for its target.
    pub(crate) fn conversion(&mut self, source: Type, target: Type, context: CastContext) -> Declaration<'_> {
        self.scalar(target.info().name, [source], target).cast(context)
    }

    /// A cast between types that hold their values alike.
    pub(crate) fn relabel(&mut self, source: Type, target: Type, context: CastContext) {
        self.add_cast(Cast { source, target, context, method: CastMethod::Relabel });
    }

    pub(crate) fn add_cast(&mut self, cast: Cast) {
        self.casts.insert((cast.source.oid(), cast.target.oid()), cast);
    }

    pub(crate) fn add(&mut self, function: Function) -> FunctionRef {
        let function = FunctionRef(Box::leak(Box::new(function)));
        debug_assert!(self.by_signature(function.name, &function.args).is_none(), "{function:?} is declared twice");
        self.functions.push(function);
        let names = if function.hidden { &mut self.hidden } else { &mut self.by_name };
        names.entry(function.name).or_default().push(function);
        if let Some(symbol) = function.symbol {
            self.by_symbol.entry(symbol).or_default().push(function);
        }
        function
    }
}
