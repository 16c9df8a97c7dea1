-- An extension's names exist only while it does.
SELECT similarity('word', 'words');
--> ERROR 42883: function similarity(unknown, unknown) does not exist
SELECT 'a'::citext;
--> ERROR 42704: type "citext" does not exist
CREATE EXTENSION pg_trgm;
--> CREATE EXTENSION
CREATE EXTENSION citext;
--> CREATE EXTENSION
CREATE EXTENSION "uuid-ossp";
--> CREATE EXTENSION
CREATE SCHEMA extra;
--> CREATE SCHEMA
CREATE EXTENSION hstore SCHEMA extra;
--> CREATE EXTENSION
SELECT similarity('word', 'words'), 'word' % 'words', public.show_trgm('cat');
--> [similarity|?column?|show_trgm]
--> 0.5714286|t|{"  c"," ca","at ",cat}
SELECT 'a=>1'::hstore;
--> ERROR 42704: type "hstore" does not exist
SELECT 'a=>1'::extra.hstore OPERATOR(extra.->) 'a'::text, format_type('extra.hstore'::regtype, -1);
--> [?column?|format_type]
--> 1|extra.hstore
SET search_path = public, extra;
--> SET
SELECT 'a=>1, b=>NULL'::hstore || 'c=>3', akeys('a=>1'), 'a=>1'::hstore ? 'a';
--> [?column?|akeys|?column?]
--> "a"=>"1", "b"=>NULL, "c"=>"3"|{a}|t
CREATE TABLE people (id uuid DEFAULT uuid_generate_v4(), email citext UNIQUE);
--> CREATE TABLE
INSERT INTO people (email) VALUES ('Ada@Example.com'), ('bob@example.com');
--> INSERT 0 2
INSERT INTO people (email) VALUES ('ada@example.COM');
--> ERROR 23505: duplicate key value violates unique constraint "people_email_key"
--> DETAIL: Key (email)=(ada@example.COM) already exists.
SELECT email FROM people WHERE email = 'ADA@example.com';
--> [email]
--> Ada@Example.com
SELECT email FROM people WHERE email IN ('BOB@example.com', 'x') AND email LIKE 'B%';
--> [email]
--> bob@example.com
SELECT count(*) FROM people WHERE email::text = 'ada@example.com';
--> [count]
--> 0
DROP EXTENSION citext;
--> ERROR 2BP01: cannot drop extension citext because other objects depend on it
--> DETAIL: column email of table people depends on extension citext
DROP EXTENSION "uuid-ossp";
--> ERROR 2BP01: cannot drop extension uuid-ossp because other objects depend on it
--> DETAIL: default value for column id of table people depends on extension uuid-ossp
DROP EXTENSION pg_trgm;
--> DROP EXTENSION
SELECT 'word'::text % 'words'::text;
--> ERROR 42883: operator does not exist: text % text
CREATE EXTENSION pgcrypto;
--> CREATE EXTENSION
SELECT encode(digest('abc', 'sha1'), 'hex'), crypt('pw', crypt('pw', '$2a$04$abcdefghijklmnopqrstuu'));
--> [encode|crypt]
--> a9993e364706816aba3e25717850c26c9cd0d89d|$2a$04$abcdefghijklmnopqrstuuyvPXIbu7xe6/CED2DzX8z6Si09MlzlW
SELECT convert_from(decrypt(encrypt('secret', 'key', 'aes'), 'key', 'aes'), 'UTF8');
--> [convert_from]
--> secret
CREATE EXTENSION fuzzystrmatch;
--> CREATE EXTENSION
SELECT levenshtein('kitten', 'sitting'), soundex('Robert'), metaphone('Thompson', 4), dmetaphone('Schmidt');
--> [levenshtein|soundex|metaphone|dmetaphone]
--> 3|R163|0MPS|XMT
-- Text search.
CREATE EXTENSION unaccent;
--> CREATE EXTENSION
SELECT unaccent('Hôtel Straße');
--> [unaccent]
--> Hotel Strasse
SELECT to_tsvector('A psychologist at the university');
--> [to_tsvector]
--> 'psychologist':2 'univers':5
SELECT to_tsvector('The quick foxes jumped'), websearch_to_tsquery('english', '"quick fox" -dog');
--> [to_tsvector|websearch_to_tsquery]
--> 'fox':3 'jump':4 'quick':2|'quick' <-> 'fox' & !'dog'
CREATE TEXT SEARCH CONFIGURATION plain_french (COPY = french);
--> CREATE TEXT SEARCH CONFIGURATION
ALTER TEXT SEARCH CONFIGURATION plain_french ALTER MAPPING FOR word WITH unaccent, french_stem;
--> ALTER TEXT SEARCH CONFIGURATION
CREATE TABLE notes (body text, words tsvector GENERATED ALWAYS AS (to_tsvector('plain_french', body)) STORED);
--> CREATE TABLE
INSERT INTO notes VALUES ('Hôtels de la mer'), ('Un hotel');
--> INSERT 0 2
SELECT words, ts_rank(words, query), ts_headline('plain_french', body, query)
FROM notes, to_tsquery('plain_french', 'Hôtel') query WHERE words @@ query;
--> [words|ts_rank|ts_headline]
--> 'hotel':1 'mer':4|0.06079271|<b>Hôtels</b> de la mer
--> 'hotel':2|0.06079271|Un <b>hotel</b>
SELECT * FROM ts_stat('SELECT words FROM notes') ORDER BY word;
--> [word|ndoc|nentry]
--> hotel|2|2
--> mer|1|1
SELECT ts_rewrite('a & b', $$SELECT 'a'::tsquery, 'c'::tsquery$$);
--> [ts_rewrite]
--> 'b' & 'c'
DROP TEXT SEARCH CONFIGURATION plain_french;
--> ERROR 2BP01: cannot drop text search configuration plain_french because other objects depend on it
--> DETAIL: column words of table notes depends on text search configuration plain_french
