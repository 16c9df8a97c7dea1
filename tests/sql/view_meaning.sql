-- A view keeps its meaning, whatever changes around it.
CREATE TABLE t (a int, unused int, b text);
--> CREATE TABLE
CREATE TABLE u (a int, c text);
--> CREATE TABLE
INSERT INTO t VALUES (1, 0, 'one'), (2, 0, 'two');
--> INSERT 0 2
INSERT INTO u VALUES (1, 'un');
--> INSERT 0 1
CREATE VIEW v AS SELECT a, b, c FROM t NATURAL JOIN u;
--> CREATE VIEW
CREATE VIEW everything AS SELECT * FROM u;
--> CREATE VIEW
ALTER TABLE u ADD COLUMN b text;
--> ALTER TABLE
ALTER TABLE t RENAME COLUMN b TO renamed;
--> ALTER TABLE
ALTER TABLE t DROP COLUMN unused;
--> ALTER TABLE
ALTER TABLE t RENAME TO moved;
--> ALTER TABLE
CREATE TEMPORARY TABLE u (other int);
--> CREATE TABLE
TABLE v;
--> [a|b|c]
--> 1|one|un
TABLE everything;
--> [a|c]
--> 1|un
ALTER TABLE moved DROP COLUMN renamed;
--> ERROR 2BP01: cannot drop column renamed of table moved because other objects depend on it
--> DETAIL: view v depends on column renamed of table moved
DROP TABLE moved;
--> ERROR 2BP01: cannot drop table moved because other objects depend on it
--> DETAIL: view v depends on table moved
SET DateStyle = 'ISO, MDY';
--> SET
CREATE VIEW day AS SELECT '01/02/2020'::date AS d;
--> CREATE VIEW
SET DateStyle = 'ISO, DMY';
--> SET
TABLE day;
--> [d]
--> 2020-01-02

-- Simple views can be changed.
CREATE VIEW small AS SELECT renamed AS name, a AS id, a * 10 AS tens FROM moved WHERE a < 5;
--> CREATE VIEW
INSERT INTO small (id, name) VALUES (3, 'three'), (7, 'seven') RETURNING *;
--> [name|id|tens]
--> three|3|30
--> seven|7|70
UPDATE small SET name = upper(name) WHERE tens > 20 RETURNING *;
--> [name|id|tens]
--> THREE|3|30
DELETE FROM small WHERE id <> 3;
--> DELETE 2
TABLE moved ORDER BY a;
--> [a|renamed]
--> 3|THREE
--> 7|seven
UPDATE small SET tens = 0;
--> ERROR 0A000: cannot update column "tens" of view "small"
--> DETAIL: View columns that are not columns of their base relation are not updatable.
DELETE FROM v;
--> ERROR 55000: cannot delete from view "v"
--> DETAIL: Views that do not select from a single table or view are not automatically updatable.

-- WITH CHECK OPTION keeps changed rows in the view.
CREATE VIEW checked AS SELECT id FROM small WHERE id > 0 WITH CHECK OPTION;
--> CREATE VIEW
CREATE VIEW locally AS SELECT id FROM small WHERE id > 0 WITH LOCAL CHECK OPTION;
--> CREATE VIEW
INSERT INTO checked VALUES (4);
--> INSERT 0 1
INSERT INTO checked VALUES (8);
--> ERROR 44000: new row violates check option for view "small"
--> DETAIL: Failing row contains (8, null).
INSERT INTO locally VALUES (8);
--> INSERT 0 1
UPDATE locally SET id = NULL;
--> ERROR 44000: new row violates check option for view "locally"
--> DETAIL: Failing row contains (null, THREE).
TABLE moved ORDER BY a;
--> [a|renamed]
--> 3|THREE
--> 4|NULL
--> 7|seven
--> 8|NULL

-- A locking clause cannot name a subquery that has no alias.
CREATE TABLE locked_only (n int);
--> CREATE TABLE
CREATE VIEW one_locked AS SELECT * FROM (SELECT 1 AS m), locked_only AS unnamed_subquery FOR UPDATE OF unnamed_subquery;
--> CREATE VIEW
SELECT substring(pg_get_viewdef('one_locked') FROM 'FOR UPDATE.*');
--> [substring]
--> FOR UPDATE OF unnamed_subquery_1;
