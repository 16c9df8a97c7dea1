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
