-- Rows move in batches, which must not show.
CREATE TABLE t (n integer, small smallint, price numeric(6, 2), ratio real, day date);
--> CREATE TABLE
INSERT INTO t SELECT n, n, n / 4.0, n / 10.0, date '2024-01-01' + n FROM generate_series(1, 5000) n;
--> INSERT 0 5000

-- No error comes from a row or a branch that is never reached.
SELECT 100 / (4 - n) FROM t LIMIT 3;
--> [?column?]
--> 33
--> 50
--> 100
SELECT n FROM t WHERE 100 / (900 - n) >= 0 AND n % 400 = 0 LIMIT 2;
--> [n]
--> 400
--> 800
SELECT 100 / (4 - n) FROM t LIMIT 4;
--> [?column?]
--> 33
--> 50
--> 100
--> ERROR 22012: division by zero
SELECT sum(CASE WHEN n <> 7 THEN 100 / (n - 7) END) FROM t;
--> [sum]
--> 238
SELECT sum(100 / (n - 7)) FILTER (WHERE n <> 7) FROM t;
--> [sum]
--> 238
SELECT count(*) FROM t WHERE 100 / (n - 7) BETWEEN NULL AND n;
--> [count]
--> 0

-- Volatile calls run once for each row returned, in row order.
CREATE SEQUENCE s;
--> CREATE SEQUENCE
SELECT nextval('s'), currval('s') FROM t LIMIT 3;
--> [nextval|currval]
--> 1|1
--> 2|2
--> 3|3
SELECT nextval('s');
--> [nextval]
--> 4

-- A bound of a wider type keeps its meaning inside the table and in an index.
PREPARE bounds AS
SELECT (SELECT count(*) FROM t WHERE small < 100000) AS above_range,
       (SELECT count(*) FROM t WHERE small > -100000) AS below_range,
       (SELECT count(*) FROM t WHERE n <= 10.5) AS fraction,
       (SELECT count(*) FROM t WHERE n = 10.5) AS no_such_integer,
       (SELECT count(*) FROM t WHERE n NOT IN (1.5, 2.0)) AS not_in,
       (SELECT count(*) FROM t WHERE price > 1249.749) AS finer_scale,
       (SELECT count(*) FROM t WHERE price < 'NaN') AS nan,
       (SELECT count(*) FROM t WHERE ratio <= 0.1::float8) AS wider_float,
       (SELECT count(*) FROM t WHERE day < timestamp '2024-01-04 00:00:01') AS time_of_day;
--> PREPARE
EXECUTE bounds;
--> [above_range|below_range|fraction|no_such_integer|not_in|finer_scale|nan|wider_float|time_of_day]
--> 5000|5000|10|0|4999|2|5000|0|3
CREATE INDEX ON t (small);
--> CREATE INDEX
CREATE INDEX ON t (n DESC);
--> CREATE INDEX
CREATE INDEX ON t (price);
--> CREATE INDEX
CREATE INDEX ON t (ratio);
--> CREATE INDEX
CREATE INDEX ON t (day DESC NULLS LAST);
--> CREATE INDEX
SET enable_seqscan = off;
--> SET
EXECUTE bounds;
--> [above_range|below_range|fraction|no_such_integer|not_in|finer_scale|nan|wider_float|time_of_day]
--> 5000|5000|10|0|4999|2|5000|0|3
