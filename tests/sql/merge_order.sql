CREATE TABLE a (id int, n int);
--> CREATE TABLE
CREATE TABLE b (id int);
--> CREATE TABLE
INSERT INTO a VALUES (3, 1), (NULL, 2), (1, 3), (2, 4), (5, 5);
--> INSERT 0 5
INSERT INTO b VALUES (5), (NULL), (2), (2);
--> INSERT 0 4
SET enable_hashjoin = off;
--> SET
SET enable_nestloop = off;
--> SET
SELECT id FROM a WHERE NOT EXISTS (SELECT FROM b WHERE b.id = a.id) ORDER BY id;
--> [id]
--> 1
--> 3
--> NULL
SELECT b.id FROM a JOIN b USING (id) ORDER BY b.id;
--> [id]
--> 2
--> 2
--> 5
SELECT a.id FROM a LEFT JOIN b USING (id) ORDER BY a.id DESC;
--> [id]
--> NULL
--> 5
--> 3
--> 2
--> 2
--> 1
SELECT a.id FROM a LEFT JOIN b USING (id) ORDER BY a.id NULLS FIRST;
--> [id]
--> NULL
--> 1
--> 2
--> 2
--> 3
--> 5
SELECT b.id FROM a LEFT JOIN b USING (id) ORDER BY b.id;
--> [id]
--> 2
--> 2
--> 5
--> NULL
--> NULL
--> NULL
EXPLAIN (COSTS OFF) SELECT id FROM a WHERE NOT EXISTS (SELECT FROM b WHERE b.id = a.id) ORDER BY id LIMIT 1;
--> [QUERY PLAN]
--> Limit
-->   ->  Merge Anti Join
-->         Merge Cond: (a.id = b.id)
-->         ->  Sort
-->               Sort Key: a.id
-->               ->  Seq Scan on a
-->         ->  Sort
-->               Sort Key: b.id
-->               ->  Seq Scan on b
