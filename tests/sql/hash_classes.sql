CREATE FUNCTION itself(value int, seed bigint) RETURNS bigint LANGUAGE sql STRICT IMMUTABLE AS 'SELECT value::bigint';
--> CREATE FUNCTION
CREATE OPERATOR CLASS plain_ops FOR TYPE int USING hash AS OPERATOR 1 =, FUNCTION 2 itself(int, bigint);
--> CREATE OPERATOR CLASS
CREATE TABLE spread (a int, b text) PARTITION BY HASH (b, a plain_ops);
--> CREATE TABLE
CREATE TABLE spread_0 PARTITION OF spread FOR VALUES WITH (MODULUS 2, REMAINDER 0);
--> CREATE TABLE
CREATE TABLE spread_1 PARTITION OF spread FOR VALUES WITH (MODULUS 2, REMAINDER 1);
--> CREATE TABLE
INSERT INTO spread VALUES (1, 'x'), (2, 'x'), (3, NULL), (4, NULL), (NULL, 'y') RETURNING tableoid::regclass, *;
--> [tableoid|a|b]
--> spread_1|1|x
--> spread_0|2|x
--> spread_0|3|NULL
--> spread_1|4|NULL
--> spread_1|NULL|y
SELECT * FROM spread WHERE a = 2 AND b = 'x';
--> [a|b]
--> 2|x
SELECT satisfies_hash_partition('spread'::regclass, 2, 0, 'x'::text, 1);
--> [satisfies_hash_partition]
--> f
SELECT pg_get_partkeydef('spread'::regclass);
--> [pg_get_partkeydef]
--> HASH (b, a plain_ops)
DROP OPERATOR CLASS plain_ops USING hash;
--> ERROR 2BP01: cannot drop operator class plain_ops for access method hash because other objects depend on it
--> DETAIL: table spread depends on operator class plain_ops for access method hash
DROP TABLE spread;
--> DROP TABLE
DROP OPERATOR CLASS plain_ops USING hash;
--> DROP OPERATOR CLASS
