-- A seed gives PostgreSQL's numbers.
SELECT setseed(-0.25);
--> [setseed]
-->
SELECT random(), random(1, 1000), random(0.0, 9.5), random(0, 1e40), random(-1e-30, 1e9), random_normal(5, 2);
--> [random|random|random|random|random|random_normal]
--> 0.5553213340039351|258|9.0|3806880056385900499410053534809960604041|706309428.961276828708498006874468645471|6.50435394698905

-- Hashes, from which applications make lock numbers.
SELECT hashtext('orders'), hashtextextended('orders', 7), hashint8(-5), hash_numeric(1.50), interval_hash('1 mon');
--> [hashtext|hashtextextended|hashint8|hash_numeric|interval_hash]
--> 1108812256|2607085987777679876|1412886042|692967894|1574789525

-- Classes and case follow the collation.
SELECT 'é' ~ '\w' COLLATE "C", 'é' ~ '\w', '+' ~ '[[:punct:]]' COLLATE "unicode", '٣' ~ '\d' COLLATE "unicode", '٣' ~ '\d';
--> [?column?|?column?|?column?|?column?|?column?]
--> f|t|f|t|f
SELECT 'É' ILIKE 'é' COLLATE "C", 'É' ILIKE 'é', 'I' ILIKE 'ı' COLLATE "tr-x-icu", 'É' ~* 'é' COLLATE "C";
--> [?column?|?column?|?column?|?column?]
--> f|t|t|f
SELECT regexp_replace('été a_b', '\m', '<', 'g'), regexp_replace('été' COLLATE "C", '\y', '|', 'g'), 'a' ~ '$()|^\1';
--> [regexp_replace|regexp_replace|?column?]
--> <été <a_b|é|t|é|f
SELECT initcap('o''neil x_y ᾳ' COLLATE "unicode"), initcap('o''neil x_y ᾳ'), casefold('Straße ΟΔΟΣ' COLLATE "unicode");
--> [initcap|initcap|casefold]
--> O'neil X_y ᾼ|O'Neil X_Y ᾼ|strasse οδοσ
SELECT 'B' COLLATE "unicode" ~<~ 'a', 'a '::char(2) ~<=~ 'a', ROW('a', 'b') ~<~ ROW('a', 'c');
--> [?column?|?column?|?column?]
--> t|t|t
SELECT 'B' COLLATE "unicode" > ANY (SELECT 'a'), 'B' > ANY (SELECT 'a' COLLATE "unicode"), 'B' > ANY (SELECT 'a');
--> [?column?|?column?|?column?]
--> t|t|f
SELECT ROW(p) FROM (VALUES (point '1,2'), ('3,4')) t(p) ORDER BY 1;
--> ERROR 42883: could not identify an ordering operator for type record

-- Padding does not count against a char, in a scan or in an index.
CREATE TABLE codes (code varchar(5) PRIMARY KEY);
--> CREATE TABLE
INSERT INTO codes VALUES ('a'), ('a '), ('b');
--> INSERT 0 3
SELECT count(*) FROM codes WHERE code = 'a'::char(3);
--> [count]
--> 2

-- JSON uses a cast that a user has defined.
CREATE TYPE mood AS ENUM ('glad');
--> CREATE TYPE
CREATE FUNCTION mood_json(mood) RETURNS json LANGUAGE sql RETURN json_build_object('mood', $1::text);
--> CREATE FUNCTION
CREATE CAST (mood AS json) WITH FUNCTION mood_json(mood);
--> CREATE CAST
SELECT to_json('glad'::mood), to_jsonb(ARRAY['glad'::mood]), json_agg(ROW('glad'::mood));
--> [to_json|to_jsonb|json_agg]
--> {"mood" : "glad"}|[{"mood": "glad"}]|[{"f1":{"mood" : "glad"}}]
SELECT json_build_object('glad'::mood, 1);
--> ERROR 22023: key value must be scalar, not array, composite, or json
SELECT '$ ? (@ like_regex "(")'::jsonpath;
--> ERROR 2201B: invalid regular expression: parentheses () not balanced

-- Numbers at their extremes.
SELECT variance(x) FROM (VALUES (9e131071), (9e131071 + 1), (9e131071 + 2)) t(x);
--> [variance]
--> 1.00000000000000000000
SELECT variance(x), stddev_pop(x) FROM (VALUES (1.5), (1e30), (NULL), (-2.25)) t(x);
--> [variance|stddev_pop]
--> 333333333333333333333333333333583333333333333333333333333336.8958|471404520791031682933896241403.4095
SELECT asinh(1e308), sind('-0'), point '1,2' <-> '-3.5,1e-7', circle('0,0', -1), width_bucket(5.35::float8, 10, 0, 5);
--> [asinh|sind|?column?|circle|width_bucket]
--> 709.889355822726|-0|4.924428860284207|<(0,0),-1>|3
SELECT interval '1 day' / 5e-324::float8;
--> ERROR 22008: interval out of range
SELECT to_char(485, '990V9S'), to_number('-12.50', 'S99D99'), "bit"(5, 4), "numeric"(1.255, 327686), int48pl(1, 2);
--> [to_char|to_number|bit|numeric|int48pl]
--> +4850|-12.50|0101|1.26|3

-- Text forms.
SELECT ARRAY[box '1,1,0,0', NULL], ('{(1,1),(0,0);(3,3),(2,2)}'::box[])[2];
--> [array|box]
--> {(1,1),(0,0);NULL}|(3,3),(2,2)
SELECT '010'::oid, '-1'::xid8, 'at ' || inet '10.0.0.1', quote_literal(inet '10.0.0.1'), format('%-4s|%4L|%I', 'é', 1, 'A');
--> [oid|xid8|?column?|quote_literal|format]
--> 8|18446744073709551615|at 10.0.0.1/32|'10.0.0.1/32'|é   | '1'|"A"
SELECT interval '1:2 parsecs';
--> ERROR 22007: invalid input syntax for type interval: "1:2 parsecs"
CREATE TABLE places (at point);
--> CREATE TABLE
INSERT INTO places VALUES ('1,2');
--> INSERT 0 1
UPDATE places SET at[1] = 7 RETURNING at;
--> [at]
--> (1,7)
SELECT '=(integer,bigint)'::regoperator, pg_collation_for('a');
--> [regoperator|pg_collation_for]
--> =(integer,bigint)|NULL

SELECT array_sort(ARRAY['b', 'A', 'a', 'B'] COLLATE "und-x-icu"), array_sort(ARRAY['b', 'A', 'a', 'B'] COLLATE "C");
--> [array_sort|array_sort]
--> {a,A,b,B}|{A,B,a,b}

-- A running statistic rounds as adding one row at a time does.
SELECT n, stddev(n * 1.1::float8) OVER up, corr(n * 1.1, n * n * 0.3) OVER up
FROM generate_series(1, 1000) AS n WINDOW up AS (ORDER BY n) ORDER BY n DESC LIMIT 3;
--> [n|stddev|corr]
--> 1000|317.7013797053242|0.9683063877330617
--> 999|317.38383701757704|0.968306448380628
--> 998|317.0662943297504|0.9683065091498043
SELECT float8_accum('{3,0.7,0.11}', 0.9), float8_regr_accum('{3,0.7,0.11,1.3,0.17,0.05}', 0.3, 0.9),
    float8_combine('{3,0.7,0.11}', '{7,1.9,0.23}');
--> [float8_accum|float8_regr_accum|float8_combine]
--> {4,1.6,0.4433333333333333}|{4,1.6,0.4433333333333333,1.6,0.18333333333333335,-0.016666666666666677}|{10,2.5999999999999996,0.34304761904761905}
