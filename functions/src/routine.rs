//! Routines that users define, in the form of any other function.
//!
//! A [`RoutineUse`] has only what planning a call needs. The body stays in the catalog, and the connection finds it by
//! OID when the call runs. Equal uses share one [`Function`], which is kept for as long as the server runs.

use std::sync::{LazyLock, Mutex, PoisonError};

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};
use types::collation::Collation;
use types::{Oid, Type};

use crate::user_aggregate::Folding;
use crate::{Body, Call, Function, FunctionRef, Volatility};

/// A routine as one call sees it. No type is polymorphic.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RoutineUse {
    pub oid: Oid,
    /// As it was when the call was bound.
    pub name: String,
    pub args: Vec<Type>,
    pub returns: Type,
    /// The OUT parameters.
    pub columns: Vec<(String, Type)>,
    /// The column definition list, for a routine that returns `record` and has no OUT parameters.
    pub wanted: Vec<(String, Type)>,
    pub volatility: Volatility,
    pub strict: bool,
    pub leakproof: bool,
    pub form: RoutineForm,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum RoutineForm {
    Scalar,
    Set,
    Aggregate(Fold),
}

/// How an aggregate is made of other functions.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fold {
    pub transition: FunctionRef,
    pub is_strict: bool,
    pub state: Type,
    /// In text form.
    pub initial: Option<String>,
    pub finish: Option<FunctionRef>,
    /// `finish` also takes a NULL for each aggregated argument.
    pub finish_extra: bool,
    /// For an ordered-set aggregate, how many arguments go to `finish` and not to `transition`.
    pub direct: Option<usize>,
    /// Takes the earliest row out of a state again, or gives NULL if it cannot.
    pub inverse: Option<FunctionRef>,
    /// Another way to compute it, which has an inverse.
    pub moving: Option<Box<Fold>>,
}

impl FunctionRef {
    /// A routine's parameters take the collation of its call.
    #[must_use]
    pub fn in_collation(self, collation: Collation) -> Self {
        let collate = |ty: &Type| if ty.is_collatable() { ty.with_collation(collation) } else { *ty };
        let Some(mut used) = self.routine.filter(|used| used.args.iter().any(|ty| collate(ty) != *ty)).cloned() else {
            return self;
        };
        used.args = used.args.iter().map(collate).collect();
        let mut fold = if let RoutineForm::Aggregate(fold) = &mut used.form { Some(fold) } else { None };
        while let Some(Fold { transition, finish, inverse, state, moving, .. }) = fold {
            for part in [Some(transition), finish.as_mut(), inverse.as_mut()].into_iter().flatten() {
                *part = part.in_collation(collation);
            }
            *state = collate(state);
            fold = moving.as_deref_mut();
        }
        used.into_function()
    }

    /// The form of an aggregate for a frame that rows also leave.
    #[must_use]
    pub fn for_moving_frame(self) -> Self {
        match self.routine {
            Some(used @ RoutineUse { form: RoutineForm::Aggregate(Fold { moving: Some(fold), .. }), .. }) => {
                RoutineUse { form: RoutineForm::Aggregate((**fold).clone()), ..used.clone() }.into_function()
            }
            _ => self,
        }
    }
}

impl RoutineUse {
    pub fn into_function(self) -> FunctionRef {
        static KNOWN: LazyLock<Mutex<HashMap<&'static RoutineUse, FunctionRef>>> = LazyLock::new(Mutex::default);
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(function) = known.get(&&self) {
            return *function;
        }
        let this: &'static Self = Box::leak(Box::new(self));
        let function = FunctionRef(Box::leak(Box::new(Function {
            // Whatever knows a built-in by its name must not mistake this for it.
            name: "",
            symbol: None,
            args: this.args.clone(),
            variadic: false,
            arg_names: Vec::new(),
            defaults: Vec::new(),
            hidden: false,
            returns: this.returns,
            columns: this.columns.iter().map(|(name, ty)| (name.as_str(), *ty)).collect(),
            volatility: this.volatility,
            strict: this.strict,
            infallible: false,
            body: this.body(),
            routine: Some(this),
            on_words: None,
            on_values: None,
        })));
        known.insert(this, function);
        function
    }

    fn body(&'static self) -> Body {
        match &self.form {
            RoutineForm::Scalar => {
                Body::Scalar(Box::new(move |call: &Call<'_>| call.environment.call_routine(self, call)))
            }
            RoutineForm::Set => {
                Body::SetReturning(Box::new(move |call: &Call<'_>| call.environment.call_set_routine(self, call)))
            }
            RoutineForm::Aggregate(fold) => Body::Aggregate {
                start: Box::new(move |args, returns| Box::new(Folding::new(fold, args, returns))),
                ordered_set: fold.direct.is_some(),
            },
        }
    }

    /// That of the call.
    pub fn collation(&self) -> Collation {
        self.args.iter().find(|ty| ty.is_collatable()).map_or(Collation::DEFAULT, |ty| ty.collation())
    }

    /// What the fields of a result of type `record` must be, if anything says so.
    pub fn record_fields(&self) -> Option<&[(String, Type)]> {
        let fields = if self.columns.is_empty() { &self.wanted } else { &self.columns };
        Some(fields.as_slice()).filter(|fields| self.returns == Type::RECORD && !fields.is_empty())
    }

    /// Whether its rows have a column for each field, and not one for the whole record.
    pub fn is_spread(&self) -> bool {
        self.form == RoutineForm::Set && self.columns.len() > 1
    }

    /// A call stays the same call when its routine is renamed or replaced.
    pub(crate) fn identity(&self) -> (Oid, &[Type], &[(String, Type)]) {
        (self.oid, &self.args, &self.wanted)
    }
}
