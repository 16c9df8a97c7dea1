CREATE TABLE grids (id int, a int[], t text[]);
--> CREATE TABLE
INSERT INTO grids (id, a[2:3], t[5]) VALUES (1, '{20,30}', 'five');
--> INSERT 0 1
UPDATE grids SET a[-1] = 0, a[5:6] = '{50,60}', t[7] = 'a b' RETURNING *;
--> [id|a|t]
--> 1|[-1:6]={0,NULL,NULL,20,30,NULL,50,60}|[5:7]={five,NULL,"a b"}
SELECT a[2], a[99], a[:2], a[9:], array_dims(t), cardinality(a), array_position(a, NULL), array_remove(a, NULL) FROM grids;
--> [a|a|a|a|array_dims|cardinality|array_position|array_remove]
--> 20|NULL|{0,NULL,NULL,20}|{}|[5:7]|8|0|[-1:3]={0,20,30,50,60}
SELECT m[2][1], m[2:][:1], m || ARRAY[5, 6], array_reverse(m), array_sort(m, true) FROM (SELECT '{{1,2},{3,4}}'::int[]) t(m);
--> [m|m|?column?|array_reverse|array_sort]
--> 3|{{3}}|{{1,2},{3,4},{5,6}}|{{3,4},{1,2}}|{{3,4},{1,2}}
UPDATE grids SET a[1][1] = 0;
--> ERROR 2202E: wrong number of array subscripts
SELECT ARRAY[1.0, 2] @> ARRAY[1.00], ARRAY[NULL, 1] && ARRAY[NULL::int], array(SELECT generate_series(1, 300)) @> '{300,1}';
--> [?column?|?column?|?column?]
--> t|f|t
SELECT string_to_array('a,,b', ',', ''), array_to_string('{1,NULL,3}'::int[], '-', '?'), 0 || ARRAY[1.5] || NULL;
--> [string_to_array|array_to_string|?column?]
--> {a,NULL,b}|1-?-3|{0,1.5}
SELECT * FROM unnest('{a,b}'::text[], ARRAY[1]) WITH ORDINALITY;
--> [unnest|unnest|ordinality]
--> a|1|1
--> b|NULL|2
