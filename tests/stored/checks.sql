-- What a directory with `contents.sql` must answer.
SET timezone = 'UTC';
--> SET
SELECT count(*), md5(string_agg(things::text, '' ORDER BY id)) FROM things;
--> [count|md5]
--> 491|1e824f842d1b4a0b6f5f3e1071e60395
SELECT tableoid::regclass, thing, length(body), md5(body) FROM notes ORDER BY thing;
--> [tableoid|thing|length|md5]
--> long_notes|1|32999|9083949de5ecc5d5f072456d605fd0b9
--> long_notes|2|63000|f4b6c15a973689a082c75cff28b4a5e6
SELECT * FROM late ORDER BY 1;
--> [how]
--> last
--> logged
SELECT * FROM totals ORDER BY 1;
--> [feeling|sum]
--> sad|33416.25
--> calm|33583.75
--> glad|33250.00
SELECT product(id), obj_description('things'::regclass), convert_from(lo_get(4242), 'UTF8') FROM glad_things WHERE id < 20;
--> [product|obj_description|convert_from]
--> 209440|One of each|a large object
SET enable_seqscan = off;
--> SET
SELECT id, price FROM things WHERE word >= 'f' ORDER BY word LIMIT 2;
--> [id|price]
--> 80|100.00
--> 106|132.50
SELECT id FROM things WHERE couple = (1, 'b')::pair ORDER BY exact DESC, id;
--> [id]
--> 33
--> 149
--> 265
--> 381
--> 497
SELECT count(*) FROM things WHERE lower(code) = 'c1' AND flag;
--> [count]
--> 28
SELECT id FROM things WHERE token = md5('450')::uuid;
--> [id]
--> 450
SELECT count(*) FROM things WHERE doc @> '{"tags": ["t3"]}';
--> [count]
--> 49
SELECT count(*) FROM things WHERE word LIKE '%abc%';
--> [count]
--> 4
SELECT id FROM things WHERE words @@ to_tsquery('english', 'runs & 77');
--> [id]
--> 77
SELECT id FROM things WHERE during @> 402.0::float8 ORDER BY id;
--> [id]
--> 401
--> 402
SELECT count(*) FROM things WHERE spot <@ box '(0,0),(3,3)';
--> [count]
--> 33
SELECT count(*) FROM things WHERE at > '2024-01-20 00:00+00';
--> [count]
--> 44
SELECT count(*) FROM things WHERE loose = 'WÖRD 4';
--> [count]
--> 55
RESET enable_seqscan;
--> RESET
SET ROLE reader;
--> SET
SELECT count(id) FROM things;
--> [count]
--> 4
RESET ROLE;
--> RESET
DELETE FROM glad_things;
--> DELETE 0
SELECT add_things(501, 501);
--> [add_things]
-->
SELECT add_things(2, 2);
--> ERROR 23505: duplicate key value violates unique constraint "things_word_price_idx"
--> DETAIL: Key (word)=(C81e728d9d4c2f636f067f89cc14862c) already exists.
SELECT id > 500 AS is_new, later FROM things WHERE small = 501;
--> [is_new|later]
--> t|added
INSERT INTO notes VALUES (4, 2, 'new') RETURNING body;
--> [body]
--> NEW
INSERT INTO notes VALUES (3, 2, 'orphan');
--> ERROR 23503: insert or update on table "other_notes" violates foreign key constraint "notes_thing_fkey"
--> DETAIL: Key (thing)=(3) is not present in table "things".
