//! Choosing among functions or operators of one name, by the rules in PostgreSQL's manual under "Type Conversion".

use types::{Category, Result, Type, bail, error};

use super::coerce::{casts_implicitly, common_modifier, unify};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    One(usize),
    None,
    Ambiguous,
}

/// Each signature has one type for each of `args`.
pub fn choose(signatures: &[&[Type]], args: &[Type]) -> Choice {
    let mut left: Vec<usize> = (0..signatures.len()).filter(|index| accepts(signatures[*index], args)).collect();
    if left.is_empty() {
        return Choice::None;
    }
    let known = || args.iter().enumerate().filter(|(_, arg)| **arg != Type::UNKNOWN);
    keep_best(&mut left, |index| known().filter(|(at, arg)| signatures[index][*at].is(**arg)).count());
    keep_best(&mut left, |index| {
        let suits = |declared: Type, arg: Type| {
            declared.is(arg) || declared.info().preferred && declared.info().category == arg.info().category
        };
        known().filter(|(at, arg)| suits(signatures[index][*at], **arg)).count()
    });
    if left.len() > 1 {
        narrow_by_category(&mut left, signatures, args);
    }
    // As a last resort, the unknown arguments are taken to have the one type that all the others have.
    if let Some((_, &first)) = known().next().filter(|(_, first)| known().all(|(_, other)| other.is(**first)))
        && left.len() > 1
    {
        left.retain(|index| accepts(signatures[*index], &vec![first; args.len()]));
    }
    if let [only] = left[..] { Choice::One(only) } else { Choice::Ambiguous }
}

fn keep_best(candidates: &mut Vec<usize>, score: impl Fn(usize) -> usize) {
    if candidates.len() > 1 {
        let best = candidates.iter().map(|index| score(*index)).max();
        candidates.retain(|index| Some(score(*index)) == best);
    }
}

/// An unknown argument is a string if any candidate takes one, and otherwise of the category that all agree on.
fn narrow_by_category(candidates: &mut Vec<usize>, signatures: &[&[Type]], args: &[Type]) {
    let mut wanted = Vec::new();
    for position in (0..args.len()).filter(|position| args[*position] == Type::UNKNOWN) {
        let declared = || candidates.iter().map(|index| signatures[*index][position].info());
        let first = signatures[candidates[0]][position].info().category;
        let category = if declared().any(|info| info.category == Category::String) {
            Category::String
        } else if declared().all(|info| info.category == first) {
            first
        } else {
            return;
        };
        wanted.push((position, category, declared().any(|info| info.category == category && info.preferred)));
    }
    let fits = |index: &usize| {
        wanted.iter().all(|&(position, category, preferred)| {
            let info = signatures[*index][position].info();
            info.category == category && (info.preferred || !preferred)
        })
    };
    if candidates.iter().any(fits) {
        candidates.retain(fits);
    }
}

fn accepts(declared: &[Type], args: &[Type]) -> bool {
    let takes = |(declared, arg): (&Type, &Type)| {
        *declared == Type::ANY || is_polymorphic(*declared) || casts_implicitly(*arg, *declared)
    };
    declared.iter().zip(args).all(takes) && Polymorphism::infer(declared, args).is_some()
}

pub fn is_polymorphic(ty: Type) -> bool {
    matches!(
        ty,
        Type::ANYELEMENT
            | Type::ANYNONARRAY
            | Type::ANYARRAY
            | Type::ANYCOMPATIBLE
            | Type::ANYCOMPATIBLENONARRAY
            | Type::ANYCOMPATIBLEARRAY
            | Type::ANYENUM
            | Type::ANYRANGE
            | Type::ANYMULTIRANGE
            | Type::ANYCOMPATIBLERANGE
            | Type::ANYCOMPATIBLEMULTIRANGE
    )
}

/// What the polymorphic types stand for in one call.
#[derive(Default)]
pub struct Polymorphism {
    element: Option<Type>,
    array: Option<Type>,
    compatible: Option<Type>,
    range: Option<Type>,
    compatible_range: Option<Type>,
}

impl Polymorphism {
    /// None if the arguments disagree.
    pub fn infer(declared: &[Type], args: &[Type]) -> Option<Self> {
        let mut found = Self::default();
        let mut compatible = Vec::new();
        let declared_alone = declared.iter().filter(|ty| is_polymorphic(**ty)).count() == 1;
        let agree = |slot: &mut Option<Type>, ty: Type| slot.get_or_insert(ty).is(ty).then_some(());
        let range_of = |declared: Type, arg: Type| {
            let wants_range = matches!(declared, Type::ANYRANGE | Type::ANYCOMPATIBLERANGE);
            arg.range().filter(|_| arg.is_range() == wants_range)
        };
        for (&declared, arg) in declared.iter().zip(args.iter().map(|arg| arg.declared())) {
            match declared {
                Type::ANYCOMPATIBLE | Type::ANYCOMPATIBLENONARRAY => compatible.push(arg),
                Type::ANYCOMPATIBLEARRAY if arg == Type::UNKNOWN => compatible.push(arg),
                Type::ANYCOMPATIBLEARRAY => compatible.push(arg.element()?),
                _ if arg == Type::UNKNOWN => {}
                Type::ANYELEMENT | Type::ANYNONARRAY | Type::ANYENUM => agree(&mut found.element, arg)?,
                Type::ANYRANGE | Type::ANYMULTIRANGE => {
                    agree(&mut found.range, range_of(declared, arg)?)?;
                    agree(&mut found.element, arg.subtype()?)?;
                }
                Type::ANYCOMPATIBLERANGE | Type::ANYCOMPATIBLEMULTIRANGE => {
                    agree(&mut found.compatible_range, range_of(declared, arg)?)?;
                    compatible.push(arg.subtype()?);
                }
                // A column of the statistics, whose elements differ from row to row.
                Type::ANYARRAY if arg == Type::ANYARRAY && declared_alone => found.array = Some(arg),
                Type::ANYARRAY => {
                    agree(&mut found.array, arg.plain())?;
                    agree(&mut found.element, arg.plain().element()?)?;
                }
                _ => {}
            }
        }
        if !compatible.is_empty() {
            let common = unify(compatible.iter().copied()).ok()?;
            let fits_range = found.compatible_range.and_then(Type::subtype).is_none_or(|subtype| subtype.is(common));
            let known = compatible.iter().copied().filter(|ty| *ty != Type::UNKNOWN);
            found.compatible = Some(common_modifier(common, known).declared());
            (fits_range && compatible.iter().all(|ty| casts_implicitly(*ty, common))).then_some(())?;
        }
        if declared.contains(&Type::ANYENUM) && !found.element.is_some_and(Type::is_enum) {
            return None;
        }
        let breaks = |family, ty: Option<Type>| declared.contains(&family) && ty.and_then(Type::element).is_some();
        (!breaks(Type::ANYNONARRAY, found.element) && !breaks(Type::ANYCOMPATIBLENONARRAY, found.compatible))
            .then_some(found)
    }

    pub fn resolve(&self, declared: Type) -> Result<Type> {
        let element = match declared {
            Type::ANYARRAY if self.array.is_some() => return Ok(self.array.unwrap_or(declared)),
            Type::ANYELEMENT | Type::ANYNONARRAY | Type::ANYARRAY | Type::ANYENUM => self.element,
            Type::ANYRANGE => self.range,
            Type::ANYMULTIRANGE => self.range.and_then(Type::multirange),
            Type::ANYCOMPATIBLERANGE => self.compatible_range,
            Type::ANYCOMPATIBLEMULTIRANGE => self.compatible_range.and_then(Type::multirange),
            _ if is_polymorphic(declared) => self.compatible,
            _ => return Ok(declared),
        };
        let Some(element) = element else {
            bail!(DATATYPE_MISMATCH, "could not determine polymorphic type because input has type unknown");
        };
        if matches!(declared, Type::ANYARRAY | Type::ANYCOMPATIBLEARRAY) { array_of(element) } else { Ok(element) }
    }
}

pub fn array_of(element: Type) -> Result<Type> {
    element.array().ok_or_else(|| error!(UNDEFINED_OBJECT, "could not find array type for data type {element}"))
}
