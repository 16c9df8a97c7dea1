CREATE TYPE mood AS ENUM ('sad', 'calm', 'glad');
CREATE TYPE pair AS (n integer, word text);
CREATE DOMAIN positive AS integer CHECK (VALUE >= 0);
CREATE TABLE v AS
SELECT n AS i, n::bigint * 7919 % 1000003 AS big, n / 7.0::float8 AS x, (n % 100000 / 100.0)::numeric(10, 2) AS price,
       n / 7.0 AS ratio, md5(n::text) AS memo, 'Buyer ' || n % 5000 || ' <b' || n || '@example.com>' AS line,
       'Größe ' || n % 977 || ' Straße' AS accented, decode(md5(n::text), 'hex') AS bytes, md5(n::text)::uuid AS token,
       timestamptz '2024-01-01 00:00+00' + n * interval '317 seconds' AS at, date '2020-01-01' + n % 3000 AS day,
       n * interval '61 seconds' AS span, '10.0.0.0'::inet + n AS address, n::bit(24) AS bits, point(n % 100, n % 77) AS spot,
       jsonb_build_object('id', n, 'tag', 't' || n % 50, 'sizes', jsonb_build_array(n % 7, n % 11)) AS doc,
       json_build_object('id', n, 'tag', 't' || n % 50) AS raw, ARRAY[n % 13, n % 17, n % 19, n] AS marks,
       ARRAY['t' || n % 13, 'u' || n % 7] AS tags, int4range(n, n + n % 50 + 1) AS range,
       ('{sad,calm,glad}'::mood[])[n % 3 + 1] AS feeling, (n, 'w' || n % 9)::pair AS couple
FROM generate_series(1, :rows) n;
CREATE TABLE printed AS
SELECT i::text AS i, x::text AS x, price::text AS price, at::text AS at, span::text AS span, token::text AS token,
       doc::text AS doc, marks::text AS marks, range::text AS range, couple::text AS couple, to_char(at, 'DD Mon YYYY HH24:MI') AS day
FROM v;

-- Integer arithmetic
SELECT sum(i * 3 + big / 7 - (i & 255)), sum(gcd(big, 360)) FROM v;
-- Float functions
SELECT count(sqrt(x) + ln(x) + sin(x) + power(x, 1.5)) FROM v;
-- Numeric arithmetic
SELECT sum(price * 1.19 + ratio), sum(round(ratio / (price + 1), 3)) FROM v;
-- Numeric sqrt, ln and power
SELECT count(sqrt(price)), count(ln(price + 1)), count(power(price, 2.5)) FROM v WHERE i % 10 = 0;
-- Money
SELECT max((price::money * 2)::text) FROM v;
-- Printing numbers
SELECT max(big::text), max(x::text), max(ratio::text) FROM v;
-- Reading numbers
SELECT sum(i::integer), max(x::float8), sum(price::numeric) FROM printed;
-- to_char and to_number
SELECT max(to_char(price, '9,999.00')), sum(to_number(price::text, '9999.99')) FROM v;
-- Changing case
SELECT max(upper(line)), max(lower(accented)), max(initcap(line)) FROM v;
-- Changing case with ICU
SELECT max(length(upper(accented COLLATE "de-x-icu"))) FROM v;
-- Parts of strings
SELECT max(substr(line, 7, 9)), max(right(accented, 8)), max(btrim(line, 'B>')), sum(strpos(line, '@')) FROM v;
-- Building strings
SELECT max(concat_ws('-', i, memo, day)), max(format('%s: %L %I', i, line, memo)), max(lpad(memo, 40, '*')) FROM v;
-- replace, translate and reverse
SELECT max(replace(line, 'example', 'x')), max(translate(memo, 'abc', 'xyz')), max(reverse(accented)) FROM v;
-- Splitting strings
SELECT max(split_part(line, ' ', 3)), sum(cardinality(string_to_array(line, ' '))) FROM v;
-- LIKE and ILIKE
SELECT count(line LIKE '%12%@%' OR NULL), count(accented ILIKE '%STRA_E' OR NULL) FROM v;
-- Matching regular expressions
SELECT count(line ~ '^\w+ \d{2} <' OR NULL), count(memo SIMILAR TO '%(ab|cd)[0-9]%' OR NULL) FROM v;
-- Regular expressions with groups
SELECT max(regexp_match(line, '<(\w+)@([^>]+)>')), max(regexp_replace(memo, '[a-f]+', '-', 'g')) FROM v;
-- Splitting by a regular expression
SELECT sum(cardinality(regexp_split_to_array(line, '[ <@]+'))) FROM v;
-- Normalisation
SELECT max(normalize(accented, NFD)), count(accented IS NORMALIZED OR NULL) FROM v;
-- Comparing under ICU
SELECT count(memo COLLATE "en-x-icu" < line OR NULL), max(accented COLLATE "de-x-icu") FROM v;
-- Digests
SELECT max(md5(line)), max(sha256(bytes)), sum(crc32(bytes)) FROM v;
-- encode and convert
SELECT max(encode(bytes, 'base64')), max(decode(memo, 'hex')), max(convert_to(accented, 'LATIN1')) FROM v;
-- Date arithmetic
SELECT max(at + interval '1 month 2 days'), max(day + 7 - date '2021-01-01'), max(age(at, '2020-02-03')) FROM v;
-- Fields of dates
SELECT sum(extract(year FROM at)), sum(date_part('dow', day)), max(date_trunc('week', at)), max(date_bin('15 minutes', at, '2001-01-01')) FROM v;
-- Time zones
SELECT max(at AT TIME ZONE 'Europe/Berlin'), max(day::timestamp AT TIME ZONE 'America/New_York') FROM v;
-- Intervals
SELECT max(justify_interval(span * 1.5)), sum(extract(epoch FROM span)) FROM v;
-- Printing dates
SELECT max(at::text), max(span::text), max(to_char(at, 'Dy DD Mon YYYY HH12:MI')) FROM v;
-- Reading dates
SELECT max(at::timestamptz), max(span::interval), max(to_timestamp(day, 'DD Mon YYYY HH24:MI')) FROM printed;
-- UUIDs
SELECT max(token::uuid::text), count(gen_random_uuid()), count(uuidv7()) FROM printed;
-- Networks
SELECT count(address << '10.1.0.0/16' OR NULL), max(host(network(set_masklen(address, 24)))) FROM v;
-- Bit strings
SELECT sum(bit_count(bits # (bits >> 3))), max((bits || bits)::text) FROM v;
-- Geometry
SELECT count(spot <-> '(5,5)'), count(spot <@ box '(0,0),(20,20)' OR NULL) FROM v;
-- Reading JSON
SELECT count(doc::jsonb), count(doc::json) FROM printed;
-- Printing JSON
SELECT max(doc::text), max(jsonb_pretty(doc)) FROM v;
-- Parts of JSON
SELECT max(doc ->> 'tag'), max(doc #>> '{sizes,1}'), max(raw ->> 'tag'), sum((doc['id'])::integer) FROM v;
-- Testing JSON
SELECT count(doc @> '{"sizes": [3]}' OR NULL), count(doc ?| '{a,tag}' OR NULL) FROM v;
-- Building JSON
SELECT count(jsonb_build_object('a', i, 'b', memo)), count(to_jsonb(couple)), count(json_build_array(at, marks)) FROM v;
-- Changing JSON
SELECT count(jsonb_set(doc, '{sizes,0}', '9')), count(doc || '{"z": 1}'), count(doc - 'tag') FROM v;
-- SQL/JSON
SELECT sum(JSON_VALUE(doc, '$.sizes[1]' RETURNING integer)), count(jsonb_path_query_first(doc, '$.sizes[*] ? (@ > 5)')) FROM v;
-- JSON_TABLE and jsonb_to_record
SELECT sum(size), max(tag) FROM v, JSON_TABLE(doc, '$.sizes[*]' COLUMNS (size integer PATH '$')), jsonb_to_record(doc) r (tag text);
-- Searching arrays
SELECT count(marks && '{3,18}' OR NULL), count(tags @> '{t3}' OR NULL), count(5 = ANY (marks) OR NULL), sum(array_position(marks, 4)) FROM v;
-- Parts of arrays
SELECT sum(marks[2]), count(marks[2:3]), sum(array_length(tags, 1)) FROM v;
-- Building arrays
SELECT count(marks || i), count(ARRAY[memo, line]), count(array_remove(marks, 3)), count(array_sort(marks)) FROM v;
-- Arrays as text
SELECT max(marks::integer[]::text), max(array_to_string(marks::integer[], '-')) FROM printed;
-- Comparing arrays and rows
SELECT max(marks), count(couple > (500, 'w')::pair OR NULL), count(DISTINCT tags) FROM v;
-- Rows
SELECT sum((couple::pair).n), max(couple::pair::text) FROM printed;
-- Ranges
SELECT count(range && '[500,90000)' OR NULL), count(range @> i + 3 OR NULL), sum(upper(range * int4range(i, i + 5))) FROM v;
-- Ranges as text
SELECT max(range::int4range::text) FROM printed;
-- Enums and domains
SELECT max(feeling), max(feeling::text), sum(i::positive) FROM v;
-- CASE and COALESCE
SELECT sum(CASE i % 4 WHEN 0 THEN big WHEN 1 THEN i END), max(coalesce(nullif(memo, line), 'x')), sum(greatest(i, big)) FROM v;
-- string_agg and array_agg
SELECT length(string_agg(memo, ',')), cardinality(array_agg(i)) FROM v;
-- JSON aggregates
SELECT jsonb_array_length(jsonb_agg(i)), length(json_object_agg(memo, i)::text) FROM v;
-- range_agg
SELECT upper(range_agg(range)) FROM v;
-- Statistical aggregates
SELECT round(stddev(x)::numeric, 3), round(regr_slope(x, i)::numeric, 6), variance(price), bit_xor(big), bool_or(i > 5) FROM v;
-- Text search
SELECT count(to_tsvector('english', line) @@ to_tsquery('buyer & 12') OR NULL) FROM v WHERE i % 4 = 0;
