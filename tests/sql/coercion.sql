-- Overloads, untyped literals and common types.
SELECT pg_typeof(1::int2 + 1), pg_typeof(1 + 1::int8), pg_typeof(1 + 1.0), pg_typeof(1::real + 1),
    pg_typeof(1::real * 1::real);
SELECT 1 + '2', '1' = '1', 2 ^ 3, 7 % 2::int8, 'a' || 1, 1 || 'a';
SELECT '1' + '2';
SELECT 1 = true;
SELECT 1 + 'x';
SELECT 'a '::char(3) = 'a'::varchar, 'a '::text = 'a'::char(3), 'a'::name = 'a'::text;
SELECT date '2020-01-02' > timestamp '2020-01-01 12:00', 1::int2 < 100000, 1.5::real = 1.5;
SELECT pg_typeof(coalesce(1, 2.5)), pg_typeof(CASE WHEN true THEN 1 ELSE 1::int8 END), pg_typeof(greatest(1, 1::real)),
    pg_typeof(coalesce(NULL, 'a'));
SELECT coalesce(1, true);
SELECT nullif(1, 1.0), nullif(1::int2, 70000), pg_typeof(nullif(1::int2, 2));
SELECT 'abcd'::varchar(2), 1.255::numeric(4, 2), int4('12'), text(12), ARRAY[1, '2']::text[];
SELECT x::varchar(2)::text, n::numeric(3, 1)::numeric FROM (VALUES ('abcd', 1.25), ('e', 2)) v (x, n);
SELECT true::date;
SELECT 1::missing;
SELECT length(1);
SELECT array_append(ARRAY[1], 2.5), array_length(ARRAY['a', 'b'], 1), ARRAY[1] || 2;
SELECT array_length('{1}', 1);
SELECT make_interval(days => 2, years => 1);
SELECT ARRAY[];
SELECT (ARRAY[[1, 2], [3, 4]])[2][1], (ARRAY[1, 2, 3])[2:], (ARRAY[1, 2, 3])[5];
SELECT 1 WHERE 1;

-- IN, BETWEEN, ANY and ALL.
SELECT 1 IN (1, 2.5), 3 IN (1, NULL), 3 NOT IN (1, 2), 'a' IN ('a', 'b'), 1 NOT IN (2, NULL);
SELECT x IN (1, y, 3) FROM (VALUES (2, 2), (4, 2), (3, NULL)) v (x, y) ORDER BY x;
SELECT 2 BETWEEN 3 AND 1, 2 BETWEEN SYMMETRIC 3 AND 1, 2 NOT BETWEEN 1 AND NULL;
SELECT 1::int8 = ANY (ARRAY[1, 2]), 1 < ALL ('{2,3}'), 'ab' LIKE ANY (ARRAY['x%', 'a%']);
SELECT 1 = ANY (1);

-- Rows compare field by field.
SELECT (1, 2) < (1, 3), (1, NULL) < (2, 0), (1, NULL::int) < (1, 0), (1, 2) <> (1, NULL), (1, 2) IN ((1, 2), (3, 4));
SELECT (1, NULL) IS NULL, (1, NULL) IS NOT NULL, (NULL, NULL) IS NULL, (1, NULL) IS DISTINCT FROM (1, NULL);
SELECT (1, 2) = (1, 2, 3);

-- An operand that SQL uses twice is evaluated once.
CREATE SEQUENCE s;
SELECT CASE nextval('s') WHEN 0 THEN 'zero' WHEN 1 THEN 'one' END;

-- Parameters take their types from their uses.
CREATE TABLE t (v varchar(5), n int);
PREPARE p AS SELECT 1 FROM t WHERE v = $1 AND n = ANY ($2) AND $3 LIMIT $4;
PREPARE q AS INSERT INTO t SELECT $1, $2;
SELECT name, parameter_types FROM pg_prepared_statements WHERE from_sql ORDER BY name;
PREPARE r AS SELECT $1 IS NULL;
PREPARE r AS SELECT $2::int;
SELECT $1;
