//! What the parser makes of text, and what it refuses.

use forerun_parser::ast::{Expr, ExprKind, Literal, QueryBody, Statement};
use forerun_parser::{MAX_DEPTH, parse, parse_expression, parse_type_name, quote_identifier, split_identifiers};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// The expression with every grouping made explicit.
fn shape(expr: &Expr) -> String {
    let joined = |terms: &[Expr], between| terms.iter().map(shape).collect::<Vec<_>>().join(between);
    match &expr.kind {
        ExprKind::Literal(Literal::Integer(value)) => value.to_string(),
        ExprKind::Literal(Literal::Numeric(digits)) => format!("{digits}n"),
        ExprKind::Literal(Literal::String(text)) => format!("'{text}'"),
        ExprKind::Column(parts) => parts.join("."),
        ExprKind::Operator { operator, left: None, right } => format!("({} {})", operator.symbol, shape(right)),
        ExprKind::Operator { operator, left: Some(left), right } => {
            format!("({} {} {})", shape(left), operator.symbol, shape(right))
        }
        ExprKind::And(terms) => format!("({})", joined(terms, " and ")),
        ExprKind::Or(terms) => format!("({})", joined(terms, " or ")),
        ExprKind::Not(operand) => format!("(not {})", shape(operand)),
        ExprKind::Is { operand, test, .. } => format!("({} is {test:?})", shape(operand)),
        ExprKind::Between { operand, low, high, .. } => {
            format!("({} in {}..{})", shape(operand), shape(low), shape(high))
        }
        ExprKind::Cast { operand, target } => format!("{}::{}", shape(operand), target.name.name),
        ExprKind::Function(call) => {
            let arguments: Vec<_> = call.arguments.iter().map(|argument| shape(&argument.value)).collect();
            format!("{}({})", call.name.name, arguments.join(", "))
        }
        ExprKind::Subquery(_) => "subquery".into(),
        ExprKind::QuantifiedSubquery { left, .. } => format!("({} any subquery)", shape(left)),
        other => panic!("no shape for {other:?}"),
    }
}

fn assert_shapes(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(shape(&parse_expression(text).unwrap()), *expected, "{text}");
    }
}

#[test]
fn operators_bind_as_in_postgresql() {
    assert_shapes(&[
        ("-2^2", "(-2 ^ 2)"),
        ("-a::int", "(- a::int4)"),
        ("a ~ b || c", "((a ~ b) || c)"),
        ("a = b ~ c", "(a = (b ~ c))"),
        ("@ a + b", "(@ (a + b))"),
        ("not a = b isnull and c or d", "(((not ((a = b) is Null)) and c) or d)"),
        ("a between b and c and d", "((a in b..c) and d)"),
        ("a not like b || c escape d", "(a !~~ like_escape((b || c), d))"),
        ("a + b at time zone c", "(a + timezone(c, b))"),
        ("((select 1) + 1)", "(subquery + 1)"),
        ("((select 1) union select 2)", "subquery"),
        ("a = any((select b))", "(a any subquery)"),
        ("interval", "interval"),
        ("interval '1' day + timestamp(3) with time zone 'x'", "('1'::interval + 'x'::timestamptz)"),
        ("trim(leading a from b)", "ltrim(b, a)"),
        ("position(a in b)", "position(b, a)"),
    ]);
}

#[test]
fn tokens_end_where_postgresql_ends_them() {
    assert_shapes(&[
        ("a>-1", "(a > -1)"),
        ("a@-1", "(a @- 1)"),
        ("a!=b", "(a <> b)"),
        ("a|/* | */b", "(a | b)"),
        ("a#--'\nb", "(a # b)"),
        ("'a' -- c\n 'b'", "'ab'"),
        (r"E'\v\xc3\xa9\'\ud83d\ude00'", "'\x0bé'😀'"),
        (r#"U&"d!0061t" UESCAPE '!'"#, "dat"),
        ("$a$ $$ $a$", "' $$ '"),
        ("1_000 + 0x_ff + 1e3", "((1000 + 255) + 1e3n)"),
        ("-9223372036854775808", "-9223372036854775808"),
        (r#"Ab."Cd"._e"#, "ab.Cd._e"),
    ]);
}

#[test]
fn errors_have_a_state_a_message_and_a_byte_position() {
    for (text, state, message, position) in [
        ("select 'é' = 1 = 2", "42601", "syntax error at or near \"=\"", 16),
        ("select 1 +", "42601", "syntax error at end of input", 10),
        ("select 1x", "42601", "trailing junk after numeric literal at or near \"1x\"", 7),
        ("select 'a", "42601", "unterminated quoted string at or near \"'a\"", 7),
        ("selec 'a", "42601", "syntax error at or near \"selec\"", 0),
        ("create publication p", "0A000", "CREATE PUBLICATION is not supported", 7),
        ("create nonsense", "42601", "syntax error at or near \"nonsense\"", 7),
    ] {
        let error = parse(text).unwrap_err();
        assert_eq!((error.state.code(), &*error.message, error.position), (state, message, Some(position)), "{text}");
    }
}

#[test]
fn statements_know_their_text() {
    let text = "; select 1 ;; /* ; */ values (';') -- end";
    let texts: Vec<_> = parse(text).unwrap().into_iter().map(|parsed| &text[parsed.range]).collect();
    assert_eq!(texts, ["select 1", "values (';')"]);
}

#[test]
fn long_identifiers_are_cut_at_a_character_with_a_notice() {
    let name = "é".repeat(40);
    assert_eq!(shape(&parse_expression(&name).unwrap()), "é".repeat(31));
    assert_eq!(parse(&format!("select {name}")).unwrap()[0].notices[0].state.code(), "42622");
}

#[test]
fn sql_spellings_of_types_become_catalog_names() {
    for (text, name, modifiers) in [
        ("double precision[]", "pg_catalog.float8[]", 0),
        ("char", "pg_catalog.bpchar", 1),
        ("\"char\"", "char", 0),
        ("national character varying(3)", "pg_catalog.varchar", 1),
        ("float(24)", "pg_catalog.float4", 0),
        ("interval day to second(2)", "pg_catalog.interval", 2),
    ] {
        let parsed = parse_type_name(text).unwrap();
        assert_eq!((&*parsed.to_string(), parsed.modifiers.len()), (name, modifiers));
    }
}

#[test]
fn deep_trees_are_refused() {
    for (link, end) in [("1+", "1"), ("(", "1"), ("not ", "1"), ("1 except select ", "1"), ("array[", "1"), ("- ", "a")]
    {
        let error = parse(&format!("select {}{end}", link.repeat(10 * MAX_DEPTH))).unwrap_err();
        assert_eq!(error.state.code(), "54001", "{link}");
    }
    let joins = format!("select from t{}", " cross join t".repeat(2 * MAX_DEPTH));
    assert_eq!(parse(&joins).unwrap_err().state.code(), "54001");
}

#[test]
fn long_chains_of_or_and_union_stay_flat() {
    let links = 3 * MAX_DEPTH;
    let ExprKind::Or(terms) = parse_expression(&format!("{}a", "a = 1 or ".repeat(links))).unwrap().kind else {
        panic!()
    };
    assert_eq!(terms.len(), links + 1);
    let parsed = parse(&format!("{}select 1", "select 1 union all ".repeat(links))).unwrap();
    let Statement::Query(query) = &parsed[0].statement else { panic!() };
    assert!(matches!(&query.body, QueryBody::SetOperation { operands, .. } if operands.len() == links + 1));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn quoted_identifiers_read_back(name in "[a-cA\"é ,._1]{1,20}|select|user|between") {
        let quoted = quote_identifier(&name);
        prop_assert_eq!(parse_expression(&quoted).unwrap().kind, ExprKind::Column(vec![name.clone()]));
        prop_assert_eq!(split_identifiers(&quoted, ','), Some(vec![name.clone()]));
    }

    #[test]
    fn tokens_do_not_depend_on_where_a_window_ends(padding in 950..1030usize) {
        let text = "abc + 1_0.5e+10 || 'x''é'\r\n'y' /* /* */ */ || E'\\'' || $q$ $q$ || \"a\"\"b\"";
        let padded = parse_expression(&format!("x +{}{text}", " ".repeat(padding))).unwrap();
        prop_assert_eq!(shape(&padded), shape(&parse_expression(&format!("x + {text}")).unwrap()));
    }

    #[test]
    fn any_text_parses_or_fails_within_it(text in r#"select ([-+*/().,;:$'"\\eUx&é01_ \n\[\]]|from |in |not ){0,30}"#) {
        if let Err(error) = parse(&text) {
            prop_assert!(text.is_char_boundary(error.position.unwrap_or(0)));
        }
    }
}
