//! `CREATE AGGREGATE`.

use catalog::{Aggregate, AggregateMode, Parameter, ParameterMode, RoutineBody, RoutineKind};
use functions::{CastMethod, Environment as _, Volatility, registry};
use parser::ast::{self, QualifiedName};
use planner::bind::{self, is_polymorphic};
use types::{Category, Result, Type, bail, error};

use super::attributes::Attributes;
use super::create::{new_routine, parallel_safety, store};
use super::find::{Candidate, candidates, keep, type_list};
use super::parameters::{check_determined, invalid, resolve_parameters};
use super::place_for;
use crate::Context;

const KNOWN: &str = "sfunc sfunc1 stype stype1 sspace finalfunc finalfunc_extra finalfunc_modify combinefunc serialfunc \
    deserialfunc initcond initcond1 msfunc minvfunc mstype msspace mfinalfunc mfinalfunc_extra mfinalfunc_modify \
    minitcond sortop parallel hypothetical basetype";

/// What the aggregate's own parameters are.
struct Inputs {
    types: Vec<Type>,
    direct: Option<usize>,
    /// The one variadic parameter stands for both the direct and the aggregated ones.
    is_shared: bool,
}

pub(super) fn create(cx: &mut Context, create: &ast::CreateAggregate) -> Result<()> {
    let schema = place_for(cx, create.name.schema.as_deref(), &create.name.name)?;
    let attributes = Attributes::new(cx, &create.attributes, "aggregate", KNOWN);
    check_presence(&attributes, create.direct.is_some())?;
    let parameters = match (&create.parameters, attributes.text("basetype")?) {
        (Some(written), None) => resolve_parameters(cx, written, false)?,
        (Some(_), Some(_)) => return Err(invalid("basetype is redundant with aggregate input type specification")),
        (None, None) => return Err(invalid("aggregate input type must be specified")),
        (None, Some(name)) if name.eq_ignore_ascii_case("any") => Vec::new(),
        (None, Some(_)) => {
            let parameter = |ty| Parameter { name: None, mode: ParameterMode::In, ty, default: None };
            attributes.ty(cx, "basetype")?.map(parameter).into_iter().collect()
        }
    };
    let types: Vec<_> = parameters.iter().map(|parameter| parameter.ty).collect();
    let inputs = Inputs { is_shared: create.direct == Some(types.len()), types, direct: create.direct };
    let parallel = attributes.text("parallel")?.map_or(Ok('u'), |word| parallel_safety(&word))?;
    let (plain, returns) = mode(cx, &attributes, "", &inputs)?;
    let moving = attributes.has("mstype").then(|| mode(cx, &attributes, "m", &inputs)).transpose()?;
    let state = plain.state;
    let mut helper = |attribute: &str, role: &str, args: &[Type], returns: Type| {
        let Some(name) = attributes.name(attribute)? else { return Ok(None) };
        returning(support(cx, &name, args)?, &name, role, returns).map(|found| Some(found.callee))
    };
    let combine = helper("combinefunc", "combine", &[state, state], state)?;
    let serialize = helper("serialfunc", "serialization", &[Type::INTERNAL], Type::BYTEA)?;
    let serialize =
        serialize.zip(helper("deserialfunc", "deserialization", &[Type::BYTEA, Type::INTERNAL], Type::INTERNAL)?);
    check_determined(returns, &inputs.types, "result")?;
    if returns == Type::INTERNAL {
        return Err(invalid("unsafe use of pseudo-type \"internal\""));
    }
    if let Some((_, other)) = moving.as_ref().filter(|(_, other)| *other != returns) {
        return Err(invalid(format!(
            "moving-aggregate implementation returns type {other}, but plain implementation returns type {returns}"
        )));
    }
    let aggregate = Aggregate {
        plain,
        moving: moving.map(|(mode, _)| mode),
        combine,
        serialize,
        sort_operator: attributes.text("sortop")?,
        direct: create.direct,
        hypothetical: attributes.flag("hypothetical")?,
    };
    let mut routine = new_routine(cx, &create.name.name, &schema, RoutineKind::Aggregate, parameters, returns);
    (routine.volatility, routine.parallel, routine.cost) = (Volatility::Immutable, parallel, 1.0);
    routine.body = RoutineBody::Aggregate(Box::new(aggregate));
    store(cx, routine, create.or_replace).map(drop)
}

fn check_presence(attributes: &Attributes<'_>, is_ordered_set: bool) -> Result<()> {
    let missing = |names: &[&'static str]| names.iter().copied().find(|name| !attributes.has(name));
    let stray =
        ["msfunc", "minvfunc", "mfinalfunc", "msspace", "minitcond"].into_iter().find(|name| attributes.has(name));
    Err(invalid(match (missing(&["stype", "sfunc"]), attributes.has("mstype")) {
        _ if attributes.has("hypothetical") && !is_ordered_set => {
            "only ordered-set aggregates can be hypothetical".into()
        }
        (Some(name), _) => format!("aggregate {name} must be specified"),
        (None, true) if let Some(name) = missing(&["msfunc", "minvfunc"]) => {
            format!("aggregate {name} must be specified when mstype is specified")
        }
        (None, false) if let Some(name) = stray => format!("aggregate {name} must not be specified without mstype"),
        _ if attributes.has("serialfunc") != attributes.has("deserialfunc") => {
            "must specify both or neither of serialization and deserialization functions".into()
        }
        _ => return Ok(()),
    }))
}

/// The plain way to compute it, or with the prefix `m` the one for moving frames, and the type of its result.
fn mode(cx: &mut Context, attributes: &Attributes<'_>, prefix: &str, inputs: &Inputs) -> Result<(AggregateMode, Type)> {
    let own = |name: &str| format!("{prefix}{name}");
    let state = attributes.ty(cx, &own("stype"))?.unwrap_or(Type::VOID);
    if state.info().category == Category::Pseudo && !is_polymorphic(state) && state != Type::INTERNAL {
        return Err(invalid(format!("aggregate transition data type cannot be {state}")));
    }
    check_determined(state, &inputs.types, "transition")?;
    let initial = attributes.text(&own("initcond"))?;
    if let Some(text) = initial.as_ref().filter(|_| state.info().category != Category::Pseudo) {
        types::format::parse_text(state, text, &cx.environment().format())?;
    }
    let direct = inputs.direct.unwrap_or(0);
    let aggregated = &inputs.types[direct - usize::from(inputs.is_shared && direct > 0)..];
    let mut step = |attribute: &str, role: &str| {
        let Some(name) = attributes.name(&own(attribute))? else { return Ok(None) };
        returning(support(cx, &name, &[&[state], aggregated].concat())?, &name, role, state).map(Some)
    };
    let transition = step("sfunc", "transition")?.ok_or_else(|| invalid("aggregate sfunc must be specified"))?;
    let inverse = step("invfunc", "inverse transition")?;
    if transition.strict && initial.is_none() && aggregated.first().is_none_or(|first| !is_held_as(*first, state)) {
        return Err(invalid(
            "must not omit initial value when transition function is strict and transition type is not compatible with input type",
        ));
    }
    if inverse.as_ref().is_some_and(|inverse| inverse.strict != transition.strict) {
        return Err(invalid("strictness of aggregate's forward and inverse transition functions must match"));
    }
    let finish_extra = attributes.flag(&own("finalfunc_extra"))?;
    let passed = [&[state], &inputs.types[..if finish_extra { inputs.types.len() } else { direct }]].concat();
    let finish = attributes.name(&own("finalfunc"))?.map(|name| support(cx, &name, &passed)).transpose()?;
    if finish_extra && finish.as_ref().is_some_and(|finish| finish.strict) {
        return Err(invalid("final function with extra arguments must not be declared STRICT"));
    }
    let finish_modify = match attributes.text(&own("finalfunc_modify"))?.as_deref() {
        None if inputs.direct.is_some() => 'w',
        None | Some("read_only") => 'r',
        Some("shareable") => 's',
        Some("read_write") => 'w',
        Some(_) => {
            bail!(SYNTAX_ERROR, "parameter \"{}\" must be READ_ONLY, SHAREABLE, or READ_WRITE", own("finalfunc_modify"))
        }
    };
    let state_bytes = attributes.text(&own("sspace"))?.map_or(Ok(0), |text| text.parse());
    let mode = AggregateMode {
        transition: transition.callee,
        inverse: inverse.map(|inverse| inverse.callee),
        state,
        state_bytes: state_bytes.map_err(|_| error!(SYNTAX_ERROR, "{} requires an integer value", own("sspace")))?,
        initial,
        finish: finish.as_ref().map(|finish| finish.callee),
        finish_extra,
        finish_modify,
    };
    Ok((mode, finish.map_or(state, |finish| finish.returns)))
}

/// Whether a value of one type is one of the other without any work.
pub(super) fn is_held_as(from: Type, to: Type) -> bool {
    from.is(to)
        || to == Type::ANY
        || is_polymorphic(to)
        || registry().cast(from, to).is_some_and(|cast| cast.method == CastMethod::Relabel)
}

fn returning(found: Candidate, name: &QualifiedName, role: &str, returns: Type) -> Result<Candidate> {
    if found.returns != returns {
        bail!(DATATYPE_MISMATCH, "return type of {role} function {name} is not {returns}");
    }
    Ok(found)
}

/// The function that a call with these types would choose, with its result's type for them.
fn support(cx: &mut Context, name: &QualifiedName, args: &[Type]) -> Result<Candidate> {
    let mut all = candidates(cx, name)?;
    all.retain(|candidate| candidate.inputs.len() == args.len() && candidate.kind == RoutineKind::Function);
    let signatures: Vec<_> = all.iter().map(|candidate| candidate.inputs.as_slice()).collect();
    let Some((chosen, resolved)) = bind::choose_signature(&signatures, args) else {
        bail!(UNDEFINED_FUNCTION, "function {name}({}) does not exist", type_list(args, ", "));
    };
    let mut found = all.swap_remove(chosen);
    let inputs: Vec<_> = found.inputs.iter().map(|ty| resolved(*ty)).collect();
    if found.returns_set {
        bail!(DATATYPE_MISMATCH, "function {name}({}) returns a set", type_list(args, ", "));
    }
    if !args.iter().zip(&inputs).all(|(given, taken)| is_held_as(*given, *taken)) {
        bail!(DATATYPE_MISMATCH, "function {name}({}) requires run-time type coercion", type_list(&inputs, ", "));
    }
    found.returns = resolved(found.returns);
    keep(cx, found.callee).map(|_| found)
}
