-- Units, and the forms in which values are shown.
SET work_mem = 65536;
SHOW work_mem;
SET work_mem = '1.5MB';
SHOW work_mem;
SET statement_timeout = '120s';
SELECT current_setting('statement_timeout'), setting, unit FROM pg_settings WHERE name = 'statement_timeout';
SET enable_seqscan = no;
SHOW enable_seqscan;
SET datestyle = german;
SHOW DATESTYLE;
SET search_path = "A b", public;
SHOW search_path;
RESET ALL;
SELECT current_setting('enable_seqscan'), current_setting('search_path'), current_setting('DateStyle');

-- Bad names and values.
SET work_mem = '1mb';
SET work_mem = 1;
SET work_mem = 1, 2;
SET enable_sort = maybe;
SET no_such_setting = 1;
SHOW no.such;
SET block_size = 8192;
SET shared_buffers = '1GB';
SET standard_conforming_strings = off;

-- Settings follow transactions and savepoints.
SET lock_timeout = '1s';
BEGIN;
SET lock_timeout = '2s';
SAVEPOINT s;
SET lock_timeout = '3s';
ROLLBACK TO s;
SHOW lock_timeout;
SET LOCAL lock_timeout = '4s';
SHOW lock_timeout;
COMMIT;
SHOW lock_timeout;
BEGIN;
SELECT set_config('lock_timeout', '5s', false), set_config('app.user', 'ann', true);
ROLLBACK;
SELECT current_setting('lock_timeout'), current_setting('app.user'), current_setting('app.other', true);
SET LOCAL lock_timeout = '6s';
SHOW lock_timeout;

PREPARE one AS SELECT 1;
CREATE TEMP TABLE scratch ();
DISCARD ALL;
SELECT current_setting('lock_timeout'), to_regclass('scratch'), count(*) FROM pg_prepared_statements;
