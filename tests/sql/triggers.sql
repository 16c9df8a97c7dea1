CREATE FUNCTION report() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  RAISE NOTICE '% % % % on % depth %: % -> %', TG_NAME, TG_WHEN, TG_LEVEL, TG_OP, TG_TABLE_NAME, pg_trigger_depth(), OLD, NEW;
  RETURN CASE WHEN TG_OP = 'DELETE' THEN OLD ELSE NEW END;
END $$;
--> CREATE FUNCTION
CREATE FUNCTION tidy() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF NEW.n < 0 THEN RETURN NULL; END IF;
  NEW.label := upper(NEW.label) || (SELECT count(*) FROM items);
  RETURN NEW;
END $$;
--> CREATE FUNCTION
CREATE TABLE items (id int PRIMARY KEY, n int, label text UNIQUE, size int GENERATED ALWAYS AS (length(label)) STORED);
--> CREATE TABLE
CREATE TRIGGER a_tidy BEFORE INSERT OR UPDATE ON items FOR EACH ROW EXECUTE FUNCTION tidy();
--> CREATE TRIGGER
CREATE TRIGGER b_rows AFTER INSERT OR DELETE OR UPDATE OF n ON items FOR EACH ROW EXECUTE FUNCTION report();
--> CREATE TRIGGER
CREATE TRIGGER c_changed AFTER UPDATE ON items FOR EACH ROW WHEN (OLD.* IS DISTINCT FROM NEW.* AND NEW.n > 5) EXECUTE FUNCTION report('x', 1);
--> CREATE TRIGGER
CREATE TRIGGER d_before BEFORE INSERT OR UPDATE OR TRUNCATE ON items EXECUTE FUNCTION report();
--> CREATE TRIGGER
CREATE TRIGGER e_after AFTER INSERT OR UPDATE OR TRUNCATE ON items EXECUTE FUNCTION report();
--> CREATE TRIGGER
SELECT pg_get_triggerdef(oid), tgtype FROM pg_trigger ORDER BY tgname;
--> [pg_get_triggerdef|tgtype]
--> CREATE TRIGGER a_tidy BEFORE INSERT OR UPDATE ON public.items FOR EACH ROW EXECUTE FUNCTION tidy()|23
--> CREATE TRIGGER b_rows AFTER INSERT OR DELETE OR UPDATE OF n ON public.items FOR EACH ROW EXECUTE FUNCTION report()|29
--> CREATE TRIGGER c_changed AFTER UPDATE ON public.items FOR EACH ROW WHEN (((old.* IS DISTINCT FROM new.*) AND (new.n > 5))) EXECUTE FUNCTION report('x', '1')|17
--> CREATE TRIGGER d_before BEFORE INSERT OR UPDATE OR TRUNCATE ON public.items FOR EACH STATEMENT EXECUTE FUNCTION report()|54
--> CREATE TRIGGER e_after AFTER INSERT OR UPDATE OR TRUNCATE ON public.items FOR EACH STATEMENT EXECUTE FUNCTION report()|52
INSERT INTO items VALUES (1, 1, 'a'), (2, -1, 'b'), (3, 3, 'c');
--> NOTICE 00000: d_before BEFORE STATEMENT INSERT on items depth 1: <NULL> -> <NULL>
--> NOTICE 00000: b_rows AFTER ROW INSERT on items depth 1: <NULL> -> (1,1,A0,2)
--> NOTICE 00000: b_rows AFTER ROW INSERT on items depth 1: <NULL> -> (3,3,C1,2)
--> NOTICE 00000: e_after AFTER STATEMENT INSERT on items depth 1: <NULL> -> <NULL>
--> INSERT 0 2
UPDATE items SET n = n * 2;
--> NOTICE 00000: d_before BEFORE STATEMENT UPDATE on items depth 1: <NULL> -> <NULL>
--> NOTICE 00000: b_rows AFTER ROW UPDATE on items depth 1: (1,1,A0,2) -> (1,2,A02,3)
--> NOTICE 00000: b_rows AFTER ROW UPDATE on items depth 1: (3,3,C1,2) -> (3,6,C12,3)
--> NOTICE 00000: c_changed AFTER ROW UPDATE on items depth 1: (3,3,C1,2) -> (3,6,C12,3)
--> NOTICE 00000: e_after AFTER STATEMENT UPDATE on items depth 1: <NULL> -> <NULL>
--> UPDATE 2
SELECT id FROM items WHERE label = 'C12';
--> [id]
--> 3
INSERT INTO items VALUES (1, 9, 'd'), (4, 4, 'e') ON CONFLICT (id) DO UPDATE SET label = excluded.label;
--> NOTICE 00000: d_before BEFORE STATEMENT INSERT on items depth 1: <NULL> -> <NULL>
--> NOTICE 00000: d_before BEFORE STATEMENT UPDATE on items depth 1: <NULL> -> <NULL>
--> NOTICE 00000: b_rows AFTER ROW INSERT on items depth 1: <NULL> -> (4,4,E2,2)
--> NOTICE 00000: e_after AFTER STATEMENT UPDATE on items depth 1: <NULL> -> <NULL>
--> NOTICE 00000: e_after AFTER STATEMENT INSERT on items depth 1: <NULL> -> <NULL>
--> INSERT 0 2
COPY items (id, n, label) FROM STDIN;
5	-5	f
6	6	g
\.
--> NOTICE 00000: d_before BEFORE STATEMENT INSERT on items depth 1: <NULL> -> <NULL>
--> NOTICE 00000: b_rows AFTER ROW INSERT on items depth 1: <NULL> -> (6,6,G3,2)
--> NOTICE 00000: e_after AFTER STATEMENT INSERT on items depth 1: <NULL> -> <NULL>
--> COPY 1
MERGE INTO items USING (VALUES (7), (6)) v (id) ON items.id = v.id WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN DO NOTHING;
--> NOTICE 00000: b_rows AFTER ROW DELETE on items depth 1: (6,6,G3,2) -> <NULL>
--> MERGE 1
ALTER TABLE items DROP COLUMN n;
--> ERROR 2BP01: cannot drop column n of table items because other objects depend on it
--> DETAIL: trigger b_rows on table items depends on column n of table items
--> trigger c_changed on table items depends on column n of table items
ALTER TABLE items DISABLE TRIGGER USER, ENABLE REPLICA TRIGGER e_after;
--> ALTER TABLE
DELETE FROM items;
--> DELETE 3
SET session_replication_role = replica;
--> SET
TRUNCATE items;
--> NOTICE 00000: e_after AFTER STATEMENT TRUNCATE on items depth 1: <NULL> -> <NULL>
--> TRUNCATE TABLE
RESET session_replication_role;
--> RESET
DROP TABLE items;
--> DROP TABLE

-- A cascade counts as one statement, with one transition table.
CREATE FUNCTION count_old() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  RAISE NOTICE '% lost %', TG_TABLE_NAME, (SELECT string_agg(id::text, ',' ORDER BY id) FROM gone);
  RETURN NULL;
END $$;
--> CREATE FUNCTION
CREATE TABLE tree (id int PRIMARY KEY, parent int REFERENCES tree ON DELETE CASCADE);
--> CREATE TABLE
CREATE TRIGGER lost AFTER DELETE ON tree REFERENCING OLD TABLE AS gone EXECUTE FUNCTION count_old();
--> CREATE TRIGGER
INSERT INTO tree VALUES (1, NULL), (2, 1), (3, 2), (4, NULL), (5, 4);
--> INSERT 0 5
DELETE FROM tree WHERE id = 1;
--> NOTICE 00000: tree lost 1,2,3
--> DELETE 1
ALTER TABLE tree DISABLE TRIGGER ALL;
--> ALTER TABLE
INSERT INTO tree VALUES (6, 60);
--> INSERT 0 1
ALTER TABLE tree ENABLE TRIGGER ALL;
--> ALTER TABLE
CREATE FUNCTION touch_next() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  UPDATE tree SET parent = NULL WHERE id > OLD.id;
  RETURN OLD;
END $$;
--> CREATE FUNCTION
CREATE TRIGGER touch BEFORE DELETE ON tree FOR EACH ROW EXECUTE FUNCTION touch_next();
--> CREATE TRIGGER
DELETE FROM tree;
--> ERROR 27000: tuple to be updated was already modified by an operation triggered by the current command
CREATE TRIGGER quiet BEFORE UPDATE ON tree FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
--> CREATE TRIGGER
UPDATE tree SET parent = NULL;
--> UPDATE 2

CREATE CONSTRAINT TRIGGER late AFTER INSERT ON tree DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION report();
--> CREATE TRIGGER
BEGIN;
--> BEGIN
INSERT INTO tree VALUES (7);
--> INSERT 0 1
SAVEPOINT s;
--> SAVEPOINT
INSERT INTO tree VALUES (8);
--> INSERT 0 1
ROLLBACK TO s;
--> ROLLBACK
SET CONSTRAINTS late IMMEDIATE;
--> NOTICE 00000: late AFTER ROW INSERT on tree depth 1: <NULL> -> (7,)
--> SET CONSTRAINTS
SET CONSTRAINTS late DEFERRED;
--> SET CONSTRAINTS
INSERT INTO tree VALUES (9);
--> INSERT 0 1
COMMIT;
--> NOTICE 00000: late AFTER ROW INSERT on tree depth 1: <NULL> -> (9,)
--> COMMIT

CREATE VIEW totals AS SELECT id % 2 AS odd, count(*) AS n FROM tree GROUP BY 1;
--> CREATE VIEW
CREATE TRIGGER instead INSTEAD OF INSERT OR UPDATE OR DELETE ON totals FOR EACH ROW EXECUTE FUNCTION report();
--> CREATE TRIGGER
INSERT INTO totals VALUES (5, 5);
--> NOTICE 00000: instead INSTEAD OF ROW INSERT on totals depth 1: <NULL> -> (5,5)
--> INSERT 0 1
UPDATE totals SET n = n + 1 WHERE odd = 1;
--> NOTICE 00000: instead INSTEAD OF ROW UPDATE on totals depth 1: (1,3) -> (1,4)
--> UPDATE 1
DELETE FROM totals WHERE odd = 0;
--> NOTICE 00000: instead INSTEAD OF ROW DELETE on totals depth 1: (0,2) -> <NULL>
--> DELETE 1
MERGE INTO totals USING (VALUES (7)) v (odd) ON totals.odd = v.odd WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (v.odd);
--> NOTICE 00000: instead INSTEAD OF ROW INSERT on totals depth 1: <NULL> -> (7,)
--> MERGE 1

-- Partitions have their parent's row triggers and foreign keys.
CREATE TABLE areas (id int PRIMARY KEY) PARTITION BY RANGE (id);
--> CREATE TABLE
CREATE TABLE low PARTITION OF areas FOR VALUES FROM (0) TO (10);
--> CREATE TABLE
CREATE TABLE towns (name text, area int REFERENCES areas ON UPDATE CASCADE) PARTITION BY LIST (area);
--> CREATE TABLE
CREATE TRIGGER seen AFTER INSERT OR UPDATE OR DELETE ON towns FOR EACH ROW EXECUTE FUNCTION report();
--> CREATE TRIGGER
CREATE TABLE high PARTITION OF areas FOR VALUES FROM (10) TO (20);
--> CREATE TABLE
CREATE TABLE first PARTITION OF towns FOR VALUES IN (1);
--> CREATE TABLE
CREATE TABLE rest (area int, name text);
--> CREATE TABLE
INSERT INTO areas VALUES (1), (2);
--> INSERT 0 2
INSERT INTO rest VALUES (3, 'lost');
--> INSERT 0 1
ALTER TABLE towns ATTACH PARTITION rest DEFAULT;
--> ERROR 23503: insert or update on table "rest" violates foreign key constraint "towns_area_fkey"
--> DETAIL: Key (area)=(3) is not present in table "areas".
UPDATE rest SET area = 2;
--> UPDATE 1
ALTER TABLE towns ATTACH PARTITION rest DEFAULT;
--> ALTER TABLE
INSERT INTO towns VALUES ('a', 1), ('b', 11);
--> NOTICE 00000: seen AFTER ROW INSERT on first depth 1: <NULL> -> (a,1)
--> ERROR 23503: insert or update on table "rest" violates foreign key constraint "towns_area_fkey"
--> DETAIL: Key (area)=(11) is not present in table "areas".
INSERT INTO towns VALUES ('a', 1);
--> NOTICE 00000: seen AFTER ROW INSERT on first depth 1: <NULL> -> (a,1)
--> INSERT 0 1
UPDATE areas SET id = 11 WHERE id = 1;
--> NOTICE 00000: seen AFTER ROW DELETE on first depth 1: (a,1) -> <NULL>
--> NOTICE 00000: seen AFTER ROW INSERT on rest depth 1: <NULL> -> (11,a)
--> UPDATE 1
DELETE FROM high;
--> ERROR 23503: update or delete on table "high" violates foreign key constraint "towns_area_fkey_2" on table "towns"
--> DETAIL: Key (id)=(11) is still referenced from table "towns".
ALTER TABLE areas DETACH PARTITION high;
--> ERROR 23503: removing partition "high" violates foreign key constraint "towns_area_fkey_2"
--> DETAIL: Key (area)=(11) is still referenced from table "towns".
ALTER TABLE towns DETACH PARTITION rest;
--> ALTER TABLE
DELETE FROM areas WHERE id = 2;
--> ERROR 23503: update or delete on table "low" violates foreign key constraint "towns_area_fkey_3" on table "rest"
--> DETAIL: Key (id)=(2) is still referenced from table "rest".
SELECT conrelid::regclass, conname, confrelid::regclass FROM pg_constraint WHERE contype = 'f' AND conname LIKE 'towns%' ORDER BY conrelid::regclass::text, confrelid::regclass::text;
--> [conrelid|conname|confrelid]
--> first|towns_area_fkey|areas
--> rest|towns_area_fkey|areas
--> rest|towns_area_fkey_4|high
--> rest|towns_area_fkey_3|low
--> towns|towns_area_fkey|areas
--> towns|towns_area_fkey_2|high
--> towns|towns_area_fkey_1|low

-- A volatile routine sees the rows that its statement has changed.
CREATE TABLE ladder (n int);
--> CREATE TABLE
INSERT INTO ladder VALUES (1), (2), (3);
--> INSERT 0 3
CREATE FUNCTION highest() RETURNS int LANGUAGE plpgsql VOLATILE AS $$ BEGIN RETURN (SELECT max(n) FROM ladder); END $$;
--> CREATE FUNCTION
UPDATE ladder SET n = highest() + 10;
--> UPDATE 3
SELECT n FROM ladder ORDER BY n;
--> [n]
--> 13
--> 23
--> 33

-- To a foreign key that names a partition, a row that leaves it is deleted.
CREATE TABLE whole (id int PRIMARY KEY) PARTITION BY RANGE (id);
--> CREATE TABLE
CREATE TABLE floor1 PARTITION OF whole FOR VALUES FROM (0) TO (10);
--> CREATE TABLE
CREATE TABLE floor2 PARTITION OF whole FOR VALUES FROM (10) TO (30) PARTITION BY RANGE (id);
--> CREATE TABLE
CREATE TABLE floor21 PARTITION OF floor2 DEFAULT;
--> CREATE TABLE
CREATE TABLE to_low (id int REFERENCES floor1 ON UPDATE CASCADE ON DELETE SET NULL);
--> CREATE TABLE
CREATE TABLE to_high (id int REFERENCES floor2);
--> CREATE TABLE
INSERT INTO whole VALUES (1);
--> INSERT 0 1
INSERT INTO to_low VALUES (1);
--> INSERT 0 1
UPDATE whole SET id = 11;
--> UPDATE 1
SELECT id IS NULL FROM to_low;
--> [?column?]
--> t
UPDATE whole SET id = 2;
--> ERROR 0A000: cannot move tuple across partitions when a non-root ancestor of the source partition is directly referenced in a foreign key
--> DETAIL: A foreign key points to ancestor "floor2" but not the root ancestor "whole".
