-- A tour of Forerun's two features, each on and off: psql -h /tmp -U postgres -f examples/tour.sql
\set ON_ERROR_STOP on
\pset pager off
CREATE EXTENSION IF NOT EXISTS pg_buffercache;

CREATE TABLE tour_readings (id integer, sensor integer, note text);
INSERT INTO tour_readings
SELECT n, n::bigint * 7919 % 1000003, md5(n::text) FROM generate_series(1, 5000000) AS n;
CREATE INDEX ON tour_readings (sensor);
VACUUM ANALYZE tour_readings;

\echo
\echo '1. Pushdown. The filter runs inside the table, whose summaries rule out nearly every page.'
EXPLAIN (ANALYZE, COSTS OFF) SELECT count(*) FROM tour_readings WHERE id = 50000;

\echo 'Without it, every row is handed to the executor and tested there.'
SET enable_quals_push_down = off;
EXPLAIN (ANALYZE, COSTS OFF) SELECT count(*) FROM tour_readings WHERE id = 50000;
RESET enable_quals_push_down;

\echo '2. Prefetching. The table is in no cache, and the index leads all over it. Many reads are in flight at once.'
SET enable_seqscan = off;
CHECKPOINT;
SELECT pg_buffercache_evict_relation('tour_readings');
EXPLAIN (ANALYZE, COSTS OFF) SELECT * FROM tour_readings ORDER BY sensor LIMIT 10000;

\echo 'Without it, the scan waits for one page at a time.'
SET enable_indexscan_prefetch = off;
SELECT pg_buffercache_evict_relation('tour_readings');
EXPLAIN (ANALYZE, COSTS OFF) SELECT * FROM tour_readings ORDER BY sensor LIMIT 10000;

RESET ALL;
DROP TABLE tour_readings;
