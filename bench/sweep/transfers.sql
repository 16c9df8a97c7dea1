-- All columns to the client
SELECT * FROM src;
-- All columns to the client, prepared and binary
-- through: extended
SELECT * FROM src;
-- COPY out as CSV
-- through: copy out
COPY src TO STDOUT (FORMAT csv);
-- COPY out in binary
-- through: copy out
COPY src TO STDOUT (FORMAT binary);
-- COPY in as text
-- before: TRUNCATE loaded
-- through: copy in of COPY src TO STDOUT
COPY loaded FROM STDIN;
-- COPY in in binary
-- before: TRUNCATE loaded
-- through: copy in of COPY src TO STDOUT (FORMAT binary)
COPY loaded FROM STDIN (FORMAT binary);
-- Sorted rows to the client
SELECT id, memo FROM src ORDER BY memo;
