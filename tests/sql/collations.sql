-- Collations of columns, expressions and indexes.
CREATE TABLE words (plain text, english text COLLATE "en-x-icu", swedish varchar(9) COLLATE "sv-x-icu");
--> CREATE TABLE
INSERT INTO words SELECT w, w, w FROM unnest('{b,A,a,B,z,ä}'::text[]) w;
--> INSERT 0 6
SELECT string_agg(plain, '' ORDER BY plain COLLATE "C") c, string_agg(english, '' ORDER BY english) en,
    string_agg(swedish, '' ORDER BY swedish) sv FROM words;
--> [c|en|sv]
--> ABabzä|aAäbBz|aAbBzä
SELECT min(english), max(english), max(swedish), max(plain COLLATE "en-x-icu") FROM words;
--> [min|max|max|max]
--> a|z|ä|z
SELECT english FROM words WHERE english < 'b' ORDER BY 1;
--> [english]
--> a
--> A
--> ä
SELECT swedish FROM words WHERE swedish > 'b' AND plain <> '' ORDER BY swedish || '' DESC;
--> [swedish]
--> ä
--> z
--> B
SELECT count(*) FROM words WHERE english BETWEEN 'a' AND 'B' OR english IN ('x', 'y');
--> [count]
--> 5
SELECT english < swedish FROM words;
--> ERROR 42P22: could not determine which collation to use for string comparison
SELECT 'a' COLLATE "C" < 'B' COLLATE "en-x-icu";
--> ERROR 42P21: collation mismatch between explicit collations "C" and "en-x-icu"
SELECT 1 COLLATE "C";
--> ERROR 42804: collations are not supported by type integer
SELECT english FROM words UNION SELECT 'C' ORDER BY 1;
--> [english]
--> a
--> A
--> ä
--> b
--> B
--> C
--> z
SELECT english, rank() OVER (ORDER BY english) FROM words ORDER BY 2 LIMIT 3;
--> [english|rank]
--> a|1
--> A|2
--> ä|3
SELECT collation for (english), collation for (lower(swedish)), collation for (plain) FROM words LIMIT 1;
--> [pg_collation_for|pg_collation_for|pg_collation_for]
--> "en-x-icu"|"sv-x-icu"|"default"
SELECT upper('i' COLLATE "tr-x-icu"), upper('ß' COLLATE "en-x-icu"), upper('é' COLLATE "C");
--> [upper|upper|upper]
--> İ|SS|é
CREATE INDEX ON words (english);
--> CREATE INDEX
CREATE INDEX by_swedish ON words (plain COLLATE "sv-x-icu");
--> CREATE INDEX
SET enable_seqscan = off;
--> SET
SELECT english FROM words WHERE english >= 'B' ORDER BY english;
--> [english]
--> B
--> z
SELECT english FROM words WHERE english LIKE 'a%';
--> [english]
--> a
SELECT english FROM words ORDER BY english COLLATE "C";
--> [english]
--> A
--> B
--> a
--> b
--> z
--> ä
SELECT plain FROM words ORDER BY plain COLLATE "en-x-icu";
--> [plain]
--> a
--> A
--> ä
--> b
--> B
--> z
RESET enable_seqscan;
--> RESET
SELECT pg_get_indexdef('by_swedish'::regclass);
--> [pg_get_indexdef]
--> CREATE INDEX by_swedish ON public.words USING btree (plain COLLATE "sv-x-icu")
CREATE VIEW sorted AS SELECT plain COLLATE "en-x-icu" AS word FROM words;
--> CREATE VIEW
SELECT word FROM sorted ORDER BY word;
--> [word]
--> a
--> A
--> ä
--> b
--> B
--> z
SELECT pg_get_viewdef('sorted');
--> [pg_get_viewdef]
-->  SELECT (plain COLLATE "en-x-icu") AS word
-->    FROM words;
-- One that ignores case.
CREATE COLLATION any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
--> CREATE COLLATION
CREATE TABLE users (name text COLLATE any_case PRIMARY KEY);
--> CREATE TABLE
INSERT INTO users VALUES ('Ada'), ('bob');
--> INSERT 0 2
INSERT INTO users VALUES ('ADA');
--> ERROR 23505: duplicate key value violates unique constraint "users_pkey"
--> DETAIL: Key (name)=(ADA) already exists.
INSERT INTO users VALUES ('BOB') ON CONFLICT (name) DO NOTHING;
--> INSERT 0 0
SELECT name FROM users WHERE name = 'ada';
--> [name]
--> Ada
SELECT name FROM users WHERE name IN ('BOB', 'eve');
--> [name]
--> bob
SELECT name FROM users JOIN (VALUES ('ADA')) v (other) ON name = other;
--> [name]
--> Ada
SELECT count(DISTINCT plain COLLATE any_case) FROM words;
--> [count]
--> 4
SELECT count(*) FROM (SELECT FROM words GROUP BY plain COLLATE any_case) g;
--> [count]
--> 4
DROP COLLATION any_case;
--> ERROR 2BP01: cannot drop collation any_case because other objects depend on it
--> DETAIL: column name of table users depends on collation any_case
ALTER TABLE users ALTER name TYPE text COLLATE "C";
--> ALTER TABLE
SELECT name FROM users WHERE name = 'ada';
--> [name]
DROP COLLATION any_case;
--> DROP COLLATION

-- A collation also decides lists, joins of unlike lengths, and what a partial index or a constraint covers.
CREATE COLLATION folding (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
--> CREATE COLLATION
CREATE TABLE lettered (id int, short varchar(5) COLLATE folding, long varchar(9) COLLATE folding, word text COLLATE "en-x-icu");
--> CREATE TABLE
INSERT INTO lettered VALUES (1, 'a', 'A', 'a'), (2, 'B', 'b', 'B'), (3, 'c', 'd', 'c');
--> INSERT 0 3
SELECT short IN ('A', 'b'), word < ANY ('{B}'), short = ANY (ARRAY[long]) FROM lettered ORDER BY id;
--> [?column?|?column?|?column?]
--> t|t|t
--> t|f|t
--> f|f|f
SELECT count(*) FROM lettered one JOIN lettered other ON one.short = other.long;
--> [count]
--> 2
CREATE INDEX ON lettered (id) WHERE word > 'B';
--> CREATE INDEX
SET enable_seqscan = off;
--> SET
SET enable_hashjoin = off;
--> SET
SELECT id FROM lettered WHERE word > 'a' ORDER BY id;
--> [id]
--> 2
--> 3
SELECT count(*) FROM lettered one JOIN lettered other ON one.short = other.long;
--> [count]
--> 2
SELECT rank('b') WITHIN GROUP (ORDER BY word) FROM lettered;
--> [rank]
--> 2
CREATE TABLE accounts (name text COLLATE folding PRIMARY KEY);
--> CREATE TABLE
CREATE TABLE notes (author text COLLATE folding REFERENCES accounts ON DELETE CASCADE);
--> CREATE TABLE
INSERT INTO accounts VALUES ('ann'), ('Bob');
--> INSERT 0 2
INSERT INTO notes VALUES ('ANN'), ('bob'), ('ann');
--> INSERT 0 3
DELETE FROM accounts WHERE name = 'Ann';
--> DELETE 1
SELECT * FROM notes;
--> [author]
--> bob
CREATE TABLE strays (author text COLLATE "C" REFERENCES accounts);
--> ERROR 42P21: foreign key constraint "strays_author_fkey" cannot be implemented
--> DETAIL: Key columns "author" of the referencing table and "name" of the referenced table have incompatible collations: "C" and "folding".  If either collation is nondeterministic, then both collations have to be the same.
WITH RECURSIVE r (w) AS (SELECT 'a'::text UNION SELECT word FROM r, lettered) SELECT * FROM r;
--> ERROR 42P21: recursive query "r" column 1 has collation "default" in non-recursive term but collation "en-x-icu" overall
