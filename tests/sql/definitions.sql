CREATE TABLE t (id int PRIMARY KEY, name varchar(9), price numeric(6,2), at timestamptz, tags text[], big int8);
--> CREATE TABLE
CREATE TABLE u (id int, t_id int, note text);
--> CREATE TABLE
CREATE VIEW plain AS SELECT *, price * 2 AS twice, 'x' AS letter FROM t WHERE name IN ('a', 'b') AND id BETWEEN 1 AND 9 ORDER BY 2 DESC, twice LIMIT 5 OFFSET 1;
--> CREATE VIEW
CREATE VIEW grouped AS SELECT t.name, count(DISTINCT u.id) AS n, coalesce(sum(price), 0) total, string_agg(note, ',' ORDER BY note DESC) FILTER (WHERE big > 1)
FROM t LEFT JOIN u ON u.t_id = t.id AND note <> '' JOIN u other USING (note) GROUP BY t.id HAVING count(*) > 1;
--> CREATE VIEW
CREATE VIEW nested AS SELECT id, (SELECT max(id) FROM t) AS top, CASE name WHEN 'a' THEN 1 ELSE 2 END AS kind, CASE WHEN id > 1 THEN name END
FROM t WHERE EXISTS (SELECT 1 FROM u WHERE t_id = t.id) AND name NOT IN (SELECT note FROM u) OR id > ALL (SELECT 1);
--> CREATE VIEW
CREATE VIEW combined (a, b) AS SELECT id, 'x' FROM t UNION ALL (SELECT 1, note FROM u LIMIT 1) UNION SELECT 2, NULL ORDER BY 1;
--> CREATE VIEW
CREATE VIEW sources AS WITH RECURSIVE r (n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM r WHERE n < 3)
SELECT r.n, s.x, g, v.column2, tag FROM r, (SELECT id FROM t) s (x), generate_series(1, 3) g, (VALUES (1, 'a'), (2, 'b')) v, t, unnest(t.tags) tag;
--> CREATE VIEW
CREATE VIEW windows AS SELECT DISTINCT ON (name) rank() OVER w, sum(id) OVER (PARTITION BY name ORDER BY at ROWS BETWEEN 1 PRECEDING AND CURRENT ROW),
trim(name), extract(year FROM at), at AT TIME ZONE 'UTC' AS utc, tags[1], name || '!' AS loud FROM t WINDOW w AS (ORDER BY lower(name));
--> CREATE VIEW
CREATE VIEW sets AS SELECT name, grouping(name), count(*) FROM t GROUP BY GROUPING SETS ((name), (name, id), ()), ROLLUP (big);
--> CREATE VIEW
SELECT relname, pg_get_viewdef(oid) FROM pg_class WHERE relkind = 'v' AND oid >= 16384 ORDER BY oid;
--> [relname|pg_get_viewdef]
--> plain| SELECT id,
-->     name,
-->     price,
-->     at,
-->     tags,
-->     big,
-->     (price * (2)::numeric) AS twice,
-->     'x'::text AS letter
-->    FROM t
-->   WHERE (((name)::text = ANY ((ARRAY['a'::character varying, 'b'::character varying])::text[])) AND ((id >= 1) AND (id <= 9)))
-->   ORDER BY name DESC, (price * (2)::numeric)
-->  OFFSET 1
-->  LIMIT 5;
--> grouped| SELECT t.name,
-->     count(DISTINCT u.id) AS n,
-->     COALESCE(sum(t.price), (0)::numeric) AS total,
-->     string_agg(u.note, ','::text ORDER BY u.note DESC) FILTER (WHERE (t.big > 1)) AS string_agg
-->    FROM ((t
-->      LEFT JOIN u ON (((u.t_id = t.id) AND (u.note <> ''::text))))
-->      JOIN u other USING (note))
-->   GROUP BY t.id
-->  HAVING (count(*) > 1);
--> nested| SELECT id,
-->     ( SELECT max(t_1.id) AS max
-->            FROM t t_1) AS top,
-->         CASE name
-->             WHEN 'a'::text THEN 1
-->             ELSE 2
-->         END AS kind,
-->         CASE
-->             WHEN (id > 1) THEN name
-->             ELSE NULL::character varying
-->         END AS "case"
-->    FROM t
-->   WHERE (((EXISTS ( SELECT 1
-->            FROM u
-->           WHERE (u.t_id = t.id))) AND (NOT ((name)::text IN ( SELECT u.note
-->            FROM u)))) OR (id > ALL ( SELECT 1)));
--> combined|(
-->          SELECT t.id AS a,
-->             'x'::text AS b
-->            FROM t
-->         UNION ALL
-->         ( SELECT 1 AS a,
-->             u.note AS b
-->            FROM u
-->          LIMIT 1)
--> ) UNION
-->  SELECT 2 AS a,
-->     NULL::text AS b
-->   ORDER BY 1;
--> sources| WITH RECURSIVE r(n) AS (
-->          VALUES (1)
-->         UNION ALL
-->          SELECT (r_1.n + 1)
-->            FROM r r_1
-->           WHERE (r_1.n < 3)
-->         )
-->  SELECT r.n,
-->     s.x,
-->     g.g,
-->     v.column2,
-->     tag.tag
-->    FROM r,
-->     ( SELECT t_1.id
-->            FROM t t_1) s(x),
-->     generate_series(1, 3) g(g),
-->     ( VALUES (1,'a'::text), (2,'b'::text)) v,
-->     t,
-->     LATERAL unnest(t.tags) tag(tag);
--> windows| SELECT DISTINCT ON (name) rank() OVER w AS rank,
-->     sum(id) OVER (PARTITION BY name ORDER BY at ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) AS sum,
-->     TRIM(BOTH FROM name) AS btrim,
-->     EXTRACT(year FROM at) AS "extract",
-->     (at AT TIME ZONE 'UTC'::text) AS utc,
-->     tags[1] AS tags,
-->     ((name)::text || '!'::text) AS loud
-->    FROM t
-->   WINDOW w AS (ORDER BY (lower((name)::text)));
--> sets| SELECT name,
-->     GROUPING(name) AS "grouping",
-->     count(*) AS count
-->    FROM t
-->   GROUP BY GROUPING SETS ((name), (name, id), ()), ROLLUP(big);
ALTER TABLE t RENAME TO things;
--> ALTER TABLE
ALTER TABLE things RENAME name TO title;
--> ALTER TABLE
SELECT relname, pg_get_viewdef(oid, true) FROM pg_class WHERE relkind = 'v' AND oid >= 16384 ORDER BY oid;
--> [relname|pg_get_viewdef]
--> plain| SELECT id,
-->     title AS name,
-->     price,
-->     at,
-->     tags,
-->     big,
-->     price * 2::numeric AS twice,
-->     'x'::text AS letter
-->    FROM things
-->   WHERE (title::text = ANY (ARRAY['a'::character varying, 'b'::character varying]::text[])) AND id >= 1 AND id <= 9
-->   ORDER BY title DESC, (price * 2::numeric)
-->  OFFSET 1
-->  LIMIT 5;
--> grouped| SELECT things.title AS name,
-->     count(DISTINCT u.id) AS n,
-->     COALESCE(sum(things.price), 0::numeric) AS total,
-->     string_agg(u.note, ','::text ORDER BY u.note DESC) FILTER (WHERE things.big > 1) AS string_agg
-->    FROM things
-->      LEFT JOIN u ON u.t_id = things.id AND u.note <> ''::text
-->      JOIN u other USING (note)
-->   GROUP BY things.id
-->  HAVING count(*) > 1;
--> nested| SELECT id,
-->     ( SELECT max(things_1.id) AS max
-->            FROM things things_1) AS top,
-->         CASE title
-->             WHEN 'a'::text THEN 1
-->             ELSE 2
-->         END AS kind,
-->         CASE
-->             WHEN id > 1 THEN title
-->             ELSE NULL::character varying
-->         END AS "case"
-->    FROM things
-->   WHERE (EXISTS ( SELECT 1
-->            FROM u
-->           WHERE u.t_id = things.id)) AND NOT (title::text IN ( SELECT u.note
-->            FROM u)) OR (id > ALL ( SELECT 1));
--> combined|(
-->          SELECT things.id AS a,
-->             'x'::text AS b
-->            FROM things
-->         UNION ALL
-->         ( SELECT 1 AS a,
-->             u.note AS b
-->            FROM u
-->          LIMIT 1)
--> ) UNION
-->  SELECT 2 AS a,
-->     NULL::text AS b
-->   ORDER BY 1;
--> sources| WITH RECURSIVE r(n) AS (
-->          VALUES (1)
-->         UNION ALL
-->          SELECT r_1.n + 1
-->            FROM r r_1
-->           WHERE r_1.n < 3
-->         )
-->  SELECT r.n,
-->     s.x,
-->     g.g,
-->     v.column2,
-->     tag.tag
-->    FROM r,
-->     ( SELECT things_1.id
-->            FROM things things_1) s(x),
-->     generate_series(1, 3) g(g),
-->     ( VALUES (1,'a'::text), (2,'b'::text)) v,
-->     things,
-->     LATERAL unnest(things.tags) tag(tag);
--> windows| SELECT DISTINCT ON (title) rank() OVER w AS rank,
-->     sum(id) OVER (PARTITION BY title ORDER BY at ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) AS sum,
-->     TRIM(BOTH FROM title) AS btrim,
-->     EXTRACT(year FROM at) AS "extract",
-->     (at AT TIME ZONE 'UTC'::text) AS utc,
-->     tags[1] AS tags,
-->     title::text || '!'::text AS loud
-->    FROM things
-->   WINDOW w AS (ORDER BY (lower(title::text)));
--> sets| SELECT title AS name,
-->     GROUPING(title) AS "grouping",
-->     count(*) AS count
-->    FROM things
-->   GROUP BY GROUPING SETS ((title), (title, id), ()), ROLLUP(big);

CREATE TABLE c (unit varchar(5) CHECK (unit IN ('a', 'b')), n int8 CHECK (n NOT IN (1, 2) AND n BETWEEN 0 AND 9), k int DEFAULT CASE WHEN true THEN 1 END);
--> CREATE TABLE
CREATE INDEX ON c (lower(unit), (n + 1) DESC) WHERE k IN (1, 2);
--> CREATE INDEX
SELECT pg_get_constraintdef(oid), pg_get_constraintdef(oid, true) FROM pg_constraint WHERE conrelid = 'c'::regclass ORDER BY conname;
--> [pg_get_constraintdef|pg_get_constraintdef]
--> CHECK (((n <> ALL (ARRAY[(1)::bigint, (2)::bigint])) AND ((n >= 0) AND (n <= 9))))|CHECK ((n <> ALL (ARRAY[1::bigint, 2::bigint])) AND n >= 0 AND n <= 9)
--> CHECK (((unit)::text = ANY ((ARRAY['a'::character varying, 'b'::character varying])::text[])))|CHECK (unit::text = ANY (ARRAY['a'::character varying, 'b'::character varying]::text[]))
SELECT indexdef FROM pg_indexes WHERE tablename = 'c';
--> [indexdef]
--> CREATE INDEX c_lower_expr_idx ON public.c USING btree (lower((unit)::text), ((n + 1)) DESC) WHERE (k = ANY (ARRAY[1, 2]))
SELECT column_name, column_default, is_nullable, data_type, character_maximum_length, numeric_precision, numeric_scale, datetime_precision, udt_name, is_updatable
FROM information_schema.columns WHERE table_name IN ('c', 'things', 'grouped') ORDER BY table_name, ordinal_position;
--> [column_name|column_default|is_nullable|data_type|character_maximum_length|numeric_precision|numeric_scale|datetime_precision|udt_name|is_updatable]
--> unit|NULL|YES|character varying|5|NULL|NULL|NULL|varchar|YES
--> n|NULL|YES|bigint|NULL|64|0|NULL|int8|YES
--> k|
--> CASE
-->     WHEN true THEN 1
-->     ELSE NULL::integer
--> END|YES|integer|NULL|32|0|NULL|int4|YES
--> name|NULL|YES|character varying|9|NULL|NULL|NULL|varchar|NO
--> n|NULL|YES|bigint|NULL|64|0|NULL|int8|NO
--> total|NULL|YES|numeric|NULL|NULL|NULL|NULL|numeric|NO
--> string_agg|NULL|YES|text|NULL|NULL|NULL|NULL|text|NO
--> id|NULL|NO|integer|NULL|32|0|NULL|int4|YES
--> title|NULL|YES|character varying|9|NULL|NULL|NULL|varchar|YES
--> price|NULL|YES|numeric|NULL|6|2|NULL|numeric|YES
--> at|NULL|YES|timestamp with time zone|NULL|NULL|NULL|6|timestamptz|YES
--> tags|NULL|YES|ARRAY|NULL|NULL|NULL|NULL|_text|YES
--> big|NULL|YES|bigint|NULL|64|0|NULL|int8|YES
SELECT table_name, table_type, is_insertable_into FROM information_schema.tables WHERE table_schema = 'public' ORDER BY 1;
--> [table_name|table_type|is_insertable_into]
--> c|BASE TABLE|YES
--> combined|VIEW|NO
--> grouped|VIEW|NO
--> nested|VIEW|YES
--> plain|VIEW|NO
--> sets|VIEW|NO
--> sources|VIEW|NO
--> things|BASE TABLE|YES
--> u|BASE TABLE|YES
--> windows|VIEW|NO
SELECT constraint_name, constraint_type FROM information_schema.table_constraints WHERE table_schema = 'public' ORDER BY 1;
--> [constraint_name|constraint_type]
--> c_n_check|CHECK
--> c_unit_check|CHECK
--> t_id_not_null|CHECK
--> t_pkey|PRIMARY KEY
SELECT constraint_name, column_name, ordinal_position FROM information_schema.key_column_usage WHERE table_schema = 'public' ORDER BY 1;
--> [constraint_name|column_name|ordinal_position]
--> t_pkey|id|1
SELECT view_name, table_name, column_name FROM information_schema.view_column_usage WHERE view_name = 'nested' ORDER BY 2, 3;
--> [view_name|table_name|column_name]
--> nested|things|id
--> nested|things|title
--> nested|u|note
--> nested|u|t_id
SELECT pg_describe_object(classid, objid, objsubid) FROM pg_depend WHERE deptype = 'a' AND refobjid = 'c'::regclass AND classid <> 'pg_type'::regclass ORDER BY 1;
--> [pg_describe_object]
--> constraint c_n_check on table c
--> constraint c_unit_check on table c
--> default value for column k of table c
--> index c_lower_expr_idx
--> index c_lower_expr_idx
--> index c_lower_expr_idx
--> index c_lower_expr_idx

-- Comments on policies, collations and text search objects go with their subjects.
CREATE TABLE guarded (a int);
--> CREATE TABLE
CREATE POLICY everyone ON guarded USING (true);
--> CREATE POLICY
CREATE COLLATION bytes FROM "C";
--> CREATE COLLATION
CREATE TEXT SEARCH CONFIGURATION plain (COPY = simple);
--> CREATE TEXT SEARCH CONFIGURATION
COMMENT ON POLICY everyone ON guarded IS 'noted policy';
--> COMMENT
COMMENT ON COLLATION bytes IS 'noted collation';
--> COMMENT
COMMENT ON TEXT SEARCH CONFIGURATION plain IS 'noted configuration';
--> COMMENT
COMMENT ON POLICY nobody ON guarded IS 'x';
--> ERROR 42704: policy "nobody" for table "guarded" does not exist
COMMENT ON COLLATION absent IS 'x';
--> ERROR 42704: collation "absent" for encoding "UTF8" does not exist
SELECT classoid::regclass, description FROM pg_description WHERE description LIKE 'noted %' ORDER BY 2;
--> [classoid|description]
--> pg_collation|noted collation
--> pg_ts_config|noted configuration
--> pg_policy|noted policy
DROP TABLE guarded;
--> DROP TABLE
DROP COLLATION bytes;
--> DROP COLLATION
SELECT description FROM pg_description WHERE description LIKE 'noted %';
--> [description]
--> noted configuration
