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

-- Rows keep their fields' collations.
SELECT string_agg(english, '' ORDER BY (1, english)) a, string_agg(swedish, '' ORDER BY ROW(swedish) DESC) b,
    string_agg(plain, '' ORDER BY (plain COLLATE "en-x-icu", 1)) c FROM words;
--> [a|b|c]
--> aAäbBz|äzBbAa|aAäbBz
CREATE TYPE entry AS (word text COLLATE "en-x-icu", n int);
--> CREATE TYPE
CREATE TABLE entries (e entry PRIMARY KEY);
--> CREATE TABLE
INSERT INTO entries SELECT ROW(plain, 1)::entry FROM words UNION ALL VALUES ('(Z,2)'::entry);
--> INSERT 0 7
SELECT array_agg(e ORDER BY e) sorted, count(*) FILTER (WHERE e < '(b,0)'::entry) early FROM entries;
--> [sorted|early]
--> {"(a,1)","(A,1)","(ä,1)","(b,1)","(B,1)","(z,1)","(Z,2)"}|3
INSERT INTO entries VALUES (ROW('Z' COLLATE "sv-x-icu", 2));
--> ERROR 23505: duplicate key value violates unique constraint "entries_pkey"
--> DETAIL: Key (e)=((Z,2)) already exists.
SELECT array_agg(w.plain ORDER BY w) FROM (SELECT english, plain FROM words) w;
--> [array_agg]
--> {a,A,ä,b,B,z}
SELECT count(*) FROM entries, words WHERE e = ROW(swedish, 1);
--> ERROR 42804: cannot compare dissimilar column types text and character varying at record column 1

-- Short and padded strings.
CREATE COLLATION any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
--> CREATE COLLATION
CREATE TABLE codes (one varchar(1) COLLATE "en-x-icu", padded char(3) COLLATE "en-x-icu", loose char(3) COLLATE any_case);
--> CREATE TABLE
INSERT INTO codes SELECT w, w, w FROM unnest('{a,A,b,B,z}'::text[]) w;
--> INSERT 0 5
SELECT count(DISTINCT one) one, count(DISTINCT padded) padded, count(DISTINCT loose) loose FROM codes;
--> [one|padded|loose]
--> 5|5|3
SELECT (SELECT count(*) FROM (SELECT one FROM codes GROUP BY 1) s) one, (SELECT count(*) FROM (SELECT loose FROM codes GROUP BY 1) s) loose;
--> [one|loose]
--> 5|3
SELECT one FROM codes WHERE padded < 'b' ORDER BY 1;
--> [one]
--> a
--> A
SELECT one FROM codes WHERE loose <> 'a' AND loose IN ('B', 'Z') ORDER BY 1;
--> [one]
--> b
--> B
--> z

-- A routine's strings take the collation of its call.
CREATE FUNCTION before_sql(a text, b text) RETURNS bool LANGUAGE sql AS 'SELECT a < b LIMIT 1';
--> CREATE FUNCTION
CREATE FUNCTION before_local(a text, b text) RETURNS bool[] LANGUAGE plpgsql AS $$
DECLARE x text := a; y text := b; fixed text COLLATE "en-x-icu" := 'a';
BEGIN RETURN ARRAY[x < y, fixed < 'B']; END $$;
--> CREATE FUNCTION
CREATE FUNCTION same(anyelement) RETURNS anyelement LANGUAGE sql AS 'SELECT $1';
--> CREATE FUNCTION
CREATE FUNCTION earlier(a text, b text) RETURNS text STRICT LANGUAGE plpgsql AS $$ BEGIN RETURN least(a, b); END $$;
--> CREATE FUNCTION
CREATE AGGREGATE earliest(text) (sfunc = earlier, stype = text);
--> CREATE AGGREGATE
SELECT before_sql(plain, 'B') a, before_sql(english, 'B') b, before_local(plain, 'B') c, before_local(english, 'B') d
FROM words WHERE plain = 'a';
--> [a|b|c|d]
--> f|t|{f,t}|{t,t}
SELECT string_agg(plain, '' ORDER BY same(english)) a, earliest(plain) b, earliest(english) c FROM words;
--> [a|b|c]
--> aAäbBz|A|a
SELECT before_sql(english || 'x', swedish) FROM words;
--> [before_sql]
--> f
--> f
--> f
--> f
--> f
--> f

-- Set operations and sort keys.
SELECT english COLLATE "C" FROM words UNION SELECT swedish FROM words ORDER BY 1 LIMIT 2;
--> [english]
--> A
--> B
SELECT english FROM words UNION SELECT swedish FROM words;
--> ERROR 42P21: collation mismatch between implicit collations "en-x-icu" and "sv-x-icu"
SELECT english COLLATE "C" FROM words UNION ALL SELECT swedish COLLATE "POSIX" FROM words;
--> ERROR 42P21: collation mismatch between explicit collations "C" and "POSIX"
SELECT 1 FROM words ORDER BY english || swedish;
--> ERROR 42P21: collation mismatch between implicit collations "en-x-icu" and "sv-x-icu"
SELECT 1 FROM words GROUP BY english || swedish;
--> ERROR 42P21: collation mismatch between implicit collations "en-x-icu" and "sv-x-icu"

-- Searching under a nondeterministic collation.
CREATE COLLATION any_accent (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
--> CREATE COLLATION
SELECT one FROM codes WHERE loose LIKE 'B%' ORDER BY 1;
--> [one]
--> b
--> B
SELECT t LIKE 'GROSSE%' a, t LIKE '%o__e str%' b, t LIKE '%_SS_' c, t NOT LIKE '%strase' d, strpos(t, 'STRA') e,
    replace(t, 'SS', '-') f, split_part(t, 'E', -2) g, string_to_array(t, 'E', ' STRASS') h
FROM (VALUES ('Größe Straße' COLLATE any_accent)) v(t);
--> [a|b|c|d|e|f|g|h]
--> t|f|t|t|7|Grö-e Stra-e| Straß|{Größ,NULL,""}
SELECT 'a' COLLATE any_case NOT ILIKE 'a';
--> ERROR 0A000: nondeterministic collations are not supported for ILIKE
SELECT starts_with('a' COLLATE any_case, 'a');
--> ERROR 0A000: nondeterministic collations are not supported for substring searches

-- An index in the order of the bytes serves prefixes and equality.
CREATE TABLE names AS SELECT (initcap(md5(n::text))::varchar(40)) COLLATE "en-x-icu" AS name FROM generate_series(1, 3000) n;
--> SELECT 3000
CREATE INDEX names_like ON names (name varchar_pattern_ops);
--> CREATE INDEX
ANALYZE names;
--> ANALYZE
SELECT pg_get_indexdef(indexrelid), indkey, indexprs IS NULL AS is_plain FROM pg_index WHERE indrelid = 'names'::regclass;
--> [pg_get_indexdef|indkey|is_plain]
--> CREATE INDEX names_like ON public.names USING btree (name varchar_pattern_ops)|1|t
CREATE FUNCTION uses_index(condition text) RETURNS bool LANGUAGE plpgsql AS $$
DECLARE plan text;
BEGIN EXECUTE 'EXPLAIN (FORMAT JSON) SELECT * FROM names WHERE ' || condition INTO plan; RETURN plan LIKE '%Index Cond%'; END $$;
--> CREATE FUNCTION
SET enable_seqscan = off;
--> SET
SELECT uses_index($$name LIKE 'C4c%'$$) a, uses_index($$name = 'x'$$) b, uses_index($$name ~>=~ 'Fff'$$) c, uses_index($$name < 'a'$$) d;
--> [a|b|c|d]
--> t|t|t|f
SELECT name FROM names WHERE name LIKE 'C4c%' ORDER BY 1;
--> [name]
--> C4ca4238a0b923820dcc509a6f75849b
SELECT count(*) FROM names WHERE name IN ('C4ca4238a0b923820dcc509a6f75849b', 'c4ca4238a0b923820dcc509a6f75849b');
--> [count]
--> 1
SELECT count(*) FROM names WHERE name ~>=~ 'Ff';
--> [count]
--> 10
RESET enable_seqscan;
--> RESET
CREATE INDEX ON codes (loose bpchar_pattern_ops);
--> ERROR 0A000: nondeterministic collations are not supported for operator class "bpchar_pattern_ops"

-- A partition key may have its own order.
CREATE TABLE by_bytes (word text COLLATE "en-x-icu") PARTITION BY RANGE (word COLLATE "C");
--> CREATE TABLE
CREATE TABLE capitals PARTITION OF by_bytes FOR VALUES FROM ('A') TO ('a');
--> CREATE TABLE
CREATE TABLE small PARTITION OF by_bytes DEFAULT;
--> CREATE TABLE
INSERT INTO by_bytes SELECT plain FROM words;
--> INSERT 0 6
SELECT tableoid::regclass, word, pg_get_partkeydef('by_bytes'::regclass) FROM by_bytes WHERE word < 'c' ORDER BY word;
--> [tableoid|word|pg_get_partkeydef]
--> small|a|RANGE (word COLLATE "C")
--> capitals|A|RANGE (word COLLATE "C")
--> small|ä|RANGE (word COLLATE "C")
--> small|b|RANGE (word COLLATE "C")
--> capitals|B|RANGE (word COLLATE "C")

-- A column that USING merges has the collation of the side that it comes from.
CREATE TABLE in_bytes (word text);
--> CREATE TABLE
CREATE TABLE in_english (word text COLLATE "en-x-icu");
--> CREATE TABLE
CREATE TABLE in_german (word varchar COLLATE "de-x-icu");
--> CREATE TABLE
INSERT INTO in_bytes VALUES ('B');
--> INSERT 0 1
INSERT INTO in_english VALUES ('B');
--> INSERT 0 1
INSERT INTO in_german VALUES ('B');
--> INSERT 0 1
SELECT word < 'a', pg_collation_for(word) FROM in_bytes JOIN in_english USING (word);
--> [?column?|pg_collation_for]
--> t|"default"
SELECT word < 'a', pg_collation_for(word) FROM in_bytes LEFT JOIN in_english USING (word);
--> [?column?|pg_collation_for]
--> t|"default"
SELECT word < 'a', pg_collation_for(word) FROM in_bytes RIGHT JOIN in_english USING (word);
--> [?column?|pg_collation_for]
--> f|"en-x-icu"
SELECT word < 'a', pg_collation_for(word) FROM in_english RIGHT JOIN in_bytes USING (word);
--> [?column?|pg_collation_for]
--> t|"default"
SELECT word < 'a', pg_collation_for(word) FROM in_bytes FULL JOIN in_english USING (word);
--> [?column?|pg_collation_for]
--> f|"en-x-icu"
SELECT word < 'a', pg_collation_for(word) FROM in_german JOIN in_bytes USING (word);
--> [?column?|pg_collation_for]
--> f|"de-x-icu"
SELECT word < 'a', pg_collation_for(word) FROM in_german LEFT JOIN in_bytes USING (word);
--> [?column?|pg_collation_for]
--> f|"de-x-icu"
SELECT word < 'a', pg_collation_for(word) FROM in_german RIGHT JOIN in_bytes USING (word);
--> [?column?|pg_collation_for]
--> t|"default"

-- A column of VALUES has the collation that wins among its rows.
CREATE TABLE spellings AS SELECT 'B'::text AS plain, 'a'::varchar(9) COLLATE "en-x-icu" AS english, 'c' COLLATE "de-x-icu" AS german;
--> SELECT 1
SELECT min(word), pg_collation_for(min(word)) FROM spellings, LATERAL (VALUES (plain), (english)) AS v (word);
--> [min|pg_collation_for]
--> a|"en-x-icu"
SELECT min(word) FROM spellings, LATERAL (VALUES (english), (plain COLLATE "C"), (german)) AS v (word);
--> [min]
--> B
VALUES ('B'), ('a' COLLATE "en-x-icu") ORDER BY 1;
--> [column1]
--> a
--> B
VALUES ('B' COLLATE "C"), ('a' COLLATE "en-x-icu");
--> ERROR 42P21: collation mismatch between explicit collations "C" and "en-x-icu"
