CREATE TABLE docs (id int PRIMARY KEY, body jsonb);
--> CREATE TABLE
INSERT INTO docs VALUES (1, '{"name": "ann", "tags": ["a", "b"], "size": {"h": 1.50, "w": 2}, "name": "anne"}'),
    (2, '{"name": null, "tags": [], "seen": "2024-02-29T10:00:00+02"}'), (3, '[1, {"name": "x"}]'), (4, '"bare"'), (5, NULL);
--> INSERT 0 5
SELECT id, body -> 'name', body ->> 'name', body #> '{size,h}', body['tags'][-1], body -> 1 FROM docs ORDER BY body;
--> [id|?column?|?column?|?column?|body|?column?]
--> 1|"anne"|anne|1.50|"b"|NULL
--> 2|null|NULL|NULL|NULL|NULL
--> 3|NULL|NULL|NULL|NULL|{"name": "x"}
--> 4|NULL|NULL|NULL|NULL|NULL
--> 5|NULL|NULL|NULL|NULL|NULL
SELECT id FROM docs WHERE body @> '{"size": {"h": 1.5}}' OR body ? 'bare' OR body @? '$[*] ? (@.name == "x")' ORDER BY 1;
--> [id]
--> 1
--> 3
--> 4
UPDATE docs SET body['size']['d'][2] = '9', body['name'] = NULL WHERE id IN (1, 5) RETURNING body;
--> [body]
--> {"name": null, "size": {"d": [null, null, 9], "h": 1.50, "w": 2}, "tags": ["a", "b"]}
--> {"name": null, "size": {"d": [null, null, 9]}}
SELECT jsonb_set(body, '{tags,5}', '"z"') #- '{size}' || '{"n": 1}', jsonb_strip_nulls(body - 'size') FROM docs WHERE id = 1;
--> [?column?|jsonb_strip_nulls]
--> {"n": 1, "name": null, "tags": ["a", "b", "z"]}|{"tags": ["a", "b"]}

-- json keeps its text.
SELECT j, j -> 'a', j::jsonb FROM (SELECT json '{"b" : 1e2, "a":[ 1 ], "a": {"c":"\u00e9"} }') t(j);
--> [j|?column?|j]
--> {"b" : 1e2, "a":[ 1 ], "a": {"c":"\u00e9"} }|{"c":"\u00e9"}|{"a": {"c": "é"}, "b": 100}
SELECT '{"a": 1,}'::json;
--> ERROR 22P02: invalid input syntax for type json
--> DETAIL: Expected string, but found "}".

-- Rows carry their names, however they travel.
CREATE TYPE size AS (h numeric(3,1), w int, marks text[]);
--> CREATE TYPE
SELECT json_agg(t), jsonb_object_agg(id, sizes) FROM
    (SELECT id, array_agg(s) AS sizes FROM docs, LATERAL (SELECT id * 2 AS twice, timestamp '2024-01-02 03:04' AS at) s
     WHERE id < 3 GROUP BY id ORDER BY id) t;
--> [json_agg|jsonb_object_agg]
--> [{"id":1,"sizes":[{"twice":2,"at":"2024-01-02T03:04:00"}]},
-->  {"id":2,"sizes":[{"twice":4,"at":"2024-01-02T03:04:00"}]}]|{"1": [{"at": "2024-01-02T03:04:00", "twice": 2}], "2": [{"at": "2024-01-02T03:04:00", "twice": 4}]}
SELECT * FROM jsonb_populate_record((0, 7, NULL)::size, '{"h": 1.26, "marks": [["a"], [null]], "other": 1}');
--> [h|w|marks]
--> 1.3|7|{{a},{NULL}}
SELECT * FROM json_to_recordset('[{"a": 1, "s": {"w": "3"}}, {}]') AS t(a int, s size);
--> [a|s]
--> 1|(,3,)
--> NULL|NULL

-- Paths.
SELECT jsonb_path_query_array('[1, "2", [3, 4], {"a": 5}]', 'lax $[*] ? (@ > $least)', '{"least": 1}');
--> [jsonb_path_query_array]
--> [3, 4]
SELECT jsonb_path_query('{"a": 1}', 'strict $.b');
--> ERROR 2203A: JSON object does not contain key "b"
SELECT jsonb_path_query(body, '$.seen.datetime() ? (@ < "2024-02-29 09:00:00+00".datetime())') FROM docs;
--> [jsonb_path_query]
--> "2024-02-29T10:00:00+02:00"
SELECT 'lax $.a[1 to last]?(@.b+1*2>3&&!(@ starts with "x")).size()'::jsonpath;
--> [jsonpath]
--> $."a"[1 to last]?(@."b" + 1 * 2 > 3 && !(@ starts with "x")).size()

-- SQL/JSON.
SELECT JSON_VALUE(body, '$.size.h' RETURNING int DEFAULT -1 ON EMPTY DEFAULT -2 ON ERROR), JSON_EXISTS(body, '$.tags[$n]' PASSING 1 AS n),
    JSON_QUERY(body, '$.tags[*]' WITH CONDITIONAL WRAPPER EMPTY ON EMPTY), body IS JSON OBJECT FROM docs ORDER BY id;
--> [json_value|json_exists|json_query|?column?]
--> -2|t|["a", "b"]|t
--> -1|f|[]|t
--> -1|f|[]|f
--> -1|f|[]|f
--> -1|f|[]|t
SELECT JSON_QUERY('"1"', '$' RETURNING int OMIT QUOTES), JSON_QUERY('"a"', '$' RETURNING text), JSON_QUERY('[1,2]', '$' RETURNING int[]),
    JSON_VALUE('true', '$'), JSON_VALUE('null', '$' RETURNING jsonb), JSON_QUERY('null', '$' RETURNING text), JSON_VALUE('"a"', '$' RETURNING json);
--> [json_query|json_query|json_query|json_value|json_value|json_query|json_value]
--> 1|"a"|{1,2}|t|NULL|null|"a"
SELECT JSON_VALUE('[1,2]', '$[*]' ERROR ON ERROR);
--> ERROR 22034: JSON path expression in JSON_VALUE must return single scalar item
SELECT JSON_OBJECT('a': 1, 'b' VALUE NULL ABSENT ON NULL RETURNING text), JSON_ARRAY(SELECT id FROM docs ORDER BY id);
--> [json_object|json_array]
--> {"a" : 1}|[1, 2, 3, 4, 5]
SELECT t.* FROM JSON_TABLE('[{"k": 1, "x": [1, 2], "y": ["p"]}, {"k": 2}]', '$[*]' COLUMNS (
    NESTED '$.x[*]' COLUMNS (n FOR ORDINALITY, x int PATH '$'), k int, has_y bool EXISTS PATH '$.y',
    NESTED '$.y[*]' COLUMNS (y text PATH '$'))) t;
--> [k|has_y|n|x|y]
--> 1|t|1|1|NULL
--> 1|t|2|2|NULL
--> 1|t|NULL|NULL|p
--> 2|f|NULL|NULL|NULL

-- A column definition list must describe the record that is passed.
SELECT * FROM jsonb_populate_record(ROW(1), '{}') AS r (f1 text);
--> ERROR 42804: function return row and query-specified return row do not match
--> DETAIL: Returned type integer at ordinal position 1, but query expects text.

-- Views print SQL/JSON so that it reads back.
CREATE VIEW summary AS SELECT JSON_OBJECTAGG(n : ('[' || n || ']') FORMAT JSON ABSENT ON NULL) FILTER (WHERE n > 1) AS o,
    JSON_ARRAYAGG(n ORDER BY n DESC RETURNING jsonb) AS a FROM generate_series(1, 3) AS n;
--> CREATE VIEW
SELECT pg_get_viewdef('summary') ~ 'JSON_ARRAYAGG\(n ORDER BY n DESC RETURNING jsonb\)', a FROM summary;
--> [?column?|a]
--> t|[3, 2, 1]
CREATE VIEW lines AS SELECT t.* FROM (VALUES ('[{"a": [1, 2]}]'::jsonb)) AS v (doc), JSON_TABLE(doc, '$[*]'
    COLUMNS (n FOR ORDINALITY, NESTED '$.a[*]' COLUMNS (a int PATH '$' DEFAULT 0 ON ERROR)) ERROR ON ERROR) AS t;
--> CREATE VIEW
SELECT regexp_replace(pg_get_viewdef('lines', true), '\s+', ' ', 'g');
--> [regexp_replace]
-->  SELECT t.n, t.a FROM ( VALUES ('[{"a": [1, 2]}]'::jsonb)) v(doc), LATERAL JSON_TABLE( v.doc, '$[*]' AS json_table_path_0 COLUMNS ( n FOR ORDINALITY, NESTED PATH '$."a"[*]' AS json_table_path_1 COLUMNS ( a integer PATH '$' DEFAULT 0 ON ERROR ) ) ERROR ON ERROR ) t;

-- Text search reads the parts that are asked for, and no phrase runs from one into the next.
SELECT to_tsvector('english', '{"title": "Fast cars", "tags": ["red\nboats", 7]}'::jsonb),
    json_to_tsvector('simple', '{"n": 1.50, "ok": true, "s": "a b"}', '["numeric", "KEY"]');
--> [to_tsvector|json_to_tsvector]
--> 'boat':2 'car':5 'fast':4 'red':1|'1.50':3 'n':1 'ok':5 's':7
SELECT jsonb_to_tsvector('{}', '["words"]');
--> ERROR 22023: wrong flag in flag array: "words"
SELECT ts_headline('english', '{"cars": ["old cars", 1.0, null]}'::jsonb, 'car'),
    ts_headline('english', '{"cars": "old \"cars\""}'::json, 'car', 'StartSel = [, StopSel = ]');
--> [ts_headline|ts_headline]
--> {"cars": ["old <b>cars</b>", 1.0, null]}|{"cars":"old \"[cars]\""}
-- An hstore becomes an object wherever it lies.
CREATE EXTENSION hstore;
--> CREATE EXTENSION
SELECT to_jsonb(ROW('a=>1, b=>NULL'::hstore, ARRAY['c=>x'::hstore])), to_json('a=>1'::hstore);
--> [to_jsonb|to_json]
--> {"f1": {"a": "1", "b": null}, "f2": [{"c": "x"}]}|{"a": "1"}

-- Both GIN classes find what a scan finds.
CREATE TABLE indexed AS
    SELECT jsonb_build_object('n', n % 50, 'tags', jsonb_build_array('t' || n % 7, n % 3), 'k' || n % 11, jsonb_build_object('x', n % 5)) AS doc
    FROM generate_series(1, 2000) AS n;
--> SELECT 2000
CREATE VIEW found AS SELECT
    (SELECT count(*) FROM indexed WHERE doc @> '{"n": 7.0}') AS number,
    (SELECT count(*) FROM indexed WHERE doc @> '{"tags": ["t3", 1]}') AS elements,
    (SELECT count(*) FROM indexed WHERE doc @> '{"k4": {}}') AS empty,
    (SELECT count(*) FROM indexed WHERE doc ?| '{k1, x}') AS keys,
    (SELECT count(*) FROM indexed WHERE doc @? '$.k2 ? (@.x == 3)') AS path,
    (SELECT count(*) FROM indexed WHERE doc @@ '$.tags == "t1" && !($.n == 1)') AS predicate;
--> CREATE VIEW
SELECT * FROM found;
--> [number|elements|empty|keys|path|predicate]
--> 40|95|182|182|37|280
SET enable_seqscan = off;
--> SET
CREATE INDEX by_keys ON indexed USING gin (doc);
--> CREATE INDEX
SELECT * FROM found;
--> [number|elements|empty|keys|path|predicate]
--> 40|95|182|182|37|280
DROP INDEX by_keys;
--> DROP INDEX
CREATE INDEX by_paths ON indexed USING gin (doc jsonb_path_ops);
--> CREATE INDEX
SELECT * FROM found;
--> [number|elements|empty|keys|path|predicate]
--> 40|95|182|182|37|280

-- keyvalue() numbers objects by their places.
SELECT jsonb_path_query_array('[1.25, "abc", {"k": 1e-80, "m": {"z": null}}, [true, {"q": {}}], 123456789012, {"w": 0}]',
    'strict $.**?(@.type() == "object").keyvalue().id');
--> [jsonb_path_query_array]
--> [44, 44, 80, 108, 140]
