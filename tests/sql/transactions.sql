CREATE TABLE t (i int PRIMARY KEY);
--> CREATE TABLE

-- A failed block accepts only its end, or a return to a savepoint.
BEGIN;
--> BEGIN
INSERT INTO t VALUES (1);
--> INSERT 0 1
SAVEPOINT a;
--> SAVEPOINT
INSERT INTO t VALUES (2);
--> INSERT 0 1
CREATE TABLE undone ();
--> CREATE TABLE
INSERT INTO t VALUES (1);
--> ERROR 23505: duplicate key value violates unique constraint "t_pkey"
--> DETAIL: Key (i)=(1) already exists.
SELECT 1;
--> ERROR 25P02: current transaction is aborted, commands ignored until end of transaction block
ROLLBACK TO a;
--> ROLLBACK
INSERT INTO t VALUES (3);
--> INSERT 0 1
RELEASE a;
--> RELEASE
COMMIT;
--> COMMIT
SELECT array_agg(i ORDER BY i), to_regclass('undone') FROM t;
--> [array_agg|to_regclass]
--> {1,3}|NULL
BEGIN;
--> BEGIN
DELETE FROM t;
--> DELETE 2
ROLLBACK TO missing;
--> ERROR 3B001: savepoint "missing" does not exist
COMMIT;
--> ROLLBACK
COMMIT;
--> WARNING 25P01: there is no transaction in progress
--> COMMIT
SAVEPOINT outside;
--> ERROR 25P01: SAVEPOINT can only be used in transaction blocks

-- BEGIN takes in the statements before it in the string, and COMMIT keeps them from a later error.
INSERT INTO t VALUES (4); BEGIN; INSERT INTO t VALUES (5); ROLLBACK;
--> INSERT 0 1
--> BEGIN
--> INSERT 0 1
--> ROLLBACK
INSERT INTO t VALUES (6); COMMIT; INSERT INTO t VALUES (7); SELECT 1 / 0;
--> INSERT 0 1
--> WARNING 25P01: there is no transaction in progress
--> COMMIT
--> INSERT 0 1
--> ERROR 22012: division by zero
SELECT array_agg(i ORDER BY i) FROM t;
--> [array_agg]
--> {1,3,6}
SELECT 1; VACUUM t;
--> [?column?]
--> 1
--> ERROR 25001: VACUUM cannot run inside a transaction block

-- Characteristics.
BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY;
--> BEGIN
SELECT count(*) FROM t;
--> [count]
--> 3
-- connection other
INSERT INTO t VALUES (8);
--> INSERT 0 1
-- connection main
SELECT count(*) FROM t;
--> [count]
--> 3
COMMIT AND CHAIN;
--> COMMIT
SELECT count(*), current_setting('transaction_isolation') FROM t;
--> [count|current_setting]
--> 4|repeatable read
DELETE FROM t;
--> ERROR 25006: cannot execute DELETE in a read-only transaction
ROLLBACK;
--> ROLLBACK
BEGIN;
--> BEGIN
SELECT current_setting('transaction_isolation'), current_setting('transaction_read_only');
--> [current_setting|current_setting]
--> read committed|off
SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;
--> ERROR 25001: SET TRANSACTION ISOLATION LEVEL must be called before any query
ROLLBACK;
--> ROLLBACK
SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY;
--> SET
CREATE TABLE refused ();
--> ERROR 25006: cannot execute CREATE TABLE in a read-only transaction
RESET default_transaction_read_only;
--> RESET

-- Table locks.
LOCK t;
--> ERROR 25P01: LOCK TABLE can only be used in transaction blocks
BEGIN;
--> BEGIN
LOCK t IN SHARE MODE;
--> LOCK TABLE
-- connection other
SET lock_timeout = '10ms';
--> SET
SELECT count(*) FROM t;
--> [count]
--> 4
INSERT INTO t VALUES (9);
--> ERROR 55P03: canceling statement due to lock timeout
BEGIN;
--> BEGIN
LOCK t NOWAIT;
--> ERROR 55P03: could not obtain lock on relation "t"
ROLLBACK;
--> ROLLBACK
