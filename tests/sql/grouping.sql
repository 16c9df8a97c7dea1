CREATE TABLE s (id int PRIMARY KEY, region text, kind text, n int);
INSERT INTO s VALUES (1, 'e', 'x', 1), (2, 'e', 'y', 2), (3, 'w', 'x', 4), (4, 'w', 'x', 4);
SELECT region, sum(n), count(DISTINCT n), sum(n) FILTER (WHERE kind = 'x')
    FROM s GROUP BY 1 HAVING min(n) > 0 ORDER BY sum(n) DESC;
SELECT (n % 2) + 1, string_agg(kind, ',' ORDER BY id DESC) FROM s GROUP BY n % 2 ORDER BY 1;
SELECT count(*), sum(n) FROM s WHERE false;
SELECT 1 FROM s HAVING true;
SELECT id, region FROM s GROUP BY id ORDER BY id LIMIT 1;
SELECT kind FROM s GROUP BY region;
SELECT sum(count(*)) FROM s;
SELECT 1 FROM s WHERE sum(n) > 0;
SELECT sum(n) FROM s GROUP BY 1;
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY n), mode() WITHIN GROUP (ORDER BY kind),
    rank(3) WITHIN GROUP (ORDER BY n) FROM s;
SELECT sum() WITHIN GROUP (ORDER BY n) FROM s;

-- Grouping sets.
SELECT region, kind, grouping(region, kind), sum(n) FROM s GROUP BY ROLLUP (region, kind) ORDER BY 1, 2;
SELECT count(*) FROM (SELECT FROM s GROUP BY CUBE (region, kind)) c;
SELECT region, kind, count(*) FROM s GROUP BY GROUPING SETS (region, (kind), ()) HAVING region IS NULL ORDER BY 2;
SELECT count(*) FROM s WHERE false GROUP BY GROUPING SETS ((), region, ());
SELECT region FROM s GROUP BY DISTINCT ROLLUP (region), ROLLUP (region) ORDER BY 1;
SELECT grouping(n) FROM s GROUP BY region;

-- DISTINCT and limits.
SELECT DISTINCT region, n / 4 FROM s ORDER BY n / 4;
SELECT DISTINCT region FROM s ORDER BY n;
SELECT DISTINCT ON (region) region, id FROM s ORDER BY region, id DESC;
SELECT DISTINCT ON (region) id FROM s ORDER BY id;
SELECT n FROM s ORDER BY n DESC FETCH FIRST 1 ROW WITH TIES;
SELECT id FROM s ORDER BY id USING > LIMIT ALL OFFSET 3;
SELECT id FROM s LIMIT n;

-- Set-returning functions in the select list.
SELECT generate_series(1, 3), generate_series(5, 6);
SELECT generate_series(1, generate_series(1, 2));
SELECT region, generate_series(1, count(*)) FROM s GROUP BY region ORDER BY region DESC LIMIT 3;
SELECT unnest(ARRAY[1, 1, 2]) AS x, count(*) FROM s GROUP BY x ORDER BY x;
SELECT 1 WHERE generate_series(1, 2) = 1;
SELECT CASE WHEN true THEN generate_series(1, 2) END;
