//! Ordinary and extreme values of the built-in types.

use harness::Client;

/// A type, and values of it between semicolons. Any other type is tried with NULL alone.
pub const SAMPLES: &[(&str, &str)] = &[
    ("boolean", "t;f"),
    ("smallint", "1;0;-1;32767;-32768"),
    ("integer", "1;0;-1;7;2147483647;-2147483648"),
    ("bigint", "1;0;-1;9223372036854775807;-9223372036854775808"),
    ("oid", "0;23;1259;4294967295"),
    ("real", "1.5;0;-1;3e38;NaN;-Infinity"),
    ("double precision", "1.5;0;-1;1e308;5e-324;NaN;Infinity;-Infinity"),
    ("numeric", "1.5;0;-1;1e300;1e-300;NaN;Infinity;-Infinity"),
    ("money", "1.50;0;92233720368547758.07;-92233720368547758.08"),
    ("text", "a b;;é😀;%;\\;(;day;UTC;YYYY-MM-DD HH24;S9G999D99;%1$*2$s"),
    ("character", "a ;;é"),
    ("name", "a;;UTF8;LATIN1"),
    ("bytea", "abc;;\\x00ff"),
    ("bit", "101;;11111111111111111111111111111111111111111111111111111111111111111"),
    ("bit varying", "101;"),
    ("date", "2024-02-29;Jan 8, 1999;J2451187;1999.008;4714-11-24 BC;5874897-12-31;infinity;-infinity"),
    ("time without time zone", "12:34:56.789;00:00;24:00"),
    ("time with time zone", "12:34:56+02;00:00+15:59;24:00-15:59"),
    ("timestamp without time zone", "2024-02-29 12:00;4714-11-24 BC;294276-12-31 23:59:59.999999;infinity;-infinity"),
    (
        "timestamp with time zone",
        "2024-02-29 12:00+01;Fri 8 Jan 1999 4:05 PM PST;19990108T040506 Europe/Paris;4714-11-24 00:00+00 BC;294276-12-31 23:59:59+00;infinity",
    ),
    (
        "interval",
        "1 mon 2 days 03:00;P1Y2M3DT4H5.5S;@ 1.5 weeks 1-2 ago;0;-1 us;2147483647 mons 2147483647 days;-2147483648 days;2562047788 hours;infinity",
    ),
    ("uuid", "01890a5d-ac96-774b-bcce-b302099a8057;ffffffff-ffff-ffff-ffff-ffffffffffff"),
    ("inet", "10.1.2.3/8;0.0.0.0/0;255.255.255.255;::ffff:1.2.3.4"),
    ("cidr", "10.0.0.0/8;::/0"),
    ("macaddr", "08:00:2b:01:02:03"),
    ("macaddr8", "08:00:2b:01:02:03:04:05"),
    ("pg_lsn", "0/0;FFFFFFFF/FFFFFFFF"),
    ("pg_snapshot", "10:20:12,15"),
    ("point", "(1,2);(0,0);(NaN,Infinity);(1e308,-1e308)"),
    ("line", "{1,-1,0};{0,1,NaN}"),
    ("lseg", "[(0,0),(1,1)];[(0,0),(0,0)]"),
    ("box", "(1,1),(0,0);(0,0),(0,0)"),
    ("path", "[(0,0),(1,1),(2,0)];((0,0))"),
    ("polygon", "((0,0),(1,1),(2,0));((0,0))"),
    ("circle", "<(0,0),1>;<(0,0),0>"),
    ("tsvector", "a:1A b:2,16383;;a b"),
    ("tsquery", "a & !b:*;;a <2> (b | c);!a"),
    ("regconfig", "english;simple"),
    ("citext", "Ab;"),
    ("hstore", "a=>1, b=>NULL;"),
    ("json", r#"{"a": [1, null]};[];1;{"a": {"b": "\ud83d\ude00\n"}, "a": -1.50e+2}"#),
    ("jsonb", r#"{"a": [1, null]};[];1;{"a": {"b": "\ud83d\ude00\n"}, "a": -1.50e+2}"#),
    ("jsonpath", r#"$.a[*];strict $.**{1 to last} ? (@ like_regex "^a" flag "i" && exists(@.b));-$[0x1].abs() * 1e2"#),
    ("int4range", "[1,5);empty;(,);[-2147483648,2147483646]"),
    ("tstzrange", r#"["2024-02-29 12:00+01",infinity]"#),
    ("int4multirange", "{[1,3), [5,)};{}"),
    ("numeric[]", "{1.5,NaN};[0:1][2:2]={{1},{NULL}}"),
    ("pair", r#"("{a,""é b""}","[1,2)");(,)"#),
    ("tid", "(0,1);(4294967295,65535)"),
    ("xid8", "3;18446744073709551615"),
    ("oidvector", "1 2;"),
    ("text[]", "{a,b};{};{NULL};{{a,b},{c,d}}"),
    ("integer[]", "{1,2};{};{NULL};[-2147483648:-2147483648]={1}"),
];

pub fn create_extensions(client: &mut Client) {
    for name in "citext fuzzystrmatch hstore pg_trgm pgcrypto unaccent uuid-ossp".split(' ') {
        client.run(&format!("CREATE EXTENSION \"{name}\""));
    }
}

/// Creates the types of [`SAMPLES`] that a new database lacks.
pub fn create_types(client: &mut Client) {
    create_extensions(client);
    client.run("CREATE TYPE pair AS (a text[], b int4range)");
}

/// The name under which a cast to the type cuts nothing off.
pub fn unbounded(ty: &str) -> &str {
    match ty {
        "bit" => "\"bit\"",
        "character" => "bpchar",
        _ => ty,
    }
}
