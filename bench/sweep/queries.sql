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
