CREATE TABLE t (a int, b int);
INSERT INTO t VALUES (1, 10), (2, 20), (3, NULL);
SELECT a, (SELECT max(b) FROM t i WHERE i.a < t.a), (SELECT count(*) FROM t i WHERE i.a < t.a) FROM t ORDER BY a;
SELECT (SELECT a FROM t);
SELECT (SELECT a, b FROM t);
SELECT a FROM t WHERE NOT EXISTS (SELECT FROM t i WHERE i.a = t.a + 1);
SELECT a, a * 10 IN (SELECT b FROM t), a * 10 NOT IN (SELECT b FROM t WHERE b > 10) FROM t ORDER BY a;
SELECT 25 > ALL (SELECT b FROM t), 5 > ALL (SELECT b FROM t), 5 > ALL (SELECT b FROM t WHERE false);
SELECT (1, 10) IN (SELECT a, b FROM t), (3, 30) IN (SELECT a, b FROM t), (4, 30) IN (SELECT a, b FROM t);
SELECT (2, 20) = (SELECT a, b FROM t WHERE a = 2), (2, 20) < (SELECT a, b FROM t WHERE false);
SELECT 1 IN (SELECT a, b FROM t);
SELECT a, ARRAY(SELECT i.a FROM t i WHERE i.a > t.a ORDER BY 1 DESC) FROM t ORDER BY a;

-- A column reaches through every level between.
SELECT (SELECT (SELECT x FROM (SELECT t.a + i.a AS x) s) FROM t i WHERE i.a = 1) FROM t ORDER BY a;

-- An aggregate of outer columns belongs to the outer query.
SELECT (SELECT sum(t.a)) FROM t;
SELECT a FROM t GROUP BY a HAVING EXISTS (SELECT FROM t i WHERE i.b = max(t.b)) ORDER BY a;
SELECT a FROM t WHERE a = (SELECT max(t.a));
SELECT (SELECT t.b) FROM t GROUP BY a;
