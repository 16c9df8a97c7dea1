CREATE TABLE marks (class int, mark numeric(4, 1), name text);
--> CREATE TABLE
INSERT INTO marks VALUES (1, 1, 'a'), (1, 1, 'b'), (1, 2.5, 'c'), (1, NULL, 'd'), (2, 4, 'a'), (2, 2, NULL);
--> INSERT 0 6
SELECT class, rank(2) WITHIN GROUP (ORDER BY mark), dense_rank(3) WITHIN GROUP (ORDER BY mark), percent_rank(2) WITHIN GROUP (ORDER BY mark DESC), cume_dist(1, 'a') WITHIN GROUP (ORDER BY mark NULLS FIRST, name) FROM marks GROUP BY class ORDER BY class;
--> [class|rank|dense_rank|percent_rank|cume_dist]
--> 1|3|3|0.5|0.6
--> 2|1|2|0.5|0.3333333333333333
SELECT rank(class) WITHIN GROUP (ORDER BY mark) FROM marks GROUP BY class ORDER BY class;
--> [rank]
--> 1
--> 1
SELECT rank(1) WITHIN GROUP (ORDER BY mark), cume_dist(1) WITHIN GROUP (ORDER BY mark) FROM marks WHERE false;
--> [rank|cume_dist]
--> 1|1
SELECT dense_rank(2500) WITHIN GROUP (ORDER BY n / 3) FROM generate_series(1, 9000) n;
--> [dense_rank]
--> 2501
