CREATE TABLE slots (k int);
--> CREATE TABLE
INSERT INTO slots VALUES (1), (2), (5);
--> INSERT 0 3
UPDATE slots SET k = 3 WHERE k < 3;
--> UPDATE 2
ALTER TABLE slots ADD EXCLUDE (k WITH =);
--> ERROR 23P01: could not create exclusion constraint "slots_k_excl"
--> DETAIL: Key (k)=(3) conflicts with key (k)=(3).
DELETE FROM slots WHERE k = 3;
--> DELETE 2
UPDATE slots SET k = 6;
--> UPDATE 1
ALTER TABLE slots ADD EXCLUDE (k WITH =);
--> ALTER TABLE
INSERT INTO slots VALUES (6);
--> ERROR 23P01: conflicting key value violates exclusion constraint "slots_k_excl"
--> DETAIL: Key (k)=(6) conflicts with existing key (k)=(6).
INSERT INTO slots VALUES (5);
--> INSERT 0 1
CREATE TABLE t (id int PRIMARY KEY, n int CHECK (n > 0));
--> CREATE TABLE
ALTER TABLE t RENAME TO t_old;
--> ALTER TABLE
CREATE TABLE t (id int PRIMARY KEY REFERENCES t_old, n int CHECK (n > 0));
--> CREATE TABLE
SELECT conrelid::regclass::text, conname FROM pg_constraint WHERE conname LIKE 't\_%' ORDER BY 1, 2;
--> [conrelid|conname]
--> t|t_id_fkey
--> t|t_id_not_null1
--> t|t_n_check1
--> t|t_pkey1
--> t_old|t_id_not_null
--> t_old|t_n_check
--> t_old|t_pkey
ALTER TABLE t ADD CONSTRAINT another NOT NULL id;
--> ERROR 55000: cannot create not-null constraint "another" on column "id" of table "t"
--> DETAIL: A not-null constraint named "t_id_not_null1" already exists for this column.
CREATE STATISTICS t_both ON id, n FROM t;
--> CREATE STATISTICS
CREATE TABLE u (LIKE t INCLUDING STATISTICS);
--> CREATE TABLE
SELECT pg_get_statisticsobjdef(oid) FROM pg_statistic_ext ORDER BY 1;
--> [pg_get_statisticsobjdef]
--> CREATE STATISTICS public.t_both ON id, n FROM t
--> CREATE STATISTICS public.u_id_n_stat ON id, n FROM u
ALTER TABLE u ADD NOT NULL n NOT VALID;
--> ALTER TABLE
ALTER TABLE u ADD PRIMARY KEY (n);
--> ERROR 55000: cannot create primary key on column "n"
--> DETAIL: The constraint "u_n_not_null" on column "n" of table "u", marked NOT VALID, is incompatible with a primary key.
CREATE DOMAIN plain AS int;
--> CREATE DOMAIN
CREATE TABLE kept (a timestamp, b int, c text UNIQUE, d varbit(3), e cidr, f text);
--> CREATE TABLE
INSERT INTO kept VALUES ('2020-01-01', 1, 'a', '101', '10.0.0.0/8', 'x'), ('2020-01-02', 2, 'B', '1', '11.0.0.0/8', 'y');
--> INSERT 0 2
CREATE INDEX ON kept ((f::text COLLATE "C"));
--> CREATE INDEX
CREATE TABLE before AS SELECT pg_relation_filenode('kept') AS file;
--> SELECT 1
SET timezone = 'UTC';
--> SET
ALTER TABLE kept ALTER a TYPE timestamptz, ALTER b TYPE plain, ALTER c TYPE text COLLATE "en-x-icu", ALTER d TYPE varbit(9), ALTER e TYPE inet;
--> ALTER TABLE
SELECT file = pg_relation_filenode('kept') FROM before;
--> [?column?]
--> t
SET enable_seqscan = off;
--> SET
SELECT * FROM kept WHERE c >= 'A' ORDER BY c;
--> [a|b|c|d|e|f]
--> 2020-01-02 00:00:00+00|2|B|1|11.0.0.0/8|y
SELECT b FROM kept WHERE c = 'B';
--> [b]
--> 2
RESET enable_seqscan;
--> RESET
SET timezone = 'Asia/Tokyo';
--> SET
ALTER TABLE kept ALTER a TYPE timestamp;
--> ALTER TABLE
SELECT a, file = pg_relation_filenode('kept') FROM kept, before ORDER BY 1;
--> [a|?column?]
--> 2020-01-01 09:00:00|f
--> 2020-01-02 09:00:00|f
SELECT pg_get_indexdef('kept_f_idx'::regclass);
--> [pg_get_indexdef]
--> CREATE INDEX kept_f_idx ON public.kept USING btree (f COLLATE "C")
CREATE TABLE p (k int, s text) PARTITION BY RANGE (k);
--> CREATE TABLE
CREATE TABLE loose (k int CHECK (k >= 0 AND k < 10), s text);
--> CREATE TABLE
INSERT INTO loose VALUES (NULL);
--> INSERT 0 1
ALTER TABLE p ATTACH PARTITION loose FOR VALUES FROM (0) TO (10);
--> ERROR 23514: partition constraint of relation "loose" is violated by some row
ALTER TABLE loose ALTER k SET NOT NULL;
--> ERROR 23502: column "k" of relation "loose" contains null values
UPDATE loose SET k = 9;
--> UPDATE 1
ALTER TABLE loose ADD CHECK (k IS NOT NULL);
--> ALTER TABLE
ALTER TABLE loose ALTER k SET NOT NULL;
--> ALTER TABLE
ALTER TABLE p ATTACH PARTITION loose FOR VALUES FROM (0) TO (9);
--> ERROR 23514: partition constraint of relation "loose" is violated by some row
ALTER TABLE p ATTACH PARTITION loose FOR VALUES FROM (0) TO (10);
--> ALTER TABLE
CREATE TABLE p2 PARTITION OF p FOR VALUES FROM (10) TO (20);
--> CREATE TABLE
ALTER TABLE p DETACH PARTITION loose CONCURRENTLY;
--> ALTER TABLE
ALTER TABLE p DETACH PARTITION p2 CONCURRENTLY;
--> ALTER TABLE
SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid IN ('loose'::regclass, 'p2'::regclass) ORDER BY 1;
--> [conname|pg_get_constraintdef]
--> loose_k_check|CHECK (((k >= 0) AND (k < 10)))
--> loose_k_check1|CHECK ((k IS NOT NULL))
--> loose_k_not_null|NOT NULL k
--> p2_k_check|CHECK (((k IS NOT NULL) AND (k >= 10) AND (k < 20)))
CREATE TABLE named (s text) PARTITION BY LIST (s COLLATE "C" text_pattern_ops);
--> CREATE TABLE
SELECT pg_get_partkeydef('named'::regclass);
--> [pg_get_partkeydef]
--> LIST (s COLLATE "C" text_pattern_ops)
CREATE TABLE base (a int, CHECK (tableoid::regclass::text <> 'heir'));
--> CREATE TABLE
CREATE TABLE heir () INHERITS (base);
--> CREATE TABLE
INSERT INTO base VALUES (1);
--> INSERT 0 1
INSERT INTO heir VALUES (1);
--> ERROR 23514: new row for relation "heir" violates check constraint "base_tableoid_check"
--> DETAIL: Failing row contains (1).
SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'heir'::regclass;
--> [conname|pg_get_constraintdef]
--> base_tableoid_check|CHECK ((((tableoid)::regclass)::text <> 'heir'::text))
SELECT conpfeqop[1]::regoperator FROM pg_constraint WHERE confrelid = 't_old'::regclass;
--> [conpfeqop]
--> =(integer,integer)
SELECT relname, relkind FROM pg_class WHERE relname ~ '^(pg_locks)$' OR relname ~ '^pg_statistic$' ORDER BY 1;
--> [relname|relkind]
--> pg_locks|v
--> pg_statistic|r

-- A trigger on an update never sees a value in a generated column.
CREATE TABLE doubled (a int, b int GENERATED ALWAYS AS (a * 2) STORED, seen int);
--> CREATE TABLE
CREATE FUNCTION assign_doubled() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.seen := NEW.b; NEW.b := 300; RETURN NEW; END $$;
--> CREATE FUNCTION
CREATE TRIGGER one BEFORE INSERT OR UPDATE ON doubled FOR EACH ROW EXECUTE FUNCTION assign_doubled();
--> CREATE TRIGGER
CREATE TRIGGER two BEFORE INSERT OR UPDATE ON doubled FOR EACH ROW EXECUTE FUNCTION assign_doubled();
--> CREATE TRIGGER
INSERT INTO doubled VALUES (1) RETURNING *;
--> [a|b|seen]
--> 1|2|300
UPDATE doubled SET a = 2 RETURNING *;
--> [a|b|seen]
--> 2|4|NULL

-- A function with several OUT parameters gives one row, so it can be called wherever a value is wanted.
CREATE SEQUENCE by_five INCREMENT 5;
--> CREATE SEQUENCE
SELECT n, CASE WHEN n = 1 THEN pg_sequence_parameters('by_five'::regclass) END FROM generate_series(1, 2) n;
--> [n|case]
--> 1|(1,1,9223372036854775807,5,f,1,20)
--> 2|NULL
SELECT count(*) FROM pg_class WHERE relname = 'by_five' AND (pg_sequence_parameters('by_five'::regclass)).increment = 5;
--> [count]
--> 1
SELECT * FROM pg_sequence_parameters(NULL);
--> [start_value|minimum_value|maximum_value|increment|cycle_option|cache_size|data_type]
--> NULL|NULL|NULL|NULL|NULL|NULL|NULL

SELECT * FROM pg_timezone_abbrevs WHERE abbrev IN ('CEST', 'EST', 'UTC') ORDER BY 1;
--> [abbrev|utc_offset|is_dst]
--> CEST|02:00:00|t
--> EST|-05:00:00|f
--> UTC|00:00:00|f
SELECT relname FROM pg_stat_xact_user_tables WHERE relname = 'doubled';
--> [relname]
--> doubled

-- A whole row has the columns that were added later, and reading it needs the right to them.
CREATE ROLE migrations_reader;
--> CREATE ROLE
CREATE TABLE grown (a int);
--> CREATE TABLE
INSERT INTO grown VALUES (1);
--> INSERT 0 1
CREATE VIEW inner_view AS SELECT a FROM grown;
--> CREATE VIEW
CREATE VIEW of_view AS SELECT to_json(v) FROM inner_view v;
--> CREATE VIEW
CREATE VIEW of_table AS SELECT to_json(t) FROM grown t;
--> CREATE VIEW
ALTER TABLE grown ADD b int DEFAULT 2;
--> ALTER TABLE
CREATE OR REPLACE VIEW inner_view AS SELECT a, b + 1 AS c FROM grown;
--> CREATE VIEW
SELECT * FROM of_view, of_table;
--> [to_json|to_json]
--> {"a":1,"c":3}|{"a":1,"b":2}
GRANT SELECT (a) ON grown, inner_view TO migrations_reader;
--> GRANT
ALTER VIEW of_view OWNER TO migrations_reader;
--> ALTER VIEW
ALTER VIEW of_table OWNER TO migrations_reader;
--> ALTER VIEW
SELECT * FROM of_view;
--> ERROR 42501: permission denied for view inner_view
SELECT * FROM of_table;
--> ERROR 42501: permission denied for table grown
DROP OWNED BY migrations_reader;
--> DROP OWNED
DROP ROLE migrations_reader;
--> DROP ROLE

-- The elements of a schema find each other, also after one has built an index.
CREATE SCHEMA nested CREATE TABLE parent (a int PRIMARY KEY) CREATE TABLE child (a int REFERENCES parent) CREATE VIEW both_ AS SELECT a FROM parent NATURAL JOIN child;
--> CREATE SCHEMA
SELECT count(*) FROM nested.both_;
--> [count]
--> 0
