-- Units, and the forms in which values are shown.
SET work_mem = 65536;
--> SET
SHOW work_mem;
--> [work_mem]
--> 64MB
SET work_mem = '1.5MB';
--> SET
SHOW work_mem;
--> [work_mem]
--> 1536kB
SET statement_timeout = '120s';
--> SET
SELECT current_setting('statement_timeout'), setting, unit FROM pg_settings WHERE name = 'statement_timeout';
--> [current_setting|setting|unit]
--> 2min|120000|ms
SET enable_seqscan = no;
--> SET
SHOW enable_seqscan;
--> [enable_seqscan]
--> off
SET datestyle = german;
--> SET
SHOW DATESTYLE;
--> [DateStyle]
--> German, DMY
SET search_path = "A b", public;
--> SET
SHOW search_path;
--> [search_path]
--> "A b", public
RESET ALL;
--> RESET
SELECT current_setting('enable_seqscan'), current_setting('search_path'), current_setting('DateStyle');
--> [current_setting|current_setting|current_setting]
--> on|"$user", public|ISO, MDY

-- Bad names and values.
SET work_mem = '1mb';
--> ERROR 22023: invalid value for parameter "work_mem": "1mb"
SET work_mem = 1;
--> ERROR 22023: 1 kB is outside the valid range for parameter "work_mem" (64 kB .. 2147483647 kB)
SET work_mem = 1, 2;
--> ERROR 22023: SET work_mem takes only one argument
SET enable_sort = maybe;
--> ERROR 22023: parameter "enable_sort" requires a Boolean value
SET no_such_setting = 1;
--> ERROR 42704: unrecognized configuration parameter "no_such_setting"
SHOW no.such;
--> ERROR 42704: unrecognized configuration parameter "no.such"
SET block_size = 8192;
--> ERROR 55P02: parameter "block_size" cannot be changed
SET shared_buffers = '1GB';
--> ERROR 55P02: parameter "shared_buffers" cannot be changed without restarting the server
SET standard_conforming_strings = off;
--> ERROR 0A000: standard_conforming_strings = "off" is not supported

-- Settings follow transactions and savepoints.
SET lock_timeout = '1s';
--> SET
BEGIN;
--> BEGIN
SET lock_timeout = '2s';
--> SET
SAVEPOINT s;
--> SAVEPOINT
SET lock_timeout = '3s';
--> SET
ROLLBACK TO s;
--> ROLLBACK
SHOW lock_timeout;
--> [lock_timeout]
--> 2s
SET LOCAL lock_timeout = '4s';
--> SET
SHOW lock_timeout;
--> [lock_timeout]
--> 4s
COMMIT;
--> COMMIT
SHOW lock_timeout;
--> [lock_timeout]
--> 2s
BEGIN;
--> BEGIN
SELECT set_config('lock_timeout', '5s', false), set_config('app.user', 'ann', true);
--> [set_config|set_config]
--> 5s|ann
ROLLBACK;
--> ROLLBACK
SELECT current_setting('lock_timeout'), current_setting('app.user'), current_setting('app.other', true);
--> [current_setting|current_setting|current_setting]
--> 2s||NULL
SET LOCAL lock_timeout = '6s';
--> WARNING 25P01: SET LOCAL can only be used in transaction blocks
--> SET
SHOW lock_timeout;
--> [lock_timeout]
--> 2s

PREPARE one AS SELECT 1;
--> PREPARE
CREATE TEMP TABLE scratch ();
--> CREATE TABLE
DISCARD ALL;
--> DISCARD ALL
SELECT current_setting('lock_timeout'), to_regclass('scratch'), count(*) FROM pg_prepared_statements;
--> [current_setting|to_regclass|count]
--> 0|NULL|0
