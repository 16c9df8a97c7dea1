-- ALSO: an action sees OLD and NEW of each row that the statement changes
CREATE TABLE stock (id serial PRIMARY KEY, item text, amount int DEFAULT 7);
--> CREATE TABLE
CREATE TABLE journal (what text, id int, was int, now int);
--> CREATE TABLE
CREATE RULE on_update AS ON UPDATE TO stock WHERE new.amount <> old.amount DO ALSO INSERT INTO journal VALUES ('update', old.id, old.amount, new.amount);
--> CREATE RULE
CREATE RULE on_delete AS ON DELETE TO stock DO (INSERT INTO journal SELECT 'delete', old.id, old.amount; UPDATE journal SET now = -1 WHERE id = old.id AND what = 'delete');
--> CREATE RULE
CREATE RULE on_insert AS ON INSERT TO stock DO INSERT INTO journal VALUES ('insert', NULL, NULL, new.amount), (new.item, NULL, NULL, NULL);
--> CREATE RULE
INSERT INTO stock (item) VALUES ('nail'), ('screw') RETURNING *;
--> [id|item|amount]
--> 1|nail|7
--> 2|screw|7
UPDATE stock SET amount = CASE item WHEN 'nail' THEN 9 ELSE 7 END;
--> UPDATE 2
DELETE FROM stock USING (VALUES ('screw')) gone (item) WHERE stock.item = gone.item RETURNING id;
--> [id]
--> 2
SELECT * FROM journal ORDER BY what, id;
--> [what|id|was|now]
--> delete|2|7|-1
--> insert|NULL|NULL|7
--> insert|NULL|NULL|7
--> nail|NULL|NULL|NULL
--> screw|NULL|NULL|NULL
--> update|1|7|9
-- Names keep their meaning
ALTER TABLE stock RENAME amount TO quantity;
--> ALTER TABLE
ALTER TABLE journal RENAME TO ledger;
--> ALTER TABLE
UPDATE stock SET quantity = 10;
--> UPDATE 1
SELECT * FROM ledger WHERE what = 'update' ORDER BY was;
--> [what|id|was|now]
--> update|1|7|9
--> update|1|9|10
DROP TABLE ledger;
--> ERROR 2BP01: cannot drop table ledger because other objects depend on it
--> DETAIL: rule on_update on table stock depends on table ledger
--> rule on_delete on table stock depends on table ledger
--> rule on_insert on table stock depends on table ledger
ALTER TABLE stock ALTER quantity TYPE bigint;
--> ERROR 0A000: cannot alter type of a column used by a view or rule
--> DETAIL: rule on_update on table stock depends on column "quantity"
-- Where one query is all that fits
WITH gone AS (DELETE FROM stock RETURNING id) SELECT * FROM gone;
--> ERROR 0A000: DO ALSO rules are not supported for data-modifying statements in WITH
MERGE INTO stock USING ledger ON false WHEN NOT MATCHED THEN DO NOTHING;
--> ERROR 0A000: cannot execute MERGE on relation "stock"
--> DETAIL: MERGE is not supported for relations with rules.
INSERT INTO stock (item) VALUES ('x') ON CONFLICT DO NOTHING;
--> ERROR 0A000: INSERT with ON CONFLICT clause cannot be used with table that has INSERT or UPDATE rules
DROP RULE on_insert ON stock;
--> DROP RULE
DROP RULE on_insert ON stock;
--> ERROR 42704: rule "on_insert" for relation "stock" does not exist
-- A conditional INSTEAD leaves the other rows, and those for which it is NULL, to the statement
CREATE TABLE bulk (item text, quantity int);
--> CREATE TABLE
CREATE RULE large AS ON INSERT TO stock WHERE new.quantity > 100 DO INSTEAD INSERT INTO bulk VALUES (new.item, new.quantity);
--> CREATE RULE
INSERT INTO stock (item, quantity) VALUES ('sand', 500), ('glue', 2), ('air', NULL);
--> INSERT 0 2
SELECT item, quantity FROM stock UNION ALL SELECT '*' || item, quantity FROM bulk ORDER BY 2, 1;
--> [item|quantity]
--> glue|2
--> nail|10
--> *sand|500
--> air|NULL
INSERT INTO stock (item) VALUES ('x') RETURNING id;
--> ERROR 0A000: cannot perform INSERT RETURNING on relation "stock"
-- A join view, written through rules
CREATE VIEW shelf AS SELECT s.id, s.item, b.quantity FROM stock s LEFT JOIN bulk b USING (item);
--> CREATE VIEW
CREATE RULE change AS ON UPDATE TO shelf DO INSTEAD UPDATE stock SET item = new.item WHERE id = old.id RETURNING id, item, 0;
--> CREATE RULE
CREATE RULE keep AS ON DELETE TO shelf DO INSTEAD NOTHING;
--> CREATE RULE
UPDATE shelf SET item = upper(item) WHERE item = 'glue' RETURNING old.item, new.item, quantity + 1 AS next;
--> [item|item|next]
--> glue|GLUE|1
DELETE FROM shelf;
--> DELETE 0
PREPARE rename (text, text) AS UPDATE shelf SET item = $2 WHERE item = $1;
--> PREPARE
EXECUTE rename ('GLUE', 'paste');
--> UPDATE 1
SELECT item FROM shelf ORDER BY id;
--> [item]
--> nail
--> paste
--> air
SELECT rulename FROM pg_rules WHERE tablename = 'shelf' ORDER BY 1;
--> [rulename]
--> change
--> keep
-- What cannot be defined, or cannot end
CREATE RULE wrong AS ON INSERT TO bulk DO DELETE FROM ledger WHERE was = old.quantity;
--> ERROR 42P17: ON INSERT rule cannot use OLD
CREATE RULE wrong AS ON INSERT TO shelf DO INSTEAD INSERT INTO bulk VALUES (new.item) RETURNING *;
--> ERROR 42P17: RETURNING list's entry 1 has different type from column "id"
--> DETAIL: RETURNING list entry has type text, but column has type integer.
CREATE RULE keep AS ON INSERT TO shelf DO INSTEAD NOTHING;
--> ERROR 42710: rule "keep" for relation "shelf" already exists
CREATE RULE again AS ON INSERT TO bulk DO INSERT INTO bulk VALUES (new.item);
--> CREATE RULE
INSERT INTO bulk VALUES ('x');
--> ERROR 42P17: infinite recursion detected in rules for relation "bulk"
DROP TABLE stock, bulk, ledger CASCADE;
--> NOTICE 00000: drop cascades to view shelf
--> DROP TABLE

-- A rule can be switched off, or kept for replicas. The rows of a SELECT that also runs go to the client.
CREATE TABLE switched (n int);
--> CREATE TABLE
CREATE RULE swallow AS ON INSERT TO switched DO INSTEAD NOTHING;
--> CREATE RULE
ALTER TABLE switched DISABLE RULE swallow;
--> ALTER TABLE
INSERT INTO switched VALUES (1);
--> INSERT 0 1
ALTER TABLE switched ENABLE REPLICA RULE swallow;
--> ALTER TABLE
INSERT INTO switched VALUES (2);
--> INSERT 0 1
SET session_replication_role = replica;
--> SET
INSERT INTO switched VALUES (3);
--> INSERT 0 0
RESET session_replication_role;
--> RESET
SELECT ev_enabled FROM pg_rewrite WHERE rulename = 'swallow';
--> [ev_enabled]
--> R
CREATE RULE tell AS ON UPDATE TO switched DO ALSO SELECT old.n AS was, new.n AS becomes;
--> CREATE RULE
UPDATE switched SET n = n * 10;
--> [was|becomes]
--> 1|10
--> 2|20
SELECT sum(n) FROM switched;
--> [sum]
--> 30
