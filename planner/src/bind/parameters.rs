//! Inferring the types of `$1`, `$2`, … from how they are used.

use expr::{Expr, Op};
use types::{Result, Type, error};

use super::Parameters;
use super::binder::reject;

/// The protocol counts them in 16 bits.
const MAX_PARAMETERS: u32 = 65535;

pub struct ParameterTypes {
    types: Vec<Option<Type>>,
    open: bool,
    /// The first use that took no type from its surroundings, and its place.
    untyped_use: Option<(u32, usize)>,
}

impl ParameterTypes {
    pub fn new(given: Parameters<'_>) -> Self {
        let types = given.types.iter().map(|ty| ty.filter(|ty| *ty != Type::UNKNOWN)).collect();
        Self { types, open: given.open, untyped_use: None }
    }

    /// Its type is `unknown` until some use has decided it.
    pub fn reference(&mut self, number: u32, at: usize) -> Result<Expr> {
        let limit = if self.open { MAX_PARAMETERS } else { self.types.len() as u32 };
        if !(1..=limit).contains(&number) {
            reject!(at, UNDEFINED_PARAMETER, "there is no parameter ${number}");
        }
        self.types.resize(self.types.len().max(number as usize), None);
        let ty = self.types[number as usize - 1].unwrap_or(Type::UNKNOWN);
        Ok(Expr::new(Op::Parameter(number - 1), Vec::new(), ty))
    }

    pub fn deduce(&mut self, index: u32, ty: Type, at: usize) -> Result<Expr> {
        let deduced = *self.types[index as usize].get_or_insert(ty);
        if !deduced.is(ty) {
            let message = error!(AMBIGUOUS_PARAMETER, "inconsistent types deduced for parameter ${}", index + 1);
            return Err(message.detail(format!("{deduced} versus {ty}")).at(at));
        }
        Ok(Expr::new(Op::Parameter(index), Vec::new(), ty))
    }

    pub fn note_untyped_use(&mut self, index: u32, at: usize) {
        self.untyped_use.get_or_insert((index, at));
    }

    pub fn forget_untyped_use(&mut self, index: u32) {
        self.untyped_use.take_if(|(untyped, _)| *untyped == index);
    }

    pub fn finish(&self) -> Result<Vec<Type>> {
        if let Some((index, at)) = self.untyped_use.filter(|(index, _)| self.types[*index as usize].is_some()) {
            reject!(at, AMBIGUOUS_PARAMETER, "could not determine data type of parameter ${}", index + 1);
        }
        let unknown = |number| error!(INDETERMINATE_DATATYPE, "could not determine data type of parameter ${number}");
        self.types.iter().zip(1u32..).map(|(ty, number)| ty.ok_or_else(|| unknown(number))).collect()
    }
}
