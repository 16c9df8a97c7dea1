CREATE TABLE src AS
SELECT n AS id, (n::bigint * 7919 % 1000003)::integer AS k, n % 100 AS g, (n::bigint * 31 % 100000 / 100.0)::numeric(10, 2) AS price,
       n::float8 / 7 AS x, md5(n::text) AS memo, 'buyer' || n % 5000 || '@example.com' AS email,
       timestamptz '2024-01-01 00:00+00' + n * interval '37 seconds' AS at, md5((-n)::text)::uuid AS token,
       jsonb_build_object('id', n, 'tag', 't' || n % 50, 'sizes', jsonb_build_array(n % 7, n % 11)) AS doc,
       ARRAY[n % 13, n % 17, n % 19] AS marks
FROM generate_series(1, :rows) n;
ALTER TABLE src ADD PRIMARY KEY (id);
CREATE INDEX ON src (k);
CREATE INDEX ON src (g, at);
CREATE TABLE loaded (LIKE src);
CREATE TABLE plain (id integer, k integer, price numeric(10, 2), memo text);
CREATE TABLE keyed (id integer PRIMARY KEY, k integer, price numeric(10, 2), memo text);
CREATE TABLE indexed (id integer PRIMARY KEY, k integer, price numeric(10, 2), memo text);
CREATE INDEX ON indexed (k);
CREATE INDEX ON indexed (memo);
CREATE TABLE numbered (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, k integer CHECK (k >= 0), made timestamptz DEFAULT now());
CREATE TABLE child (id integer REFERENCES keyed ON DELETE CASCADE, k integer);
CREATE INDEX ON child (id);
CREATE TABLE referring (id integer REFERENCES src, k integer);
CREATE TABLE stamped (LIKE plain);
CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.k := NEW.k + 1; RETURN NEW; END $$;
CREATE TRIGGER stamp BEFORE INSERT ON stamped FOR EACH ROW EXECUTE FUNCTION stamp();
CREATE TABLE audited (LIKE plain);
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO plain VALUES (NEW.*); RETURN NULL; END $$;
CREATE TRIGGER audit AFTER INSERT ON audited FOR EACH ROW EXECUTE FUNCTION audit();
CREATE TABLE parted (LIKE plain) PARTITION BY HASH (id);
{{64;CREATE TABLE parted# PARTITION OF parted FOR VALUES WITH (MODULUS 64, REMAINDER #)}};
CREATE TABLE wide ({{200,c# integer}});
CREATE TABLE large (id integer, body text);
CREATE FUNCTION doubled(integer) RETURNS integer LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN RETURN $1 * 2; END $$;
CREATE FUNCTION memo_of(integer) RETURNS text LANGUAGE sql STABLE AS $$ SELECT memo FROM src WHERE id = $1 $$;
CREATE VIEW four AS SELECT id, k, price, memo FROM src;

-- All columns to the client
SELECT * FROM src;
-- All columns to the client, prepared and binary
-- through: extended
SELECT * FROM src;
-- COPY out as CSV
-- through: copy out
COPY src TO STDOUT (FORMAT csv);
-- COPY out in binary
-- through: copy out
COPY src TO STDOUT (FORMAT binary);
-- COPY in as text
-- before: TRUNCATE loaded
-- through: copy in of COPY src TO STDOUT
COPY loaded FROM STDIN;
-- COPY in in binary
-- before: TRUNCATE loaded
-- through: copy in of COPY src TO STDOUT (FORMAT binary)
COPY loaded FROM STDIN (FORMAT binary);
-- Sorted rows to the client
SELECT id, memo FROM src ORDER BY memo;
-- Sort with an ICU collation
SELECT count(*) FROM (SELECT memo FROM src ORDER BY memo COLLATE "en-x-icu" OFFSET 0) s;
-- DISTINCT ON
SELECT count(*) FROM (SELECT DISTINCT ON (email) id FROM src ORDER BY email, at DESC) s;
-- UNION
SELECT count(*) FROM (SELECT id FROM src UNION SELECT k FROM src) s;
-- EXCEPT ALL
SELECT count(*) FROM (SELECT id FROM src EXCEPT ALL SELECT k FROM src) s;
-- FULL JOIN
SELECT count(*) FROM src a FULL JOIN src b ON a.id = b.k;
-- NOT IN
SELECT count(*) FROM src WHERE id NOT IN (SELECT k FROM src);
-- Join on an inequality
SELECT count(*) FROM src JOIN generate_series(0, 40) b ON price BETWEEN b * 25 AND b * 25 + 10;
-- Correlated subquery
SELECT max((SELECT memo FROM src b WHERE b.id = a.k)) FROM src a;
-- EXISTS under OR
SELECT count(*) FROM src a WHERE g = 1 OR EXISTS (SELECT FROM src b WHERE b.k = a.id AND b.g > a.g);
-- LATERAL with LIMIT
SELECT sum(s.id) FROM src a, LATERAL (SELECT id FROM src b WHERE b.k >= a.id ORDER BY k LIMIT 2) s;
-- Recursive query, a row at a time
WITH RECURSIVE walk AS (SELECT 1 AS id UNION ALL SELECT s.id + 1 FROM walk JOIN src s USING (id)) SELECT count(*) FROM walk;
-- Recursive query over a tree
WITH RECURSIVE tree AS (SELECT 1 AS id UNION SELECT s.id FROM tree t JOIN src s ON s.id IN (t.id * 2, t.id * 2 + 1)) SELECT count(*) FROM tree;
-- CUBE
SELECT count(*) FROM (SELECT sum(price) FROM src GROUP BY CUBE (g, id % 7, k % 5)) s;
-- Percentiles
SELECT g, percentile_cont(0.5) WITHIN GROUP (ORDER BY k), mode() WITHIN GROUP (ORDER BY email) FROM src GROUP BY g;
-- Ordered string_agg and array_agg
SELECT g, length(string_agg(memo, ',' ORDER BY id)), cardinality(array_agg(k ORDER BY at)) FROM src GROUP BY g;
-- jsonb_agg
SELECT g, jsonb_array_length(jsonb_agg(doc)) FROM src GROUP BY g;
-- Rows as JSON
SELECT sum(length(row_to_json(src)::text)) FROM src;
-- Statistics of numerics
SELECT g, stddev(price), avg(price / 3), round(corr(x, k)::numeric, 4) FROM src GROUP BY g;
-- lag, ntile and a running maximum
SELECT sum(a), sum(b), sum(c) FROM (SELECT lag(k) OVER w a, ntile(4) OVER w b, max(k) OVER w c FROM src WINDOW w AS (PARTITION BY g ORDER BY id)) s;
-- Moving minimum over a time range
SELECT sum(m) FROM (SELECT min(k) OVER (ORDER BY at RANGE '10 minutes' PRECEDING) m FROM src) s;
-- unnest
SELECT sum(m) FROM src, unnest(marks) m;
-- jsonb_array_elements
SELECT sum(e::integer) FROM src, jsonb_array_elements(doc -> 'sizes') e;
-- jsonb fields
SELECT count(*) FROM src WHERE doc ->> 'tag' = 't7' OR doc @> '{"sizes": [3]}';
-- jsonpath
SELECT count(*) FROM src WHERE doc @? '$.sizes[*] ? (@ > 8)';
-- Array operators
SELECT count(*) FROM src WHERE marks && '{3, 18}' OR 5 = ANY (marks) OR marks[2] = 1;
-- Dates
SELECT date_trunc('month', at), max(to_char(at, 'YYYY-MM-DD HH24')), sum(extract(dow FROM at + interval '1 day')) FROM src GROUP BY 1;
-- Strings
SELECT max(upper(split_part(email, '@', 1)) || replace(substr(memo, 3, 9), 'a', 'bb') || lpad(id::text, 9, '0')) FROM src;
-- Regular expressions
SELECT count(regexp_replace(email, '(\d+)@', '<\1>')) FROM src WHERE memo ~ '[a-c]{2}\d' OR email ILIKE '%R12%';
-- A PL/pgSQL function for each row
SELECT sum(doubled(k)) FROM src;
-- An SQL function for each row
SELECT max(memo_of(id)) FROM src;
-- OFFSET in index order
SELECT id FROM src ORDER BY k OFFSET :rows / 2 LIMIT 10;
-- Scrolling a cursor
BEGIN; DECLARE c SCROLL CURSOR FOR SELECT id, memo FROM src; MOVE ALL c; MOVE BACKWARD ALL c; COMMIT;
-- FOR UPDATE
SELECT count(*) FROM (SELECT FROM src FOR UPDATE) s;

-- INSERT
-- before: TRUNCATE plain
INSERT INTO plain TABLE four;
-- INSERT with three indexes
-- before: TRUNCATE indexed
INSERT INTO indexed TABLE four;
-- INSERT with identity, default and CHECK
-- before: TRUNCATE numbered
INSERT INTO numbered (k) SELECT k FROM src;
-- INSERT with a foreign key
-- before: TRUNCATE referring
INSERT INTO referring SELECT id, k FROM src ORDER BY k;
-- INSERT with a BEFORE trigger
-- before: TRUNCATE stamped
INSERT INTO stamped TABLE four;
-- INSERT with an auditing trigger
-- before: TRUNCATE audited, plain
INSERT INTO audited TABLE four;
-- INSERT into 64 partitions
-- before: TRUNCATE parted
INSERT INTO parted TABLE four;
-- INSERT of 200 columns
-- before: TRUNCATE wide
INSERT INTO wide SELECT {{200,k + #}} FROM src WHERE id % 10 = 1;
-- INSERT of large values
-- before: TRUNCATE large
INSERT INTO large SELECT id / 500, string_agg(memo || email, ' ') FROM src GROUP BY 1;
-- ON CONFLICT DO NOTHING
-- before: TRUNCATE keyed CASCADE; INSERT INTO keyed SELECT * FROM four WHERE id % 2 = 0
INSERT INTO keyed TABLE four ON CONFLICT DO NOTHING;
-- ON CONFLICT DO UPDATE
-- before: TRUNCATE keyed CASCADE; INSERT INTO keyed SELECT * FROM four WHERE id % 2 = 0
INSERT INTO keyed TABLE four ON CONFLICT (id) DO UPDATE SET k = keyed.k + excluded.k;
-- MERGE
-- before: TRUNCATE keyed CASCADE; INSERT INTO keyed SELECT * FROM four WHERE id % 2 = 0; ANALYZE keyed
MERGE INTO keyed t USING four s ON t.id = s.id WHEN MATCHED THEN UPDATE SET k = s.k + 1 WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.k, s.price, s.memo);
-- UPDATE
-- before: TRUNCATE plain; INSERT INTO plain TABLE four
UPDATE plain SET price = price + 1;
-- UPDATE with three indexes
-- before: TRUNCATE indexed; INSERT INTO indexed TABLE four
UPDATE indexed SET k = k + 1;
-- UPDATE from a join
-- before: TRUNCATE keyed CASCADE; INSERT INTO keyed TABLE four; ANALYZE keyed
UPDATE keyed SET memo = s.email FROM src s WHERE s.k = keyed.id;
-- DELETE
-- before: TRUNCATE plain; INSERT INTO plain TABLE four
DELETE FROM plain WHERE id % 3 > 0;
-- DELETE that cascades
-- before: TRUNCATE keyed CASCADE; INSERT INTO keyed TABLE four; INSERT INTO child SELECT id, k FROM src
DELETE FROM keyed;
-- VACUUM after a DELETE
-- before: TRUNCATE indexed; INSERT INTO indexed TABLE four; DELETE FROM indexed WHERE id % 3 = 1
VACUUM indexed;
-- ANALYZE
ANALYZE src;
-- CREATE TABLE AS
-- before: DROP TABLE IF EXISTS made
CREATE TABLE made AS TABLE src;
-- CREATE INDEX on integers
-- before: DROP INDEX IF EXISTS built
CREATE INDEX built ON src (k, id);
-- CREATE INDEX on an expression
-- before: DROP INDEX IF EXISTS built
CREATE INDEX built ON src (lower(email));
-- ALTER COLUMN TYPE
-- before: DROP TABLE IF EXISTS made; CREATE TABLE made AS TABLE four
ALTER TABLE made ALTER k TYPE bigint;
-- ADD FOREIGN KEY
-- before: DROP TABLE IF EXISTS made; CREATE TABLE made AS TABLE four
ALTER TABLE made ADD FOREIGN KEY (id) REFERENCES src;
-- CLUSTER
-- before: DROP TABLE IF EXISTS made; CREATE TABLE made AS TABLE four; CREATE INDEX by_k ON made (k)
CLUSTER made USING by_k;
