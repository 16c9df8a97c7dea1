CREATE ROLE moved_rows_clerk;
--> CREATE ROLE
CREATE TABLE t (side int, n int) PARTITION BY LIST (side);
--> CREATE TABLE
CREATE TABLE near PARTITION OF t FOR VALUES IN (1);
--> CREATE TABLE
CREATE TABLE far PARTITION OF t FOR VALUES IN (2);
--> CREATE TABLE
CREATE FUNCTION bump() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.n := NEW.n + 1; RETURN NEW; END $$;
--> CREATE FUNCTION
CREATE TRIGGER bump BEFORE INSERT ON far FOR EACH ROW EXECUTE FUNCTION bump();
--> CREATE TRIGGER
INSERT INTO t VALUES (1, 2), (1, 4);
--> INSERT 0 2
GRANT ALL ON t TO moved_rows_clerk;
--> GRANT
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
--> ALTER TABLE
CREATE POLICY even ON t USING (true) WITH CHECK (n % 2 = 0);
--> CREATE POLICY
SET ROLE moved_rows_clerk;
--> SET
-- A policy judges a row that moves by what the triggers of its new partition make of it.
UPDATE t SET side = 2 WHERE n = 2;
--> ERROR 42501: new row violates row-level security policy for table "t"
UPDATE t SET side = n / 2, n = 7;
--> ERROR 42501: new row violates row-level security policy for table "t"
UPDATE t SET side = 2, n = 7 WHERE n = 2;
--> UPDATE 1
SELECT * FROM t ORDER BY side;
--> [side|n]
--> 1|4
--> 2|8
