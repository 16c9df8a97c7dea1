-- The first large object can be rolled back with its tables.
BEGIN;
--> BEGIN
SELECT lo_from_bytea(5, 'gone');
--> [lo_from_bytea]
--> 5
ROLLBACK;
--> ROLLBACK
SELECT lo_get(5);
--> ERROR 42704: large object 5 does not exist
SELECT lo_from_bytea(5, 'hello world');
--> [lo_from_bytea]
--> 5
SELECT lo_put(5, 6, 'there');
--> [lo_put]
-->
SELECT lo_get(5), lo_get(5, 4, 3), lo_get(5, 99, 1);
--> [lo_get|lo_get|lo_get]
--> \x68656c6c6f207468657265|\x6f2074|\x
SELECT lo_put(5, 5000, 'z');
--> [lo_put]
-->
SELECT length(lo_get(5)), lo_get(5, 4998, 9);
--> [length|lo_get]
--> 5001|\x00007a
SELECT loid, pageno, length(data) FROM pg_largeobject ORDER BY 1, 2;
--> [loid|pageno|length]
--> 5|0|11
--> 5|2|905
CREATE TABLE files (id oid);
--> CREATE TABLE
INSERT INTO files VALUES (lo_from_bytea(0, 'a')), (lo_from_bytea(0, 'b'));
--> INSERT 0 2
SELECT lo_get(id) FROM files ORDER BY 1;
--> [lo_get]
--> \x61
--> \x62
DELETE FROM files RETURNING lo_unlink(id);
--> [lo_unlink]
--> 1
--> 1

-- A reader keeps the object as it was when it opened it, and its descriptor ends with its transaction.
BEGIN;
--> BEGIN
SELECT lo_open(5, 262144);
--> [lo_open]
--> 0
-- connection other
SELECT lo_put(5, 0, 'HELLO');
--> [lo_put]
-->
-- connection main
SELECT loread(0, 5), lo_tell(0), lo_get(5, 0, 5);
--> [loread|lo_tell|lo_get]
--> \x68656c6c6f|5|\x48454c4c4f
SELECT lowrite(0, 'x');
--> ERROR 55000: large object descriptor 0 was not opened for writing
ROLLBACK;
--> ROLLBACK
SELECT loread(0, 1);
--> ERROR 42704: invalid large-object descriptor: 0
BEGIN READ ONLY;
--> BEGIN
SELECT lo_unlink(5);
--> ERROR 25006: cannot execute lo_unlink() in a read-only transaction
ROLLBACK;
--> ROLLBACK

-- Privileges.
CREATE ROLE keeper_of_objects;
--> CREATE ROLE
CREATE ROLE reader_of_objects;
--> CREATE ROLE
ALTER LARGE OBJECT 5 OWNER TO keeper_of_objects;
--> ALTER LARGE OBJECT
SET ROLE reader_of_objects;
--> SET
SELECT lo_get(5, 0, 1);
--> ERROR 42501: permission denied for large object 5
SELECT * FROM pg_largeobject;
--> ERROR 42501: permission denied for table pg_largeobject
SET ROLE keeper_of_objects;
--> SET
GRANT SELECT ON LARGE OBJECT 5 TO reader_of_objects;
--> GRANT
SET ROLE reader_of_objects;
--> SET
SELECT lo_get(5, 0, 1), has_largeobject_privilege(5, 'UPDATE');
--> [lo_get|has_largeobject_privilege]
--> \x48|f
SELECT lo_put(5, 0, 'x');
--> ERROR 42501: permission denied for large object 5
SELECT lo_unlink(5);
--> ERROR 42501: must be owner of large object 5
SELECT lo_import('postgresql.conf');
--> ERROR 42501: permission denied for function lo_import
RESET ROLE;
--> RESET
SELECT oid, lomowner::regrole, lomacl FROM pg_largeobject_metadata;
--> [oid|lomowner|lomacl]
--> 5|keeper_of_objects|{keeper_of_objects=rw/keeper_of_objects,reader_of_objects=r/keeper_of_objects}
DROP ROLE keeper_of_objects;
--> ERROR 2BP01: role "keeper_of_objects" cannot be dropped because some objects depend on it
--> DETAIL: privileges for large object 5
--> owner of large object 5
REASSIGN OWNED BY keeper_of_objects TO reader_of_objects;
--> REASSIGN OWNED
SELECT lomowner::regrole, lomacl FROM pg_largeobject_metadata;
--> [lomowner|lomacl]
--> reader_of_objects|{reader_of_objects=rw/reader_of_objects}
DROP OWNED BY reader_of_objects;
--> DROP OWNED
DROP ROLE keeper_of_objects, reader_of_objects;
--> DROP ROLE
SELECT (SELECT count(*) FROM pg_largeobject_metadata), (SELECT count(*) FROM pg_largeobject);
--> [count|count]
--> 0|0
