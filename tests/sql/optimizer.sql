CREATE TABLE owners (id int PRIMARY KEY, name text NOT NULL, city int NOT NULL);
CREATE TABLE items (id bigint PRIMARY KEY, owner int, kind int NOT NULL, label text, price numeric(8, 2));
INSERT INTO owners SELECT i, 'owner ' || i, i % 20 FROM generate_series(1, 2000) i;
INSERT INTO items SELECT i, nullif(i * 7 % 1900, 0), i % 10, md5(i::text), i % 997 FROM generate_series(1, 25000) i;
CREATE INDEX ON items (owner);
CREATE INDEX ON items (label);
CREATE INDEX by_upper_name ON owners (upper(name));
CREATE INDEX dear ON items (kind) WHERE price > 990;
VACUUM ANALYZE;

-- Access paths.
EXPLAIN (COSTS OFF) SELECT * FROM items WHERE id = 2 + 3;
EXPLAIN (COSTS OFF) SELECT id FROM items WHERE NOT (owner < 5 OR kind = 3) AND length(label) > 3;
EXPLAIN (COSTS OFF) SELECT id FROM items WHERE label LIKE 'abc%';
EXPLAIN (COSTS OFF) SELECT id FROM owners WHERE upper(name) = 'OWNER 7';
EXPLAIN (COSTS OFF) SELECT id FROM items WHERE kind = 3 AND price > 995;
EXPLAIN (COSTS OFF) SELECT id FROM items WHERE owner = 7 OR owner = 8;
EXPLAIN (COSTS OFF) SELECT id FROM items WHERE owner = 7 OR id = 1;
SELECT count(*), count(DISTINCT id) FROM items WHERE owner = 7 OR id = 1;
SET enable_quals_push_down = off;
EXPLAIN (COSTS OFF) SELECT id FROM items WHERE kind = 3;
RESET ALL;

-- An index alone counts the rows of pages that everybody sees, and the table is asked about the others.
EXPLAIN (COSTS OFF) SELECT count(*) FROM items WHERE owner < 4;
BEGIN;
DELETE FROM items WHERE id = 272;
SELECT count(*), (SELECT count(price) FROM items WHERE owner < 5) FROM items WHERE owner < 5;
ROLLBACK;

-- Order from an index.
EXPLAIN (COSTS OFF) SELECT * FROM items ORDER BY owner DESC LIMIT 3;
EXPLAIN (COSTS OFF) SELECT * FROM items ORDER BY owner NULLS FIRST LIMIT 3;
EXPLAIN (COSTS OFF) SELECT name FROM items JOIN owners ON owner = owners.id ORDER BY label LIMIT 3;
EXPLAIN (COSTS OFF) SELECT min(owner), max(owner) FROM items;
SELECT min(owner), max(owner) FROM items;

-- Joins.
EXPLAIN (COSTS OFF) SELECT price FROM owners o LEFT JOIN items i ON i.owner = o.id WHERE o.id = 5 AND i.kind > 0;
EXPLAIN (COSTS OFF) SELECT i.id FROM items i LEFT JOIN owners o ON o.id = i.owner;
EXPLAIN (COSTS OFF) SELECT o.id FROM owners o LEFT JOIN items i ON i.owner = o.id WHERE i.id IS NULL;
EXPLAIN (COSTS OFF) SELECT o.id, name, sum(price) FROM owners o JOIN items ON owner = o.id GROUP BY o.id, name;

-- Subqueries become joins when there are many calls. An owner without items still counts zero.
EXPLAIN (COSTS OFF) SELECT id FROM owners o WHERE (SELECT count(price) FROM items WHERE owner = o.id) = 0;
SELECT count(*) FROM owners o WHERE (SELECT count(price) FROM items WHERE owner = o.id) = 0;
EXPLAIN (COSTS OFF) SELECT (SELECT sum(price) FROM items WHERE owner = o.id) FROM owners o WHERE id = 9;
SELECT count(*) FROM owners WHERE id NOT IN (SELECT owner FROM items);
SELECT count(*) FROM owners WHERE id NOT IN (SELECT kind FROM items);

-- No error comes from a row or a branch that is not reached, and volatile calls stay where they are.
SELECT CASE WHEN false THEN 1 / 0 ELSE 1 END, coalesce(1, 1 / 0), false AND 1 / 0 = 1;
SELECT 1 / 0 FROM items WHERE id < 0;
SELECT sum((SELECT sum(100 / kind) FROM items WHERE kind = o.city)) FROM owners o WHERE city = 5 AND id < 200;
CREATE SEQUENCE counter;
SELECT n, n FROM (SELECT nextval('counter') n FROM owners WHERE id < 4) s WHERE n > 1;
SELECT city, nextval('counter') FROM owners WHERE id < 4 ORDER BY city DESC;

-- EXPLAIN's other forms.
EXPLAIN (VERBOSE, COSTS OFF) SELECT kind + 1 FROM items WHERE price > (SELECT avg(price) FROM items);
EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF, SUMMARY OFF, BUFFERS OFF) SELECT * FROM items WHERE owner IN (1, 2) AND kind < 5;
EXPLAIN (FORMAT JSON, COSTS OFF) UPDATE owners SET city = 1 WHERE id = 1;
