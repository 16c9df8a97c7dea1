CREATE TABLE owners (id int PRIMARY KEY, name text NOT NULL, city int NOT NULL);
--> CREATE TABLE
CREATE TABLE items (id bigint PRIMARY KEY, owner int, kind int NOT NULL, label text, price numeric(8, 2));
--> CREATE TABLE
INSERT INTO owners SELECT i, 'owner ' || i, i % 20 FROM generate_series(1, 2000) i;
--> INSERT 0 2000
INSERT INTO items SELECT i, nullif(i * 7 % 1900, 0), i % 10, md5(i::text), i % 997 FROM generate_series(1, 25000) i;
--> INSERT 0 25000
CREATE INDEX ON items (owner);
--> CREATE INDEX
CREATE INDEX ON items (label);
--> CREATE INDEX
CREATE INDEX by_upper_name ON owners (upper(name));
--> CREATE INDEX
CREATE INDEX dear ON items (kind) WHERE price > 990;
--> CREATE INDEX
VACUUM ANALYZE;
--> VACUUM

-- Access paths.
EXPLAIN (COSTS OFF) SELECT * FROM items WHERE id = 2 + 3;
--> [QUERY PLAN]
--> Index Scan using items_pkey on items
-->   Index Cond: (id = 5)
EXPLAIN (COSTS OFF) SELECT id FROM items WHERE NOT (owner < 5 OR kind = 3) AND length(label) > 3;
--> [QUERY PLAN]
--> Seq Scan on items
-->   Pushed Down: ((owner >= 5) AND (kind <> 3))
-->   Filter: (length(label) > 3)
EXPLAIN (COSTS OFF) SELECT id FROM items WHERE label LIKE 'abc%';
--> [QUERY PLAN]
--> Index Scan using items_label_idx on items
-->   Index Cond: ((label >= 'abc'::text) AND (label < 'abd'::text))
-->   Pushed Down: (label ~~ 'abc%'::text)
EXPLAIN (COSTS OFF) SELECT id FROM owners WHERE upper(name) = 'OWNER 7';
--> [QUERY PLAN]
--> Index Scan using by_upper_name on owners
-->   Index Cond: (upper(name) = 'OWNER 7'::text)
EXPLAIN (COSTS OFF) SELECT id FROM items WHERE kind = 3 AND price > 995;
--> [QUERY PLAN]
--> Index Scan using dear on items
-->   Index Cond: (kind = 3)
-->   Pushed Down: (price > '995'::numeric)
EXPLAIN (COSTS OFF) SELECT id FROM items WHERE owner = 7 OR owner = 8;
--> [QUERY PLAN]
--> Index Scan using items_owner_idx on items
-->   Index Cond: (owner = ANY ('{7,8}'::integer[]))
EXPLAIN (COSTS OFF) SELECT id FROM items WHERE owner = 7 OR id = 1;
--> [QUERY PLAN]
--> Bitmap Heap Scan on items
-->   Recheck Cond: ((owner = 7) OR (id = 1))
-->   ->  BitmapOr
-->         ->  Bitmap Index Scan on items_owner_idx
-->               Index Cond: (owner = 7)
-->         ->  Bitmap Index Scan on items_pkey
-->               Index Cond: (id = 1)
SELECT count(*), count(DISTINCT id) FROM items WHERE owner = 7 OR id = 1;
--> [count|count]
--> 14|14
SET enable_quals_push_down = off;
--> SET
EXPLAIN (COSTS OFF) SELECT id FROM items WHERE kind = 3;
--> [QUERY PLAN]
--> Seq Scan on items
-->   Filter: (kind = 3)
RESET ALL;
--> RESET

-- An index alone counts the rows of pages that everybody sees, and the table is asked about the others.
EXPLAIN (COSTS OFF) SELECT count(*) FROM items WHERE owner < 4;
--> [QUERY PLAN]
--> Aggregate
-->   ->  Index Only Scan using items_owner_idx on items
-->         Index Cond: (owner < 4)
BEGIN;
--> BEGIN
DELETE FROM items WHERE id = 272;
--> DELETE 1
SELECT count(*), (SELECT count(price) FROM items WHERE owner < 5) FROM items WHERE owner < 5;
--> [count|count]
--> 52|52
ROLLBACK;
--> ROLLBACK

-- Order from an index.
EXPLAIN (COSTS OFF) SELECT * FROM items ORDER BY owner DESC LIMIT 3;
--> [QUERY PLAN]
--> Limit
-->   ->  Index Scan Backward using items_owner_idx on items
EXPLAIN (COSTS OFF) SELECT * FROM items ORDER BY owner NULLS FIRST LIMIT 3;
--> [QUERY PLAN]
--> Limit
-->   ->  Sort
-->         Sort Key: owner NULLS FIRST
-->         ->  Seq Scan on items
EXPLAIN (COSTS OFF) SELECT name FROM items JOIN owners ON owner = owners.id ORDER BY label LIMIT 3;
--> [QUERY PLAN]
--> Limit
-->   ->  Nested Loop
-->         ->  Index Scan using items_label_idx on items
-->         ->  Index Scan using owners_pkey on owners
-->               Index Cond: (id = items.owner)
EXPLAIN (COSTS OFF) SELECT min(owner), max(owner) FROM items;
--> [QUERY PLAN]
--> Aggregate
-->   ->  Append
-->         ->  Limit
-->               ->  Index Only Scan using items_owner_idx on items
-->                     Index Cond: (owner IS NOT NULL)
-->         ->  Limit
-->               ->  Index Only Scan Backward using items_owner_idx on items
-->                     Index Cond: (owner IS NOT NULL)
SELECT min(owner), max(owner) FROM items;
--> [min|max]
--> 1|1899

-- Joins.
EXPLAIN (COSTS OFF) SELECT price FROM owners o LEFT JOIN items i ON i.owner = o.id WHERE o.id = 5 AND i.kind > 0;
--> [QUERY PLAN]
--> Hash Join
-->   Hash Cond: (i.owner = o.id)
-->   ->  Index Scan using items_owner_idx on items i
-->         Index Cond: (owner = 5)
-->         Pushed Down: (kind > 0)
-->   ->  Hash
-->         ->  Index Only Scan using owners_pkey on owners o
-->               Index Cond: (id = 5)
EXPLAIN (COSTS OFF) SELECT i.id FROM items i LEFT JOIN owners o ON o.id = i.owner;
--> [QUERY PLAN]
--> Seq Scan on items i
EXPLAIN (COSTS OFF) SELECT o.id FROM owners o LEFT JOIN items i ON i.owner = o.id WHERE i.id IS NULL;
--> [QUERY PLAN]
--> Hash Right Anti Join
-->   Hash Cond: (i.owner = o.id)
-->   ->  Seq Scan on items i
-->   ->  Hash
-->         ->  Seq Scan on owners o
EXPLAIN (COSTS OFF) SELECT o.id, name, sum(price) FROM owners o JOIN items ON owner = o.id GROUP BY o.id, name;
--> [QUERY PLAN]
--> HashAggregate
-->   Group Key: o.id
-->   ->  Hash Join
-->         Hash Cond: (items.owner = o.id)
-->         ->  Seq Scan on items
-->         ->  Hash
-->               ->  Seq Scan on owners o

-- Subqueries become joins when there are many calls. An owner without items still counts zero.
EXPLAIN (COSTS OFF) SELECT id FROM owners o WHERE (SELECT count(price) FROM items WHERE owner = o.id) = 0;
--> [QUERY PLAN]
--> Hash Right Join
-->   Hash Cond: (items.owner = o.id)
-->   Filter: (COALESCE(count(items.price), 0) = 0)
-->   ->  HashAggregate
-->         Group Key: items.owner
-->         ->  Seq Scan on items
-->   ->  Hash
-->         ->  Seq Scan on owners o
SELECT count(*) FROM owners o WHERE (SELECT count(price) FROM items WHERE owner = o.id) = 0;
--> [count]
--> 101
EXPLAIN (COSTS OFF) SELECT (SELECT sum(price) FROM items WHERE owner = o.id) FROM owners o WHERE id = 9;
--> [QUERY PLAN]
--> Index Only Scan using owners_pkey on owners o
-->   Index Cond: (id = 9)
-->   SubPlan 1
-->     ->  Aggregate
-->           ->  Index Scan using items_owner_idx on items
-->                 Index Cond: (owner = o.id)
SELECT count(*) FROM owners WHERE id NOT IN (SELECT owner FROM items);
--> [count]
--> 0
SELECT count(*) FROM owners WHERE id NOT IN (SELECT kind FROM items);
--> [count]
--> 1991

-- No error comes from a row or a branch that is not reached, and volatile calls stay where they are.
SELECT CASE WHEN false THEN 1 / 0 ELSE 1 END, coalesce(1, 1 / 0), false AND 1 / 0 = 1;
--> [case|coalesce|?column?]
--> 1|1|f
SELECT 1 / 0 FROM items WHERE id < 0;
--> ERROR 22012: division by zero
SELECT sum((SELECT sum(100 / kind) FROM items WHERE kind = o.city)) FROM owners o WHERE city = 5 AND id < 200;
--> [sum]
--> 500000
CREATE SEQUENCE counter;
--> CREATE SEQUENCE
SELECT n, n FROM (SELECT nextval('counter') n FROM owners WHERE id < 4) s WHERE n > 1;
--> [n|n]
--> 2|2
--> 3|3
SELECT city, nextval('counter') FROM owners WHERE id < 4 ORDER BY city DESC;
--> [city|nextval]
--> 3|4
--> 2|5
--> 1|6

-- EXPLAIN's other forms.
EXPLAIN (VERBOSE, COSTS OFF) SELECT kind + 1 FROM items WHERE price > (SELECT avg(price) FROM items);
--> [QUERY PLAN]
--> Seq Scan on public.items
-->   Output: (items.kind + 1)
-->   Pushed Down: (items.price > (InitPlan 1).col1)
-->   InitPlan 1
-->     ->  Aggregate
-->           Output: avg(items.price)
-->           ->  Seq Scan on public.items
-->                 Output: items.price
EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF, SUMMARY OFF, BUFFERS OFF) SELECT * FROM items WHERE owner IN (1, 2) AND kind < 5;
--> [QUERY PLAN]
--> Index Scan using items_owner_idx on items (actual rows=13.00 loops=1)
-->   Index Cond: (owner = ANY ('{1,2}'::integer[]))
-->   Pushed Down: (kind < 5)
-->   Rows Removed by Pushdown: 13
-->   Index Searches: 1
EXPLAIN (FORMAT JSON, COSTS OFF) UPDATE owners SET city = 1 WHERE id = 1;
--> [QUERY PLAN]
--> [
-->   {
-->     "Plan": {
-->       "Node Type": "ModifyTable",
-->       "Operation": "Update",
-->       "Relation Name": "owners",
-->       "Alias": "owners",
-->       "Plans": [
-->         {
-->           "Node Type": "Index Scan",
-->           "Parent Relationship": "Outer",
-->           "Scan Direction": "Forward",
-->           "Index Name": "owners_pkey",
-->           "Relation Name": "owners",
-->           "Alias": "owners",
-->           "Index Cond": "(id = 1)"
-->         }
-->       ]
-->     }
-->   }
--> ]

-- A band around an outer value is as wide as its bounds say, so a narrow one is searched by index.
CREATE TABLE ticks AS SELECT n AS id, timestamptz '2020-01-01 UTC' + n * interval '1 s' AS at FROM generate_series(1, 30000) n;
--> SELECT 30000
CREATE INDEX ON ticks (id);
--> CREATE INDEX
CREATE INDEX ON ticks (at);
--> CREATE INDEX
VACUUM ANALYZE ticks;
--> VACUUM
CREATE FUNCTION inner_rows(condition text) RETURNS numeric LANGUAGE plpgsql AS $$
DECLARE plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) SELECT (SELECT count(*) FROM ticks near WHERE ' || condition || ') FROM ticks' INTO plan;
    RETURN jsonb_path_query_first(plan, 'strict $.** ? (@.Alias == "near")."Plan Rows"');
END $$;
--> CREATE FUNCTION
SELECT inner_rows('id BETWEEN ticks.id - 5 AND ticks.id + 5') AS narrow, inner_rows('id > ticks.id AND id <= ticks.id + 9000') AS wide,
    inner_rows($$at >= ticks.at - interval '1 min' AND at < ticks.at$$) AS minute,
    inner_rows('id BETWEEN ticks.id * 100 AND ticks.id * 100 + 99') AS unknown;
--> [narrow|wide|minute|unknown]
--> 11|9000|60|150
