CREATE TABLE edge (source int, target int);
--> CREATE TABLE
INSERT INTO edge VALUES (1, 2), (1, 3), (2, 4), (4, 1);
--> INSERT 0 4
WITH a (n) AS (SELECT 1), b AS (SELECT n + 1 AS n FROM a) SELECT * FROM a, b;
--> [n|n]
--> 1|2
WITH a AS NOT MATERIALIZED (SELECT * FROM edge) SELECT count(*) FROM a x JOIN a y ON x.target = y.source;
--> [count]
--> 4
WITH a AS (SELECT random() AS r) SELECT x.r = y.r FROM a x, a y;
--> [?column?]
--> t
WITH edge AS (SELECT count(*) FROM edge) TABLE edge;
--> [count]
--> 4
WITH a AS (TABLE b), b AS (SELECT 1) TABLE a;
--> ERROR 42P01: relation "b" does not exist
--> DETAIL: There is a WITH item named "b", but it cannot be referenced from this part of the query.
WITH a AS (SELECT 1), a AS (SELECT 2) TABLE a;
--> ERROR 42712: WITH query name "a" specified more than once

-- A CTE that uses an outer column is computed again for each outer row.
SELECT (WITH c AS (SELECT n * 2 AS d) SELECT (SELECT d FROM c)) FROM generate_series(1, 3) n ORDER BY n;
--> [d]
--> 2
--> 4
--> 6
SELECT (WITH c AS MATERIALIZED (SELECT n * 2 AS d) SELECT x.d + y.d FROM c x, c y)
    FROM generate_series(1, 3) n ORDER BY n;
--> [?column?]
--> 4
--> 8
--> 12

-- Recursion.
WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 100) SELECT sum(n) FROM c;
--> [sum]
--> 5050
WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT n FROM c LIMIT 2;
--> [n]
--> 1
--> 2
WITH RECURSIVE total AS (SELECT count(*) FROM reach), reach (n) AS (SELECT 2 UNION SELECT target
    FROM edge JOIN reach ON source = n) TABLE total;
--> [count]
--> 4
WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT target FROM edge, r WHERE source = n)
    SEARCH DEPTH FIRST BY n SET place CYCLE n SET looped USING path SELECT n, looped, path FROM r ORDER BY place;
--> [n|looped|path]
--> 1|f|{(1)}
--> 2|f|{(1),(2)}
--> 4|f|{(1),(2),(4)}
--> 1|t|{(1),(2),(4),(1)}
--> 3|f|{(1),(3)}
WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT target FROM edge, r WHERE source = n AND target > 1)
    SEARCH BREADTH FIRST BY n SET place SELECT * FROM r ORDER BY place;
--> [n|place]
--> 1|(0,1)
--> 2|(1,2)
--> 3|(1,3)
--> 4|(2,4)
WITH RECURSIVE c (n) AS (SELECT n FROM c) TABLE c;
--> ERROR 42P19: recursive query "c" does not have the form non-recursive-term UNION [ALL] recursive-term
WITH RECURSIVE c (n) AS (SELECT 1 UNION SELECT (SELECT n FROM c)) TABLE c;
--> ERROR 42P19: recursive reference to query "c" must not appear within a subquery
WITH RECURSIVE c (n) AS (SELECT 1 UNION SELECT x.n FROM c x, c y) TABLE c;
--> ERROR 42P19: recursive reference to query "c" must not appear more than once
WITH RECURSIVE c (n) AS (SELECT 1 UNION SELECT n + 0.5 FROM c) TABLE c;
--> ERROR 42804: recursive query "c" column 1 has type integer in non-recursive term but type numeric overall

-- Changes run to their end, and the rest of the statement does not see them.
CREATE TABLE moved (source int, target int);
--> CREATE TABLE
WITH gone AS (DELETE FROM edge WHERE source = 1 RETURNING *) INSERT INTO moved TABLE gone;
--> INSERT 0 2
WITH added AS (INSERT INTO moved VALUES (9, 9)) SELECT count(*) FROM moved;
--> [count]
--> 2
TABLE moved ORDER BY 1, 2;
--> [source|target]
--> 1|2
--> 1|3
--> 9|9
WITH added AS (INSERT INTO moved VALUES (9, 9)) TABLE added;
--> ERROR 0A000: WITH query "added" does not have a RETURNING clause
SELECT * FROM (WITH gone AS (DELETE FROM edge RETURNING *) TABLE gone) s;
--> ERROR 0A000: WITH clause containing a data-modifying statement must be at the top level

CREATE VIEW searched AS
WITH RECURSIVE walk (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM walk WHERE n < 3) SEARCH DEPTH FIRST BY n SET path
SELECT n FROM walk;
--> CREATE VIEW
SELECT pg_get_viewdef('searched');
--> [pg_get_viewdef]
-->  WITH RECURSIVE walk(n) AS (
-->          SELECT 1 AS "?column?"
-->         UNION ALL
-->          SELECT (walk_1.n + 1)
-->            FROM walk walk_1
-->           WHERE (walk_1.n < 3)
-->         ) SEARCH DEPTH FIRST BY n SET path
-->  SELECT n
-->    FROM walk;

-- An outer reference within a WITH query does not move an aggregate that reads the query to the outer level.
SELECT n FROM generate_series(1, 3) n
WHERE 4 = (WITH up_to AS NOT MATERIALIZED (SELECT generate_series(1, n))
           SELECT sum((SELECT count(*) FROM up_to)) FROM up_to);
--> [n]
--> 2

-- Rows that come one at a time are gathered, also on disk and for a reader that lags.
SET work_mem = '64kB';
--> SET
WITH RECURSIVE c (n, word) AS (SELECT 1, 'first' UNION ALL SELECT n + 1, nullif(repeat('x', n % 40), '') FROM c WHERE n < 9000)
SELECT count(*), count(b.word), sum(a.n * length(b.word)) FROM (SELECT n FROM c LIMIT 700) a JOIN c b ON b.n % 700 = a.n % 700;
--> [count|count|sum]
--> 9000|8776|61287005
RESET work_mem;
--> RESET
