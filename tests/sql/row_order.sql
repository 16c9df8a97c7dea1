-- Calls that can see one another's effects run row by row, wherever they are in a statement.
CREATE SEQUENCE s;
--> CREATE SEQUENCE
CREATE TABLE t (id serial, a bigint, b bigint);
--> CREATE TABLE
INSERT INTO t (a, b) SELECT nextval('s'), nextval('s') FROM generate_series(1, 3) RETURNING *;
--> [id|a|b]
--> 1|1|2
--> 2|3|4
--> 3|5|6
INSERT INTO t (a) SELECT g FROM generate_series(1, 3) g RETURNING id, currval('t_id_seq');
--> [id|currval]
--> 4|4
--> 5|5
--> 6|6
INSERT INTO t (a) VALUES (currval('t_id_seq')), (currval('t_id_seq')) RETURNING id, a;
--> [id|a]
--> 7|6
--> 8|7
UPDATE t SET a = nextval('s'), b = currval('s') WHERE id < 4 RETURNING *;
--> [id|a|b]
--> 1|7|7
--> 2|8|8
--> 3|9|9
SELECT g, nextval('s') FROM generate_series(1, 4) g WHERE nextval('s') > 0;
--> [g|nextval]
--> 1|11
--> 2|13
--> 3|15
--> 4|17
SELECT n, currval('s') FROM (SELECT nextval('s') n FROM generate_series(1, 3)) q;
--> [n|currval]
--> 18|18
--> 19|19
--> 20|20
SELECT array_agg(nextval('s')), array_agg(currval('s')) FROM generate_series(1, 3);
--> [array_agg|array_agg]
--> {21,22,23}|{21,22,23}
SELECT nextval('s'), (SELECT currval('s') WHERE g > 0) FROM generate_series(1, 3) g;
--> [nextval|currval]
--> 24|24
--> 25|25
--> 26|26
SELECT set_config('app.n', g::text, true), current_setting('app.n') FROM generate_series(1, 3) g;
--> [set_config|current_setting]
--> 1|1
--> 2|2
--> 3|3
SELECT count(*) FROM (SELECT (SELECT nextval('s') WHERE g > 0) FROM generate_series(1, 50) g LIMIT 2) q WHERE nextval > 0;
--> [count]
--> 2
SELECT currval('s');
--> [currval]
--> 28

CREATE FUNCTION say(what text, n int) RETURNS int LANGUAGE plpgsql AS $$
BEGIN RAISE NOTICE '% %', what, n; RETURN n; END $$;
--> CREATE FUNCTION
SELECT sum(say('result', g)) FROM generate_series(1, 3) g WHERE say('filter', g) <> 2;
--> [sum]
--> NOTICE 00000: filter 1
--> NOTICE 00000: result 1
--> NOTICE 00000: filter 2
--> NOTICE 00000: filter 3
--> NOTICE 00000: result 3
--> 4

-- A volatile routine sees the rows that its statement has written so far.
CREATE TABLE seats (n bigint, other bigint);
--> CREATE TABLE
CREATE FUNCTION taken() RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN RETURN (SELECT count(*) FROM seats); END $$;
--> CREATE FUNCTION
INSERT INTO seats SELECT taken() FROM generate_series(1, 3) RETURNING n, taken();
--> [n|taken]
--> 0|1
--> 1|2
--> 2|3
INSERT INTO seats SELECT g FROM generate_series(10, 20) g WHERE taken() < 5;
--> INSERT 0 2
DELETE FROM seats WHERE taken() > 2;
--> DELETE 3
MERGE INTO seats USING generate_series(100, 102) g ON n = g WHEN NOT MATCHED THEN INSERT VALUES (g, taken()) RETURNING other;
--> [other]
--> 2
--> 3
--> 4
ALTER TABLE seats ALTER other SET DEFAULT taken();
--> ALTER TABLE
COPY seats (n) FROM STDIN;
200
201
\.
--> COPY 2
SELECT * FROM seats WHERE n >= 200;
--> [n|other]
--> 200|5
--> 201|6
ALTER TABLE seats ALTER other DROP DEFAULT, ADD CHECK (taken() < 9);
--> ALTER TABLE
INSERT INTO seats SELECT 0, 0 FROM generate_series(1, 5);
--> ERROR 23514: new row for relation "seats" violates check constraint "seats_check"
--> DETAIL: Failing row contains (0, 0).

-- The columns that one subquery sets come from one run of it.
UPDATE t SET (a, b) = (SELECT n::int, -n::int FROM (SELECT nextval('s') + t.id AS n) q) WHERE id < 4 RETURNING *;
--> [id|a|b]
--> 1|30|-30
--> 2|32|-32
--> 3|34|-34

-- A held cursor does not run its query again at commit.
BEGIN;
--> BEGIN
DECLARE held CURSOR WITH HOLD FOR SELECT nextval('s') FROM t JOIN generate_series(1, 3) g ON g = id;
--> DECLARE CURSOR
FETCH 2 FROM held;
--> [nextval]
--> 32
--> 33
COMMIT;
--> COMMIT
FETCH ALL FROM held;
--> [nextval]
--> 34

-- A volatile result is computed in its turn, even if nobody reads it. That of EXISTS is not.
SELECT setval('s', 100);
--> [setval]
--> 100
SELECT count(*) FROM (SELECT nextval('s') FROM generate_series(1, 5)) q;
--> [count]
--> 5
SELECT count(*) FROM (SELECT (SELECT nextval('s') WHERE g > 0) FROM generate_series(1, 5) g UNION ALL SELECT nextval('s')) q;
--> [count]
--> 6
SELECT EXISTS (SELECT nextval('s') FROM t);
--> [exists]
--> t
SELECT b, a FROM (SELECT nextval('s') AS a, nextval('s') AS skipped, nextval('s') AS b) q;
--> [b|a]
--> 114|112
