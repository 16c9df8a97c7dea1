-- Functions and relations that describe objects.
CREATE TABLE "Parts" (id int PRIMARY KEY DEFAULT 1, tags text[] CONSTRAINT few CHECK (cardinality(tags) < 9));
--> CREATE TABLE
CREATE INDEX by_tag ON "Parts" USING gin (tags);
--> CREATE INDEX
CREATE FUNCTION pick(int, text, "Parts"[]) RETURNS int LANGUAGE sql RETURN 1;
--> CREATE FUNCTION
CREATE DOMAIN amount AS numeric CONSTRAINT positive CHECK (VALUE > 0);
--> CREATE DOMAIN
CREATE POLICY mine ON "Parts" USING (id > 0);
--> CREATE POLICY
CREATE VIEW objects (n, class, object, part) AS
SELECT 1, 'pg_class'::regclass, '"Parts"'::regclass::oid, 0 UNION ALL
SELECT 2, 'pg_class', '"Parts"'::regclass, 2 UNION ALL
SELECT 3, 'pg_class', 'by_tag'::regclass, 0 UNION ALL
SELECT 4, 'pg_proc', 'pick'::regproc, 0 UNION ALL
SELECT 5, 'pg_type', 'amount'::regtype, 0 UNION ALL
SELECT 6, 'pg_constraint', oid, 0 FROM pg_constraint WHERE conname = 'few' UNION ALL
SELECT 7, 'pg_constraint', oid, 0 FROM pg_constraint WHERE conname = 'positive' UNION ALL
SELECT 8, 'pg_attrdef', oid, 0 FROM pg_attrdef UNION ALL
SELECT 9, 'pg_policy', oid, 0 FROM pg_policy UNION ALL
SELECT 10, 'pg_namespace', 'public'::regnamespace, 0;
--> CREATE VIEW
SELECT pg_identify_object(class, object, part), pg_identify_object_as_address(class, object, part) FROM objects ORDER BY n;
--> [pg_identify_object|pg_identify_object_as_address]
--> (table,public,"""Parts""","public.""Parts""")|(table,"{public,Parts}",{})
--> ("table column",public,"""Parts""","public.""Parts"".tags")|("table column","{public,Parts,tags}",{})
--> (index,public,by_tag,public.by_tag)|(index,"{public,by_tag}",{})
--> (function,public,,"public.pick(integer,pg_catalog.text,public.""Parts""[])")|(function,"{public,pick}","{integer,pg_catalog.text,""public.\\""Parts\\""[]""}")
--> (type,public,amount,public.amount)|(type,{public.amount},{})
--> ("table constraint",public,,"few on public.""Parts""")|("table constraint","{public,Parts,few}",{})
--> ("domain constraint",public,,"positive on public.amount")|("domain constraint",{public.amount},{positive})
--> ("default value",,,"for public.""Parts"".id")|("default value","{public,Parts,id}",{})
--> (policy,,,"mine on public.""Parts""")|(policy,"{public,Parts,mine}",{})
--> (schema,,public,public)|(schema,{public},{})
SELECT i, pg_index_has_property(i, 'clusterable') a, pg_index_has_property(i, 'index_scan') b,
    pg_index_column_has_property(i, 1, 'asc') c, pg_index_column_has_property(i, 1, 'returnable') d
FROM unnest(ARRAY['"Parts_pkey"', 'by_tag']::regclass[]) i;
--> [i|a|b|c|d]
--> "Parts_pkey"|t|t|t|t
--> by_tag|f|f|f|f
SELECT amname FROM pg_am WHERE pg_indexam_has_property(oid, 'can_include') ORDER BY 1;
--> [amname]
--> btree
--> gist
--> spgist
SELECT pg_get_replica_identity_index('"Parts"'), system_user IS DISTINCT FROM '' AS answers, pg_encoding_max_length(1);
--> [pg_get_replica_identity_index|answers|pg_encoding_max_length]
--> "Parts_pkey"|t|3
SELECT count(*) FROM pg_conversion WHERE conforencoding = pg_char_to_encoding('WIN1252') AND contoencoding = 6;
--> [count]
--> 1

-- The standard's domains.
SELECT 'a'::information_schema.sql_identifier a, 'YES'::information_schema.yes_or_no b,
    pg_typeof(ARRAY['x'::information_schema.character_data]) c;
--> [a|b|c]
--> a|YES|information_schema.character_data[]
SELECT (-1)::information_schema.cardinal_number;
--> ERROR 23514: value for domain information_schema.cardinal_number violates check constraint "cardinal_number_domain_check"
SELECT 'NAY'::information_schema.yes_or_no;
--> ERROR 23514: value for domain information_schema.yes_or_no violates check constraint "yes_or_no_check"
SELECT domain_name, data_type FROM information_schema.domains WHERE domain_schema = 'information_schema' ORDER BY 1;
--> [domain_name|data_type]
--> cardinal_number|integer
--> character_data|character varying
--> sql_identifier|name
--> time_stamp|timestamp with time zone
--> yes_or_no|character varying

-- A check keeps the name of a virtual column, which runs no code of a user's.
CREATE TABLE doubled (a int, b int GENERATED ALWAYS AS (a * 2), CHECK (b < 100));
--> CREATE TABLE
SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'doubled'::regclass;
--> [conname|pg_get_constraintdef]
--> doubled_b_check|CHECK ((b < 100))
INSERT INTO doubled VALUES (50);
--> ERROR 23514: new row for relation "doubled" violates check constraint "doubled_b_check"
--> DETAIL: Failing row contains (50, virtual).
CREATE FUNCTION twice(int) RETURNS int IMMUTABLE LANGUAGE sql RETURN $1 * 2;
--> CREATE FUNCTION
ALTER TABLE doubled ADD c int GENERATED ALWAYS AS (twice(a));
--> ERROR 0A000: generation expression uses user-defined function
--> DETAIL: Virtual generated columns that make use of user-defined functions are not yet supported.
ALTER TABLE doubled ADD c amount GENERATED ALWAYS AS (a);
--> ERROR 0A000: virtual generated column "c" cannot have a domain type

-- A view keeps its ordering operator.
CREATE VIEW backward AS SELECT t FROM unnest('{a,b}'::text[]) t ORDER BY t USING ~>~;
--> CREATE VIEW
SELECT pg_get_viewdef('backward');
--> [pg_get_viewdef]
-->  SELECT t
-->    FROM unnest('{a,b}'::text[]) t(t)
-->   ORDER BY t USING ~>~ NULLS FIRST;

-- CLUSTER reaches partitions.
CREATE TABLE spread (n int) PARTITION BY RANGE (n);
--> CREATE TABLE
CREATE TABLE spread_all PARTITION OF spread DEFAULT;
--> CREATE TABLE
CREATE INDEX spread_n ON spread (n);
--> CREATE INDEX
INSERT INTO spread VALUES (3), (1), (2);
--> INSERT 0 3
CLUSTER spread USING spread_n;
--> CLUSTER
SELECT n FROM spread ORDER BY ctid;
--> [n]
--> 1
--> 2
--> 3
VACUUM (FULL, PARALLEL 2) spread;
--> ERROR 0A000: VACUUM FULL cannot be performed in parallel
ANALYZE spread (n, n);
--> ERROR 42701: column "n" of relation "spread" appears more than once
