-- Changes of type that rewrite nothing.
CREATE TABLE t (id int PRIMARY KEY, name varchar(5), price numeric(6,2), seen timestamp(0), twice int GENERATED ALWAYS AS (id * 2) STORED);
--> CREATE TABLE
INSERT INTO t VALUES (1, 'a', 1.5, '2024-01-01'), (2, NULL, 2.25, '2024-01-02');
--> INSERT 0 2
CREATE TABLE files AS SELECT pg_relation_filenode('t') AS first;
--> SELECT 1
ALTER TABLE t ALTER name TYPE varchar(9) USING name::varchar(9), ALTER price TYPE numeric(9,2), ALTER seen TYPE timestamp, ADD extra int DEFAULT 7;
--> ALTER TABLE
SELECT first = pg_relation_filenode('t') FROM files;
--> [?column?]
--> t
ALTER TABLE t ALTER price TYPE numeric(9,1);
--> ALTER TABLE
SELECT first = pg_relation_filenode('t') FROM files;
--> [?column?]
--> f
SELECT * FROM t ORDER BY id;
--> [id|name|price|seen|twice|extra]
--> 1|a|1.5|2024-01-01 00:00:00|2|7
--> 2|NULL|2.3|2024-01-02 00:00:00|4|7

-- Generated columns.
ALTER TABLE t ADD CONSTRAINT small CHECK (twice < 10);
--> ALTER TABLE
ALTER TABLE t ALTER twice SET EXPRESSION AS (id * 5);
--> ERROR 23514: check constraint "small" of relation "t" is violated by some row
ALTER TABLE t ALTER twice SET EXPRESSION AS (id * 3);
--> ALTER TABLE
ALTER TABLE t ALTER twice TYPE numeric;
--> ALTER TABLE
ALTER TABLE t ALTER twice TYPE int USING 1;
--> ERROR 42611: cannot specify USING when altering type of generated column
--> DETAIL: Column "twice" is a generated column.
ALTER TABLE t ALTER name DROP EXPRESSION;
--> ERROR 55000: column "name" of relation "t" is not a generated column
ALTER TABLE t ALTER twice DROP EXPRESSION;
--> ALTER TABLE
INSERT INTO t (id, name, twice) VALUES (3, 'c', 0);
--> INSERT 0 1
SELECT id, twice FROM t ORDER BY id;
--> [id|twice]
--> 1|3
--> 2|6
--> 3|0

-- Constraints that older rows may break.
ALTER TABLE t ADD CONSTRAINT named NOT NULL name NOT VALID;
--> ALTER TABLE
ALTER TABLE t ADD CONSTRAINT never CHECK (id < 0) NOT ENFORCED;
--> ALTER TABLE
SELECT id FROM t WHERE name IS NULL;
--> [id]
--> 2
INSERT INTO t (id) VALUES (4);
--> ERROR 23502: null value in column "name" of relation "t" violates not-null constraint
--> DETAIL: Failing row contains (4, null, null, null, null, 7).
ALTER TABLE t VALIDATE CONSTRAINT named;
--> ERROR 23502: column "name" of relation "t" contains null values
ALTER TABLE t VALIDATE CONSTRAINT never;
--> ERROR 55000: cannot validate NOT ENFORCED constraint
SELECT conname, convalidated, conenforced, pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 't'::regclass ORDER BY 1;
--> [conname|convalidated|conenforced|pg_get_constraintdef]
--> named|f|t|NOT NULL name NOT VALID
--> never|f|f|CHECK ((id < 0)) NOT ENFORCED
--> small|t|t|CHECK ((twice < (10)::numeric))
--> t_id_not_null|t|t|NOT NULL id
--> t_pkey|t|t|PRIMARY KEY (id)
UPDATE t SET name = 'b' WHERE name IS NULL;
--> UPDATE 1
ALTER TABLE t ALTER name SET NOT NULL;
--> ALTER TABLE
SELECT convalidated FROM pg_constraint WHERE conname = 'named';
--> [convalidated]
--> t

-- Hints are kept.
ALTER TABLE t ALTER name SET STORAGE EXTERNAL, ALTER name SET STATISTICS 20, ALTER name SET (n_distinct = 5), REPLICA IDENTITY FULL;
--> ALTER TABLE
ALTER TABLE t ALTER id SET STORAGE MAIN;
--> ERROR 0A000: column data type integer can only have storage PLAIN
SELECT attstorage, attstattarget, attoptions FROM pg_attribute WHERE attrelid = 't'::regclass AND attname = 'name';
--> [attstorage|attstattarget|attoptions]
--> e|20|{n_distinct=5}
CREATE STATISTICS ON name, id, (price + 1) FROM t;
--> CREATE STATISTICS
SELECT stxname, stxkeys, stxkind, pg_get_statisticsobjdef(oid) FROM pg_statistic_ext;
--> [stxname|stxkeys|stxkind|pg_get_statisticsobjdef]
--> t_name_id_expr_stat|1 2|{d,f,m,e}|CREATE STATISTICS public.t_name_id_expr_stat ON id, name, (price + 1::numeric) FROM t
CREATE INDEX by_name ON t (name varchar_pattern_ops DESC);
--> CREATE INDEX
SELECT pg_get_indexdef('by_name'::regclass);
--> [pg_get_indexdef]
--> CREATE INDEX by_name ON public.t USING btree (name varchar_pattern_ops DESC)
CLUSTER t USING by_name;
--> CLUSTER
SELECT name FROM t;
--> [name]
--> c
--> b
--> a
ALTER TABLE t SET UNLOGGED;
--> ALTER TABLE
SELECT relname, relpersistence, relreplident FROM pg_class WHERE relname IN ('t', 't_pkey') ORDER BY 1;
--> [relname|relpersistence|relreplident]
--> t|u|f
--> t_pkey|u|n

-- Comments go with their subjects.
COMMENT ON TABLE t IS 'things';
--> COMMENT
COMMENT ON COLUMN t.price IS 'in euros';
--> COMMENT
COMMENT ON CONSTRAINT small ON t IS 'one digit';
--> COMMENT
COMMENT ON VIEW t IS 'no';
--> ERROR 42809: "t" is not a view
CREATE TABLE twin (LIKE t INCLUDING COMMENTS INCLUDING CONSTRAINTS);
--> CREATE TABLE
SELECT obj_description('t'::regclass, 'pg_class'), obj_description('t'::regclass, 'pg_proc'), col_description('twin'::regclass, 3);
--> [obj_description|obj_description|col_description]
--> things|NULL|in euros
ALTER TABLE t DROP price, DROP CONSTRAINT small;
--> ALTER TABLE
SELECT description FROM pg_description WHERE objoid >= 16384 ORDER BY 1;
--> [description]
--> in euros
--> one digit
--> things
SELECT count(*) FROM pg_statistic_ext;
--> [count]
--> 0

-- Indexes that are built concurrently.
CREATE UNIQUE INDEX CONCURRENTLY by_extra ON t (extra);
--> ERROR 23505: could not create unique index "by_extra"
--> DETAIL: Key (extra)=(7) is duplicated.
SELECT indisvalid, indisready FROM pg_index WHERE indexrelid = 'by_extra'::regclass;
--> [indisvalid|indisready]
--> f|f
UPDATE t SET extra = id;
--> UPDATE 3
REINDEX INDEX CONCURRENTLY by_extra;
--> REINDEX
SELECT indexrelid::regclass, indisvalid FROM pg_index WHERE indrelid = 't'::regclass ORDER BY indexrelid::regclass::text;
--> [indexrelid|indisvalid]
--> by_extra|t
--> by_name|t
--> t_pkey|t
UPDATE t SET extra = 1 WHERE id = 2;
--> ERROR 23505: duplicate key value violates unique constraint "by_extra"
--> DETAIL: Key (extra)=(1) already exists.
DROP INDEX CONCURRENTLY by_extra;
--> DROP INDEX
DROP INDEX CONCURRENTLY t_pkey;
--> ERROR 2BP01: cannot drop index t_pkey because constraint t_pkey on table t requires it

-- Materialized views.
CREATE MATERIALIZED VIEW totals (parity, total) AS SELECT id % 2, sum(id) FROM t GROUP BY 1 WITH NO DATA;
--> CREATE MATERIALIZED VIEW
TABLE totals;
--> ERROR 55000: materialized view "totals" has not been populated
REFRESH MATERIALIZED VIEW totals;
--> REFRESH MATERIALIZED VIEW
INSERT INTO t (id, name) VALUES (10, 'j');
--> INSERT 0 1
SELECT * FROM totals ORDER BY 1;
--> [parity|total]
--> 0|2
--> 1|4
DELETE FROM totals;
--> ERROR 42809: cannot change materialized view "totals"
TRUNCATE totals;
--> ERROR 42809: "totals" is not a table
REFRESH MATERIALIZED VIEW CONCURRENTLY totals;
--> ERROR 55000: cannot refresh materialized view "public.totals" concurrently
CREATE UNIQUE INDEX ON totals (parity);
--> CREATE INDEX
BEGIN;
--> BEGIN
REFRESH MATERIALIZED VIEW CONCURRENTLY totals;
--> REFRESH MATERIALIZED VIEW
-- connection reader
SELECT * FROM totals ORDER BY 1;
--> [parity|total]
--> 0|2
--> 1|4
-- connection main
COMMIT;
--> COMMIT
SELECT * FROM totals ORDER BY 1;
--> [parity|total]
--> 0|12
--> 1|4
DROP TABLE t;
--> ERROR 2BP01: cannot drop table t because other objects depend on it
--> DETAIL: materialized view totals depends on table t
DROP TABLE totals;
--> ERROR 42809: "totals" is not a table
DROP MATERIALIZED VIEW totals;
--> DROP MATERIALIZED VIEW

-- Databases.
CREATE DATABASE before_renaming;
--> CREATE DATABASE
ALTER DATABASE before_renaming RENAME TO after_renaming;
--> ALTER DATABASE
ALTER DATABASE after_renaming CONNECTION LIMIT 3 IS_TEMPLATE true;
--> ALTER DATABASE
COMMENT ON DATABASE after_renaming IS 'renamed';
--> COMMENT
SELECT datconnlimit, datistemplate, shobj_description(oid, 'pg_database') FROM pg_database WHERE datname LIKE '%renaming';
--> [datconnlimit|datistemplate|shobj_description]
--> 3|t|renamed
DROP DATABASE after_renaming;
--> ERROR 42809: cannot drop a template database
ALTER DATABASE alter_table RENAME TO other;
--> ERROR 0A000: current database cannot be renamed
