CREATE TABLE edge (source int, target int);
INSERT INTO edge VALUES (1, 2), (1, 3), (2, 4), (4, 1);
WITH a (n) AS (SELECT 1), b AS (SELECT n + 1 AS n FROM a) SELECT * FROM a, b;
WITH a AS NOT MATERIALIZED (SELECT * FROM edge) SELECT count(*) FROM a x JOIN a y ON x.target = y.source;
WITH a AS (SELECT random() AS r) SELECT x.r = y.r FROM a x, a y;
WITH edge AS (SELECT count(*) FROM edge) TABLE edge;
WITH a AS (TABLE b), b AS (SELECT 1) TABLE a;
WITH a AS (SELECT 1), a AS (SELECT 2) TABLE a;

-- A CTE that uses an outer column is computed again for each outer row.
SELECT (WITH c AS (SELECT n * 2 AS d) SELECT (SELECT d FROM c)) FROM generate_series(1, 3) n ORDER BY n;
SELECT (WITH c AS MATERIALIZED (SELECT n * 2 AS d) SELECT x.d + y.d FROM c x, c y)
    FROM generate_series(1, 3) n ORDER BY n;

-- Recursion.
WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 100) SELECT sum(n) FROM c;
WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT n FROM c LIMIT 2;
WITH RECURSIVE total AS (SELECT count(*) FROM reach), reach (n) AS (SELECT 2 UNION SELECT target
    FROM edge JOIN reach ON source = n) TABLE total;
WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT target FROM edge, r WHERE source = n)
    SEARCH DEPTH FIRST BY n SET place CYCLE n SET looped USING path SELECT n, looped, path FROM r ORDER BY place;
WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT target FROM edge, r WHERE source = n AND target > 1)
    SEARCH BREADTH FIRST BY n SET place SELECT * FROM r ORDER BY place;
WITH RECURSIVE c (n) AS (SELECT n FROM c) TABLE c;
WITH RECURSIVE c (n) AS (SELECT 1 UNION SELECT (SELECT n FROM c)) TABLE c;
WITH RECURSIVE c (n) AS (SELECT 1 UNION SELECT x.n FROM c x, c y) TABLE c;
WITH RECURSIVE c (n) AS (SELECT 1 UNION SELECT n + 0.5 FROM c) TABLE c;

-- Changes run to their end, and the rest of the statement does not see them.
CREATE TABLE moved (source int, target int);
WITH gone AS (DELETE FROM edge WHERE source = 1 RETURNING *) INSERT INTO moved TABLE gone;
WITH added AS (INSERT INTO moved VALUES (9, 9)) SELECT count(*) FROM moved;
TABLE moved ORDER BY 1, 2;
WITH added AS (INSERT INTO moved VALUES (9, 9)) TABLE added;
SELECT * FROM (WITH gone AS (DELETE FROM edge RETURNING *) TABLE gone) s;
