-- A view keeps its meaning, whatever changes around it.
CREATE TABLE t (a int, unused int, b text);
CREATE TABLE u (a int, c text);
INSERT INTO t VALUES (1, 0, 'one'), (2, 0, 'two');
INSERT INTO u VALUES (1, 'un');
CREATE VIEW v AS SELECT a, b, c FROM t NATURAL JOIN u;
CREATE VIEW everything AS SELECT * FROM u;
ALTER TABLE u ADD COLUMN b text;
ALTER TABLE t RENAME COLUMN b TO renamed;
ALTER TABLE t DROP COLUMN unused;
ALTER TABLE t RENAME TO moved;
CREATE TEMPORARY TABLE u (other int);
TABLE v;
TABLE everything;
ALTER TABLE moved DROP COLUMN renamed;
DROP TABLE moved;
SET DateStyle = 'ISO, MDY';
CREATE VIEW day AS SELECT '01/02/2020'::date AS d;
SET DateStyle = 'ISO, DMY';
TABLE day;

-- Simple views can be changed.
CREATE VIEW small AS SELECT renamed AS name, a AS id, a * 10 AS tens FROM moved WHERE a < 5;
INSERT INTO small (id, name) VALUES (3, 'three'), (7, 'seven') RETURNING *;
UPDATE small SET name = upper(name) WHERE tens > 20 RETURNING *;
DELETE FROM small WHERE id <> 3;
TABLE moved ORDER BY a;
UPDATE small SET tens = 0;
DELETE FROM v;

-- WITH CHECK OPTION keeps changed rows in the view.
CREATE VIEW checked AS SELECT id FROM small WHERE id > 0 WITH CHECK OPTION;
CREATE VIEW locally AS SELECT id FROM small WHERE id > 0 WITH LOCAL CHECK OPTION;
INSERT INTO checked VALUES (4);
INSERT INTO checked VALUES (8);
INSERT INTO locally VALUES (8);
UPDATE locally SET id = NULL;
TABLE moved ORDER BY a;
