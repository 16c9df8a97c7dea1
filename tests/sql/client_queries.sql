-- The shapes of query that interactive clients send to list, describe and complete names.
CREATE SCHEMA shop;
--> CREATE SCHEMA
CREATE TABLE shop.items (id serial PRIMARY KEY, name text COLLATE "C" NOT NULL DEFAULT 'x', tags varchar(5)[]);
--> CREATE TABLE
CREATE TABLE orders (item int REFERENCES shop.items ON DELETE CASCADE, amount numeric(6,2) CHECK (amount > 0));
--> CREATE TABLE
CREATE INDEX "Odd name" ON orders (amount DESC) WHERE item IS NOT NULL;
--> CREATE INDEX
CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0);
--> CREATE DOMAIN
CREATE TYPE pair AS (a int, b text);
--> CREATE TYPE
CREATE TABLE pairs OF pair (a WITH OPTIONS PRIMARY KEY);
--> CREATE TABLE
COMMENT ON TYPE pair IS 'two things';
--> COMMENT
COMMENT ON CONSTRAINT positive_check ON DOMAIN positive IS 'above zero';
--> COMMENT
SELECT n.nspname, c.relname, c.relkind, pg_catalog.pg_get_userbyid(c.relowner), am.amname
FROM pg_catalog.pg_class c LEFT JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace LEFT JOIN pg_catalog.pg_am am ON am.oid = c.relam
WHERE n.nspname !~ '^pg_' AND n.nspname <> 'information_schema' AND pg_catalog.pg_table_is_visible(c.oid) ORDER BY 1, 2;
--> [nspname|relname|relkind|pg_get_userbyid|amname]
--> public|Odd name|i|postgres|btree
--> public|orders|r|postgres|heap
--> public|pair|c|postgres|NULL
--> public|pairs|r|postgres|heap
--> public|pairs_pkey|i|postgres|btree
SELECT a.attname, pg_catalog.format_type(a.atttypid, a.atttypmod), a.attnotnull,
    (SELECT pg_catalog.pg_get_expr(d.adbin, d.adrelid, true) FROM pg_catalog.pg_attrdef d WHERE (d.adrelid, d.adnum) = (a.attrelid, a.attnum)),
    (SELECT l.collname FROM pg_catalog.pg_collation l, pg_catalog.pg_type t WHERE l.oid = a.attcollation AND t.oid = a.atttypid AND l.oid <> t.typcollation)
FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_class c ON c.oid = a.attrelid
WHERE c.relname OPERATOR(pg_catalog.~) '^(items)$' COLLATE pg_catalog.default AND a.attnum > 0 ORDER BY a.attnum;
--> [attname|format_type|attnotnull|pg_get_expr|collname]
--> id|integer|t|nextval('shop.items_id_seq'::regclass)|NULL
--> name|text|t|'x'::text|C
--> tags|character varying(5)[]|f|NULL|NULL
SELECT i.indexrelid::regclass, i.indisprimary, i.indkey, pg_catalog.pg_get_indexdef(i.indexrelid, 0, true) FROM pg_catalog.pg_index i
WHERE i.indrelid IN ('orders'::regclass, 'shop.items'::regclass) ORDER BY i.indisprimary;
--> [indexrelid|indisprimary|indkey|pg_get_indexdef]
--> "Odd name"|f|2|CREATE INDEX "Odd name" ON orders USING btree (amount DESC) WHERE item IS NOT NULL
--> shop.items_pkey|t|1|CREATE UNIQUE INDEX items_pkey ON shop.items USING btree (id)
SELECT conname, contype, pg_catalog.pg_get_constraintdef(oid, true), obj_description(oid, 'pg_constraint') FROM pg_catalog.pg_constraint
WHERE conrelid = 'orders'::regclass OR contypid = 'positive'::regtype ORDER BY 1;
--> [conname|contype|pg_get_constraintdef|obj_description]
--> orders_amount_check|c|CHECK (amount > 0::numeric)|NULL
--> orders_item_fkey|f|FOREIGN KEY (item) REFERENCES shop.items(id) ON DELETE CASCADE|NULL
--> positive_check|c|CHECK (VALUE > 0)|above zero
--> positive_not_null|n|NOT NULL|NULL
SELECT c.relname, NULL::pg_catalog.text FROM pg_catalog.pg_class c WHERE c.relkind IN ('r', 'i') AND c.relname LIKE 'o%' AND pg_catalog.pg_table_is_visible(c.oid)
UNION ALL SELECT NULL, n.nspname FROM pg_catalog.pg_namespace n WHERE n.nspname LIKE 's%' ORDER BY 1 LIMIT 1000;
--> [relname|text]
--> orders|NULL
--> NULL|shop
SELECT obj_description('pair'::regtype, 'pg_type'), obj_description('public'::regnamespace, 'pg_namespace');
--> [obj_description|obj_description]
--> two things|standard public schema
SELECT extname, extversion FROM pg_extension;
--> [extname|extversion]
--> plpgsql|1.0

-- A typed table follows its type.
ALTER TABLE pairs ADD c int;
--> ERROR 42809: cannot add column to typed table
ALTER TYPE pair ADD ATTRIBUTE c int;
--> ERROR 2BP01: cannot alter type "pair" because it is the type of a typed table
ALTER TYPE pair ADD ATTRIBUTE c int CASCADE;
--> ALTER TYPE
SELECT reloftype::regtype, relnatts FROM pg_class WHERE relname = 'pairs';
--> [reloftype|relnatts]
--> pair|3
ALTER TABLE orders OF pair;
--> ERROR 42804: table has column "item" where type requires "a"
ALTER TABLE pairs NOT OF;
--> ALTER TABLE
DROP TYPE pair;
--> DROP TYPE

-- A view keeps its meaning in print when the columns that it joins on are renamed.
CREATE TABLE l (k int, x int);
--> CREATE TABLE
CREATE TABLE r (k int, y int);
--> CREATE TABLE
CREATE VIEW joined AS SELECT * FROM l FULL JOIN r USING (k) WHERE EXISTS (SELECT FROM orders l WHERE x = l.item);
--> CREATE VIEW
ALTER TABLE r RENAME k TO id;
--> ALTER TABLE
ALTER TABLE r ADD k int;
--> ALTER TABLE
SELECT pg_get_viewdef('joined', true);
--> [pg_get_viewdef]
-->  SELECT k,
-->     l.x,
-->     r.y
-->    FROM l
-->      FULL JOIN r r(k, y, k_1) USING (k)
-->   WHERE (EXISTS ( SELECT
-->            FROM orders l_1
-->           WHERE l.x = l_1.item));
DROP SERVER IF EXISTS elsewhere;
--> NOTICE 00000: server "elsewhere" does not exist, skipping
--> DROP SERVER
DROP OPERATOR FAMILY missing USING btree;
--> ERROR 42704: operator family "missing" does not exist for access method "btree"
SELECT t.typname, p.proname FROM pg_type t JOIN pg_proc p ON p.oid = t.typreceive WHERE t.typname IN ('_bool', 'int4range') ORDER BY 1;
--> [typname|proname]
--> _bool|array_recv
--> int4range|range_recv
CREATE DOMAIN address AS text;
--> CREATE DOMAIN
CREATE TABLE mailbox (id int PRIMARY KEY, owner address);
--> CREATE TABLE
CREATE INDEX mailbox_owner ON mailbox (lower(owner));
--> CREATE INDEX
SELECT pg_get_indexdef('mailbox_owner'::regclass);
--> [pg_get_indexdef]
--> CREATE INDEX mailbox_owner ON public.mailbox USING btree (lower((owner)::text))
CREATE TABLE letter (mailbox int REFERENCES mailbox, body text);
--> CREATE TABLE
DROP TABLE mailbox;
--> ERROR 2BP01: cannot drop table mailbox because other objects depend on it
--> DETAIL: constraint letter_mailbox_fkey on table letter depends on table mailbox
BEGIN;
--> BEGIN
CREATE ROLE client_queries_reader;
--> CREATE ROLE
GRANT SELECT (body) ON letter TO client_queries_reader;
--> GRANT
SET LOCAL ROLE client_queries_reader;
--> SET
SELECT table_name, column_name FROM information_schema.columns WHERE table_name IN ('mailbox', 'letter');
--> [table_name|column_name]
--> letter|body
ROLLBACK;
--> ROLLBACK

-- psql completes time zones from the function.
SELECT f.name, v.name FROM pg_timezone_names() f JOIN pg_timezone_names v USING (name) WHERE name LIKE 'Europe/Lis%';
--> [name|name]
--> Europe/Lisbon|Europe/Lisbon
