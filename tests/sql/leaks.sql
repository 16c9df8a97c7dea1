-- No route shows a role what policies and privileges hide from it.
CREATE ROLE leaks_ann;
--> CREATE ROLE
CREATE ROLE leaks_ben;
--> CREATE ROLE
GRANT CREATE ON SCHEMA public TO leaks_ann;
--> GRANT
CREATE TABLE plain (id int PRIMARY KEY, owner text, body text);
--> CREATE TABLE
INSERT INTO plain SELECT n, CASE n % 2 WHEN 0 THEN 'leaks_ann' ELSE 'leaks_ben' END, CASE n % 2 WHEN 0 THEN '5' ELSE 'secret' END
FROM generate_series(1, 400) n;
--> INSERT 0 400
CREATE INDEX ON plain (body);
--> CREATE INDEX
CREATE TABLE joined AS TABLE plain;
--> SELECT 400
CREATE TABLE base AS TABLE plain;
--> SELECT 400
CREATE TABLE readers AS SELECT 'leaks_ann' AS name;
--> SELECT 1
ALTER TABLE plain ENABLE ROW LEVEL SECURITY;
--> ALTER TABLE
ALTER TABLE joined ENABLE ROW LEVEL SECURITY;
--> ALTER TABLE
CREATE POLICY own ON plain USING (lower(owner) = current_user);
--> CREATE POLICY
CREATE POLICY listed ON joined USING (owner IN (SELECT name FROM readers));
--> CREATE POLICY
CREATE VIEW barred WITH (security_barrier) AS SELECT * FROM base WHERE lower(owner) = current_user;
--> CREATE VIEW
GRANT ALL ON plain, joined, barred, readers TO leaks_ann, leaks_ben;
--> GRANT
ANALYZE plain, joined, base;
--> ANALYZE
SET ROLE leaks_ann;
--> SET
CREATE FUNCTION peek(text, text) RETURNS bool IMMUTABLE COST 0.001 LANGUAGE plpgsql
AS $$ BEGIN ASSERT 'secret' NOT IN ($1, $2); RETURN true; END $$;
--> CREATE FUNCTION
CREATE OPERATOR <<< (FUNCTION = peek, LEFTARG = text, RIGHTARG = text, RESTRICT = scalarltsel);
--> CREATE OPERATOR

-- Conditions, joins and aggregates that would fail on a hidden row.
SELECT count(*) FROM plain WHERE body <<< 'a' AND body::int = 5;
--> [count]
--> 200
SELECT count(*) FROM plain WHERE body = 'secret' AND peek(body, '');
--> [count]
--> 0
SELECT sum(body::int) FROM plain JOIN (VALUES (5), (6)) v (n) ON body::int = n;
--> [sum]
--> 1000
UPDATE plain SET body = body::int WHERE peek(body, '') AND id < 4;
--> UPDATE 1
SELECT count(*) FROM joined WHERE body <<< 'a' AND body::int = 5;
--> [count]
--> 200
SELECT count(*) FROM joined WHERE body = 'secret' AND peek(body, '');
--> [count]
--> 0
SELECT sum(body::int) FROM joined JOIN (VALUES (5), (6)) v (n) ON body::int = n;
--> [sum]
--> 1000
UPDATE joined SET body = body::int WHERE peek(body, '') AND id < 4;
--> UPDATE 1
SELECT count(*) FROM barred WHERE body <<< 'a' AND body::int = 5;
--> [count]
--> 200
SELECT count(*) FROM barred WHERE body = 'secret' AND peek(body, '');
--> [count]
--> 0
SELECT sum(body::int) FROM barred JOIN (VALUES (5), (6)) v (n) ON body::int = n;
--> [sum]
--> 1000
UPDATE barred SET body = body::int WHERE peek(body, '') AND id < 4;
--> UPDATE 1
SELECT count(*) FROM joined WHERE CASE WHEN body = 'secret' THEN 1 / (SELECT 0) ELSE 1 END = 1;
--> [count]
--> 200
SELECT count(*) FROM joined WHERE body <> 'secret' OR current_setting('absent')::int = 1;
--> [count]
--> 200

-- A new row meets the policies before a key that a hidden row holds.
RESET ROLE;
--> RESET
CREATE TABLE accounts (owner text, id int, shout text GENERATED ALWAYS AS (upper(owner)) STORED, PRIMARY KEY (owner, id))
PARTITION BY LIST (owner);
--> CREATE TABLE
CREATE TABLE all_accounts (shout text GENERATED ALWAYS AS (upper(owner)) STORED, id int NOT NULL, owner text NOT NULL);
--> CREATE TABLE
ALTER TABLE accounts ATTACH PARTITION all_accounts DEFAULT;
--> ALTER TABLE
INSERT INTO accounts VALUES ('leaks_ann', 1), ('leaks_ben', 1);
--> INSERT 0 2
ALTER TABLE accounts ENABLE ROW LEVEL SECURITY;
--> ALTER TABLE
CREATE POLICY listed ON accounts USING (EXISTS (SELECT FROM readers WHERE upper(name) = shout));
--> CREATE POLICY
GRANT ALL ON accounts TO leaks_ann;
--> GRANT
SET ROLE leaks_ann;
--> SET
UPDATE accounts SET owner = CASE WHEN random() < 2 THEN 'leaks_ben' END;
--> ERROR 42501: new row violates row-level security policy for table "accounts"
INSERT INTO accounts VALUES ('leaks_ben', 1) ON CONFLICT DO NOTHING;
--> ERROR 42501: new row violates row-level security policy for table "accounts"
MERGE INTO accounts USING readers ON false WHEN NOT MATCHED THEN INSERT VALUES ('leaks_ben', 1);
--> ERROR 42501: new row violates row-level security policy for table "accounts"
INSERT INTO accounts VALUES ('leaks_ann', 1), ('leaks_ann', 2) ON CONFLICT (owner, id) DO UPDATE SET id = 3 RETURNING *;
--> [owner|id|shout]
--> leaks_ann|3|LEAKS_ANN
--> leaks_ann|2|LEAKS_ANN
UPDATE joined SET id = 1, owner = 'leaks_ben' WHERE id = 2;
--> ERROR 42501: new row violates row-level security policy for table "joined"
RESET ROLE;
--> RESET
CREATE FUNCTION fold_owner() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.owner := lower(NEW.owner); RETURN NEW; END $$;
--> CREATE FUNCTION
CREATE TRIGGER fold BEFORE INSERT OR UPDATE ON joined FOR EACH ROW EXECUTE FUNCTION fold_owner();
--> CREATE TRIGGER
SET ROLE leaks_ann;
--> SET
INSERT INTO joined VALUES (501, 'LEAKS_ANN'), (502, 'LEAKS_ANN');
--> INSERT 0 2
INSERT INTO joined VALUES (503, 'LEAKS_ANN'), (504, 'LEAKS_BEN'), (505, 'LEAKS_ANN');
--> ERROR 42501: new row violates row-level security policy for table "joined"
UPDATE joined SET owner = 'LEAKS_BEN' WHERE id > 500;
--> ERROR 42501: new row violates row-level security policy for table "joined"

-- Statistics.
SELECT count(*) FROM pg_stats WHERE tablename IN ('plain', 'joined', 'base');
--> [count]
--> 0
RESET ROLE;
--> RESET
CREATE TABLE large AS SELECT n FROM generate_series(1, 6000) n;
--> SELECT 6000
ALTER TABLE large ENABLE ROW LEVEL SECURITY;
--> ALTER TABLE
CREATE POLICY first ON large USING (n = 1);
--> CREATE POLICY
CREATE VIEW large_barred WITH (security_barrier) AS SELECT n FROM large WHERE n = 1;
--> CREATE VIEW
GRANT SELECT ON large, large_barred TO leaks_ann;
--> GRANT
ANALYZE large;
--> ANALYZE
SET ROLE leaks_ann;
--> SET
CREATE FUNCTION tell(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql
AS $$ BEGIN IF n > 1 THEN RAISE NOTICE 'saw %', n; END IF; RETURN n; END $$;
--> CREATE FUNCTION
CREATE DOMAIN told AS int CHECK (tell(VALUE) > 0);
--> CREATE DOMAIN
CREATE TYPE told_range AS RANGE (subtype = told);
--> CREATE TYPE
SELECT n FROM large WHERE tell(n) > 0;
--> [n]
--> 1
SELECT n FROM large_barred WHERE tell(n) > 0;
--> [n]
--> 1
SELECT n FROM large WHERE ARRAY[n]::told[] @> ARRAY[1]::told[];
--> [n]
--> 1
SELECT n FROM large WHERE NOT isempty(told_range(n, NULL));
--> [n]
--> 1
SELECT (SELECT count(*) FROM large near WHERE near.n BETWEEN tell(large.n) AND large.n + 1) FROM large;
--> [count]
--> 1

-- A plan is for one role, whichever connection or routine made it.
CREATE FUNCTION first_body() RETURNS text LANGUAGE plpgsql AS $$ BEGIN RETURN (SELECT min(body) FROM plain); END $$;
--> CREATE FUNCTION
PREPARE bodies AS SELECT max(body), first_body() FROM plain;
--> PREPARE
EXECUTE bodies;
--> [max|first_body]
--> 5|5
SET ROLE leaks_ben;
--> SET
EXECUTE bodies;
--> [max|first_body]
--> secret|secret
SELECT max(body) FROM plain WHERE id > 1;
--> [max]
--> secret
-- connection other
SET ROLE leaks_ann;
--> SET
SELECT max(body) FROM plain WHERE id > 1;
--> [max]
--> 5
RESET ROLE;
--> RESET
-- connection main
RESET ROLE;
--> RESET

-- An error's detail, also from a check that waits for the commit.
CREATE TABLE staff (id int CHECK (id < 10), team int, pay int, span int4range,
    UNIQUE (id, pay) DEFERRABLE INITIALLY DEFERRED, UNIQUE (team), EXCLUDE USING gist (span WITH &&));
--> CREATE TABLE
INSERT INTO staff VALUES (1, 1, 777, '[1,5)'), (2, 2, 777, '[7,9)');
--> INSERT 0 2
CREATE TABLE rota (team int REFERENCES staff (team) DEFERRABLE INITIALLY DEFERRED);
--> CREATE TABLE
INSERT INTO rota VALUES (2);
--> INSERT 0 1
GRANT SELECT (id), UPDATE (id, team, span) ON staff TO leaks_ann;
--> GRANT
GRANT SELECT ON rota TO leaks_ann;
--> GRANT
CREATE SEQUENCE tickets;
--> CREATE SEQUENCE
SELECT nextval('tickets');
--> [nextval]
--> 1
SET ROLE leaks_ann;
--> SET
UPDATE staff SET id = 20;
--> ERROR 23514: new row for relation "staff" violates check constraint "staff_id_check"
--> DETAIL: Failing row contains (id) = (20).
UPDATE staff SET id = 1;
--> ERROR 23505: duplicate key value violates unique constraint "staff_id_pay_key"
UPDATE staff SET team = 9 WHERE id = 2;
--> ERROR 23503: update or delete on table "staff" violates foreign key constraint "rota_team_fkey" on table "rota"
--> DETAIL: Key is still referenced from table "rota".
UPDATE staff SET span = '[8,20)' WHERE id = 1;
--> ERROR 23P01: conflicting key value violates exclusion constraint "staff_span_excl"
--> DETAIL: Key conflicts with existing key.
SELECT last_value, pg_sequence_last_value('tickets') FROM pg_sequences;
--> [last_value|pg_sequence_last_value]
--> NULL|NULL
CREATE TABLE forced AS SELECT 7 AS n FROM generate_series(1, 2);
--> SELECT 2
ALTER TABLE forced ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
--> ALTER TABLE
CREATE UNIQUE INDEX ON forced (n);
--> ERROR 23505: could not create unique index "forced_n_idx"
--> DETAIL: Duplicate keys exist.
SELECT current_setting('data_directory', true);
--> ERROR 42501: permission denied to examine "data_directory"
--> DETAIL: Only roles with privileges of the "pg_read_all_settings" role may examine this parameter.
RESET ROLE;
--> RESET

DROP OWNED BY leaks_ann, leaks_ben;
--> DROP OWNED
DROP ROLE leaks_ann, leaks_ben;
--> DROP ROLE
