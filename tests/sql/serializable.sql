CREATE TABLE doctors (id int PRIMARY KEY, shift int, on_call bool);
--> CREATE TABLE
INSERT INTO doctors SELECT n, n / 2, true FROM generate_series(0, 9999) n;
--> INSERT 0 10000
CREATE INDEX ON doctors (shift);
--> CREATE INDEX
ANALYZE doctors;
--> ANALYZE

-- Write skew: the second to commit fails.
BEGIN ISOLATION LEVEL SERIALIZABLE;
--> BEGIN
SELECT count(*) FROM doctors WHERE shift = 0 AND on_call;
--> [count]
--> 2
-- connection other
BEGIN ISOLATION LEVEL SERIALIZABLE;
--> BEGIN
SELECT count(*) FROM doctors WHERE shift = 0 AND on_call;
--> [count]
--> 2
UPDATE doctors SET on_call = false WHERE id = 0;
--> UPDATE 1
-- connection main
UPDATE doctors SET on_call = false WHERE id = 1;
--> UPDATE 1
COMMIT;
--> COMMIT
-- connection other
COMMIT;
--> ERROR 40001: could not serialize access due to read/write dependencies among transactions
--> DETAIL: Reason code: Canceled on identification as a pivot, during commit attempt.

-- Different keys do not conflict.
BEGIN ISOLATION LEVEL SERIALIZABLE;
--> BEGIN
SELECT count(*) FROM doctors WHERE shift = 10 AND on_call;
--> [count]
--> 2
-- connection main
BEGIN ISOLATION LEVEL SERIALIZABLE;
--> BEGIN
SELECT count(*) FROM doctors WHERE shift = 4000 AND on_call;
--> [count]
--> 2
UPDATE doctors SET on_call = false WHERE id = 8000;
--> UPDATE 1
-- connection other
UPDATE doctors SET on_call = false WHERE id = 20;
--> UPDATE 1
COMMIT;
--> COMMIT
-- connection main
COMMIT;
--> COMMIT

-- Reading that a key is absent counts too.
BEGIN ISOLATION LEVEL SERIALIZABLE;
--> BEGIN
SELECT * FROM doctors WHERE id = -1;
--> [id|shift|on_call]
-- connection other
BEGIN ISOLATION LEVEL SERIALIZABLE;
--> BEGIN
SELECT * FROM doctors WHERE id = -1;
--> [id|shift|on_call]
INSERT INTO doctors VALUES (-1);
--> INSERT 0 1
COMMIT;
--> COMMIT
-- connection main
INSERT INTO doctors VALUES (-1);
--> ERROR 40001: could not serialize access due to read/write dependencies among transactions
--> DETAIL: Reason code: Canceled on identification as a pivot, during write.
ROLLBACK;
--> ROLLBACK

BEGIN;
--> BEGIN
SET TRANSACTION SNAPSHOT '00000001-00000001-1';
--> ERROR 0A000: a snapshot-importing transaction must have isolation level SERIALIZABLE or REPEATABLE READ
ROLLBACK;
--> ROLLBACK
BEGIN ISOLATION LEVEL REPEATABLE READ;
--> BEGIN
SET TRANSACTION SNAPSHOT 'no';
--> ERROR 22023: invalid snapshot identifier: "no"
ROLLBACK;
--> ROLLBACK

BEGIN;
--> BEGIN
LOCK doctors IN SHARE MODE;
--> LOCK TABLE
SELECT pg_advisory_xact_lock(1, 2);
--> [pg_advisory_xact_lock]
-->
SELECT locktype, relation::regclass, classid, objid, objsubid, mode, granted FROM pg_locks
WHERE pid = pg_backend_pid() AND (relation = 'doctors'::regclass OR locktype = 'advisory') ORDER BY 1;
--> [locktype|relation|classid|objid|objsubid|mode|granted]
--> advisory|NULL|1|2|2|ExclusiveLock|t
--> relation|doctors|NULL|NULL|NULL|ShareLock|t
COMMIT;
--> COMMIT

BEGIN;
--> BEGIN
SELECT txid_current_if_assigned() IS NULL AS has_none;
--> [has_none]
--> t
SELECT txid_status(txid_current()), txid_current() = txid_current_if_assigned() AS is_kept;
--> [txid_status|is_kept]
--> in progress|t
SAVEPOINT s;
--> SAVEPOINT
SET TRANSACTION READ ONLY;
--> SET
RELEASE s;
--> RELEASE
SHOW transaction_read_only;
--> [transaction_read_only]
--> off
COMMIT;
--> COMMIT
