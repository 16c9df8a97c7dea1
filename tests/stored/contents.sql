-- One of each thing that is stored. What follows the CHECKPOINT is only in the log.
CREATE EXTENSION pg_trgm;
CREATE EXTENSION hstore;
CREATE ROLE reader LOGIN PASSWORD 'secret';
CREATE COLLATION any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE TYPE mood AS ENUM ('sad', 'glad');
ALTER TYPE mood ADD VALUE 'calm' BEFORE 'glad';
CREATE TYPE pair AS (n int, word text COLLATE "en-x-icu");
CREATE DOMAIN cents AS numeric(10, 2) CHECK (VALUE >= 0);
CREATE TYPE span AS RANGE (subtype = float8);
CREATE TABLE things (
    id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, flag bool, small int2, big int8, real float4, double float8,
    price cents, exact numeric, word text COLLATE "en-x-icu", loose text COLLATE any_case, code char(3), bytes bytea,
    day date, at timestamptz, length interval, token uuid, address inet, bits varbit, doc jsonb, raw json, marks int[],
    feeling mood, couple pair, during span, days datemultirange, spot point, words tsvector, pairs hstore, gone text,
    twice int GENERATED ALWAYS AS (small * 2) STORED, thrice int GENERATED ALWAYS AS (small * 3)
);
CREATE FUNCTION add_things(first int, last int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO things (flag, small, big, real, double, price, exact, word, loose, code, bytes, day, at, length, token,
        address, bits, doc, raw, marks, feeling, couple, during, days, spot, words, pairs)
    SELECT nullif(n % 3 = 0, n % 7 = 0), n, n * 10000000000, n / 8.0, n / 16.0, n * 1.25, 10::numeric ^ (n % 40) + 0.5,
        initcap(md5(n::text)), 'Wörd ' || n % 9, 'c' || n % 5, sha256(n::text::bytea), date '2024-01-01' + n,
        timestamptz '2024-01-01 00:00+00' + n * interval '1 hour', n * interval '1 day 2 s', md5(n::text)::uuid,
        inet '10.0.0.0' + n, n::bit(11), jsonb_build_object('n', n, 'tags', jsonb_build_array('t' || n % 10, 1.50)),
        json_build_array(n), ARRAY[n, n % 10, NULL], (enum_range(NULL::mood))[n % 3 + 1], (n % 4, chr(65 + n % 58))::pair,
        span(n, n + 2.5), datemultirange(daterange(date '2024-01-01' + n, NULL)), point(n % 20, n % 30),
        to_tsvector('english', 'running thing ' || n), hstore('k', n::text)
    FROM generate_series(first, last) n;
END $$;
SELECT add_things(1, 400);
ALTER TABLE things DROP gone, ADD later text DEFAULT 'added';
CREATE UNIQUE INDEX ON things (word) INCLUDE (price);
CREATE INDEX ON things (couple, exact DESC);
CREATE INDEX ON things (lower(code)) WHERE flag;
CREATE INDEX ON things USING hash (token);
CREATE INDEX ON things USING gin (doc);
CREATE INDEX ON things USING gin (word gin_trgm_ops);
CREATE INDEX ON things USING gin (words);
CREATE INDEX ON things USING gist (during);
CREATE INDEX ON things USING spgist (spot);
CREATE INDEX ON things USING brin (at);
CREATE TABLE notes (thing int REFERENCES things ON DELETE CASCADE, kind int, body text) PARTITION BY LIST (kind);
CREATE TABLE long_notes PARTITION OF notes FOR VALUES IN (1);
CREATE TABLE other_notes PARTITION OF notes DEFAULT;
CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.body := upper(NEW.body); RETURN NEW; END $$;
CREATE TRIGGER shout BEFORE INSERT ON notes FOR EACH ROW EXECUTE FUNCTION shout();
INSERT INTO notes SELECT 1, 1, string_agg(md5(n::text), ' ') FROM generate_series(1, 1000) n;
INSERT INTO notes VALUES (2, 1, repeat('packed ', 9000)), (3, 2, 'short');
CREATE VIEW glad_things AS SELECT id, word FROM things WHERE feeling = 'glad';
CREATE RULE keep AS ON DELETE TO glad_things DO INSTEAD NOTHING;
CREATE MATERIALIZED VIEW totals AS SELECT feeling, sum(price) FROM things GROUP BY 1;
CREATE AGGREGATE product(numeric) (sfunc = numeric_mul, stype = numeric);
ALTER TABLE things ENABLE ROW LEVEL SECURITY;
CREATE POLICY few ON things TO reader USING (id <= 5);
GRANT SELECT (id) ON things TO reader;
COMMENT ON TABLE things IS 'One of each';
SELECT lo_from_bytea(4242, 'a large object');
DELETE FROM things WHERE id % 50 = 0;
VACUUM ANALYZE;
CHECKPOINT;
SELECT add_things(401, 500);
UPDATE things SET price = price + 1, word = word || '!' WHERE id % 10 = 1;
DELETE FROM things WHERE id = 3;
CREATE TABLE late AS SELECT 'logged' AS how;
-- connection unfinished
BEGIN;
INSERT INTO late VALUES ('never committed');
-- connection main
INSERT INTO late VALUES ('last');
