-- Documents, queries and ranks.
SELECT to_tsvector('english', 'Running runners run; the Runner ran to a well-known café in 2020'), to_tsvector('english', 'the');
--> [to_tsvector|to_tsvector]
--> '2020':14 'café':12 'known':11 'ran':6 'run':1,3 'runner':2,5 'well':10 'well-known':9|
SELECT to_tsvector('german', 'Häuser running'), to_tsvector('english', 'Häuser running'), to_tsvector('simple', 'internationalisation internationalization');
--> [to_tsvector|to_tsvector|to_tsvector]
--> 'haus':1 'running':2|'häuser':1 'run':2|'internationalisation':1 'internationalization':2
SELECT length(v), cardinality(positions) FROM to_tsvector('simple', repeat('a ', 300)) v, unnest(v);
--> [length|cardinality]
--> 1|255
SELECT setweight('a:1 b:2,4 z'::tsvector, 'A') || setweight('b:1 c:3 z:2 y'::tsvector, 'B', '{b}'), ''::tsvector || 'a:1', 'a:16383'::tsvector || 'a:1A,2 b:7';
--> [?column?|?column?|?column?]
--> 'a':1A 'b':2A,4A,5B 'c':7 'y' 'z':6|'a':1|'a':16383 'b':16383
SELECT phraseto_tsquery('english', 'the cats of the old town'), websearch_to_tsquery('english', '"old town" or cats -dogs');
--> [phraseto_tsquery|websearch_to_tsquery]
--> 'cat' <3> 'old' <-> 'town'|'old' <-> 'town' | 'cat' & !'dog'
SELECT q, ts_rank(v, q), ts_rank_cd(v, q), ts_rank(strip(v), q, 1), ts_rank_cd(v, q, 4)
FROM (SELECT 'ab:1A,9 abc:3 c:2,200 d:5B,6'::tsvector) d (v), unnest('{ab & c,ab:* & d & c,c | d,ab <-> c,d:B & c & !x,x & c}'::tsquery[]) q;
--> [q|ts_rank|ts_rank_cd|ts_rank|ts_rank_cd]
--> 'ab' & 'c'|0.36567548|0.19662745|4.3067655e-17|0.017047666
--> 'ab':* & 'd' & 'c'|0.5242427|0.067184806|1.434441e-16|0.00033761206
--> 'c' | 'd'|0.16717997|0.7|0.026181996|0.2342354
--> 'ab' <-> 'c'|0.36567548|0.18181819|4.3067655e-17|0.18181819
--> 'd':B & 'c' & !'x'|0.27141452|0.05415385|4.3067655e-17|0.00027350427
--> 'x' & 'c'|1e-20|0|4.3067655e-21|0

-- Ispell finds base forms, and the parts of compounds.
CREATE TEXT SEARCH DICTIONARY old_style (template = ispell, dictfile = garden, afffile = garden, stopwords = english);
--> CREATE TEXT SEARCH DICTIONARY
CREATE TEXT SEARCH DICTIONARY new_style (template = ispell, dictfile = orchard, afffile = orchard);
--> CREATE TEXT SEARCH DICTIONARY
SELECT word, ts_lexize('old_style', word), ts_lexize('new_style', word)
FROM unnest('{Plants,unplant,unplants,replanting,raking,berries,berrys,bush,rosebeds,rosesbed,berrybushebed,rosebush,x}'::text[]) word;
--> [word|ts_lexize|ts_lexize]
--> Plants|{plant}|{plant}
--> unplant|{plant}|NULL
--> unplants|{plant}|NULL
--> replanting|{plant}|{plant}
--> raking|{rake}|{rake}
--> berries|{berry}|{berry}
--> berrys|NULL|NULL
--> bush|{bush}|NULL
--> rosebeds|{rose,bed}|{rose,bed}
--> rosesbed|NULL|NULL
--> berrybushebed|{berry,bush,bed}|NULL
--> rosebush|{rose,bush}|{rose,bush}
--> x|NULL|NULL
CREATE TEXT SEARCH DICTIONARY d (template = ispell, dictfile = garden);
--> ERROR 22023: missing AffFile parameter
CREATE TEXT SEARCH DICTIONARY d (template = synonym, synonyms = 'Garden');
--> ERROR 22023: invalid text search configuration file name "Garden"

-- A thesaurus replaces the longest phrase.
CREATE TEXT SEARCH DICTIONARY same (template = synonym, synonyms = garden);
--> CREATE TEXT SEARCH DICTIONARY
CREATE TEXT SEARCH DICTIONARY phrases (template = thesaurus, dictfile = garden, dictionary = pg_catalog.english_stem);
--> CREATE TEXT SEARCH DICTIONARY
CREATE TEXT SEARCH DICTIONARY d (template = thesaurus, dictfile = garden);
--> ERROR 22023: missing Dictionary parameter
SELECT dictinitoption FROM pg_ts_dict WHERE dictname = 'phrases';
--> [dictinitoption]
--> dictfile = 'garden', dictionary = 'pg_catalog.english_stem'
CREATE TEXT SEARCH CONFIGURATION mixed (copy = english);
--> CREATE TEXT SEARCH CONFIGURATION
ALTER TEXT SEARCH CONFIGURATION mixed ALTER MAPPING FOR asciiword WITH same, phrases, old_style, english_stem;
--> ALTER TEXT SEARCH CONFIGURATION
SELECT text, to_tsvector('mixed', text), phraseto_tsquery('mixed', text), plainto_tsquery('mixed', text)
FROM unnest('{red green pink,"red, green; blue green",red 5 green,digging the beds now,raking spuds,rosebeds cacti}'::text[]) text;
--> [text|to_tsvector|phraseto_tsquery|plainto_tsquery]
--> red green pink|'pink':2 'rg':1|'rg' <-> 'pink'|'rg' & 'pink'
--> red, green; blue green|'g':2 'rgb':1|'rgb' <-> 'g'|'rgb' & 'g'
--> red 5 green|'5':2 'g':3 'red':1|'red' <-> '5' <-> 'g'|'red' & '5' & 'g'
--> digging the beds now|'spade':1 'work':2|'spade' <-> 'work'|'spade' & 'work'
--> raking spuds|'potato':2 'rake':1|'rake' <-> 'potato'|'rake' & 'potato'
--> rosebeds cacti|'bed':1 'cactus':2 'rose':1|( 'rose' & 'bed' ) <-> 'cactus':*|'rose' & 'bed' & 'cactus':*
SELECT ts_headline('mixed', 'Old watering cans beside rosebeds', to_tsquery('mixed', 'can:* | bed'));
--> [ts_headline]
--> Old watering cans beside <b>rosebeds</b>
SELECT ts_headline('mixed', 'She is digging the beds today', 'spade'::tsquery);
--> [ts_headline]
--> She is <b>digging</b><b> </b><b>the</b><b> </b><b>beds</b> today
SELECT token, dictionary, lexemes FROM ts_debug('mixed', 'spuds planting green') WHERE alias <> 'blank';
--> [token|dictionary|lexemes]
--> spuds|same|{potato}
--> planting|old_style|{plant}
--> green|phrases|{g}

-- An operator class's parameters are checked and kept.
CREATE TABLE texts (words tsvector, title text, n int);
--> CREATE TABLE
CREATE INDEX signed ON texts USING gist (words tsvector_ops (siglen = 100));
--> CREATE INDEX
SELECT pg_get_indexdef('signed'::regclass);
--> [pg_get_indexdef]
--> CREATE INDEX signed ON public.texts USING gist (words tsvector_ops (siglen='100'))
CREATE INDEX ON texts USING gist (words tsvector_ops (siglen = 0));
--> ERROR 22023: value 0 out of bounds for option "siglen"
--> DETAIL: Valid values are between "1" and "2024".
CREATE INDEX ON texts USING gin (words tsvector_ops (siglen = 8));
--> ERROR 22023: operator class tsvector_ops has no options
CREATE INDEX ON texts (n int4_ops (x = 1));
--> ERROR 22023: operator class int4_ops has no options

-- A plan that is kept follows the threshold of similarity.
CREATE EXTENSION pg_trgm;
--> CREATE EXTENSION
INSERT INTO texts (title) VALUES ('word'), ('words'), ('wording'), ('sword'), ('other'), (''), (NULL);
--> INSERT 0 7
CREATE INDEX ON texts USING gist (title gist_trgm_ops);
--> CREATE INDEX
SET enable_seqscan = off;
--> SET
PREPARE alike AS SELECT string_agg(title, ',' ORDER BY title) FROM texts WHERE title % 'word';
--> PREPARE
EXECUTE alike;
--> [string_agg]
--> sword,word,wording,words
SET pg_trgm.similarity_threshold = 0.55;
--> SET
EXECUTE alike;
--> [string_agg]
--> word,words
SET pg_trgm.similarity_threshold = 0;
--> SET
EXECUTE alike;
--> [string_agg]
--> ,other,sword,word,wording,words
SELECT title <-> 'words' FROM texts ORDER BY 1;
--> [?column?]
--> 0
--> 0.4285714
--> 0.6
--> 0.8
--> 1
--> 1
--> NULL

-- Arrays compare their elements by their collation, in an index too.
CREATE COLLATION folded (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
--> CREATE COLLATION
CREATE TABLE tagged (loose text[] COLLATE folded, strict text[]);
--> CREATE TABLE
INSERT INTO tagged VALUES ('{Red,blue}', '{Red,blue}'), ('{red}', '{red}');
--> INSERT 0 2
CREATE INDEX ON tagged USING gin (loose);
--> CREATE INDEX
CREATE INDEX ON tagged USING gin (strict);
--> CREATE INDEX
SELECT count(*) FROM tagged WHERE loose @> '{RED}';
--> [count]
--> 2
SELECT count(*) FROM tagged WHERE '{red}'::text[] COLLATE "C" <@ loose;
--> [count]
--> 1
SELECT count(*) FROM tagged WHERE strict && '{RED}'::text[] COLLATE folded;
--> [count]
--> 2
SELECT count(*) FROM tagged WHERE '{RED}'::text[] COLLATE folded <@ strict;
--> [count]
--> 2
SELECT array_remove(loose, 'RED') FROM tagged ORDER BY 1;
--> [array_remove]
--> {}
--> {blue}

-- A view needs the extension whose operator it uses.
CREATE EXTENSION fuzzystrmatch;
--> CREATE EXTENSION
CREATE VIEW sounds AS SELECT soundex(title) FROM texts;
--> CREATE VIEW
DROP EXTENSION fuzzystrmatch;
--> ERROR 2BP01: cannot drop extension fuzzystrmatch because other objects depend on it
--> DETAIL: view sounds depends on extension fuzzystrmatch
DROP EXTENSION fuzzystrmatch CASCADE;
--> NOTICE 00000: drop cascades to view sounds
--> DROP EXTENSION

-- hstore has subscripts, and converts to and from rows.
CREATE EXTENSION hstore;
--> CREATE EXTENSION
CREATE TABLE noted (id int, at date, notes hstore);
--> CREATE TABLE
INSERT INTO noted VALUES (1, '2020-01-02', NULL);
--> INSERT 0 1
UPDATE noted SET notes['a'] = 'x', notes['b'] = NULL RETURNING notes, notes['a'], notes['c'];
--> [notes|notes|notes]
--> "a"=>"x", "b"=>NULL|x|NULL
SELECT hstore(noted) - 'notes'::text, hstore(ROW(1, 'a')), hstore(NULL::noted), noted #= 'id=>7, at=>NULL, z=>1' FROM noted;
--> [?column?|hstore|hstore|?column?]
--> "at"=>"2020-01-02", "id"=>"1"|"f1"=>"1", "f2"=>"a"|"at"=>NULL, "id"=>NULL, "notes"=>NULL|(7,,"""a""=>""x"", ""b""=>NULL")
SELECT * FROM populate_record(NULL::noted, 'at=>2021-03-04');
--> [id|at|notes]
--> NULL|2021-03-04|NULL
SELECT populate_record(NULL::noted, 'id=>x');
--> ERROR 22P02: invalid input syntax for type integer: "x"

-- pg_dump leaves out the members of an extension, and drivers know its types by their high OIDs.
SELECT classid::regclass::text, count(*) > 0 FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
WHERE extname = 'hstore' AND deptype = 'e' AND classid::regclass::text ~ 'type|proc|operator|opclass' GROUP BY 1 ORDER BY 1;
--> [classid|?column?]
--> pg_opclass|t
--> pg_operator|t
--> pg_proc|t
--> pg_type|t
SELECT count(*) FROM pg_proc p WHERE pronamespace = 'public'::regnamespace
AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = p.tableoid AND objid = p.oid AND deptype = 'e');
--> [count]
--> 0
SELECT obj_description(oid, 'pg_extension'), 'hstore'::regtype::oid >= 16384 FROM pg_extension WHERE extname = 'hstore';
--> [obj_description|?column?]
--> data type for storing sets of (key, value) pairs|t
SELECT pg_describe_object(classid, objid, 0) FROM pg_depend WHERE deptype = 'e'
AND pg_describe_object(classid, objid, 0) ~ 'akeys|type hstore$|#=|class gin_hstore' ORDER BY 1;
--> [pg_describe_object]
--> function akeys(hstore)
--> operator #=(anyelement,hstore)
--> operator class gin_hstore_ops for access method gin
--> type hstore
SELECT column_name FROM information_schema.columns WHERE table_name = 'noted';
--> [column_name]
--> id
--> at
--> notes
SELECT tsvectorin(tsvectorout('a:1 b')), tsqueryin('a & b');
--> [tsvectorin|tsqueryin]
--> 'a':1 'b'|'a' & 'b'
SELECT to_tsvector('english', 'added adding eggings erredly upped hopped');
--> [to_tsvector]
--> 'add':1,2 'egg':3 'err':4 'hop':6 'up':5

-- The default configuration must exist, and is kept with its schema.
SET default_text_search_config = absent;
--> ERROR 22023: invalid value for parameter "default_text_search_config": "absent"
SET default_text_search_config = 'Simple';
--> SET
SHOW default_text_search_config;
--> [default_text_search_config]
--> pg_catalog.simple
RESET default_text_search_config;
--> RESET
