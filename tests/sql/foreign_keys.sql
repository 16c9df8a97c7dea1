CREATE TABLE parent (id int PRIMARY KEY, code text UNIQUE, note text);
--> CREATE TABLE
CREATE TABLE child (id int PRIMARY KEY, parent bigint REFERENCES parent, code varchar(5) REFERENCES parent (code) ON UPDATE CASCADE ON DELETE SET NULL);
--> CREATE TABLE
SELECT conname, pg_get_constraintdef(oid), conkey, confkey, confupdtype, confdeltype FROM pg_constraint WHERE contype = 'f' ORDER BY 1;
--> [conname|pg_get_constraintdef|conkey|confkey|confupdtype|confdeltype]
--> child_code_fkey|FOREIGN KEY (code) REFERENCES parent(code) ON UPDATE CASCADE ON DELETE SET NULL|{3}|{2}|c|n
--> child_parent_fkey|FOREIGN KEY (parent) REFERENCES parent(id)|{2}|{1}|a|a
INSERT INTO parent VALUES (1, 'a'), (2, 'b'), (3, 'c');
--> INSERT 0 3
INSERT INTO child VALUES (1, 1, 'b'), (2, NULL, 'c'), (3, 1, NULL);
--> INSERT 0 3
INSERT INTO child VALUES (4, 1, 'a'), (5, 5000000000, 'a'), (6, 7, 'a');
--> ERROR 23503: insert or update on table "child" violates foreign key constraint "child_parent_fkey"
--> DETAIL: Key (parent)=(5000000000) is not present in table "parent".
UPDATE child SET parent = 9 WHERE id = 1;
--> ERROR 23503: insert or update on table "child" violates foreign key constraint "child_parent_fkey"
--> DETAIL: Key (parent)=(9) is not present in table "parent".
DELETE FROM parent WHERE id = 1;
--> ERROR 23503: update or delete on table "parent" violates foreign key constraint "child_parent_fkey" on table "child"
--> DETAIL: Key (id)=(1) is still referenced from table "child".
UPDATE parent SET id = id + 10;
--> ERROR 23503: update or delete on table "parent" violates foreign key constraint "child_parent_fkey" on table "child"
--> DETAIL: Key (id)=(1) is still referenced from table "child".
UPDATE parent SET note = 'kept', id = id;
--> UPDATE 3
UPDATE parent SET code = code || 'x';
--> UPDATE 3
UPDATE parent SET code = 'too long' WHERE id = 2;
--> ERROR 22001: value too long for type character varying(5)
DELETE FROM parent WHERE id = 3;
--> DELETE 1
SELECT * FROM child ORDER BY id;
--> [id|parent|code]
--> 1|1|bx
--> 2|NULL|NULL
--> 3|1|NULL
COPY child FROM STDIN;
7	2	\N
8	3	\N
\.
--> ERROR 23503: insert or update on table "child" violates foreign key constraint "child_parent_fkey"
--> DETAIL: Key (parent)=(3) is not present in table "parent".
INSERT INTO child VALUES (1, 8) ON CONFLICT (id) DO UPDATE SET parent = excluded.parent;
--> ERROR 23503: insert or update on table "child" violates foreign key constraint "child_parent_fkey"
--> DETAIL: Key (parent)=(8) is not present in table "parent".
MERGE INTO parent USING (VALUES (1)) v (id) ON parent.id = v.id WHEN MATCHED THEN DELETE;
--> ERROR 23503: update or delete on table "parent" violates foreign key constraint "child_parent_fkey" on table "child"
--> DETAIL: Key (id)=(1) is still referenced from table "child".
WITH made AS (INSERT INTO parent VALUES (20) RETURNING id) INSERT INTO child SELECT 20, id FROM made;
--> INSERT 0 1
TRUNCATE parent;
--> ERROR 0A000: cannot truncate a table referenced in a foreign key constraint
--> DETAIL: Table "child" references "parent".
ALTER TABLE parent ALTER id TYPE text;
--> ERROR 42804: foreign key constraint "child_parent_fkey" cannot be implemented
--> DETAIL: Key columns "parent" of the referencing table and "id" of the referenced table are of incompatible types: bigint and text.
ALTER TABLE parent ALTER id TYPE bigint USING id + 1;
--> ERROR 23503: insert or update on table "child" violates foreign key constraint "child_parent_fkey"
--> DETAIL: Key (parent)=(1) is not present in table "parent".
ALTER TABLE parent DROP CONSTRAINT parent_code_key;
--> ERROR 2BP01: cannot drop constraint parent_code_key on table parent because other objects depend on it
--> DETAIL: constraint child_code_fkey on table child depends on index parent_code_key
SET session_replication_role = replica;
--> SET
INSERT INTO child VALUES (30, 30);
--> INSERT 0 1
RESET session_replication_role;
--> RESET
TRUNCATE parent CASCADE;
--> NOTICE 00000: truncate cascades to table "child"
--> TRUNCATE TABLE
DROP TABLE child, parent;
--> DROP TABLE

-- Another row may take over a key under NO ACTION, but not under RESTRICT.
CREATE TABLE keys (k int PRIMARY KEY);
--> CREATE TABLE
CREATE TABLE lenient (k int REFERENCES keys);
--> CREATE TABLE
CREATE TABLE strict (k int REFERENCES keys ON UPDATE RESTRICT);
--> CREATE TABLE
INSERT INTO keys VALUES (2), (1);
--> INSERT 0 2
INSERT INTO lenient VALUES (2);
--> INSERT 0 1
UPDATE keys SET k = k + 1;
--> UPDATE 2
DELETE FROM lenient;
--> DELETE 1
INSERT INTO strict VALUES (3);
--> INSERT 0 1
UPDATE keys SET k = k + 1;
--> ERROR 23001: update or delete on table "keys" violates RESTRICT setting of foreign key constraint "strict_k_fkey" on table "strict"
--> DETAIL: Key (k)=(3) is referenced from table "strict".

-- A cascade of any depth, through an index and without one.
CREATE TABLE chain (id int PRIMARY KEY, previous int REFERENCES chain ON DELETE CASCADE ON UPDATE CASCADE);
--> CREATE TABLE
CREATE INDEX ON chain (previous);
--> CREATE INDEX
INSERT INTO chain SELECT n, nullif(n - 1, 0) FROM generate_series(1, 3000) n;
--> INSERT 0 3000
CREATE TABLE leaf (id numeric(8, 2) PRIMARY KEY);
--> CREATE TABLE
CREATE TABLE twig (id smallint DEFAULT 1 REFERENCES leaf ON DELETE SET DEFAULT);
--> CREATE TABLE
INSERT INTO leaf SELECT n FROM generate_series(1, 3000) n;
--> INSERT 0 3000
INSERT INTO twig SELECT n FROM generate_series(1, 3000) n;
--> INSERT 0 3000
UPDATE chain SET id = -id WHERE id % 2 = 0;
--> UPDATE 1500
SELECT count(*), sum(previous) FROM chain;
--> [count|sum]
--> 3000|1500
DELETE FROM chain WHERE id = 11;
--> DELETE 1
SELECT count(*) FROM chain;
--> [count]
--> 10
DELETE FROM leaf WHERE id > 10;
--> DELETE 2990
SELECT count(*) FROM twig WHERE id = 1;
--> [count]
--> 2991
DELETE FROM leaf WHERE id = 1;
--> ERROR 23503: update or delete on table "leaf" violates foreign key constraint "twig_id_fkey" on table "twig"
--> DETAIL: Key (id)=(1.00) is still referenced from table "twig".

CREATE TABLE pair (a int, b int, PRIMARY KEY (b, a));
--> CREATE TABLE
CREATE TABLE part (a int, b int);
--> CREATE TABLE
INSERT INTO pair VALUES (1, 2);
--> INSERT 0 1
INSERT INTO part VALUES (1, 2), (2, 1), (1, NULL);
--> INSERT 0 3
ALTER TABLE part ADD FOREIGN KEY (a, b) REFERENCES pair (a, b);
--> ERROR 23503: insert or update on table "part" violates foreign key constraint "part_a_b_fkey"
--> DETAIL: Key (a, b)=(2, 1) is not present in table "pair".
ALTER TABLE part ADD CONSTRAINT later FOREIGN KEY (a, b) REFERENCES pair (a, b) MATCH FULL ON DELETE SET NULL NOT VALID;
--> ALTER TABLE
INSERT INTO part VALUES (NULL, NULL);
--> INSERT 0 1
INSERT INTO part VALUES (NULL, 2);
--> ERROR 23503: insert or update on table "part" violates foreign key constraint "later"
--> DETAIL: MATCH FULL does not allow mixing of null and nonnull key values.
ALTER TABLE part VALIDATE CONSTRAINT later;
--> ERROR 23503: insert or update on table "part" violates foreign key constraint "later"
--> DETAIL: Key (a, b)=(2, 1) is not present in table "pair".
ALTER TABLE part ALTER CONSTRAINT later NOT ENFORCED;
--> ALTER TABLE
INSERT INTO part VALUES (5, 5);
--> INSERT 0 1
DELETE FROM part WHERE (a, b) IS DISTINCT FROM (1, 2);
--> DELETE 4
ALTER TABLE part ALTER CONSTRAINT later ENFORCED DEFERRABLE INITIALLY DEFERRED;
--> ALTER TABLE
SELECT pg_get_constraintdef(oid), convalidated FROM pg_constraint WHERE conname = 'later';
--> [pg_get_constraintdef|convalidated]
--> FOREIGN KEY (a, b) REFERENCES pair(a, b) MATCH FULL ON DELETE SET NULL DEFERRABLE INITIALLY DEFERRED|t

-- A deferred check follows its row, and a rollback to a savepoint brings it back.
CREATE TABLE late (id int, k int REFERENCES keys DEFERRABLE INITIALLY DEFERRED);
--> CREATE TABLE
BEGIN;
--> BEGIN
INSERT INTO late VALUES (1, 50), (2, 51), (3, 52);
--> INSERT 0 3
UPDATE late SET k = 2 WHERE id = 1;
--> UPDATE 1
DELETE FROM late WHERE id = 2;
--> DELETE 1
INSERT INTO keys VALUES (52);
--> INSERT 0 1
COMMIT;
--> COMMIT
BEGIN;
--> BEGIN
INSERT INTO late VALUES (4, 60);
--> INSERT 0 1
UPDATE late SET id = 5 WHERE id = 4;
--> UPDATE 1
SAVEPOINT s;
--> SAVEPOINT
INSERT INTO keys VALUES (60);
--> INSERT 0 1
SET CONSTRAINTS late_k_fkey IMMEDIATE;
--> SET CONSTRAINTS
ROLLBACK TO s;
--> ROLLBACK
INSERT INTO late VALUES (6, 61);
--> INSERT 0 1
COMMIT;
--> ERROR 23503: insert or update on table "late" violates foreign key constraint "late_k_fkey"
--> DETAIL: Key (k)=(60) is not present in table "keys".
BEGIN;
--> BEGIN
DELETE FROM keys WHERE k = 52;
--> DELETE 1
INSERT INTO keys VALUES (52);
--> INSERT 0 1
SAVEPOINT s;
--> SAVEPOINT
INSERT INTO late VALUES (7, 70);
--> INSERT 0 1
TRUNCATE late;
--> ERROR 55006: cannot TRUNCATE "late" because it has pending trigger events
ROLLBACK TO s;
--> ROLLBACK
COMMIT;
--> COMMIT
BEGIN;
--> BEGIN
SET CONSTRAINTS keys_pkey DEFERRED;
--> ERROR 42809: constraint "keys_pkey" is not deferrable
ROLLBACK;
--> ROLLBACK

CREATE TABLE seats (seat int PRIMARY KEY DEFERRABLE, guest text);
--> CREATE TABLE
CREATE TABLE tickets (seat int REFERENCES seats);
--> ERROR 55000: cannot use a deferrable primary key for referenced table "seats"
INSERT INTO seats VALUES (1, 'a'), (2, 'b'), (3, 'c');
--> INSERT 0 3
UPDATE seats SET seat = seat + 1;
--> UPDATE 3
UPDATE seats SET seat = 2;
--> ERROR 23505: duplicate key value violates unique constraint "seats_pkey"
--> DETAIL: Key (seat)=(2) already exists.
INSERT INTO seats VALUES (2) ON CONFLICT DO NOTHING;
--> ERROR 55000: ON CONFLICT does not support deferrable unique constraints/exclusion constraints as arbiters
BEGIN;
--> BEGIN
SET CONSTRAINTS ALL DEFERRED;
--> SET CONSTRAINTS
INSERT INTO seats VALUES (2, 'd');
--> INSERT 0 1
SELECT guest FROM seats WHERE seat = 2 ORDER BY 1;
--> [guest]
--> a
--> d
SELECT DISTINCT seat FROM seats ORDER BY 1;
--> [seat]
--> 2
--> 3
--> 4
UPDATE seats SET guest = 'e' WHERE guest = 'd';
--> UPDATE 1
COMMIT;
--> ERROR 23505: duplicate key value violates unique constraint "seats_pkey"
--> DETAIL: Key (seat)=(2) already exists.

-- A parent's transaction must not miss a child that its snapshot hides.
CREATE TABLE owner (id int PRIMARY KEY);
--> CREATE TABLE
CREATE TABLE pet (owner int REFERENCES owner ON DELETE CASCADE);
--> CREATE TABLE
INSERT INTO owner VALUES (1);
--> INSERT 0 1
BEGIN ISOLATION LEVEL REPEATABLE READ;
--> BEGIN
SELECT * FROM pet;
--> [owner]
-- connection other
INSERT INTO pet VALUES (1);
--> INSERT 0 1
INSERT INTO owner VALUES (2);
--> INSERT 0 1
-- connection main
SAVEPOINT s;
--> SAVEPOINT
DELETE FROM owner;
--> ERROR 40001: could not serialize access due to concurrent update
ROLLBACK TO s;
--> ROLLBACK
INSERT INTO pet VALUES (2);
--> ERROR 23503: insert or update on table "pet" violates foreign key constraint "pet_owner_fkey"
--> DETAIL: Key (owner)=(2) is not present in table "owner".
ROLLBACK;
--> ROLLBACK
