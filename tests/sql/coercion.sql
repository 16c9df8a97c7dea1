-- Overloads, untyped literals and common types.
SELECT pg_typeof(1::int2 + 1), pg_typeof(1 + 1::int8), pg_typeof(1 + 1.0), pg_typeof(1::real + 1),
    pg_typeof(1::real * 1::real);
--> [pg_typeof|pg_typeof|pg_typeof|pg_typeof|pg_typeof]
--> integer|bigint|numeric|double precision|real
SELECT 1 + '2', '1' = '1', 2 ^ 3, 7 % 2::int8, 'a' || 1, 1 || 'a';
--> [?column?|?column?|?column?|?column?|?column?|?column?]
--> 3|t|8|1|a1|1a
SELECT '1' + '2';
--> ERROR 42725: operator is not unique: unknown + unknown
SELECT 1 = true;
--> ERROR 42883: operator does not exist: integer = boolean
SELECT 1 + 'x';
--> ERROR 22P02: invalid input syntax for type integer: "x"
SELECT 'a '::char(3) = 'a'::varchar, 'a '::text = 'a'::char(3), 'a'::name = 'a'::text;
--> [?column?|?column?|?column?]
--> t|f|t
SELECT date '2020-01-02' > timestamp '2020-01-01 12:00', 1::int2 < 100000, 1.5::real = 1.5;
--> [?column?|?column?|?column?]
--> t|t|t
SELECT pg_typeof(coalesce(1, 2.5)), pg_typeof(CASE WHEN true THEN 1 ELSE 1::int8 END), pg_typeof(greatest(1, 1::real)),
    pg_typeof(coalesce(NULL, 'a'));
--> [pg_typeof|pg_typeof|pg_typeof|pg_typeof]
--> numeric|bigint|real|text
SELECT coalesce(1, true);
--> ERROR 42804: COALESCE types integer and boolean cannot be matched
SELECT nullif(1, 1.0), nullif(1::int2, 70000), pg_typeof(nullif(1::int2, 2));
--> [nullif|nullif|pg_typeof]
--> NULL|1|smallint
SELECT 'abcd'::varchar(2), 1.255::numeric(4, 2), int4('12'), text(12), ARRAY[1, '2']::text[];
--> [varchar|numeric|int4|text|array]
--> ab|1.26|12|12|{1,2}
SELECT x::varchar(2)::text, n::numeric(3, 1)::numeric FROM (VALUES ('abcd', 1.25), ('e', 2)) v (x, n);
--> [x|n]
--> ab|1.3
--> e|2.0
SELECT true::date;
--> ERROR 42846: cannot cast type boolean to date
SELECT 1::missing;
--> ERROR 42704: type "missing" does not exist
SELECT length(1);
--> ERROR 42883: function length(integer) does not exist
SELECT array_append(ARRAY[1], 2.5), array_length(ARRAY['a', 'b'], 1), ARRAY[1] || 2;
--> [array_append|array_length|?column?]
--> {1,2.5}|2|{1,2}
SELECT array_length('{1}', 1);
--> ERROR 42804: could not determine polymorphic type because input has type unknown
SELECT make_interval(days => 2, years => 1);
--> [make_interval]
--> 1 year 2 days
SELECT ARRAY[];
--> ERROR 42P18: cannot determine type of empty array
SELECT (ARRAY[[1, 2], [3, 4]])[2][1], (ARRAY[1, 2, 3])[2:], (ARRAY[1, 2, 3])[5];
--> [array|array|array]
--> 3|{2,3}|NULL
SELECT 1 WHERE 1;
--> ERROR 42804: argument of WHERE must be type boolean, not type integer

-- IN, BETWEEN, ANY and ALL.
SELECT 1 IN (1, 2.5), 3 IN (1, NULL), 3 NOT IN (1, 2), 'a' IN ('a', 'b'), 1 NOT IN (2, NULL);
--> [?column?|?column?|?column?|?column?|?column?]
--> t|NULL|t|t|NULL
SELECT x IN (1, y, 3) FROM (VALUES (2, 2), (4, 2), (3, NULL)) v (x, y) ORDER BY x;
--> [?column?]
--> t
--> t
--> f
SELECT 2 BETWEEN 3 AND 1, 2 BETWEEN SYMMETRIC 3 AND 1, 2 NOT BETWEEN 1 AND NULL;
--> [?column?|?column?|?column?]
--> f|t|NULL
SELECT 1::int8 = ANY (ARRAY[1, 2]), 1 < ALL ('{2,3}'), 'ab' LIKE ANY (ARRAY['x%', 'a%']);
--> [?column?|?column?|?column?]
--> t|t|t
SELECT 1 = ANY (1);
--> ERROR 42809: op ANY/ALL (array) requires array on right side

-- Rows compare field by field.
SELECT (1, 2) < (1, 3), (1, NULL) < (2, 0), (1, NULL::int) < (1, 0), (1, 2) <> (1, NULL), (1, 2) IN ((1, 2), (3, 4));
--> [?column?|?column?|?column?|?column?|?column?]
--> t|t|NULL|NULL|t
SELECT (1, NULL) IS NULL, (1, NULL) IS NOT NULL, (NULL, NULL) IS NULL, (1, NULL) IS DISTINCT FROM (1, NULL);
--> [?column?|?column?|?column?|?column?]
--> f|f|t|f
SELECT (1, 2) = (1, 2, 3);
--> ERROR 42601: unequal number of entries in row expressions

-- An operand that SQL uses twice is evaluated once.
CREATE SEQUENCE s;
--> CREATE SEQUENCE
SELECT CASE nextval('s') WHEN 0 THEN 'zero' WHEN 1 THEN 'one' END;
--> [case]
--> one

-- Parameters take their types from their uses.
CREATE TABLE t (v varchar(5), n int);
--> CREATE TABLE
PREPARE p AS SELECT 1 FROM t WHERE v = $1 AND n = ANY ($2) AND $3 LIMIT $4;
--> PREPARE
PREPARE q AS INSERT INTO t SELECT $1, $2;
--> PREPARE
SELECT name, parameter_types FROM pg_prepared_statements WHERE from_sql ORDER BY name;
--> [name|parameter_types]
--> p|{text,integer[],boolean,bigint}
--> q|{"character varying",integer}
PREPARE r AS SELECT $1 IS NULL;
--> ERROR 42P18: could not determine data type of parameter $1
PREPARE r AS SELECT $2::int;
--> ERROR 42P18: could not determine data type of parameter $1
SELECT $1;
--> ERROR 42P02: there is no parameter $1

-- Beside char, varchar ignores trailing spaces, also inside a scan.
CREATE TABLE spaced (v varchar(5), w varchar(5));
--> CREATE TABLE
INSERT INTO spaced VALUES ('a', 'a '), ('a ', 'a '), ('b', 'c');
--> INSERT 0 3
SELECT count(*) FROM spaced WHERE v = 'a'::char(3);
--> [count]
--> 2
SELECT count(*) FROM spaced WHERE v::bpchar IN ('a', 'z');
--> [count]
--> 2
SELECT count(*) FROM spaced WHERE v::bpchar = w::bpchar;
--> [count]
--> 2

-- A user's implicit cast makes operators and functions fit.
CREATE TYPE shade AS ENUM ('dark', 'light');
--> CREATE TYPE
SELECT 'dark'::shade = 'dark'::varchar;
--> ERROR 42883: operator does not exist: shade = character varying
CREATE CAST (varchar AS shade) WITH INOUT AS IMPLICIT;
--> CREATE CAST
CREATE FUNCTION is_dark(shade) RETURNS bool LANGUAGE sql RETURN $1 = 'dark';
--> CREATE FUNCTION
SELECT is_dark('light'::varchar);
--> [is_dark]
--> f
CREATE FUNCTION brightness(shade) RETURNS int LANGUAGE sql RETURN CASE $1 WHEN 'dark' THEN -1 ELSE 1 END;
--> CREATE FUNCTION
CREATE CAST (shade AS int) WITH FUNCTION brightness AS IMPLICIT;
--> CREATE CAST
SELECT abs('dark'::shade), 'light'::shade + 2, 3 > 'dark'::shade;
--> [abs|?column?|?column?]
--> 1|3|t
SELECT sqrt('light'::shade);
--> ERROR 42883: function sqrt(shade) does not exist
SELECT 'dark'::shade = 'dark'::varchar;
--> ERROR 42883: operator does not exist: shade = character varying
