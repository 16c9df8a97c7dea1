-- COPY's forms, options and errors.
create table t (a int primary key, b text default 'dflt', c numeric(5,2) check (c <> 13), d date not null default '2020-01-01');
--> CREATE TABLE
copy t from stdin;
1	x\ty	1.5	2020-02-03
2	\N	\N	2021-01-01
\.
--> COPY 2
copy t (a, c) from stdin (format csv, header match);
a,c
3,"4.5"
4,
\.
--> COPY 2
copy t to stdout;
--> 1	x\ty	1.50	2020-02-03
--> 2	\N	\N	2021-01-01
--> 3	dflt	4.50	2020-01-01
--> 4	dflt	\N	2020-01-01
--> COPY 4
copy t to stdout (format csv, header, force_quote (b));
--> a,b,c,d
--> 1,"x	y",1.50,2020-02-03
--> 2,,,2021-01-01
--> 3,"dflt",4.50,2020-01-01
--> 4,"dflt",,2020-01-01
--> COPY 4
copy (select a, b || E'"\n,' as "q,r", '' e from t order by a desc) to stdout (format csv, header, escape '\');
--> a,"q,r",e
--> 4,"dflt\"
--> ,",""
--> 3,"dflt\"
--> ,",""
--> 2,,""
--> 1,"x	y\"
--> ,",""
--> COPY 4
copy t (a,b) from stdin;
5	ok
x	bad
\.
--> ERROR 22P02: invalid input syntax for type integer: "x"
copy t (a,b) from stdin;
5	ok
6
\.
--> ERROR 22P04: missing data for column "b"
copy t (a,b) from stdin;
5	ok	more
\.
--> ERROR 22P04: extra data after last expected column
copy t (a,c) from stdin;
5	1
6	13
\.
--> ERROR 23514: new row for relation "t" violates check constraint "t_c_check"
--> DETAIL: Failing row contains (6, dflt, 13.00, 2020-01-01).
copy t (a,d) from stdin;
5	\N
\.
--> ERROR 23502: null value in column "d" of relation "t" violates not-null constraint
--> DETAIL: Failing row contains (5, dflt, null, null).
copy t (a) from stdin;
7
1
\.
--> ERROR 23505: duplicate key value violates unique constraint "t_pkey"
--> DETAIL: Key (a)=(1) already exists.
copy t (a,b) from stdin csv;
8,"two
lines"
9,"open
\.
--> ERROR 22P04: unterminated CSV quoted field
copy t (a,b) from stdin (format csv, default 'D', force_null (b));
10,D
11,"D"
12,""
\.
--> COPY 3
copy t (a,b) from stdin (format csv, force_not_null (b));
13,
\.
--> COPY 1
copy t (a,b) from stdin (default 'D');
D	x
\.
--> ERROR 22P04: unexpected default marker in COPY data
--> DETAIL: Column "a" has no default value.
copy t (a,c) from stdin (on_error ignore, log_verbosity verbose);
20	1
x	y
21	9999
22	2
\.
--> NOTICE 00000: skipping row due to data type incompatibility at line 2 for column "a": "x"
--> NOTICE 00000: skipping row due to data type incompatibility at line 3 for column "c": "9999"
--> NOTICE 00000: 2 rows were skipped due to data type incompatibility
--> COPY 2
copy t (a,c) from stdin (on_error ignore, reject_limit 1);
x	y
23	9999
\.
--> ERROR 22P02: skipped more than REJECT_LIMIT (1) rows due to data type incompatibility
copy t (a,b) from stdin where a > 30;
30	no
31	yes
\.
--> COPY 1
copy t (a,b) from stdin (header match);
a	z
\.
--> ERROR 22P04: column name mismatch in header line field 2: got "z", expected "b"
copy t (a,b) from stdin;
40	a\.b
\.
--> ERROR 22P04: end-of-copy marker is not alone on its line
copy t (a,b) from stdin;
40	\xff
\.
--> ERROR 22021: invalid byte sequence for encoding "UTF8": 0xff
copy t to stdout (null 'nil', delimiter '|');
--> 1|x\ty|1.50|2020-02-03
--> 2|nil|nil|2021-01-01
--> 3|dflt|4.50|2020-01-01
--> 4|dflt|nil|2020-01-01
--> 10|dflt|nil|2020-01-01
--> 11|D|nil|2020-01-01
--> 12|nil|nil|2020-01-01
--> 13||nil|2020-01-01
--> 20|dflt|1.00|2020-01-01
--> 22|dflt|2.00|2020-01-01
--> 31|yes|nil|2020-01-01
--> COPY 11
copy t (a,a) to stdout;
--> ERROR 42701: column "a" specified more than once
copy t (z) to stdout;
--> ERROR 42703: column "z" of relation "t" does not exist
copy nope to stdout;
--> ERROR 42P01: relation "nope" does not exist
copy t to stdout (format xml);
--> ERROR 22023: COPY format "xml" not recognized
copy t to stdout (format csv, format csv);
--> ERROR 42601: conflicting or redundant options
copy t to stdout (quote '"');
--> ERROR 0A000: COPY QUOTE requires CSV mode
copy t to stdout (format binary, header);
--> ERROR 0A000: cannot specify HEADER in BINARY mode
copy t to stdout (delimiter 'ab');
--> ERROR 0A000: COPY delimiter must be a single one-byte character
copy t to stdout (on_error stop);
--> ERROR 22023: COPY ON_ERROR cannot be used with COPY TO
copy t to stdout (header match);
--> ERROR 0A000: cannot use "match" with HEADER in COPY TO
copy t (a) to stdout (format csv, force_quote (b));
--> ERROR 42P10: FORCE_QUOTE column "b" not referenced by COPY
copy t to stdout (foo);
--> ERROR 42601: option "foo" not recognized
copy t to 'rel';
--> ERROR 42602: relative path not allowed for COPY to file
copy t from 'no such file';
--> ERROR 58P01: could not open file "no such file" for reading: No such file or directory
copy (delete from t where a = 31) to stdout;
--> ERROR 0A000: COPY query must have a RETURNING clause
copy (delete from t where a = 31 returning a, b) to stdout;
--> 31	yes
--> COPY 1
create view v as select 1;
--> CREATE VIEW
copy v to stdout;
--> ERROR 42809: cannot copy from view "v"
create table s (id serial, x text, g int generated always as (id * 2) stored);
--> CREATE TABLE
copy s (x) from stdin;
a
b
\.
--> COPY 2
copy s to stdout;
--> 1	a
--> 2	b
--> COPY 2
copy s (g) to stdout;
--> ERROR 42P10: column "g" is a generated column
--> DETAIL: Generated columns cannot be used in COPY.
select * from s;
--> [id|x|g]
--> 1|a|2
--> 2|b|4
begin;
--> BEGIN
create table u (a int);
--> CREATE TABLE
copy u from stdin (freeze);
1
\.
--> COPY 1
commit;
--> COMMIT
copy u from stdin (freeze);
--> ERROR 55000: cannot perform COPY FREEZE because the table was not created or truncated in the current subtransaction
select * from u;
--> [a]
--> 1
create table z ();
--> CREATE TABLE
copy z from stdin;


\.
--> COPY 2
copy z to stdout;
-->
-->
--> COPY 2
select count(*) from z;
--> [count]
--> 2

-- A default that cannot fit fails before the first row.
CREATE TABLE cramped (code varchar(2) DEFAULT 'abc', n int);
--> CREATE TABLE
COPY cramped (n) FROM STDIN;
--> ERROR 22001: value too long for type character varying(2)
