CREATE TABLE items AS SELECT n AS id, n % 100 AS g, md5(n::text) AS memo, n / 100.0 AS price FROM generate_series(1, 50000) n;
ALTER TABLE items ADD PRIMARY KEY (id);
CREATE TABLE log (id integer PRIMARY KEY, memo text);
CREATE FUNCTION fibonacci(n integer) RETURNS integer LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN IF n < 2 THEN RETURN n; END IF; RETURN fibonacci(n - 1) + fibonacci(n - 2); END $$;
CREATE FUNCTION grade(price numeric, memo text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN IF price > 250 THEN RETURN upper(left(memo, 3)); ELSIF memo LIKE 'a%' THEN RETURN 'first'; END IF; RETURN 'rest'; END $$;
CREATE FUNCTION squares(n integer) RETURNS TABLE (i integer, square bigint) LANGUAGE plpgsql AS $$
BEGIN FOR k IN 1..n LOOP i := k; square := k::bigint * k; RETURN NEXT; END LOOP; END $$;
CREATE FUNCTION around(middle integer) RETURNS SETOF items LANGUAGE plpgsql STABLE AS $$
BEGIN RETURN QUERY SELECT * FROM items WHERE id BETWEEN middle - 2 AND middle + 2; END $$;
CREATE PROCEDURE bump(INOUT n integer) LANGUAGE plpgsql AS $$ BEGIN n := n + 1; END $$;

-- A loop of arithmetic
DO $$ DECLARE s bigint := 0; BEGIN FOR i IN 1..300000 LOOP s := s + i % 7; END LOOP; END $$;
-- A loop of numerics
DO $$ DECLARE s numeric := 0; BEGIN FOR i IN 1..100000 LOOP s := round(s * 0.5 + i / 3.0, 4); END LOOP; END $$;
-- A loop of strings
DO $$ DECLARE s text; n integer := 0; BEGIN FOR i IN 1..50000 LOOP
    s := 'item ' || i; n := n + length(upper(substr(s, 3))) + strpos(s, '7'); END LOOP; END $$;
-- A loop of dates
DO $$ DECLARE t timestamptz := '2024-01-01'; n integer := 0; BEGIN FOR i IN 1..50000 LOOP
    t := t + interval '1 hour'; IF extract(dow FROM t) = 0 THEN n := n + 1; END IF; END LOOP; END $$;
-- A loop of JSON
DO $$ DECLARE d jsonb; n bigint := 0; BEGIN FOR i IN 1..30000 LOOP
    d := jsonb_build_object('a', i, 'b', 'x'); n := n + (d ->> 'a')::integer; END LOOP; END $$;
-- Filling and reading an array
DO $$ DECLARE a integer[]; n bigint := 0; e integer; BEGIN
    FOR i IN 1..50000 LOOP a[i] := i; END LOOP; FOREACH e IN ARRAY a LOOP n := n + e; END LOOP; END $$;
-- Recursion
SELECT fibonacci(id) FROM items WHERE id = 23;
-- A function for each row
SELECT max(grade(price, memo)) FROM items;
-- CALL
DO $$ DECLARE n integer := 0; BEGIN FOR i IN 1..30000 LOOP CALL bump(n); END LOOP; END $$;
-- RETURN NEXT
SELECT sum(square) FROM squares(100000);
-- RETURN QUERY
SELECT count(a.memo) FROM generate_series(1, 10000) n, around(n) a;
-- A loop over a query's rows
DO $$ DECLARE r record; s numeric := 0; BEGIN FOR r IN SELECT * FROM items LOOP s := s + r.price * r.g; END LOOP; END $$;
-- Short loops over queries
DO $$ DECLARE r record; n bigint := 0; BEGIN FOR i IN 1..10000 LOOP
    FOR r IN SELECT g FROM items WHERE id BETWEEN i AND i + 2 LOOP n := n + r.g; END LOOP; END LOOP; END $$;
-- FETCH
DO $$ DECLARE c CURSOR FOR SELECT id, memo FROM items; n integer; m text; BEGIN
    OPEN c; LOOP FETCH c INTO n, m; EXIT WHEN NOT FOUND; END LOOP; CLOSE c; END $$;
-- Lookups
DO $$ DECLARE m text; BEGIN FOR i IN 1..30000 LOOP SELECT memo INTO m FROM items WHERE id = i; END LOOP; END $$;
-- IF EXISTS
DO $$ DECLARE n integer := 0; BEGIN FOR i IN 1..30000 LOOP
    IF EXISTS (SELECT FROM items WHERE id = i * 2) THEN n := n + 1; END IF; END LOOP; END $$;
-- INSERTs
-- before: TRUNCATE log
DO $$ BEGIN FOR i IN 1..20000 LOOP INSERT INTO log VALUES (i, 'entry ' || i); END LOOP; END $$;
-- UPDATEs
-- before: TRUNCATE log; INSERT INTO log SELECT id, memo FROM items; ANALYZE log
DO $$ BEGIN FOR i IN 1..20000 LOOP UPDATE log SET memo = 'changed' WHERE id = i; END LOOP; END $$;
-- Upserts
-- before: TRUNCATE log
DO $$ BEGIN FOR i IN 1..20000 LOOP
    INSERT INTO log VALUES (i / 2, 'a') ON CONFLICT (id) DO UPDATE SET memo = log.memo || 'b'; END LOOP; END $$;
-- EXECUTE
DO $$ DECLARE m text; BEGIN FOR i IN 1..5000 LOOP
    EXECUTE format('SELECT memo FROM %I WHERE id = $1', 'items') INTO m USING i; END LOOP; END $$;
-- Catching errors
DO $$ DECLARE n integer; BEGIN FOR i IN 1..20000 LOOP
    BEGIN n := 10 / (i % 2); EXCEPTION WHEN division_by_zero THEN n := 0; END; END LOOP; END $$;
