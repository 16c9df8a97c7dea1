CREATE TABLE log (id int, note text, at date);
--> CREATE TABLE
CREATE TABLE item (id int, note text);
--> CREATE TABLE
CREATE FUNCTION plain(a int, b text) RETURNS text RETURN CASE WHEN a > 0 THEN $2 ELSE (SELECT max(note) FROM item WHERE id = a) END;
--> CREATE FUNCTION
CREATE PROCEDURE several(a int) BEGIN ATOMIC
  INSERT INTO log VALUES (a, 'x', NULL); --
  INSERT INTO log (note, id) VALUES ('y', 1), (DEFAULT, a); --
  INSERT INTO log SELECT * FROM item; --
  UPDATE log l SET note = 'z', id = a FROM item WHERE item.id = l.id; --
  DELETE FROM log USING item i WHERE log.id < a; --
  SELECT id, a FROM log ORDER BY 1; END;
--> CREATE PROCEDURE
CREATE RULE logged AS ON UPDATE TO item WHERE new.id <> old.id DO (INSERT INTO log VALUES (new.id, old.note); DELETE FROM log WHERE id = old.id);
--> CREATE RULE
CREATE RULE passed AS ON DELETE TO item DO INSTEAD UPDATE log SET note = old.note WHERE id = old.id;
--> CREATE RULE
ALTER TABLE log RENAME note TO remark;
--> ALTER TABLE
SELECT pg_get_function_sqlbody(oid) FROM pg_proc WHERE proname IN ('plain', 'several') ORDER BY proname;
--> [pg_get_function_sqlbody]
--> RETURN CASE WHEN (a > 0) THEN b ELSE (SELECT max(item.note) AS max FROM item WHERE (item.id = plain.a)) END
--> BEGIN ATOMIC
-->  INSERT INTO log (id, remark, at)
-->    VALUES (several.a, 'x'::text, NULL::date);
-->  INSERT INTO log (remark, id) VALUES ('y'::text,1), (DEFAULT,several.a);
-->  INSERT INTO log (id, remark)  SELECT item.id,
-->              item.note
-->             FROM item;
-->  UPDATE log l SET remark = 'z'::text, id = several.a
-->     FROM item
-->    WHERE (item.id = l.id);
-->  DELETE FROM log
-->     USING item i
-->    WHERE (log.id < several.a);
-->  SELECT log.id,
-->      several.a AS a
-->     FROM log
-->    ORDER BY log.id;
--> END
SELECT pg_get_ruledef(oid), pg_get_ruledef(oid, true) FROM pg_rewrite WHERE ev_class = 'item'::regclass ORDER BY rulename;
--> [pg_get_ruledef|pg_get_ruledef]
--> CREATE RULE logged AS
-->     ON UPDATE TO public.item
-->    WHERE (new.id <> old.id) DO ( INSERT INTO log (id, remark)
-->   VALUES (new.id, old.note);
-->  DELETE FROM log
-->   WHERE (log.id = old.id);
--> );|CREATE RULE logged AS
-->     ON UPDATE TO item
-->    WHERE new.id <> old.id DO ( INSERT INTO log (id, remark)
-->   VALUES (new.id, old.note);
-->  DELETE FROM log
-->   WHERE log.id = old.id;
--> );
--> CREATE RULE passed AS
-->     ON DELETE TO public.item DO INSTEAD  UPDATE log SET remark = old.note
-->   WHERE (log.id = old.id);|CREATE RULE passed AS
-->     ON DELETE TO item DO INSTEAD  UPDATE log SET remark = old.note
-->   WHERE log.id = old.id;
