CREATE TABLE t (i int PRIMARY KEY);

-- A failed block accepts only its end, or a return to a savepoint.
BEGIN;
INSERT INTO t VALUES (1);
SAVEPOINT a;
INSERT INTO t VALUES (2);
CREATE TABLE undone ();
INSERT INTO t VALUES (1);
SELECT 1;
ROLLBACK TO a;
INSERT INTO t VALUES (3);
RELEASE a;
COMMIT;
SELECT array_agg(i ORDER BY i), to_regclass('undone') FROM t;
BEGIN;
DELETE FROM t;
ROLLBACK TO missing;
COMMIT;
COMMIT;
SAVEPOINT outside;

-- BEGIN takes in the statements before it in the string, and COMMIT keeps them from a later error.
INSERT INTO t VALUES (4); BEGIN; INSERT INTO t VALUES (5); ROLLBACK;
INSERT INTO t VALUES (6); COMMIT; INSERT INTO t VALUES (7); SELECT 1 / 0;
SELECT array_agg(i ORDER BY i) FROM t;
SELECT 1; VACUUM t;

-- Characteristics.
BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY;
SELECT count(*) FROM t;
-- connection other
INSERT INTO t VALUES (8);
-- connection main
SELECT count(*) FROM t;
COMMIT AND CHAIN;
SELECT count(*), current_setting('transaction_isolation') FROM t;
DELETE FROM t;
ROLLBACK;
BEGIN;
SELECT current_setting('transaction_isolation'), current_setting('transaction_read_only');
SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;
ROLLBACK;
SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY;
CREATE TABLE refused ();
RESET default_transaction_read_only;

-- Table locks.
LOCK t;
BEGIN;
LOCK t IN SHARE MODE;
-- connection other
SET lock_timeout = '10ms';
SELECT count(*) FROM t;
INSERT INTO t VALUES (9);
BEGIN;
LOCK t NOWAIT;
ROLLBACK;
