SELECT 1 UNION SELECT 2.5 UNION SELECT 1 ORDER BY 1;
--> [?column?]
--> 1
--> 2.5
SELECT '1' UNION ALL SELECT 2 ORDER BY 1 DESC LIMIT 1;
--> [?column?]
--> 2
VALUES (1), (1), (2), (NULL) INTERSECT ALL VALUES (1), (1), (NULL::int) ORDER BY 1;
--> [column1]
--> 1
--> 1
--> NULL
VALUES (1), (1), (2) EXCEPT ALL VALUES (1) ORDER BY column1;
--> [column1]
--> 1
--> 2
VALUES (1), (1), (2) EXCEPT VALUES (1);
--> [column1]
--> 2
SELECT 1 UNION SELECT 1, 2;
--> ERROR 42601: each UNION query must have the same number of columns
SELECT 1 UNION SELECT true;
--> ERROR 42804: UNION types integer and boolean cannot be matched
SELECT 1 AS a UNION SELECT 2 ORDER BY a + 1;
--> ERROR 0A000: invalid UNION/INTERSECT/EXCEPT ORDER BY clause
--> DETAIL: Only result column names can be used, not expressions or functions.
VALUES (1, 'a'), (2.5, NULL) ORDER BY -column1;
--> [column1|column2]
--> 2.5|NULL
--> 1|a
VALUES (1), (1, 2);
--> ERROR 42601: VALUES lists must all be the same length
CREATE TABLE t AS VALUES (2), (1);
--> SELECT 2
TABLE t ORDER BY 1;
--> [column1]
--> 1
--> 2

-- A condition above does not keep equal values from meeting.
SELECT * FROM (SELECT 1.0 AS n EXCEPT SELECT 1.00) q WHERE n::text = '1.0';
--> [n]
