-- INSERT
-- before: TRUNCATE plain
INSERT INTO plain TABLE four;
-- INSERT with three indexes
-- before: TRUNCATE indexed
INSERT INTO indexed TABLE four;
-- INSERT with identity, default and CHECK
-- before: TRUNCATE numbered
INSERT INTO numbered (k) SELECT k FROM src;
-- INSERT with a foreign key
-- before: TRUNCATE referring
INSERT INTO referring SELECT id, k FROM src ORDER BY k;
-- INSERT with a BEFORE trigger
-- before: TRUNCATE stamped
INSERT INTO stamped TABLE four;
-- INSERT with an auditing trigger
-- before: TRUNCATE audited, plain
INSERT INTO audited TABLE four;
-- INSERT into 64 partitions
-- before: TRUNCATE parted
INSERT INTO parted TABLE four;
-- INSERT of 200 columns
-- before: TRUNCATE wide
INSERT INTO wide SELECT {{200,k + #}} FROM src WHERE id % 10 = 1;
-- INSERT of large values
-- before: TRUNCATE large
INSERT INTO large SELECT id / 500, string_agg(memo || email, ' ') FROM src GROUP BY 1;
-- ON CONFLICT DO NOTHING
-- before: TRUNCATE keyed CASCADE; INSERT INTO keyed SELECT * FROM four WHERE id % 2 = 0
INSERT INTO keyed TABLE four ON CONFLICT DO NOTHING;
-- ON CONFLICT DO UPDATE
-- before: TRUNCATE keyed CASCADE; INSERT INTO keyed SELECT * FROM four WHERE id % 2 = 0
INSERT INTO keyed TABLE four ON CONFLICT (id) DO UPDATE SET k = keyed.k + excluded.k;
-- MERGE
-- before: TRUNCATE keyed CASCADE; INSERT INTO keyed SELECT * FROM four WHERE id % 2 = 0; ANALYZE keyed
MERGE INTO keyed t USING four s ON t.id = s.id WHEN MATCHED THEN UPDATE SET k = s.k + 1 WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.k, s.price, s.memo);
-- UPDATE
-- before: TRUNCATE plain; INSERT INTO plain TABLE four
UPDATE plain SET price = price + 1;
-- UPDATE with three indexes
-- before: TRUNCATE indexed; INSERT INTO indexed TABLE four
UPDATE indexed SET k = k + 1;
-- UPDATE from a join
-- before: TRUNCATE keyed CASCADE; INSERT INTO keyed TABLE four; ANALYZE keyed
UPDATE keyed SET memo = s.email FROM src s WHERE s.k = keyed.id;
-- DELETE
-- before: TRUNCATE plain; INSERT INTO plain TABLE four
DELETE FROM plain WHERE id % 3 > 0;
-- DELETE that cascades
-- before: TRUNCATE keyed CASCADE; INSERT INTO keyed TABLE four; INSERT INTO child SELECT id, k FROM src
DELETE FROM keyed;
-- VACUUM after a DELETE
-- before: TRUNCATE indexed; INSERT INTO indexed TABLE four; DELETE FROM indexed WHERE id % 3 = 1
VACUUM indexed;
-- ANALYZE
ANALYZE src;
-- CREATE TABLE AS
-- before: DROP TABLE IF EXISTS made
CREATE TABLE made AS TABLE src;
-- CREATE INDEX on integers
-- before: DROP INDEX IF EXISTS built
CREATE INDEX built ON src (k, id);
-- CREATE INDEX on an expression
-- before: DROP INDEX IF EXISTS built
CREATE INDEX built ON src (lower(email));
-- ALTER COLUMN TYPE
-- before: DROP TABLE IF EXISTS made; CREATE TABLE made AS TABLE four
ALTER TABLE made ALTER k TYPE bigint;
-- ADD FOREIGN KEY
-- before: DROP TABLE IF EXISTS made; CREATE TABLE made AS TABLE four
ALTER TABLE made ADD FOREIGN KEY (id) REFERENCES src;
-- CLUSTER
-- before: DROP TABLE IF EXISTS made; CREATE TABLE made AS TABLE four; CREATE INDEX by_k ON made (k)
CLUSTER made USING by_k;
