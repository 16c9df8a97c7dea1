CREATE TABLE s (id int PRIMARY KEY, region text, kind text, n int);
--> CREATE TABLE
INSERT INTO s VALUES (1, 'e', 'x', 1), (2, 'e', 'y', 2), (3, 'w', 'x', 4), (4, 'w', 'x', 4);
--> INSERT 0 4
SELECT region, sum(n), count(DISTINCT n), sum(n) FILTER (WHERE kind = 'x')
    FROM s GROUP BY 1 HAVING min(n) > 0 ORDER BY sum(n) DESC;
--> [region|sum|count|sum]
--> w|8|1|8
--> e|3|2|1
SELECT (n % 2) + 1, string_agg(kind, ',' ORDER BY id DESC) FROM s GROUP BY n % 2 ORDER BY 1;
--> [?column?|string_agg]
--> 1|x,x,y
--> 2|x
SELECT count(*), sum(n) FROM s WHERE false;
--> [count|sum]
--> 0|NULL
SELECT 1 FROM s HAVING true;
--> [?column?]
--> 1
SELECT id, region FROM s GROUP BY id ORDER BY id LIMIT 1;
--> [id|region]
--> 1|e
SELECT kind FROM s GROUP BY region;
--> ERROR 42803: column "s.kind" must appear in the GROUP BY clause or be used in an aggregate function
SELECT sum(count(*)) FROM s;
--> ERROR 42803: aggregate function calls cannot be nested
SELECT 1 FROM s WHERE sum(n) > 0;
--> ERROR 42803: aggregate functions are not allowed in WHERE
SELECT sum(n) FROM s GROUP BY 1;
--> ERROR 42803: aggregate functions are not allowed in GROUP BY
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY n), mode() WITHIN GROUP (ORDER BY kind),
    rank(3) WITHIN GROUP (ORDER BY n) FROM s;
--> [percentile_cont|mode|rank]
--> 3|x|3
SELECT sum() WITHIN GROUP (ORDER BY n) FROM s;
--> ERROR 42809: sum is not an ordered-set aggregate, so it cannot have WITHIN GROUP

-- Grouping sets.
SELECT region, kind, grouping(region, kind), sum(n) FROM s GROUP BY ROLLUP (region, kind) ORDER BY 1, 2;
--> [region|kind|grouping|sum]
--> e|x|0|1
--> e|y|0|2
--> e|NULL|1|3
--> w|x|0|8
--> w|NULL|1|8
--> NULL|NULL|3|11
SELECT count(*) FROM (SELECT FROM s GROUP BY CUBE (region, kind)) c;
--> [count]
--> 8
SELECT region, kind, count(*) FROM s GROUP BY GROUPING SETS (region, (kind), ()) HAVING region IS NULL ORDER BY 2;
--> [region|kind|count]
--> NULL|x|3
--> NULL|y|1
--> NULL|NULL|4
SELECT count(*) FROM s WHERE false GROUP BY GROUPING SETS ((), region, ());
--> [count]
--> 0
--> 0
SELECT region FROM s GROUP BY DISTINCT ROLLUP (region), ROLLUP (region) ORDER BY 1;
--> [region]
--> e
--> w
--> NULL
SELECT grouping(n) FROM s GROUP BY region;
--> ERROR 42803: arguments to GROUPING must be grouping expressions of the associated query level

-- DISTINCT and limits.
SELECT DISTINCT region, n / 4 FROM s ORDER BY n / 4;
--> [region|?column?]
--> e|0
--> w|1
SELECT DISTINCT region FROM s ORDER BY n;
--> ERROR 42P10: for SELECT DISTINCT, ORDER BY expressions must appear in select list
SELECT DISTINCT ON (region) region, id FROM s ORDER BY region, id DESC;
--> [region|id]
--> e|2
--> w|4
SELECT DISTINCT ON (region) id FROM s ORDER BY id;
--> ERROR 42P10: SELECT DISTINCT ON expressions must match initial ORDER BY expressions
SELECT n FROM s ORDER BY n DESC FETCH FIRST 1 ROW WITH TIES;
--> [n]
--> 4
--> 4
SELECT id FROM s ORDER BY id USING > LIMIT ALL OFFSET 3;
--> [id]
--> 1
SELECT id FROM s LIMIT n;
--> ERROR 42P10: argument of LIMIT must not contain variables

-- Set-returning functions in the select list.
SELECT generate_series(1, 3), generate_series(5, 6);
--> [generate_series|generate_series]
--> 1|5
--> 2|6
--> 3|NULL
SELECT generate_series(1, generate_series(1, 2));
--> [generate_series]
--> 1
--> 1
--> 2
SELECT region, generate_series(1, count(*)) FROM s GROUP BY region ORDER BY region DESC LIMIT 3;
--> [region|generate_series]
--> w|1
--> w|2
--> e|1
SELECT unnest(ARRAY[1, 1, 2]) AS x, count(*) FROM s GROUP BY x ORDER BY x;
--> [x|count]
--> 1|8
--> 2|4
SELECT 1 WHERE generate_series(1, 2) = 1;
--> ERROR 0A000: set-returning functions are not allowed in WHERE
SELECT CASE WHEN true THEN generate_series(1, 2) END;
--> ERROR 0A000: set-returning functions are not allowed in CASE

-- Two results with one value are two keys.
SELECT g AS a, g AS b FROM generate_series(1, 2) g GROUP BY a, ROLLUP (b) ORDER BY 1, 2;
--> [a|b]
--> 1|1
--> 1|NULL
--> 2|2
--> 2|NULL
SELECT g + 1 AS a, g + 1 AS b, (g + 1) * 2, grouping(g + 1) FROM generate_series(1, 1) g GROUP BY CUBE (b, a) ORDER BY 1, 4;
--> [a|b|?column?|grouping]
--> 2|2|4|0
--> 2|NULL|4|1
--> NULL|2|NULL|0
--> NULL|NULL|NULL|1
SELECT count(*) FROM (SELECT random() AS a, random() AS b FROM generate_series(1, 3) GROUP BY a, b) s WHERE a = b;
--> [count]
--> 0
SELECT 1 AS one FROM generate_series(0, 1) g WHERE 1 / g = 1 HAVING 1 < 2;
--> [one]
--> 1
SELECT string_agg(DISTINCT v, ',' ORDER BY v) FROM (VALUES ('b'::varchar), ('a')) t (v);
--> [string_agg]
--> a,b
SELECT string_agg(DISTINCT v::text, ',' ORDER BY v) FROM (VALUES ('b'::varchar), ('a')) t (v);
--> ERROR 42P10: in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list

-- A key that is a conjunction is found inside a longer one.
SELECT g BETWEEN 1 AND 2 AND count(*) > 1 FROM generate_series(1, 3) g GROUP BY g BETWEEN 1 AND 2
HAVING count(*) > 0 AND g BETWEEN 1 AND 2;
--> [?column?]
--> t
SELECT array_agg(DISTINCT (SELECT g % 2) ORDER BY (SELECT g % 2) DESC) FROM generate_series(1, 3) g;
--> [array_agg]
--> {1,0}
