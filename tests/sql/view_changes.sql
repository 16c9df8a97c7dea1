-- Changing a table through views.
CREATE TABLE base (id int PRIMARY KEY, label text DEFAULT 'table', size int);
--> CREATE TABLE
CREATE VIEW inner_view AS SELECT id, label, size, size * 2 AS twice FROM base;
--> CREATE VIEW
CREATE VIEW outer_view AS SELECT id, size FROM inner_view;
--> CREATE VIEW

-- A view's default counts even where an outer view hides the column.
ALTER VIEW inner_view ALTER label SET DEFAULT 'inner';
--> ALTER VIEW
INSERT INTO outer_view VALUES (1, 10);
--> INSERT 0 1
SELECT * FROM base;
--> [id|label|size]
--> 1|inner|10
ALTER VIEW inner_view ALTER twice SET DEFAULT 4;
--> ALTER VIEW
INSERT INTO inner_view (id) VALUES (2);
--> ERROR 0A000: cannot insert into column "twice" of view "inner_view"
--> DETAIL: View columns that are not columns of their base relation are not updatable.
INSERT INTO outer_view (id) VALUES (2);
--> ERROR 0A000: cannot insert into column "twice" of view "inner_view"
--> DETAIL: View columns that are not columns of their base relation are not updatable.
ALTER VIEW inner_view ALTER twice DROP DEFAULT;
--> ALTER VIEW

-- An error names the view that computes the column, and the statement's own command.
CREATE VIEW passing AS SELECT id, twice AS doubled FROM inner_view;
--> CREATE VIEW
UPDATE passing SET doubled = 1;
--> ERROR 0A000: cannot update column "twice" of view "inner_view"
--> DETAIL: View columns that are not columns of their base relation are not updatable.
INSERT INTO passing (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET doubled = 1;
--> ERROR 0A000: cannot insert into column "twice" of view "inner_view"
--> DETAIL: View columns that are not columns of their base relation are not updatable.
MERGE INTO passing USING (VALUES (1)) v (n) ON id = n WHEN MATCHED THEN UPDATE SET doubled = 1;
--> ERROR 0A000: cannot merge into column "twice" of view "inner_view"
--> DETAIL: View columns that are not columns of their base relation are not updatable.
MERGE INTO passing USING (VALUES (1), (5)) v (n) ON id = n
WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT (id) VALUES (n) RETURNING merge_action(), passing.*;
--> [merge_action|id|doubled]
--> DELETE|1|20
--> INSERT|5|NULL
CREATE VIEW summary AS SELECT size, count(*) FROM base GROUP BY size;
--> CREATE VIEW
MERGE INTO summary USING (VALUES (1)) v (n) ON size = n WHEN MATCHED THEN DELETE;
--> ERROR 55000: cannot delete from view "summary"
--> DETAIL: Views containing GROUP BY are not automatically updatable.
MERGE INTO summary USING (VALUES (1)) v (n) ON size = n WHEN MATCHED THEN DO NOTHING;
--> MERGE 0

-- DEFAULT in an INSERT goes down to the table's. In an UPDATE it is the named view's own, or NULL.
CREATE VIEW labels AS SELECT id, label FROM inner_view;
--> CREATE VIEW
INSERT INTO labels VALUES (7, DEFAULT), (8, DEFAULT) RETURNING *;
--> [id|label]
--> 7|inner
--> 8|inner
UPDATE labels SET label = DEFAULT WHERE id = 7 RETURNING *;
--> [id|label]
--> 7|NULL
UPDATE inner_view SET label = DEFAULT WHERE id = 7 RETURNING label;
--> [label]
--> inner
