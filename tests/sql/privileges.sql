-- EXECUTE is needed wherever a call is kept.
CREATE ROLE privileges_ann;
--> CREATE ROLE
GRANT CREATE ON SCHEMA public TO privileges_ann;
--> GRANT
CREATE FUNCTION guarded(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1; END';
--> CREATE FUNCTION
CREATE FUNCTION inlined(int) RETURNS int IMMUTABLE RETURN $1;
--> CREATE FUNCTION
CREATE FUNCTION wrapper(int) RETURNS int IMMUTABLE RETURN inlined($1);
--> CREATE FUNCTION
CREATE DOMAIN positive AS int CHECK (guarded(VALUE) > 0);
--> CREATE DOMAIN
CREATE TABLE checked (n int CHECK (guarded(n) > 0));
--> CREATE TABLE
CREATE TABLE indexed (n int);
--> CREATE TABLE
CREATE INDEX ON indexed (guarded(n));
--> CREATE INDEX
CREATE TABLE computed (n int, m int GENERATED ALWAYS AS (guarded(n)) STORED);
--> CREATE TABLE
GRANT ALL ON checked, indexed, computed TO privileges_ann;
--> GRANT
REVOKE ALL ON FUNCTION guarded, inlined, int4mul, int2lt, float8(int4) FROM PUBLIC;
--> REVOKE
SET ROLE privileges_ann;
--> SET
CREATE TABLE own AS SELECT 1 AS n, 1::int2 AS small;
--> SELECT 1
INSERT INTO checked VALUES (1);
--> ERROR 42501: permission denied for function guarded
INSERT INTO indexed VALUES (1);
--> ERROR 42501: permission denied for function guarded
INSERT INTO computed VALUES (1);
--> ERROR 42501: permission denied for function guarded
SELECT n::positive FROM own;
--> ERROR 42501: permission denied for function guarded
SELECT wrapper(n) FROM own;
--> ERROR 42501: permission denied for function inlined
CREATE INDEX ON own (guarded(n));
--> ERROR 42501: permission denied for function guarded
ALTER TABLE own ALTER n TYPE int USING guarded(n);
--> ERROR 42501: permission denied for function guarded
DO $$ DECLARE n int := inlined(1); BEGIN END $$;
--> ERROR 42501: permission denied for function inlined
DO $$ DECLARE n int := 2; BEGIN n := n * n; END $$;
--> ERROR 42501: permission denied for function int4mul
SELECT n * 2 FROM own;
--> ERROR 42501: permission denied for function int4mul
SELECT n FROM own WHERE small < 2::int2;
--> ERROR 42501: permission denied for function int2lt
SELECT ARRAY[n]::float8[] FROM own;
--> ERROR 42501: permission denied for function float8
CREATE AGGREGATE read_all(text) (SFUNC = textcat, STYPE = text, FINALFUNC = pg_read_file);
--> ERROR 42501: permission denied for function pg_read_file

-- A foreign key's action has the privileges of its table's owner, and a parent's owner none on the children.
CREATE TABLE keys (n int PRIMARY KEY);
--> CREATE TABLE
INSERT INTO keys VALUES (1);
--> INSERT 0 1
RESET ROLE;
--> RESET
ALTER TABLE checked ADD FOREIGN KEY (n) REFERENCES keys ON UPDATE CASCADE;
--> ALTER TABLE
INSERT INTO checked VALUES (1);
--> INSERT 0 1
CREATE TABLE heir () INHERITS (keys);
--> CREATE TABLE
SET ROLE privileges_ann;
--> SET
UPDATE keys SET n = 2;
--> UPDATE 1
SELECT n FROM checked;
--> [n]
--> 2
ALTER TABLE keys ADD CHECK (n > 0);
--> ERROR 42501: must be owner of table heir
ALTER TABLE keys RENAME n TO m;
--> ERROR 42501: must be owner of table heir

CREATE TABLE reloading (n int CHECK (pg_reload_conf()));
--> CREATE TABLE
INSERT INTO reloading VALUES (1);
--> ERROR 42501: permission denied for function pg_reload_conf
RESET ROLE;
--> RESET
GRANT EXECUTE ON FUNCTION guarded, pg_reload_conf TO privileges_ann;
--> GRANT
SET ROLE privileges_ann;
--> SET
INSERT INTO checked VALUES (2);
--> INSERT 0 1
INSERT INTO reloading VALUES (1);
--> INSERT 0 1

-- A table's own expressions are run as its owner, and see none of the caller's schemas.
CREATE FUNCTION tell(int) RETURNS int IMMUTABLE LANGUAGE plpgsql
AS $$ BEGIN RAISE NOTICE '% in %', current_user, current_setting('search_path'); RETURN 1; END $$;
--> CREATE FUNCTION
RESET ROLE;
--> RESET
CREATE INDEX ON own (tell(n));
--> NOTICE 00000: privileges_ann in pg_catalog, pg_temp
--> CREATE INDEX
SHOW search_path;
--> [search_path]
--> "$user", public

-- Settings.
GRANT SET ON PARAMETER session_replication_role TO privileges_ann;
--> GRANT
GRANT ALTER SYSTEM ON PARAMETER no_such_setting TO privileges_ann;
--> ERROR 42704: unrecognized configuration parameter "no_such_setting"
SELECT parname, paracl FROM pg_parameter_acl;
--> [parname|paracl]
--> session_replication_role|{postgres=sA/postgres,privileges_ann=s/postgres}
SET ROLE privileges_ann;
--> SET
SELECT has_parameter_privilege('session_replication_role', 'SET'), has_parameter_privilege('log_statement', 'SET');
--> [has_parameter_privilege|has_parameter_privilege]
--> t|f
SET session_replication_role = origin;
--> SET
SET log_statement = none;
--> ERROR 42501: permission denied to set parameter "log_statement"
ALTER SYSTEM RESET session_replication_role;
--> ERROR 42501: permission denied to set parameter "session_replication_role"
GRANT SET ON PARAMETER log_statement TO PUBLIC;
--> ERROR 42501: permission denied for parameter log_statement
RESET ROLE;
--> RESET
CREATE VIEW shown AS SELECT 1 AS n;
--> CREATE VIEW
SET restrict_nonsystem_relation_kind = 'view, foreign-table';
--> SET
SELECT n FROM shown;
--> ERROR 55000: access to non-system view "shown" is restricted
SELECT viewname FROM pg_views WHERE viewname = 'shown';
--> [viewname]
--> shown
RESET restrict_nonsystem_relation_kind;
--> RESET
DROP TABLE checked, heir;
--> DROP TABLE
DROP OWNED BY privileges_ann;
--> DROP OWNED
SELECT count(*) FROM pg_parameter_acl;
--> [count]
--> 0
DROP ROLE privileges_ann;
--> DROP ROLE

-- Two-phase commit is off.
BEGIN;
--> BEGIN
CREATE TABLE undone ();
--> CREATE TABLE
PREPARE TRANSACTION 'a';
--> ERROR 55000: prepared transactions are disabled
SELECT to_regclass('undone');
--> [to_regclass]
--> NULL
PREPARE TRANSACTION 'a';
--> WARNING 25P01: there is no transaction in progress
--> ROLLBACK
COMMIT PREPARED 'a';
--> ERROR 42704: prepared transaction with identifier "a" does not exist
BEGIN;
--> BEGIN
ROLLBACK PREPARED 'a';
--> ERROR 25001: ROLLBACK PREPARED cannot run inside a transaction block
PREPARE TRANSACTION 'a';
--> ROLLBACK
