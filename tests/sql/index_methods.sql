CREATE TABLE t (id int, tags text[], code text, day date, body json);
--> CREATE TABLE
INSERT INTO t SELECT i, ARRAY['t' || i % 3, 't' || i % 5], 'c' || i % 7, date '2020-01-01' + i FROM generate_series(1, 20) i;
--> INSERT 0 20
INSERT INTO t (id, tags) VALUES (21, '{}'), (22, '{NULL}'), (23, NULL), (24, ARRAY[repeat('x', 1500) || 'a']), (25, ARRAY[repeat('x', 1500) || 'b']);
--> INSERT 0 5
CREATE INDEX by_tags ON t USING gin (tags) WITH (fastupdate = off);
--> CREATE INDEX
CREATE INDEX CONCURRENTLY by_code ON t USING hash (code);
--> CREATE INDEX
CREATE INDEX by_day ON t USING brin (day date_minmax_multi_ops, id) WITH (pages_per_range = 4);
--> CREATE INDEX
SELECT indexdef FROM pg_indexes WHERE tablename = 't' ORDER BY 1;
--> [indexdef]
--> CREATE INDEX by_code ON public.t USING hash (code)
--> CREATE INDEX by_day ON public.t USING brin (day date_minmax_multi_ops, id) WITH (pages_per_range='4')
--> CREATE INDEX by_tags ON public.t USING gin (tags) WITH (fastupdate=off)
SELECT relname, amname FROM pg_class c JOIN pg_am a ON a.oid = relam WHERE relname LIKE 'by\_%' ORDER BY 1;
--> [relname|amname]
--> by_code|hash
--> by_day|brin
--> by_tags|gin
SET enable_seqscan = off;
--> SET
SELECT array_agg(id ORDER BY id) FROM t WHERE tags @> '{t1,t4}';
--> [array_agg]
--> {4,19}
SELECT array_agg(id ORDER BY id) FROM t WHERE tags <@ '{t0}';
--> [array_agg]
--> {15,21}
SELECT count(*) FROM t WHERE tags @> '{}';
--> [count]
--> 24
SELECT array_agg(id ORDER BY id) FROM t WHERE tags = '{NULL}' OR tags = '{}' OR tags && ARRAY[repeat('x', 1500) || 'b'];
--> [array_agg]
--> {21,22,25}
SELECT n, count(id) FROM generate_series(5, 7) n LEFT JOIN t ON code = 'c' || n GROUP BY n ORDER BY n;
--> [n|count]
--> 5|3
--> 6|3
--> 7|0
SELECT count(*) FROM t WHERE day < '2020-01-06' AND id > 2;
--> [count]
--> 2
SELECT count(*) FROM t WHERE code IS NULL;
--> [count]
--> 5
RESET enable_seqscan;
--> RESET

-- What each method refuses.
CREATE UNIQUE INDEX ON t USING hash (id);
--> ERROR 0A000: access method "hash" does not support unique indexes
CREATE INDEX ON t USING hash (id, code);
--> ERROR 0A000: access method "hash" does not support multicolumn indexes
CREATE INDEX ON t USING gin (tags DESC);
--> ERROR 0A000: access method "gin" does not support ASC/DESC options
CREATE INDEX ON t USING gin (tags) INCLUDE (id);
--> ERROR 0A000: access method "gin" does not support included columns
CREATE INDEX ON t USING gin (id);
--> ERROR 42704: data type integer has no default operator class for access method "gin"
CREATE INDEX ON t USING gin (code array_ops);
--> ERROR 42804: operator class "array_ops" does not accept data type text
CREATE INDEX ON t USING gist (body);
--> ERROR 42704: data type json has no default operator class for access method "gist"
CREATE INDEX ON t USING gin (tags) WITH (fillfactor = 50);
--> ERROR 22023: unrecognized parameter "fillfactor"
ALTER TABLE t ALTER tags TYPE text;
--> ERROR 42704: data type text has no default operator class for access method "gin"
CLUSTER t USING by_tags;
--> ERROR 0A000: cannot cluster on index "by_tags" because access method does not support clustering
SELECT gin_clean_pending_list('by_code');
--> ERROR 42809: "by_code" is not a GIN index

-- Exclusion constraints.
CREATE EXTENSION btree_gist;
--> CREATE EXTENSION
CREATE TABLE booking (room int, span int4range, live bool DEFAULT true,
    EXCLUDE USING gist (room WITH =, span WITH &&) WHERE (live));
--> CREATE TABLE
INSERT INTO booking VALUES (1, '[1,5)'), (1, '[5,9)'), (2, '[1,9)'), (NULL, '[1,9)'), (NULL, '[1,9)'), (1, 'empty'), (1, 'empty');
--> INSERT 0 7
INSERT INTO booking VALUES (3, '[1,5)'), (3, '[4,)');
--> ERROR 23P01: conflicting key value violates exclusion constraint "booking_room_span_excl"
--> DETAIL: Key (room, span)=(3, [4,)) conflicts with existing key (room, span)=(3, [1,5)).
INSERT INTO booking VALUES (1, '[2,3)', false);
--> INSERT 0 1
UPDATE booking SET live = true;
--> ERROR 23P01: conflicting key value violates exclusion constraint "booking_room_span_excl"
--> DETAIL: Key (room, span)=(1, [2,3)) conflicts with existing key (room, span)=(1, [1,5)).
UPDATE booking SET span = '[0,5)' WHERE span = '[1,5)';
--> UPDATE 1
INSERT INTO booking VALUES (1, '[8,10)'), (1, '[9,12)'), (1, '[11,13)') ON CONFLICT DO NOTHING RETURNING span;
--> [span]
--> [9,12)
INSERT INTO booking VALUES (1, '[8,10)') ON CONFLICT ON CONSTRAINT booking_room_span_excl DO UPDATE SET room = 5;
--> ERROR 42809: ON CONFLICT DO UPDATE not supported with exclusion constraints
ALTER TABLE booking ADD EXCLUDE USING gist (span WITH &&) WHERE (room = 1);
--> ERROR 23P01: could not create exclusion constraint "booking_span_excl"
--> DETAIL: Key (span)=([2,3)) conflicts with key (span)=([0,5)).
ALTER TABLE booking ADD EXCLUDE USING gist (span WITH <@);
--> ERROR 42809: operator <@(anyrange,anyrange) is not commutative
--> DETAIL: Only commutative operators can be used in exclusion constraints.
ALTER TABLE booking ADD EXCLUDE USING gin (span WITH &&);
--> ERROR 0A000: access method "gin" does not support exclusion constraints
CREATE TABLE copied (LIKE booking INCLUDING ALL);
--> CREATE TABLE
SELECT conname, contype, pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'copied'::regclass;
--> [conname|contype|pg_get_constraintdef]
--> copied_room_span_excl|x|EXCLUDE USING gist (room WITH =, span WITH &&) WHERE (live)
CREATE TABLE later (n int, EXCLUDE (n WITH =) INITIALLY DEFERRED);
--> CREATE TABLE
BEGIN;
--> BEGIN
INSERT INTO later VALUES (1), (1);
--> INSERT 0 2
COMMIT;
--> ERROR 23P01: conflicting key value violates exclusion constraint "later_n_excl"
--> DETAIL: Key (n)=(1) conflicts with existing key (n)=(1).

-- Keys with a period.
CREATE TABLE price (item int, during daterange, PRIMARY KEY (item, during WITHOUT OVERLAPS));
--> CREATE TABLE
INSERT INTO price VALUES (1, '[2020-01-01,2021-01-01)'), (1, '[2021-01-01,)');
--> INSERT 0 2
INSERT INTO price VALUES (1, '[2030-01-01,2030-02-01)');
--> ERROR 23P01: conflicting key value violates exclusion constraint "price_pkey"
--> DETAIL: Key (item, during)=(1, [2030-01-01,2030-02-01)) conflicts with existing key (item, during)=(1, [2021-01-01,)).
INSERT INTO price VALUES (2, 'empty');
--> ERROR 23514: empty WITHOUT OVERLAPS value found in column "during" in relation "price"
SELECT contype, conperiod, pg_get_constraintdef(oid), pg_get_indexdef(conindid) FROM pg_constraint WHERE conname = 'price_pkey';
--> [contype|conperiod|pg_get_constraintdef|pg_get_indexdef]
--> p|t|PRIMARY KEY (item, during WITHOUT OVERLAPS)|CREATE UNIQUE INDEX price_pkey ON public.price USING gist (item, during)
CREATE TABLE bad (a int, b int, UNIQUE (a, b WITHOUT OVERLAPS));
--> ERROR 42804: column "b" in WITHOUT OVERLAPS is not a range or multirange type
CREATE TABLE parted (a int, span int4range, EXCLUDE USING gist (span WITH &&)) PARTITION BY LIST (a);
--> ERROR 0A000: unique constraint on partitioned table must include all partitioning columns
--> DETAIL: EXCLUDE constraint on table "parted" lacks column "a" which is part of the partition key.
CREATE TABLE parted (a int, span int4range, EXCLUDE USING gist (a WITH =, span WITH &&)) PARTITION BY LIST (a);
--> CREATE TABLE
CREATE TABLE part PARTITION OF parted FOR VALUES IN (1, 2);
--> CREATE TABLE
INSERT INTO parted VALUES (1, '[1,5)'), (2, '[1,5)'), (1, '[4,6)');
--> ERROR 23P01: conflicting key value violates exclusion constraint "part_a_span_excl"
--> DETAIL: Key (a, span)=(1, [4,6)) conflicts with existing key (a, span)=(1, [1,5)).

-- Text.
CREATE EXTENSION pg_trgm;
--> CREATE EXTENSION
CREATE TABLE note AS SELECT i, 'cats ' || i % 7 || ' chase number' || i AS body FROM generate_series(1, 200) i;
--> SELECT 200
CREATE INDEX ON note USING gin (to_tsvector('english', body));
--> CREATE INDEX
CREATE INDEX ON note USING gist (body gist_trgm_ops);
--> CREATE INDEX
SET enable_seqscan = off;
--> SET
SELECT count(*) FROM note WHERE to_tsvector('english', body) @@ to_tsquery('english', 'cat & 3 & !number10');
--> [count]
--> 28
SELECT array_agg(i ORDER BY i) FROM note WHERE body ILIKE '%NUMBER19_';
--> [array_agg]
--> {190,191,192,193,194,195,196,197,198,199}
SELECT i FROM note ORDER BY body <-> 'cats 4 chase number123' LIMIT 1;
--> [i]
--> 123
SELECT indexdef FROM pg_indexes WHERE tablename = 'note' ORDER BY 1;
--> [indexdef]
--> CREATE INDEX note_body_idx ON public.note USING gist (body gist_trgm_ops)
--> CREATE INDEX note_to_tsvector_idx ON public.note USING gin (to_tsvector('english'::regconfig, body))
