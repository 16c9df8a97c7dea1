CREATE FUNCTION mixed(a int, b bigint, x float8, n numeric, s text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE parts text := ''; sum bigint; f float8; m numeric; flag bool;
BEGIN
  FOR i IN 1..3 LOOP
    sum := a + b * i % 7;
    f := sqrt(x) / i;
    m := n * i / 3 - 0.25;
    flag := a > i AND NOT f >= 'NaN' OR m < 0 OR s < 'b';
    parts := parts || coalesce(s || i || length(s), '-') || ':' || concat_ws(',', sum, f, m, flag, CASE WHEN flag THEN a END) || ' ';
  END LOOP;
  RETURN parts;
END $$;
--> CREATE FUNCTION
SELECT mixed(2, -9, 4, 1.5, 'é');
--> [mixed]
--> é11:0,2,0.25000000000000000000,t,2 é21:-2,1,0.75000000000000000000,f é31:-4,0.6666666666666666,1.2500000000000000,f
SELECT mixed(NULL, 1, 'NaN', 'NaN', NULL);
--> [mixed]
--> -:NaN,NaN -:NaN,NaN -:NaN,NaN
SELECT mixed(-1, NULL, NULL, 99999999999999999999.5, 'a');
--> [mixed]
--> a11:33333333333333333332.95,t,-1 a21:66666666666666666666.05,t,-1 a31:99999999999999999999.25,t,-1
SELECT mixed(1, 4611686018427387904, 1, 1, '');
--> ERROR 22003: bigint out of range
SELECT mixed(1, 1, -1, 1, '');
--> ERROR 2201F: cannot take square root of a negative number
CREATE FUNCTION lists() RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE a int[]; t text[] := '[-1:0]={x,y}'; n numeric[] := '{}'; grid int[] := '{{1,2},{3,4}}'; copy int[]; sum int := 0;
BEGIN
  FOR i IN 1..200 LOOP a[i] := i * i; END LOOP;
  copy := a;
  FOR i IN 0..201 LOOP sum := sum + coalesce(a[i], 1000000); a[i % 3 + 1] := nullif(i, 200); END LOOP;
  RETURN NEXT concat_ws(' ', sum, a[1:4], copy[1:4], array_length(a, 1), a[NULL]);
  a[203] := 0; a[0] := 7; a := a || 8;
  RETURN NEXT concat_ws(' ', array_dims(a), a[199:], cardinality(a), array_upper(a, 1));
  FOR i IN 1..3 LOOP t := array_append(t, t[i - 2] || i); n := n || i / 4.0::numeric(3, 1); n := n || i::numeric; END LOOP;
  RETURN NEXT concat_ws(' ', t, array_upper(t, 1), n, n[2]);
  RETURN NEXT concat_ws(' ', grid[1], grid[2][1], cardinality(grid));
  BEGIN grid[1] := 0; EXCEPTION WHEN OTHERS THEN RETURN NEXT SQLERRM; END;
  BEGIN t[NULL] := 0; EXCEPTION WHEN OTHERS THEN RETURN NEXT SQLERRM; END;
  FOREACH sum IN ARRAY copy[1:2] LOOP RETURN NEXT sum; END LOOP;
END $$;
--> CREATE FUNCTION
SELECT * FROM lists();
--> [lists]
--> 4686689 {201,199,NULL,16} {1,4,9,16} 200
--> [0:204] {39601,40000,NULL,NULL,0,8} 205 204
--> [-1:3]={x,y,x1,y2,x13} 3 {0.25000000000000000000,1,0.50000000000000000000,2,0.75000000000000000000,3} 1
--> 3 4
--> wrong number of array subscripts
--> array subscript in assignment must not be null
--> 1
--> 4
CREATE FUNCTION squares(n int, OUT list int[]) LANGUAGE plpgsql AS $$ BEGIN FOR i IN 1..n LOOP list := list || i * i; END LOOP; END $$;
--> CREATE FUNCTION
SELECT squares(4), squares(0);
--> [squares|squares]
--> {1,4,9,16}|NULL
CREATE FUNCTION step() RETURNS int LANGUAGE plpgsql AS $$ BEGIN RETURN 1; END $$;
--> CREATE FUNCTION
DO $$
DECLARE sum int := 0;
BEGIN
  FOR i IN 1..4 LOOP
    sum := sum * 10 + step();
    EXECUTE format('CREATE OR REPLACE FUNCTION step() RETURNS int LANGUAGE sql RETURN %s', i + 1);
  END LOOP;
  RAISE NOTICE '%', sum;
END $$;
--> NOTICE 00000: 1234
--> DO
CREATE TABLE stamped (id int PRIMARY KEY, n int CHECK (n <> 77), label text, twice int GENERATED ALWAYS AS (n * 2) STORED);
--> CREATE TABLE
CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF NEW.n % 10 = 3 THEN RETURN NULL; ELSIF NEW.n = 500 THEN RAISE 'too many: %', NEW.id; END IF;
  IF NEW.id % 2 = 0 THEN NEW.label := TG_OP || NEW.id || coalesce(OLD.label, ''); END IF;
  RETURN NEW;
END $$;
--> CREATE FUNCTION
CREATE FUNCTION raise_n() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.n := NEW.n + 1000; RETURN NEW; END $$;
--> CREATE FUNCTION
CREATE TRIGGER a BEFORE INSERT OR UPDATE ON stamped FOR EACH ROW EXECUTE FUNCTION stamp();
--> CREATE TRIGGER
CREATE TRIGGER b BEFORE INSERT OR UPDATE ON stamped FOR EACH ROW WHEN (NEW.label LIKE '%T8') EXECUTE FUNCTION raise_n();
--> CREATE TRIGGER
INSERT INTO stamped SELECT i, i, 'x' FROM generate_series(1, 15) i RETURNING *;
--> [id|n|label|twice]
--> 1|1|x|2
--> 2|2|INSERT2|4
--> 4|4|INSERT4|8
--> 5|5|x|10
--> 6|6|INSERT6|12
--> 7|7|x|14
--> 8|1008|INSERT8|2016
--> 9|9|x|18
--> 10|10|INSERT10|20
--> 11|11|x|22
--> 12|12|INSERT12|24
--> 14|14|INSERT14|28
--> 15|15|x|30
INSERT INTO stamped SELECT i, i, 'x' FROM generate_series(16, 600) i;
--> ERROR 23514: new row for relation "stamped" violates check constraint "stamped_n_check"
--> DETAIL: Failing row contains (77, 77, x, 154).
INSERT INTO stamped SELECT i, i, 'x' FROM generate_series(400, 600) i;
--> ERROR P0001: too many: 500
UPDATE stamped SET n = n + 1;
--> UPDATE 11
SELECT * FROM stamped ORDER BY id;
--> [id|n|label|twice]
--> 1|2|x|4
--> 2|2|INSERT2|4
--> 4|5|UPDATE4INSERT4|10
--> 5|6|x|12
--> 6|7|UPDATE6INSERT6|14
--> 7|8|x|16
--> 8|2009|UPDATE8INSERT8|4018
--> 9|10|x|20
--> 10|11|UPDATE10INSERT10|22
--> 11|12|x|24
--> 12|12|INSERT12|24
--> 14|15|UPDATE14INSERT14|30
--> 15|16|x|32
CREATE ROLE formulas_owner;
--> CREATE ROLE
CREATE TABLE child (id int REFERENCES stamped ON DELETE CASCADE);
--> CREATE TABLE
INSERT INTO child VALUES (1);
--> INSERT 0 1
CREATE FUNCTION who() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE '% % %', TG_WHEN, TG_LEVEL, current_user; RETURN OLD; END $$;
--> CREATE FUNCTION
CREATE TRIGGER a BEFORE DELETE ON child FOR EACH ROW EXECUTE FUNCTION who();
--> CREATE TRIGGER
CREATE TRIGGER b AFTER DELETE ON child FOR EACH ROW EXECUTE FUNCTION who();
--> CREATE TRIGGER
CREATE TRIGGER c AFTER DELETE ON child EXECUTE FUNCTION who();
--> CREATE TRIGGER
ALTER TABLE child OWNER TO formulas_owner;
--> ALTER TABLE
DELETE FROM stamped WHERE id = 1;
--> NOTICE 00000: BEFORE ROW formulas_owner
--> NOTICE 00000: AFTER ROW formulas_owner
--> NOTICE 00000: AFTER STATEMENT formulas_owner
--> DELETE 1
DROP TABLE child;
--> DROP TABLE
DROP ROLE formulas_owner;
--> DROP ROLE

-- A long string grows in place.
CREATE FUNCTION grown(n int, last text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE s text := ''; copy text; short varchar(400) := repeat('x', 399);
BEGIN
  FOR i IN 1..n LOOP
    s := s || i || ',' || length(s) % 7;
    IF i = 200 THEN copy := s; s := s || s; END IF;
  END LOOP;
  BEGIN s := s || 'lost' || 1 / (n - n); EXCEPTION WHEN division_by_zero THEN s := s || length(copy); END;
  BEGIN short := short || 'ab'; EXCEPTION WHEN string_data_right_truncation THEN s := s || '!'; END;
  s := s || (SELECT md5(s));
  s := s || last;
  RETURN s;
END $$;
--> CREATE FUNCTION
SELECT length(s), md5(s) FROM grown(500, 'end') s;
--> [length|md5]
--> 3323|6b3e3878844800aaa2a9e2d3b69a6b37
SELECT grown(500, NULL) IS NULL;
--> [?column?]
--> t

-- Calls of built-ins give in a routine what they give in a query.
CREATE FUNCTION mixed(t text, n numeric, at timestamptz) RETURNS text LANGUAGE plpgsql AS $$
DECLARE cents numeric(6, 2) := n; seen text;
BEGIN
    seen := coalesce(seen, '') || upper(substr(t, 2, 3)) || strpos(t, 'ß') || replace(t, 'e', '') || (t LIKE 'G%e');
    RETURN concat_ws(' ', seen, round(n / 3, 4), round(-n), cents, (at + interval '1 month') AT TIME ZONE 'UTC', FOUND);
END $$;
--> CREATE FUNCTION
SELECT mixed(t, n, '2024-01-31 12:00+00') FROM (VALUES ('Größe', 1234.565), (NULL, 2.5), ('e', NULL), ('', 'NaN')) v(t, n);
--> [mixed]
--> RÖß4Größtrue 411.5217 -1235 1234.57 2024-02-29 12:00:00 f
--> 0.8333 -3 2.50 2024-02-29 12:00:00 f
--> 0false 2024-02-29 12:00:00 f
--> 0false NaN NaN NaN 2024-02-29 12:00:00 f
SELECT mixed('x', 9999.995, now());
--> ERROR 22003: numeric field overflow
--> DETAIL: A field with precision 6, scale 2 must round to an absolute value less than 10^4.
CREATE FUNCTION counted_again() RETURNS text LANGUAGE plpgsql AS $$
DECLARE seen text := ''; n int;
BEGIN
    CREATE TEMP TABLE dynamic (n int);
    FOR i IN 1..3 LOOP
        EXECUTE 'SELECT count(*) FROM dynamic WHERE n < $1' INTO n USING i;
        seen := seen || n;
        INSERT INTO dynamic VALUES (i);
        IF i = 2 THEN DROP TABLE dynamic; CREATE TEMP TABLE dynamic AS SELECT 0 AS n; END IF;
    END LOOP;
    RETURN seen;
END $$;
--> CREATE FUNCTION
SELECT counted_again();
--> [counted_again]
--> 011
