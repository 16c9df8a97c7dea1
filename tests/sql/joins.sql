CREATE TABLE l (k int, a text);
CREATE TABLE r (k bigint, b text);
INSERT INTO l VALUES (1, 'a1'), (2, 'a2'), (NULL, 'an');
INSERT INTO r VALUES (2, 'b2'), (3, 'b3'), (NULL, 'bn');
SELECT * FROM l JOIN r ON l.k = r.k;
SELECT * FROM l LEFT JOIN r USING (k) ORDER BY a;
SELECT * FROM l RIGHT JOIN r USING (k) ORDER BY b;
SELECT k, l.k, r.k FROM l NATURAL FULL JOIN r ORDER BY a, b;
SELECT count(*) FROM l CROSS JOIN r;
SELECT j.k, a FROM l JOIN r USING (k) AS j;
SELECT j.x, j.b FROM (l JOIN r USING (k)) AS j (x);
SELECT l.k FROM (l JOIN r USING (k)) AS j;
SELECT 1 FROM l JOIN r USING (a);
SELECT 1 FROM l JOIN r USING (k, k);
SELECT 1 FROM l, r JOIN r r2 ON l.k = r2.k;

-- A constant on the far side of an outer join becomes NULL too.
SELECT a, one FROM l LEFT JOIN (SELECT k, 1 AS one FROM r) s USING (k) ORDER BY a;

-- LATERAL.
SELECT a, b FROM l, LATERAL (SELECT b FROM r WHERE r.k > l.k ORDER BY b LIMIT 1) s ORDER BY a;
SELECT a, n FROM l LEFT JOIN generate_series(1, l.k) n ON true ORDER BY a, n;
SELECT a, x, y FROM l, LATERAL (VALUES (k + 1)) v (x) JOIN LATERAL (SELECT x + k AS y) w ON true ORDER BY a;
SELECT 1 FROM l RIGHT JOIN LATERAL (SELECT l.k) s ON true;

-- Functions in FROM.
SELECT * FROM unnest(ARRAY['x', 'y']) WITH ORDINALITY;
SELECT * FROM unnest(ARRAY[1, 2], ARRAY['x']) AS u (n, s);
SELECT * FROM ROWS FROM (generate_series(1, 2), upper('a')) WITH ORDINALITY;
SELECT f FROM abs(-3) f;
SELECT * FROM abs(generate_series(1, 2));

-- TABLESAMPLE.
SELECT count(*) FROM l TABLESAMPLE BERNOULLI (100) REPEATABLE (1);
SELECT count(*) FROM l TABLESAMPLE SYSTEM (0);
SELECT 1 FROM l TABLESAMPLE missing (1);
