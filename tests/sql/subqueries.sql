CREATE TABLE t (a int, b int);
--> CREATE TABLE
INSERT INTO t VALUES (1, 10), (2, 20), (3, NULL);
--> INSERT 0 3
SELECT a, (SELECT max(b) FROM t i WHERE i.a < t.a), (SELECT count(*) FROM t i WHERE i.a < t.a) FROM t ORDER BY a;
--> [a|max|count]
--> 1|NULL|0
--> 2|10|1
--> 3|20|2
SELECT (SELECT a FROM t);
--> ERROR 21000: more than one row returned by a subquery used as an expression
SELECT (SELECT a, b FROM t);
--> ERROR 42601: subquery must return only one column
SELECT a FROM t WHERE NOT EXISTS (SELECT FROM t i WHERE i.a = t.a + 1);
--> [a]
--> 3
SELECT a, a * 10 IN (SELECT b FROM t), a * 10 NOT IN (SELECT b FROM t WHERE b > 10) FROM t ORDER BY a;
--> [a|?column?|?column?]
--> 1|t|t
--> 2|t|f
--> 3|NULL|t
SELECT 25 > ALL (SELECT b FROM t), 5 > ALL (SELECT b FROM t), 5 > ALL (SELECT b FROM t WHERE false);
--> [?column?|?column?|?column?]
--> NULL|f|t
SELECT (1, 10) IN (SELECT a, b FROM t), (3, 30) IN (SELECT a, b FROM t), (4, 30) IN (SELECT a, b FROM t);
--> [?column?|?column?|?column?]
--> t|NULL|f
SELECT (2, 20) = (SELECT a, b FROM t WHERE a = 2), (2, 20) < (SELECT a, b FROM t WHERE false);
--> [?column?|?column?]
--> t|NULL
SELECT 1 IN (SELECT a, b FROM t);
--> ERROR 42601: subquery has too many columns
SELECT a, ARRAY(SELECT i.a FROM t i WHERE i.a > t.a ORDER BY 1 DESC) FROM t ORDER BY a;
--> [a|array]
--> 1|{3,2}
--> 2|{3}
--> 3|{}

-- A column reaches through every level between.
SELECT (SELECT (SELECT x FROM (SELECT t.a + i.a AS x) s) FROM t i WHERE i.a = 1) FROM t ORDER BY a;
--> [x]
--> 2
--> 3
--> 4

-- An aggregate of outer columns belongs to the outer query.
SELECT (SELECT sum(t.a)) FROM t;
--> [sum]
--> 6
SELECT a FROM t GROUP BY a HAVING EXISTS (SELECT FROM t i WHERE i.b = max(t.b)) ORDER BY a;
--> [a]
--> 1
--> 2
SELECT a FROM t WHERE a = (SELECT max(t.a));
--> ERROR 42803: aggregate functions are not allowed in WHERE
SELECT (SELECT t.b) FROM t GROUP BY a;
--> ERROR 42803: subquery uses ungrouped column "t.b" from outer query
