-- SQL functions: overloading, defaults, named and variadic arguments, and sets.
CREATE FUNCTION scale(x int, factor int DEFAULT 2) RETURNS int LANGUAGE sql IMMUTABLE RETURN x * factor;
--> CREATE FUNCTION
CREATE FUNCTION scale(x text) RETURNS text LANGUAGE sql AS 'SELECT x || x';
--> CREATE FUNCTION
SELECT scale(4), scale(factor => 5, x => 3), scale('ab'::text);
--> [scale|scale|scale]
--> 8|15|abab
CREATE FUNCTION total(VARIADIC parts int[]) RETURNS bigint LANGUAGE sql AS 'SELECT sum(p) FROM unnest(parts) p';
--> CREATE FUNCTION
SELECT total(1, 2, 3), total(VARIADIC ARRAY[4, 5]);
--> [total|total]
--> 6|9
CREATE FUNCTION twice(anyelement) RETURNS anyarray LANGUAGE sql AS 'SELECT ARRAY[$1, $1]';
--> CREATE FUNCTION
SELECT twice(7), twice(true);
--> [twice|twice]
--> {7,7}|{t,t}
CREATE FUNCTION squares(n int) RETURNS TABLE (root int, square int) LANGUAGE sql
AS 'SELECT i, i * i FROM generate_series(1, n) i';
--> CREATE FUNCTION
SELECT * FROM squares(3) ORDER BY root;
--> [root|square]
--> 1|1
--> 2|4
--> 3|9

-- PL/pgSQL: loops, exceptions and dynamic SQL.
CREATE TABLE stock (item text PRIMARY KEY, amount int CHECK (amount >= 0));
--> CREATE TABLE
INSERT INTO stock VALUES ('bolt', 5), ('nut', 1);
--> INSERT 0 2
CREATE FUNCTION take(wanted int) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE entry record;
BEGIN
  FOR entry IN SELECT * FROM stock ORDER BY item LOOP
    BEGIN
      EXECUTE 'UPDATE stock SET amount = amount - $1 WHERE item = $2' USING wanted, entry.item;
      RETURN NEXT entry.item || ' taken';
    EXCEPTION WHEN check_violation THEN
      RETURN NEXT entry.item || ' short: ' || SQLSTATE;
    END;
  END LOOP;
END $$;
--> CREATE FUNCTION
SELECT take(3);
--> [take]
--> bolt taken
--> nut short: 23514
SELECT * FROM stock ORDER BY item;
--> [item|amount]
--> bolt|2
--> nut|1

-- A procedure may end its transaction.
CREATE PROCEDURE restock(INOUT rounds int) LANGUAGE plpgsql AS $$
BEGIN
  FOR i IN 1..rounds LOOP
    UPDATE stock SET amount = amount + 10;
    IF i % 2 = 0 THEN ROLLBACK; ELSE COMMIT; END IF;
  END LOOP;
  rounds := -rounds;
END $$;
--> CREATE PROCEDURE
CALL restock(3);
--> [rounds]
--> -3
SELECT * FROM stock ORDER BY item;
--> [item|amount]
--> bolt|22
--> nut|21

-- Aggregates and operators depend on their functions.
CREATE AGGREGATE product(int) (sfunc = scale, stype = int, initcond = '1');
--> CREATE AGGREGATE
CREATE OPERATOR ** (leftarg = int, rightarg = int, function = scale);
--> CREATE OPERATOR
SELECT product(i), 6 ** 7 FROM generate_series(1, 5) i;
--> [product|?column?]
--> 120|42
DROP FUNCTION scale(int, int);
--> ERROR 2BP01: cannot drop function scale(integer,integer) because other objects depend on it
--> DETAIL: function product(integer) depends on function scale(integer,integer)
--> operator **(integer,integer) depends on function scale(integer,integer)

-- A function that can be inlined is as immutable as its body.
CREATE FUNCTION next_up(a int) RETURNS int LANGUAGE sql AS 'SELECT a + 1';
--> CREATE FUNCTION
CREATE FUNCTION shaken(a int) RETURNS int LANGUAGE sql AS 'SELECT a + (random() * 9)::int';
--> CREATE FUNCTION
CREATE TABLE stepped (a int, b int GENERATED ALWAYS AS (next_up(a)) STORED) PARTITION BY RANGE (next_up(a));
--> CREATE TABLE
CREATE TABLE stepped_low PARTITION OF stepped FOR VALUES FROM (MINVALUE) TO (3);
--> CREATE TABLE
CREATE TABLE stepped_high PARTITION OF stepped DEFAULT;
--> CREATE TABLE
CREATE UNIQUE INDEX ON stepped_low (next_up(a)) WHERE next_up(a) > 0;
--> CREATE INDEX
CREATE INDEX ON stepped (shaken(a));
--> ERROR 42P17: functions in index expression must be marked IMMUTABLE
CREATE INDEX ON stepped (next_up(shaken(a)));
--> ERROR 42P17: functions in index expression must be marked IMMUTABLE
INSERT INTO stepped VALUES (1), (2);
--> INSERT 0 2
INSERT INTO stepped VALUES (1);
--> ERROR 23505: duplicate key value violates unique constraint "stepped_low_next_up_idx"
--> DETAIL: Key (next_up(a))=(2) already exists.
SELECT tableoid::regclass, * FROM stepped WHERE next_up(a) >= 2 ORDER BY a;
--> [tableoid|a|b]
--> stepped_low|1|2
--> stepped_high|2|3
