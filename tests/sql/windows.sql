CREATE TABLE w (id int, p text, v int);
--> CREATE TABLE
INSERT INTO w VALUES (1, 'a', 10), (2, 'a', 10), (3, 'a', 30), (4, 'b', 5), (5, 'b', NULL);
--> INSERT 0 5
SELECT id, rank() OVER o, sum(v) OVER o, count(*) OVER () FROM w WINDOW o AS (PARTITION BY p ORDER BY v) ORDER BY id;
--> [id|rank|sum|count]
--> 1|1|20|5
--> 2|1|20|5
--> 3|3|50|5
--> 4|1|5|5
--> 5|2|5|5
SELECT id, lag(v, 1, -1) OVER (b ORDER BY id), count(*) FILTER (WHERE v > 5) OVER b FROM w
    WINDOW b AS (PARTITION BY p) ORDER BY id;
--> [id|lag|count]
--> 1|-1|3
--> 2|10|3
--> 3|10|3
--> 4|-1|0
--> 5|5|0
SELECT id, sum(v) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE CURRENT ROW) FROM w ORDER BY id;
--> [id|sum]
--> 1|10
--> 2|40
--> 3|15
--> 4|30
--> 5|5
SELECT id, count(*) OVER (ORDER BY v DESC RANGE BETWEEN 5 PRECEDING AND CURRENT ROW),
    count(*) OVER (ORDER BY v GROUPS 1 PRECEDING) FROM w ORDER BY id;
--> [id|count|count]
--> 1|2|3
--> 2|2|3
--> 3|1|3
--> 4|3|1
--> 5|1|2
SELECT count(*) OVER (ORDER BY date '2020-01-01' + id RANGE '2 days' PRECEDING) FROM w ORDER BY id;
--> [count]
--> 1
--> 2
--> 3
--> 3
--> 3
SELECT p, sum(sum(v)) OVER (ORDER BY p) FROM w GROUP BY p ORDER BY p;
--> [p|sum]
--> a|50
--> b|55
SELECT DISTINCT dense_rank() OVER (ORDER BY p) FROM w ORDER BY dense_rank() OVER (ORDER BY p);
--> [dense_rank]
--> 1
--> 2
SELECT rank() FROM w;
--> ERROR 42809: window function rank requires an OVER clause
SELECT 1 FROM w WHERE rank() OVER () = 1;
--> ERROR 42P20: window functions are not allowed in WHERE
SELECT rank() OVER missing FROM w;
--> ERROR 42704: window "missing" does not exist
SELECT rank() OVER (o ORDER BY id) FROM w WINDOW o AS (ORDER BY v);
--> ERROR 42P20: cannot override ORDER BY clause of window "o"
SELECT count(*) OVER (ORDER BY p RANGE 1 PRECEDING) FROM w;
--> ERROR 0A000: RANGE with offset PRECEDING/FOLLOWING is not supported for column type text
SELECT count(*) OVER (ROWS v PRECEDING) FROM w;
--> ERROR 42P10: argument of ROWS must not contain variables

-- A user's aggregate takes rows out of a moving frame with its inverse, and starts again where that gives up.
CREATE FUNCTION came(text, int) RETURNS text STRICT LANGUAGE sql RETURN $1 || '+' || $2;
--> CREATE FUNCTION
CREATE FUNCTION went(text, int) RETURNS text STRICT LANGUAGE sql RETURN $1 || '-' || nullif($2, 4);
--> CREATE FUNCTION
CREATE AGGREGATE history(int) (stype = text, sfunc = came, initcond = 'plain', mstype = text, msfunc = came, minvfunc = went, minitcond = 'moving');
--> CREATE AGGREGATE
SELECT history(nullif(g, 2)) OVER (ORDER BY g ROWS 2 PRECEDING), history(g) OVER (ORDER BY g) FROM generate_series(1, 8) g;
--> [history|history]
--> moving+1|plain+1
--> moving+1|plain+1+2
--> moving+1+3|plain+1+2+3
--> moving+1+3-1+4|plain+1+2+3+4
--> moving+1+3-1+4+5|plain+1+2+3+4+5
--> moving+1+3-1+4+5-3+6|plain+1+2+3+4+5+6
--> moving+5+6+7|plain+1+2+3+4+5+6+7
--> moving+5+6+7-5+8|plain+1+2+3+4+5+6+7+8
-- A bound on a rank stops the window's input early, unless a call needs the later rows.
CREATE TABLE scores AS SELECT n AS id, n / 3 AS points FROM generate_series(1, 9) n;
--> SELECT 9
EXPLAIN (COSTS OFF) SELECT id FROM (SELECT id, row_number() OVER (ORDER BY id DESC) AS n FROM scores) s WHERE n <= 2;
--> [QUERY PLAN]
--> WindowAgg
-->   Order Key: id DESC
-->   Filter: (row_number() OVER (?) <= 2)
-->   ->  Limit
-->         ->  Sort
-->               Sort Key: id DESC
-->               ->  Seq Scan on scores
SELECT id, n FROM (SELECT id, row_number() OVER (ORDER BY id DESC) AS n FROM scores) s WHERE n BETWEEN 2 AND 3;
--> [id|n]
--> 8|2
--> 7|3
SELECT array_agg(id ORDER BY id), max(dense) FROM (SELECT id, rank() OVER w AS n, dense_rank() OVER w AS dense FROM scores WINDOW w AS (ORDER BY points)) s WHERE 3 >= n;
--> [array_agg|max]
--> {1,2,3,4,5}|2
SELECT count(*) FROM (SELECT dense_rank() OVER (ORDER BY points) AS n FROM scores) s WHERE n <= 3;
--> [count]
--> 8
SELECT count(*) FROM (SELECT rank() OVER () AS n FROM scores) s WHERE n = 1;
--> [count]
--> 9
SELECT count(*) FROM (SELECT row_number() OVER (PARTITION BY points) AS n FROM scores) s WHERE n = 1;
--> [count]
--> 4
SELECT id, next FROM (SELECT id, row_number() OVER w AS n, lead(id) OVER w AS next FROM scores WINDOW w AS (ORDER BY id)) s WHERE n = 1;
--> [id|next]
--> 1|2
SELECT count(*) FROM (SELECT row_number() OVER () AS n FROM scores) s WHERE n < -1;
--> [count]
--> 0
SET plan_cache_mode = force_generic_plan;
--> SET
PREPARE best(int) AS SELECT array_agg(id ORDER BY id) FROM (SELECT id, row_number() OVER (ORDER BY id DESC) AS n FROM scores) s WHERE n < $1;
--> PREPARE
EXECUTE best(3);
--> [array_agg]
--> {8,9}
EXECUTE best(-3);
--> [array_agg]
--> NULL
EXECUTE best(NULL);
--> [array_agg]
--> NULL
