//! Routines, aggregates, operators, casts and languages.

use catalog::{CastMethod, Object, ParameterMode, RoutineBody};
use functions::{Body, CastContext, Volatility, registry};
use planner::bind::variadic_element;
use types::{Oid, Result, Type};

use crate::ddl::Language;
use crate::system::callables::{Shown, callee_oid};
use crate::system::definitions::StoredExpression;
use crate::system::names::{SUPPORT_ROUTINES, function_oid, numbered_functions};
use crate::system::rows::{array, array_or_null, row};
use crate::system::{Rows, SystemTable};

pub(super) const TABLES: &[SystemTable] = &[
    SystemTable {
        oid: 1255,
        name: "pg_proc",
        columns:
            "oid oid, proname name, pronamespace oid = 11, proowner oid = 10, prolang oid = 12, procost float4 = 1,
            prorows float4, provariadic oid, prosupport regproc, prokind char, prosecdef bool, proleakproof bool,
            proisstrict bool, proretset bool, provolatile char, proparallel char, pronargs int2, pronargdefaults int2,
            prorettype oid, proargtypes oidvector, proallargtypes _oid, proargmodes _char, proargnames _text,
            proargdefaults pg_node_tree, protrftypes _oid, prosrc text, probin text, prosqlbody pg_node_tree,
            proconfig _text, proacl _aclitem",
        rows: |rows| support_routines(rows).and_then(|()| built_in_routines(rows)).and_then(|()| routines(rows)),
    },
    SystemTable {
        oid: 2600,
        name: "pg_aggregate",
        columns: "aggfnoid regproc, aggkind char, aggnumdirectargs int2, aggtransfn regproc, aggfinalfn regproc,
            aggcombinefn regproc, aggserialfn regproc, aggdeserialfn regproc, aggmtransfn regproc,
            aggminvtransfn regproc, aggmfinalfn regproc, aggfinalextra bool, aggmfinalextra bool,
            aggfinalmodify char = r, aggmfinalmodify char = r, aggsortop oid, aggtranstype oid = 2281,
            aggtransspace int4, aggmtranstype oid, aggmtransspace int4, agginitval text, aggminitval text",
        rows: aggregates,
    },
    SystemTable {
        oid: 2617,
        name: "pg_operator",
        columns: "oid oid, oprname name, oprnamespace oid = 11, oprowner oid = 10, oprkind char, oprcanmerge bool,
            oprcanhash bool, oprleft oid, oprright oid, oprresult oid, oprcom oid, oprnegate oid, oprcode regproc,
            oprrest regproc, oprjoin regproc",
        rows: operators,
    },
    SystemTable {
        oid: 2605,
        name: "pg_cast",
        columns: "oid oid, castsource oid, casttarget oid, castfunc oid, castcontext char, castmethod char",
        rows: casts,
    },
    SystemTable {
        oid: 2612,
        name: "pg_language",
        columns: "oid oid, lanname name, lanowner oid = 10, lanispl bool, lanpltrusted bool, lanplcallfoid oid,
            laninline oid, lanvalidator oid, lanacl _aclitem",
        rows: languages,
    },
];

const FIRST_CAST: u32 = 10000;
const PSEUDO_INTERNAL: Oid = Oid(2281);

fn volatility_letter(volatility: Volatility) -> char {
    match volatility {
        Volatility::Immutable => 'i',
        Volatility::Stable => 's',
        Volatility::Volatile => 'v',
    }
}

fn context_letter(context: CastContext) -> char {
    match context {
        CastContext::Implicit => 'i',
        CastContext::Assignment => 'a',
        CastContext::Explicit => 'e',
    }
}

/// Listed without signatures, since clients only match their names.
fn support_routines(rows: &mut Rows) -> Result<()> {
    let wanted = rows.fixed_oid("oid");
    for (oid, name) in SUPPORT_ROUTINES.iter().filter(|(oid, _)| wanted.is_none_or(|wanted| wanted.0 == *oid)) {
        row!(rows,
            oid: Oid(*oid),
            proname: *name,
            prokind: 'f',
            provolatile: 's',
            proparallel: 's',
            prorettype: PSEUDO_INTERNAL,
            proargtypes: array(Type::OIDVECTOR, std::iter::empty::<Type>()),
            prosrc: *name,
        );
    }
    Ok(())
}

fn built_in_routines(rows: &mut Rows) -> Result<()> {
    let wanted = rows.fixed_oid("oid");
    for (oid, function) in numbered_functions().filter(|(oid, _)| wanted.is_none_or(|wanted| wanted == *oid)) {
        let Some(schema) = rows.database.schema_of(registry().extension_of(function)) else { continue };
        let returns_set = matches!(function.body, Body::SetReturning(_));
        row!(rows,
            oid: oid,
            pronamespace: schema,
            proname: function.name,
            proacl: rows.acl(rows.database.function_securable(function).acl.as_ref()),
            prorows: if returns_set { 1000 } else { 0 },
            provariadic: function.args.last().filter(|_| function.variadic).map_or(Oid::INVALID, |ty| ty.oid()),
            prokind: match function.body {
                Body::Scalar(_) | Body::SetReturning(_) => 'f',
                Body::Aggregate { .. } => 'a',
                Body::Window(_) => 'w',
            },
            proleakproof: function.infallible,
            proisstrict: function.strict,
            proretset: returns_set,
            provolatile: volatility_letter(function.volatility),
            proparallel: if function.volatility == Volatility::Volatile { 'u' } else { 's' },
            pronargs: function.args.len(),
            pronargdefaults: function.defaults.len(),
            prorettype: function.returns,
            proargtypes: array(Type::OIDVECTOR, function.args.iter().copied()),
            proargnames: array_or_null(Type::TEXT_ARRAY, function.arg_names.iter().copied()),
            prosrc: function.name,
        );
    }
    Ok(())
}

fn routines(rows: &mut Rows) -> Result<()> {
    let environment = rows.environment;
    for object in rows.objects("oid") {
        let Object::Routine(routine) = object else { continue };
        let (oid, all) = (routine.oid, &routine.parameters);
        let has_modes = all.iter().any(|parameter| parameter.mode != ParameterMode::In);
        let has_names = all.iter().any(|parameter| parameter.name.is_some());
        let variadic = all.iter().find(|parameter| parameter.mode == ParameterMode::Variadic);
        let defaults = all.iter().filter(|parameter| parameter.default.is_some()).count();
        row!(rows,
            oid: oid,
            proname: &routine.name,
            proacl: rows.acl_of(oid),
            pronamespace: routine.schema,
            proowner: routine.owner,
            prolang: Language::of(&routine.body).oid(),
            procost: types::Value::F32(routine.cost),
            prorows: types::Value::F32(routine.rows),
            provariadic: variadic.and_then(|it| variadic_element(it.ty)).map_or(Oid::INVALID, Type::catalog_oid),
            prokind: char::from(routine.kind as u8),
            prosecdef: routine.security_definer,
            proleakproof: routine.leakproof,
            proisstrict: routine.strict,
            proretset: routine.returns_set,
            provolatile: volatility_letter(routine.volatility),
            proparallel: routine.parallel,
            pronargs: routine.inputs().count(),
            pronargdefaults: defaults,
            prorettype: routine.returns,
            proargtypes: array(Type::OIDVECTOR, routine.input_types()),
            proallargtypes: has_modes.then(|| array(Type::OID_ARRAY, all.iter().map(|parameter| parameter.ty))),
            proargmodes: has_modes.then(|| array(Type::CHAR_ARRAY, all.iter().map(|parameter| char::from(parameter.mode as u8)))),
            proargnames: has_names.then(|| array(Type::TEXT_ARRAY, all.iter().map(|it| it.name.as_deref().unwrap_or_default()))),
            proargdefaults: (defaults > 0).then(|| StoredExpression::ParameterDefaults { routine: oid }.to_string()),
            prosrc: Shown(environment, routine).source(),
            prosqlbody: matches!(routine.body, RoutineBody::Standard { .. }).then(|| format!("{{BODY {oid}}}")),
            proconfig: array_or_null(Type::TEXT_ARRAY, routine.settings.iter().map(|(name, value)| format!("{name}={value}"))),
        );
    }
    Ok(())
}

fn aggregates(rows: &mut Rows) -> Result<()> {
    for (oid, function) in numbered_functions() {
        if let Body::Aggregate { ordered_set, .. } = function.body {
            let kind = if !ordered_set {
                'n'
            } else if function.variadic {
                'h'
            } else {
                'o'
            };
            row!(rows, aggfnoid: oid, aggkind: kind, aggnumdirectargs: if kind == 'o' { function.args.len() - 1 } else { usize::from(ordered_set) });
        }
    }
    let oid_of = |callee: Option<_>| callee.map_or(Oid::INVALID, callee_oid);
    for object in rows.objects("aggfnoid") {
        let Object::Routine(routine) = object else { continue };
        let Some(aggregate) = routine.aggregate() else { continue };
        let (plain, moving) = (&aggregate.plain, aggregate.moving.as_ref());
        row!(rows,
            aggfnoid: routine.oid,
            aggkind: if aggregate.hypothetical { 'h' } else { aggregate.direct.map_or('n', |_| 'o') },
            aggnumdirectargs: aggregate.direct.unwrap_or(0),
            aggtransfn: callee_oid(plain.transition),
            aggfinalfn: oid_of(plain.finish),
            aggcombinefn: oid_of(aggregate.combine),
            aggserialfn: oid_of(aggregate.serialize.map(|pair| pair.0)),
            aggdeserialfn: oid_of(aggregate.serialize.map(|pair| pair.1)),
            aggmtransfn: oid_of(moving.map(|mode| mode.transition)),
            aggminvtransfn: oid_of(moving.and_then(|mode| mode.inverse)),
            aggmfinalfn: oid_of(moving.and_then(|mode| mode.finish)),
            aggfinalextra: plain.finish_extra,
            aggmfinalextra: moving.is_some_and(|mode| mode.finish_extra),
            aggfinalmodify: plain.finish_modify,
            aggmfinalmodify: moving.map_or(aggregate.direct.map_or('r', |_| 'w'), |mode| mode.finish_modify),
            aggtranstype: plain.state,
            aggtransspace: plain.state_bytes,
            aggmtranstype: moving.map_or(Oid::INVALID, |mode| mode.state.catalog_oid()),
            aggmtransspace: moving.map_or(0, |mode| mode.state_bytes),
            agginitval: plain.initial.as_ref(),
            aggminitval: moving.and_then(|mode| mode.initial.as_ref()),
        );
    }
    Ok(())
}

fn operators(rows: &mut Rows) -> Result<()> {
    let left = |operands: &[Type]| if let [left, _] = operands { left.catalog_oid() } else { Oid::INVALID };
    let kind = |operands: &[Type]| if operands.len() == 1 { 'l' } else { 'b' };
    for (oid, function) in numbered_functions().filter(|(_, function)| registry().symbol_of(*function).is_some()) {
        let Some(schema) = rows.database.schema_of(registry().extension_of(function)) else { continue };
        row!(rows,
            oprnamespace: schema,
            oid: oid,
            oprname: registry().symbol_of(function),
            oprkind: kind(&function.args),
            oprleft: left(&function.args),
            oprright: function.args.last().copied(),
            oprresult: function.returns,
            oprcode: oid,
        );
    }
    for (oid, ty, op) in crate::system::operator_classes::comparisons() {
        let (partner, is_equality) =
            (|op| crate::system::operator_classes::comparison(ty, op), op == types::CompareOp::Eq);
        row!(rows, oid: oid, oprname: op.symbol(), oprkind: 'b', oprleft: ty, oprright: ty, oprresult: Type::BOOL,
            oprcanmerge: is_equality, oprcanhash: is_equality, oprcom: partner(op.flipped()), oprnegate: partner(op.negated()));
    }
    let database = rows.database;
    for object in rows.objects("oid") {
        let Object::Operator(operator) = object else { continue };
        let partner = |symbol: &Option<String>, operands: &[Type]| {
            let mut named = symbol.iter().flat_map(|symbol| database.operators_named(symbol));
            named.find(|other| other.operands == operands).map_or(Oid::INVALID, |other| other.oid)
        };
        row!(rows,
            oid: operator.oid,
            oprname: &operator.name,
            oprnamespace: operator.schema,
            oprowner: operator.owner,
            oprkind: kind(&operator.operands),
            oprcanmerge: operator.merges,
            oprcanhash: operator.hashes,
            oprleft: left(&operator.operands),
            oprright: operator.operands.last().copied(),
            oprresult: operator.returns,
            oprcom: partner(&operator.commutator, &operator.operands.iter().rev().copied().collect::<Vec<_>>()),
            oprnegate: partner(&operator.negator, &operator.operands),
            oprcode: callee_oid(operator.function),
        );
    }
    Ok(())
}

fn casts(rows: &mut Rows) -> Result<()> {
    let mut casts: Vec<_> = registry().casts().collect();
    casts.retain(|cast| [cast.source, cast.target].iter().all(|ty| rows.database.schema_of(ty.extension()).is_some()));
    casts.sort_by_key(|cast| (cast.source.oid(), cast.target.oid()));
    for (oid, cast) in (FIRST_CAST..).zip(casts) {
        let function = if let functions::CastMethod::Call(function) = cast.method { Some(function) } else { None };
        row!(rows,
            oid: oid,
            castsource: cast.source,
            casttarget: cast.target,
            castfunc: function.map_or(Oid::INVALID, function_oid),
            castcontext: context_letter(cast.context),
            castmethod: if function.is_some() { 'f' } else { 'b' },
        );
    }
    for object in rows.objects("oid") {
        let Object::Cast(cast) = object else { continue };
        let (method, function) = match cast.method {
            CastMethod::Function(callee) => ('f', callee_oid(callee)),
            CastMethod::Binary => ('b', Oid::INVALID),
            CastMethod::InOut => ('i', Oid::INVALID),
        };
        row!(rows,
            oid: cast.oid,
            castsource: cast.source,
            casttarget: cast.target,
            castfunc: function,
            castcontext: context_letter(cast.context),
            castmethod: method,
        );
    }
    Ok(())
}

fn languages(rows: &mut Rows) -> Result<()> {
    for (name, language) in Language::ALL {
        row!(rows, oid: language.oid(), lanname: name, lanispl: language == Language::Plpgsql,
            lanpltrusted: language.is_trusted(), lanacl: rows.acl_of(language.oid()));
    }
    Ok(())
}
