-- A join that runs again keeps its table only for as long as the rows in it would be the same.
CREATE TABLE edge AS SELECT g AS source, g + 1 AS target FROM generate_series(1, 60) g;
--> SELECT 60
CREATE TABLE node AS SELECT g AS id, g % 4 AS kind FROM generate_series(1, 40) g;
--> SELECT 40
SET enable_mergejoin = off;
--> SET
WITH RECURSIVE walk(n) AS (SELECT 1 UNION ALL SELECT target FROM walk LEFT JOIN edge ON source = n WHERE n IS NOT NULL)
SELECT count(*), sum(n) FROM walk;
--> [count|sum]
--> 62|1891
WITH RECURSIVE walk(n) AS (SELECT 1 UNION ALL SELECT target FROM edge JOIN walk ON source = n)
SELECT count(*), sum(n) FROM walk;
--> [count|sum]
--> 61|1891
SELECT g, (SELECT count(*) || '/' || count(id) || '/' || count(source)
           FROM (SELECT * FROM edge WHERE source > g * 9 OFFSET 0) e FULL JOIN node ON id = source)
FROM generate_series(1, 5) g;
--> [g|?column?]
--> 1|60/40/51
--> 2|60/40/42
--> 3|60/40/33
--> 4|60/40/24
--> 5|55/40/15
SELECT g, (SELECT sum(id) FROM edge JOIN (SELECT * FROM node WHERE kind = g / 3 OFFSET 0) n ON id = source WHERE target > g)
FROM generate_series(0, 8) g;
--> [g|sum]
--> 0|220
--> 1|220
--> 2|220
--> 3|189
--> 4|189
--> 5|189
--> 6|198
--> 7|192
--> 8|192
SELECT g, (WITH some_nodes AS MATERIALIZED (SELECT * FROM node WHERE kind = g)
           SELECT sum(id) FROM edge JOIN some_nodes ON id = source)
FROM generate_series(0, 3) g;
--> [g|sum]
--> 0|220
--> 1|190
--> 2|200
--> 3|210
