-- Routing, through two levels and partitions whose columns lie elsewhere
CREATE TABLE sales (id int NOT NULL, region text, amount numeric(8, 2) DEFAULT 1) PARTITION BY RANGE (id);
--> CREATE TABLE
CREATE TABLE sales_low PARTITION OF sales FOR VALUES FROM (MINVALUE) TO (10);
--> CREATE TABLE
CREATE TABLE sales_mid PARTITION OF sales FOR VALUES FROM (10) TO (20) PARTITION BY LIST (region);
--> CREATE TABLE
CREATE TABLE sales_north PARTITION OF sales_mid FOR VALUES IN ('north', NULL);
--> CREATE TABLE
CREATE TABLE sales_south (junk int, amount numeric(8, 2), region text, id int NOT NULL);
--> CREATE TABLE
ALTER TABLE sales_south DROP COLUMN junk;
--> ALTER TABLE
ALTER TABLE sales_mid ATTACH PARTITION sales_south FOR VALUES IN ('south');
--> ALTER TABLE
INSERT INTO sales VALUES (1, 'east', 5), (15, 'south', 6), (2, NULL, 7), (12, NULL, 8) RETURNING tableoid::regclass, *;
--> [tableoid|id|region|amount]
--> sales_low|1|east|5.00
--> sales_south|15|south|6.00
--> sales_low|2|NULL|7.00
--> sales_north|12|NULL|8.00
INSERT INTO sales VALUES (20, 'east');
--> ERROR 23514: no partition of relation "sales" found for row
--> DETAIL: Partition key of the failing row contains (id) = (20).
INSERT INTO sales VALUES (11, 'east');
--> ERROR 23514: no partition of relation "sales_mid" found for row
--> DETAIL: Partition key of the failing row contains (region) = (east).
INSERT INTO sales_south (id, region) VALUES (3, 'south');
--> ERROR 23514: new row for relation "sales_south" violates partition constraint
--> DETAIL: Failing row contains (null, south, 3).
INSERT INTO sales_mid VALUES (3, 'south');
--> ERROR 23514: new row for relation "sales_mid" violates partition constraint
--> DETAIL: Failing row contains (3, south, 1.00).
CREATE TABLE overlapping PARTITION OF sales FOR VALUES FROM (19) TO (30);
--> ERROR 42P17: partition "overlapping" would overlap partition "sales_mid"
CREATE TABLE sales_rest PARTITION OF sales DEFAULT;
--> CREATE TABLE
INSERT INTO sales VALUES (25, 'west');
--> INSERT 0 1
CREATE TABLE sales_high PARTITION OF sales FOR VALUES FROM (20) TO (30);
--> ERROR 23514: updated partition constraint for default partition "sales_rest" would be violated by some row
SELECT tableoid::regclass, * FROM sales ORDER BY id;
--> [tableoid|id|region|amount]
--> sales_low|1|east|5.00
--> sales_low|2|NULL|7.00
--> sales_north|12|NULL|8.00
--> sales_south|15|south|6.00
--> sales_rest|25|west|1.00
SELECT count(*) FROM ONLY sales;
--> [count]
--> 0

-- Rows move
UPDATE sales SET id = id + 10, region = 'south' WHERE id < 10 RETURNING old.tableoid::regclass, new.tableoid::regclass, *;
--> [tableoid|tableoid|id|region|amount]
--> sales_low|sales_south|11|south|5.00
--> sales_low|sales_south|12|south|7.00
UPDATE sales_mid SET id = 1;
--> ERROR 23514: new row for relation "sales_mid" violates partition constraint
--> DETAIL: Failing row contains (1, null, 8.00).
UPDATE sales_south SET region = 'north';
--> ERROR 23514: new row for relation "sales_south" violates partition constraint
--> DETAIL: Failing row contains (6.00, north, 15).
MERGE INTO sales USING (VALUES (15), (25), (4)) AS s (id) ON sales.id = s.id
    WHEN MATCHED AND s.id = 15 THEN UPDATE SET id = 5
    WHEN MATCHED THEN DELETE
    WHEN NOT MATCHED THEN INSERT VALUES (s.id, 'new');
--> MERGE 3
SELECT tableoid::regclass, * FROM sales ORDER BY id, region;
--> [tableoid|id|region|amount]
--> sales_low|4|new|1.00
--> sales_low|5|south|6.00
--> sales_south|11|south|5.00
--> sales_south|12|south|7.00
--> sales_north|12|NULL|8.00
SELECT id FROM sales WHERE region = 'south' ORDER BY id FOR UPDATE;
--> [id]
--> 5
--> 11
--> 12

-- Indexes and keys
ALTER TABLE sales ADD UNIQUE (id);
--> ERROR 0A000: unique constraint on partitioned table must include all partitioning columns
--> DETAIL: UNIQUE constraint on table "sales_mid" lacks column "region" which is part of the partition key.
ALTER TABLE sales ADD CONSTRAINT sales_key UNIQUE (id, region);
--> ALTER TABLE
INSERT INTO sales VALUES (11, 'south');
--> ERROR 23505: duplicate key value violates unique constraint "sales_south_id_region_key"
--> DETAIL: Key (id, region)=(11, south) already exists.
INSERT INTO sales VALUES (11, 'south', 2), (6, 'x', 3) ON CONFLICT (id, region) DO UPDATE SET amount = sales.amount + excluded.amount
    RETURNING tableoid::regclass, *;
--> [tableoid|id|region|amount]
--> sales_south|11|south|7.00
--> sales_low|6|x|3.00
SELECT * FROM pg_partition_tree('sales_key') ORDER BY level, relid::text;
--> [relid|parentrelid|isleaf|level]
--> sales_key|NULL|f|0
--> sales_low_id_region_key|sales_key|t|1
--> sales_mid_id_region_key|sales_key|f|1
--> sales_rest_id_region_key|sales_key|t|1
--> sales_north_id_region_key|sales_mid_id_region_key|t|2
--> sales_south_id_region_key|sales_mid_id_region_key|t|2
DROP INDEX sales_low_id_region_key;
--> ERROR 2BP01: cannot drop index sales_low_id_region_key because index sales_key requires it
CREATE INDEX by_amount ON ONLY sales_mid (amount);
--> CREATE INDEX
CREATE INDEX north_amount ON sales_north (amount);
--> CREATE INDEX
CREATE INDEX south_amount ON sales_south (amount);
--> CREATE INDEX
ALTER INDEX by_amount ATTACH PARTITION north_amount;
--> ALTER INDEX
SELECT indisvalid FROM pg_index WHERE indexrelid = 'by_amount'::regclass;
--> [indisvalid]
--> f
ALTER INDEX by_amount ATTACH PARTITION south_amount;
--> ALTER INDEX
SELECT indisvalid FROM pg_index WHERE indexrelid = 'by_amount'::regclass;
--> [indisvalid]
--> t
SET enable_sort = off;
--> SET
SELECT id, region FROM sales ORDER BY id DESC, region DESC LIMIT 4;
--> [id|region]
--> 12|NULL
--> 12|south
--> 11|south
--> 6|x
SELECT min(id), max(id) FROM sales;
--> [min|max]
--> 4|12
RESET enable_sort;
--> RESET

-- Changes to the parent reach the partitions
ALTER TABLE sales ADD COLUMN note text DEFAULT 'none', ADD CHECK (amount > 0), ALTER amount TYPE float8;
--> ALTER TABLE
ALTER TABLE sales RENAME amount TO total;
--> ALTER TABLE
ALTER TABLE sales DROP COLUMN region;
--> ERROR 42P16: cannot drop column "region" because it is part of the partition key of relation "sales_mid"
ALTER TABLE sales_low DROP COLUMN note;
--> ERROR 42P16: cannot drop inherited column "note"
INSERT INTO sales VALUES (7, 'x', -1);
--> ERROR 23514: new row for relation "sales_low" violates check constraint "sales_amount_check"
--> DETAIL: Failing row contains (7, x, -1, none).
ALTER TABLE sales DETACH PARTITION sales_low;
--> ALTER TABLE
SELECT * FROM sales_low ORDER BY id;
--> [id|region|total|note]
--> 4|new|1|none
--> 5|south|6|none
--> 6|x|3|none
INSERT INTO sales_low VALUES (100);
--> INSERT 0 1
ALTER TABLE sales ATTACH PARTITION sales_low FOR VALUES FROM (0) TO (10);
--> ERROR 23514: partition constraint of relation "sales_low" is violated by some row
SELECT relname, relkind, pg_get_expr(relpartbound, oid), pg_get_partkeydef(oid), pg_get_partition_constraintdef(oid)
    FROM pg_class WHERE relname IN ('sales', 'sales_mid', 'sales_south', 'sales_rest') ORDER BY 1;
--> [relname|relkind|pg_get_expr|pg_get_partkeydef|pg_get_partition_constraintdef]
--> sales|p|NULL|RANGE (id)|NULL
--> sales_mid|p|FOR VALUES FROM (10) TO (20)|LIST (region)|((id IS NOT NULL) AND (id >= 10) AND (id < 20))
--> sales_rest|r|DEFAULT|NULL|(NOT ((id IS NOT NULL) AND ((id >= 10) AND (id < 20))))
--> sales_south|r|FOR VALUES IN ('south')|NULL|((id IS NOT NULL) AND (id >= 10) AND (id < 20) AND (region IS NOT NULL) AND (region = 'south'::text))
TRUNCATE sales;
--> TRUNCATE TABLE
SELECT count(*) FROM sales_south;
--> [count]
--> 0
DROP TABLE sales;
--> DROP TABLE
SELECT relname FROM pg_class WHERE relname LIKE 'sales%' AND relkind = 'r';
--> [relname]
--> sales_low

-- Hash partitions take the rows that PostgreSQL's do, so that a dump can be restored
CREATE TABLE hashed (a int, b text, c bigint, d numeric, e date, f uuid, g float8, h bool, i int[], j interval, k char(4))
    PARTITION BY HASH (a, b, c, d, e, f, g, h, i, j, k);
--> CREATE TABLE
CREATE TABLE hashed_0 PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 0);
--> CREATE TABLE
CREATE TABLE hashed_1 PARTITION OF hashed FOR VALUES WITH (MODULUS 4, REMAINDER 1);
--> CREATE TABLE
CREATE TABLE hashed_3 PARTITION OF hashed FOR VALUES WITH (MODULUS 4, REMAINDER 3);
--> CREATE TABLE
CREATE TABLE hashed_2 PARTITION OF hashed FOR VALUES WITH (MODULUS 3, REMAINDER 2);
--> ERROR 42P17: every hash partition modulus must be a factor of the next larger modulus
--> DETAIL: The new modulus 3 is not divisible by 2, the modulus of existing partition "hashed_0".
INSERT INTO hashed
    SELECT n - 9, repeat('x', n), (n - 9) * 3000000000, (n - 9) / 8.0, date '2020-01-01' + n, lpad(n::text, 32, 'a')::uuid,
           n - 3, nullif(n, 4) > 9, ARRAY[n, NULL], n * interval '1 day 1 hour', n
    FROM generate_series(0, 30) AS n;
--> INSERT 0 31
SELECT tableoid::regclass, array_agg(a ORDER BY a) FROM hashed GROUP BY 1 ORDER BY tableoid::regclass::text;
--> [tableoid|array_agg]
--> hashed_0|{-7,-6,-5,-2,1,2,3,4,7,8,10,11,13,15,16,18}
--> hashed_1|{-9,-4,-1,0,5,6,9,12,14,17,20}
--> hashed_3|{-8,-3,19,21}

-- Inheritance
CREATE TABLE places (name text PRIMARY KEY, size int CHECK (size > 0));
--> CREATE TABLE
CREATE TABLE marked (mark int DEFAULT 3, size int);
--> CREATE TABLE
CREATE TABLE towns (mayor text) INHERITS (marked, places);
--> NOTICE 00000: merging multiple inherited definitions of column "size"
--> CREATE TABLE
INSERT INTO places VALUES ('field', 1);
--> INSERT 0 1
INSERT INTO towns (name, size, mayor) VALUES ('field', 2, 'none');
--> INSERT 0 1
INSERT INTO towns (name, size) VALUES ('void', 0);
--> ERROR 23514: new row for relation "towns" violates check constraint "places_size_check"
--> DETAIL: Failing row contains (3, 0, void, null).
INSERT INTO towns (size) VALUES (1);
--> ERROR 23502: null value in column "name" of relation "towns" violates not-null constraint
--> DETAIL: Failing row contains (3, 1, null, null).
UPDATE places SET size = size * 10 RETURNING tableoid::regclass, *;
--> [tableoid|name|size]
--> places|field|10
--> towns|field|20
SELECT * FROM towns;
--> [mark|size|name|mayor]
--> 3|20|field|none
SELECT * FROM ONLY places;
--> [name|size]
--> field|10
SELECT count(*) FROM (VALUES ('field')) AS wanted (name) LEFT JOIN places USING (name);
--> [count]
--> 2
ALTER TABLE places DROP COLUMN size;
--> ALTER TABLE
SELECT attname, attinhcount, attislocal FROM pg_attribute WHERE attrelid = 'towns'::regclass AND attnum > 0 ORDER BY attnum;
--> [attname|attinhcount|attislocal]
--> mark|1|f
--> size|1|f
--> name|1|f
--> mayor|0|t
ALTER TABLE towns NO INHERIT marked;
--> ALTER TABLE
ALTER TABLE places INHERIT towns;
--> ERROR 42P07: circular inheritance not allowed
--> DETAIL: "towns" is already a child of "places".
DROP TABLE places;
--> ERROR 2BP01: cannot drop table places because other objects depend on it
--> DETAIL: table towns depends on table places
DELETE FROM places RETURNING tableoid::regclass;
--> [tableoid]
--> places
--> towns
