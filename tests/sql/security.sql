CREATE ROLE security_clerk;
--> CREATE ROLE
CREATE ROLE security_staff ROLE security_clerk;
--> CREATE ROLE
CREATE TABLE salary (name text PRIMARY KEY, amount int, note text);
--> CREATE TABLE
INSERT INTO salary VALUES ('security_clerk', 10, 'own'), ('chief', 0, 'secret');
--> INSERT 0 2
PREPARE names AS SELECT name FROM salary ORDER BY name;
--> PREPARE
EXECUTE names;
--> [name]
--> chief
--> security_clerk

-- A plan that one role has used gives another nothing.
SET ROLE security_clerk;
--> SET
EXECUTE names;
--> ERROR 42501: permission denied for table salary
DROP TABLE salary;
--> ERROR 42501: must be owner of table salary
CREATE TABLE public.own (id int);
--> ERROR 42501: permission denied for schema public
SELECT * FROM pg_authid;
--> ERROR 42501: permission denied for table pg_authid
RESET ROLE;
--> RESET

GRANT SELECT (name, amount), INSERT, UPDATE (amount) ON salary TO security_staff;
--> GRANT
SET ROLE security_clerk;
--> SET
EXECUTE names;
--> [name]
--> chief
--> security_clerk
SELECT note FROM salary;
--> ERROR 42501: permission denied for table salary
SELECT name FROM salary a JOIN (SELECT 'own' AS note) b USING (note);
--> ERROR 42501: permission denied for table salary
UPDATE salary SET note = '';
--> ERROR 42501: permission denied for table salary
DELETE FROM salary;
--> ERROR 42501: permission denied for table salary
SELECT has_table_privilege('salary', 'SELECT'), has_column_privilege('salary', 'amount', 'UPDATE');
--> [has_table_privilege|has_column_privilege]
--> f|t
RESET ROLE;
--> RESET

-- A condition that can fail never sees a hidden row.
ALTER TABLE salary ENABLE ROW LEVEL SECURITY;
--> ALTER TABLE
CREATE POLICY own_row ON salary USING (name = current_user);
--> CREATE POLICY
SET ROLE security_clerk;
--> SET
SELECT name FROM salary WHERE 100 / amount > 1;
--> [name]
--> security_clerk
UPDATE salary SET amount = amount + 1 RETURNING name, amount;
--> [name|amount]
--> security_clerk|11
INSERT INTO salary VALUES ('chief', 1);
--> ERROR 42501: new row violates row-level security policy for table "salary"
RESET ROLE;
--> RESET

CREATE FUNCTION head_count() RETURNS bigint SECURITY DEFINER LANGUAGE sql AS 'SELECT count(*) FROM salary';
--> CREATE FUNCTION
SET ROLE security_clerk;
--> SET
SELECT head_count(), count(*) FROM salary;
--> [head_count|count]
--> 2|1
RESET ROLE;
--> RESET
REVOKE EXECUTE ON FUNCTION head_count FROM PUBLIC;
--> REVOKE
REVOKE security_staff FROM security_clerk;
--> REVOKE ROLE
SET ROLE security_clerk;
--> SET
SELECT head_count();
--> ERROR 42501: permission denied for function head_count
EXECUTE names;
--> ERROR 42501: permission denied for table salary
RESET ROLE;
--> RESET

DROP ROLE security_staff;
--> ERROR 2BP01: role "security_staff" cannot be dropped because some objects depend on it
--> DETAIL: privileges for table salary
--> privileges for column name of table salary
--> privileges for column amount of table salary
DROP OWNED BY security_staff;
--> DROP OWNED
DROP ROLE security_clerk, security_staff;
--> DROP ROLE
DROP TABLE salary;
--> DROP TABLE
