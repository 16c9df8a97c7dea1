CREATE TABLE t AS SELECT generate_series(1, 5000) AS i;
--> SELECT 5000

BEGIN;
--> BEGIN
DECLARE c CURSOR FOR SELECT i FROM t ORDER BY i;
--> DECLARE CURSOR
FETCH 2 FROM c;
--> [i]
--> 1
--> 2
MOVE 2047 IN c;
--> MOVE 2047
FETCH BACKWARD 3 FROM c;
--> [i]
--> 2048
--> 2047
--> 2046
FETCH RELATIVE 0 FROM c;
--> [i]
--> 2046
FETCH LAST FROM c;
--> [i]
--> 5000
FETCH NEXT FROM c;
--> [i]
FETCH PRIOR FROM c;
--> [i]
--> 5000
FETCH ABSOLUTE -3 FROM c;
--> [i]
--> 4998
FETCH RELATIVE -4990 FROM c;
--> [i]
--> 8
MOVE BACKWARD ALL IN c;
--> MOVE 7
FETCH FIRST FROM c;
--> [i]
--> 1
DECLARE reading CURSOR FOR TABLE t;
--> DECLARE CURSOR
DROP TABLE t;
--> ERROR 55006: cannot DROP TABLE "t" because it is being used by active queries in this session
ROLLBACK;
--> ROLLBACK

-- A held cursor keeps its place and its rows after the commit.
BEGIN;
--> BEGIN
DECLARE held NO SCROLL CURSOR WITH HOLD FOR SELECT i FROM t WHERE i <= 3 ORDER BY i;
--> DECLARE CURSOR
DECLARE brief CURSOR FOR SELECT 1;
--> DECLARE CURSOR
FETCH held;
--> [i]
--> 1
COMMIT;
--> COMMIT
DELETE FROM t WHERE i > 2;
--> DELETE 4998
SELECT name, is_holdable FROM pg_cursors;
--> [name|is_holdable]
--> held|t
FETCH ALL FROM held;
--> [i]
--> 2
--> 3
FETCH brief;
--> ERROR 34000: cursor "brief" does not exist
FETCH PRIOR FROM held;
--> ERROR 55000: cursor can only scan forward
CLOSE ALL;
--> CLOSE CURSOR ALL
DECLARE outside CURSOR FOR SELECT 1;
--> ERROR 25P01: DECLARE CURSOR can only be used in transaction blocks

BEGIN;
--> BEGIN
DECLARE c CURSOR FOR SELECT i FROM t WHERE i = 2 FOR UPDATE;
--> DECLARE CURSOR
FETCH c;
--> [i]
--> 2
UPDATE t SET i = 20 WHERE CURRENT OF c;
--> UPDATE 1
FETCH c;
--> [i]
DELETE FROM t WHERE CURRENT OF c;
--> ERROR 24000: cursor "c" is not positioned on a row
ROLLBACK;
--> ROLLBACK

PREPARE above (int) AS SELECT i FROM t WHERE i > $1 ORDER BY i;
--> PREPARE
EXECUTE above (2 - 1);
--> [i]
--> 2
EXECUTE above;
--> ERROR 42601: wrong number of parameters for prepared statement "above"
--> DETAIL: Expected 1 parameters but got 0.
CREATE TABLE made AS EXECUTE above (0);
--> SELECT 2
PREPARE above AS SELECT 1;
--> ERROR 42P05: prepared statement "above" already exists
DEALLOCATE above;
--> DEALLOCATE
EXECUTE above (1);
--> ERROR 26000: prepared statement "above" does not exist

-- The place of a held cursor's row may since have gone to another.
CREATE TABLE outlived AS SELECT 1 AS n;
--> SELECT 1
BEGIN;
--> BEGIN
DECLARE outliving CURSOR WITH HOLD FOR SELECT * FROM outlived;
--> DECLARE CURSOR
FETCH outliving;
--> [n]
--> 1
COMMIT;
--> COMMIT
DELETE FROM outlived WHERE CURRENT OF outliving;
--> ERROR 24000: cursor "outliving" is held from a previous transaction

-- A cursor that has failed is listed until it is closed.
DECLARE one_way NO SCROLL CURSOR WITH HOLD FOR SELECT generate_series(1, 3);
--> DECLARE CURSOR
MOVE 2 FROM one_way;
--> MOVE 2
FETCH FIRST FROM one_way;
--> ERROR 55000: cursor can only scan forward
SELECT count(*) FROM pg_cursors WHERE name = 'one_way';
--> [count]
--> 1
CLOSE one_way;
--> CLOSE CURSOR
SELECT count(*) FROM pg_cursors WHERE name = 'one_way';
--> [count]
--> 0

-- Fetching row by row in a routine keeps the cursor's place.
CREATE TABLE stepping AS SELECT generate_series(1, 3000) AS n;
--> SELECT 3000
DO $$ DECLARE c CURSOR FOR SELECT n FROM stepping; r record; BEGIN
    OPEN c;
    LOOP
        FETCH c INTO r;
        IF r.n % 700 = 0 THEN UPDATE stepping SET n = -n WHERE CURRENT OF c; END IF;
        EXIT WHEN r.n = 2500;
    END LOOP;
    FETCH PRIOR FROM c INTO r; INSERT INTO stepping VALUES (-r.n);
    FETCH c INTO r; INSERT INTO stepping VALUES (-r.n);
    RAISE NOTICE '%', r;
END $$;
--> NOTICE 00000: (2500)
--> DO
SELECT n FROM stepping WHERE n < 0 ORDER BY n;
--> [n]
--> -2500
--> -2499
--> -2100
--> -1400
--> -700
