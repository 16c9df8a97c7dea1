-- A label added in the middle leaves stored rows and indexes in order.
CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad');
--> CREATE TYPE
CREATE TABLE people (id int PRIMARY KEY, mood mood, past mood[]);
--> CREATE TABLE
CREATE INDEX ON people (mood);
--> CREATE INDEX
INSERT INTO people VALUES (1, 'glad', '{sad,fine}'), (2, 'sad', NULL), (3, 'fine', '{}');
--> INSERT 0 3
ALTER TYPE mood ADD VALUE 'bored' BEFORE 'fine';
--> ALTER TYPE
ALTER TYPE mood ADD VALUE 'awful' BEFORE 'sad';
--> ALTER TYPE
ALTER TYPE mood RENAME VALUE 'fine' TO 'ok';
--> ALTER TYPE
INSERT INTO people VALUES (4, 'bored'), (5, 'awful');
--> INSERT 0 2
SET enable_seqscan = off;
--> SET
SELECT * FROM people WHERE mood > 'awful' ORDER BY mood;
--> [id|mood|past]
--> 2|sad|NULL
--> 4|bored|NULL
--> 3|ok|{}
--> 1|glad|{sad,ok}
RESET enable_seqscan;
--> RESET
SELECT min(mood), max(mood), enum_range(NULL::mood) FROM people;
--> [min|max|enum_range]
--> awful|glad|{awful,sad,bored,ok,glad}
SELECT 'fine'::mood;
--> ERROR 22P02: invalid input value for enum mood: "fine"

-- Changes of types roll back.
BEGIN;
--> BEGIN
ALTER TYPE mood RENAME TO feeling;
--> ALTER TYPE
ALTER TYPE feeling ADD VALUE 'calm';
--> ALTER TYPE
CREATE TYPE brief AS (a int);
--> CREATE TYPE
ROLLBACK;
--> ROLLBACK
SELECT enum_range(NULL::mood), to_regtype('feeling'), to_regtype('brief');
--> [enum_range|to_regtype|to_regtype]
--> {awful,sad,bored,ok,glad}|NULL|NULL
SELECT 1 + 'sad'::mood;
--> ERROR 42883: operator does not exist: integer + mood

-- Stored rows follow their type's attributes.
CREATE TYPE pair AS (a int, b text);
--> CREATE TYPE
CREATE TABLE pairs (p pair UNIQUE, many pair[]);
--> CREATE TABLE
INSERT INTO pairs VALUES ((1, 'x'), ARRAY[(5, 'q')::pair]), ('(2,"y z")', '{}');
--> INSERT 0 2
ALTER TYPE pair ADD ATTRIBUTE c date;
--> ALTER TYPE
INSERT INTO pairs VALUES ((1, 'x', NULL));
--> ERROR 23505: duplicate key value violates unique constraint "pairs_p_key"
--> DETAIL: Key (p)=((1,x,)) already exists.
INSERT INTO pairs VALUES ((3, NULL, '2024-02-29'));
--> INSERT 0 1
UPDATE pairs SET p.c = '2000-01-01', many[2].b = 'r' WHERE (p).a = 2;
--> UPDATE 1
SELECT *, p IS NULL, p IS NOT NULL FROM pairs ORDER BY p;
--> [p|many|?column?|?column?]
--> (1,x,)|{"(5,q,)"}|f|f
--> (2,"y z",2000-01-01)|[2:2]={"(,r,)"}|f|t
--> (3,,2024-02-29)|NULL|f|f
CREATE VIEW dates AS SELECT (p).c FROM pairs;
--> CREATE VIEW
ALTER TYPE pair RENAME ATTRIBUTE c TO day;
--> ALTER TYPE
ALTER TYPE pair DROP ATTRIBUTE b;
--> ALTER TYPE
SELECT (p).*, many, many[1] = (5, NULL)::pair FROM pairs ORDER BY p;
--> [a|day|many|?column?]
--> 1|NULL|{"(5,)"}|t
--> 2|2000-01-01|[2:2]={"(,)"}|NULL
--> 3|2024-02-29|NULL|NULL
SELECT * FROM dates ORDER BY 1;
--> [c]
--> 2000-01-01
--> 2024-02-29
--> NULL
ALTER TYPE pair DROP ATTRIBUTE day;
--> ERROR 2BP01: cannot drop column day of composite type pair because other objects depend on it
--> DETAIL: view dates depends on column day of composite type pair
ALTER TYPE pair ADD ATTRIBUTE self pair[];
--> ERROR 42P16: composite type pair cannot be made a member of itself
SELECT pg_typeof(people), people FROM people WHERE id = 1;
--> [pg_typeof|people]
--> people|(1,glad,"{sad,ok}")
CREATE TABLE mood (a int);
--> ERROR 42710: type "mood" already exists

-- Domains check values however they arrive.
CREATE DOMAIN positive AS int DEFAULT 7 NOT NULL CHECK (VALUE > 0);
--> CREATE DOMAIN
CREATE DOMAIN even AS positive CHECK (VALUE % 2 = 0);
--> CREATE DOMAIN
CREATE TABLE counts (n positive, evens even[]);
--> CREATE TABLE
INSERT INTO counts (evens) VALUES ('{2,4}');
--> INSERT 0 1
INSERT INTO counts VALUES (0);
--> ERROR 23514: value for domain positive violates check constraint "positive_check"
INSERT INTO counts VALUES (NULL);
--> ERROR 23502: domain positive does not allow null values
INSERT INTO counts VALUES (1, ARRAY[3]);
--> ERROR 23514: value for domain even violates check constraint "even_check"
UPDATE counts SET evens[1] = -2;
--> ERROR 23514: value for domain even violates check constraint "positive_check"
COPY counts FROM STDIN;
3	{6}
4	{5}
\.
--> ERROR 23514: value for domain even violates check constraint "even_check"
SELECT n, pg_typeof(n), pg_typeof(n + 1), pg_typeof(evens[1]), CASE WHEN n < 0 THEN (-1)::positive END FROM counts;
--> [n|pg_typeof|pg_typeof|pg_typeof|case]
--> 7|positive|integer|even|NULL
ALTER DOMAIN even ADD CHECK (VALUE < 100);
--> ERROR 0A000: cannot alter type "even" because column "counts.evens" uses it
DROP TABLE counts;
--> DROP TABLE
CREATE TABLE counts (n even);
--> CREATE TABLE
INSERT INTO counts VALUES (8);
--> INSERT 0 1
ALTER DOMAIN positive ADD CONSTRAINT small CHECK (VALUE < 5);
--> ERROR 23514: column "n" of table "counts" contains values that violate the new constraint
ALTER DOMAIN positive ADD CONSTRAINT small CHECK (VALUE < 5) NOT VALID;
--> ALTER DOMAIN
INSERT INTO counts VALUES (6);
--> ERROR 23514: value for domain even violates check constraint "small"
DROP DOMAIN positive CASCADE;
--> NOTICE 00000: drop cascades to 2 other objects
--> DETAIL: drop cascades to type even
--> drop cascades to column n of table counts
--> DROP DOMAIN
SELECT count(*) FROM pg_attribute WHERE attrelid = 'counts'::regclass AND attnum > 0 AND NOT attisdropped;
--> [count]
--> 0

-- Ranges.
CREATE TYPE wordrange AS RANGE (subtype = text);
--> CREATE TYPE
SELECT wordrange('a', 'm') @> 'c'::text, '["a b",)'::wordrange, wordmultirange(wordrange('a', 'c'), wordrange('b', 'f', '[]'));
--> [?column?|wordrange|wordmultirange]
--> t|["a b",)|{[a,f]}
SELECT '(1,5]'::int4range, numrange(1.5, NULL) * numrange(NULL, 2), '{[1,3),[3,5),[9,10]}'::int8multirange - '{[2,4)}';
--> [int4range|?column?|?column?]
--> [2,6)|[1.5,2)|{[1,2),[4,5),[9,11)}
SELECT int4range(1, 10) - int4range(3, 4);
--> ERROR 22000: result of range difference would not be contiguous
SELECT r FROM (VALUES ('[1,2)'::numrange), ('empty'), ('(,0)'), ('(1,2)'), ('[1,2]'), ('[1,)')) v(r) ORDER BY r;
--> [r]
--> empty
--> (,0)
--> [1,2)
--> [1,2]
--> [1,)
--> (1,2)
SELECT typname, typtype, typcategory, typelem::regtype, typarray::regtype FROM pg_type WHERE typname ~ 'word|mood|^_?pair$' ORDER BY typname;
--> [typname|typtype|typcategory|typelem|typarray]
--> _mood|b|A|mood|-
--> _pair|b|A|pair|-
--> _wordmultirange|b|A|wordmultirange|-
--> _wordrange|b|A|wordrange|-
--> mood|e|E|-|mood[]
--> pair|c|C|-|pair[]
--> wordmultirange|m|R|-|wordmultirange[]
--> wordrange|r|R|-|wordrange[]

-- A row stands in for a row of its parent, whose columns are found by name, and for the type that its table is of.
CREATE TABLE animal (legs int, sound text);
--> CREATE TABLE
CREATE TABLE bird (sound text, wings int, legs int);
--> CREATE TABLE
ALTER TABLE bird INHERIT animal;
--> ALTER TABLE
INSERT INTO bird VALUES ('tweet', 2, 2);
--> INSERT 0 1
CREATE FUNCTION noise(animal) RETURNS text LANGUAGE sql AS 'SELECT $1.sound';
--> CREATE FUNCTION
SELECT b::animal, noise(b), b.noise, (SELECT x FROM bird x)::animal AS fetched, NULL::bird::animal AS absent FROM bird b;
--> [b|noise|noise|fetched|absent]
--> (2,tweet)|tweet|tweet|(2,tweet)|NULL
SELECT a::bird FROM animal a;
--> ERROR 42846: cannot cast type animal to bird
SELECT b.silence FROM bird b;
--> ERROR 42703: column b.silence does not exist
CREATE TYPE spot AS (place point);
--> CREATE TYPE
SELECT s FROM (VALUES (ROW('(1,2)')::spot)) AS v (s) ORDER BY s;
--> ERROR 42883: could not identify an ordering operator for type spot
