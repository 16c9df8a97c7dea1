CREATE TABLE t (id int, marks int[], doc jsonb);
--> CREATE TABLE
INSERT INTO t VALUES (1, '{3,4}', '[1]'), (2, '{}', '[]'), (3, NULL, NULL), (4, '{5,NULL,7}', '[2,3]'), (5, '{1}', '7');
--> INSERT 0 5
SELECT id, m, n FROM t, unnest(marks) WITH ORDINALITY u (m, n);
--> [id|m|n]
--> 1|3|1
--> 1|4|2
--> 4|5|1
--> 4|NULL|2
--> 4|7|3
--> 5|1|1
SELECT id, m FROM t LEFT JOIN unnest(marks) m ON m > 3;
--> [id|m]
--> 1|4
--> 2|NULL
--> 3|NULL
--> 4|5
--> 4|7
--> 5|NULL
SELECT id, m FROM t, unnest(marks) m WHERE m > id + 1;
--> [id|m]
--> 1|3
--> 1|4
--> 4|7
SELECT id FROM t WHERE EXISTS (SELECT FROM unnest(marks) m WHERE m > 4);
--> [id]
--> 4
SELECT id FROM t WHERE NOT EXISTS (SELECT FROM unnest(marks) m WHERE m > 3);
--> [id]
--> 2
--> 3
--> 5
SELECT id, a, b FROM t, ROWS FROM (unnest(marks), generate_series(2, id)) r (a, b) WHERE id IN (1, 3);
--> [id|a|b]
--> 1|3|NULL
--> 1|4|NULL
--> 3|NULL|2
--> 3|NULL|3
-- A row that is never reached raises no error, in a call or in its argument.
SELECT id, e FROM t, jsonb_array_elements(doc) e LIMIT 3;
--> [id|e]
--> 1|1
--> 4|2
--> 4|3
SELECT id, g FROM t, generate_series(1, 4 / (5 - id)) g LIMIT 2;
--> [id|g]
--> 1|1
--> 2|1
SELECT count(e) FROM t, jsonb_array_elements(doc) e;
--> ERROR 22023: cannot extract elements from a scalar
SELECT count(g) FROM (SELECT generate_series(1, 4 / (5 - id)) g FROM t) s;
--> ERROR 22012: division by zero
-- Across batches and workers.
CREATE TABLE many AS SELECT n, ARRAY[n, -n, 1] AS marks FROM generate_series(1, 40000) n;
--> SELECT 40000
SELECT count(*), sum(m), sum(n::bigint * place) FROM many, unnest(marks) WITH ORDINALITY u (m, place);
--> [count|sum|sum]
--> 120000|40000|4800120000
SELECT count(*), sum(m) FROM (SELECT unnest(marks) m FROM many) s;
--> [count|sum]
--> 120000|40000
SELECT count(*), sum(g) FROM many, generate_series(1, n) g WHERE n BETWEEN 4999 AND 5001;
--> [count|sum]
--> 15000|37507501
-- Equal numerics make one group, whatever their form.
SELECT x::float8, count(*) FROM (VALUES (1), (1.00), (1e30), (1000000000000000000000000000000.0), ('NaN'), (NULL), (0.10), (0.1)) v (x) GROUP BY x ORDER BY x;
--> [x|count]
--> 0.1|2
--> 1|2
--> 1e+30|2
--> NaN|1
--> NULL|1

-- A function in FROM is called again only if its arguments come from outer rows.
CREATE SEQUENCE calls;
--> CREATE SEQUENCE
CREATE FUNCTION counted(int) RETURNS SETOF bigint LANGUAGE sql AS $$ SELECT nextval('calls') $$;
--> CREATE FUNCTION
SELECT n, fixed, varying FROM generate_series(1, 3) n, ROWS FROM (counted(0), counted(n)) f(fixed, varying);
--> [n|fixed|varying]
--> 1|1|2
--> 2|1|3
--> 3|1|4
SELECT n, (SELECT drawn + n * 100 FROM nextval('calls') drawn) FROM generate_series(1, 3) n;
--> [n|?column?]
--> 1|105
--> 2|205
--> 3|305
SELECT * FROM (VALUES (ROW(1, 2, 3))) v(r), coalesce(r) AS c(a int, b int);
--> ERROR 42804: function return row and query-specified return row do not match
--> DETAIL: Returned row contains 3 attributes, but query expects 2.
