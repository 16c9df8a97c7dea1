CREATE TABLE t AS SELECT i, repeat('x', 500) || i AS filler FROM generate_series(1, 300) i;
--> SELECT 300
CREATE EXTENSION pg_buffercache;
--> CREATE EXTENSION
CREATE EXTENSION pg_prewarm;
--> CREATE EXTENSION
CREATE VIEW cached AS SELECT * FROM pg_buffercache
    WHERE relfilenode = pg_relation_filenode('t') AND relforknumber = 0
    AND reldatabase = (SELECT oid FROM pg_database WHERE datname = current_database());
--> CREATE VIEW
SELECT buffers_evicted > 5 FROM pg_buffercache_evict_relation('t');
--> [?column?]
--> t
SELECT count(*) FROM cached;
--> [count]
--> 0
SELECT pg_prewarm('t', first_block => 1, last_block => 3);
--> [pg_prewarm]
--> 3
SELECT relblocknumber, isdirty FROM cached ORDER BY 1;
--> [relblocknumber|isdirty]
--> 1|f
--> 2|f
--> 3|f
SELECT e.* FROM cached, pg_buffercache_evict(bufferid) e WHERE relblocknumber = 2;
--> [buffer_evicted|buffer_flushed]
--> t|f
SELECT relblocknumber FROM cached ORDER BY 1;
--> [relblocknumber]
--> 1
--> 3
SELECT pg_prewarm('t') * current_setting('block_size')::int = pg_relation_size('t');
--> [?column?]
--> t
SELECT buffers_used + buffers_unused = (SELECT count(*) FROM pg_buffercache) FROM pg_buffercache_summary();
--> [?column?]
--> t
SELECT sum(buffers) = (SELECT count(*) FROM pg_buffercache) FROM pg_buffercache_usage_counts();
--> [?column?]
--> t
SELECT sum(reads) > 0, sum(read_bytes) >= sum(reads) * 8192 FROM pg_stat_io WHERE object = 'relation';
--> [?column?|?column?]
--> t|t
SELECT pg_prewarm('t', 'slowly');
--> ERROR 22023: invalid prewarm type
