CREATE TABLE t (id int PRIMARY KEY, label text);
--> CREATE TABLE
SET enable_seqscan = off;
--> SET
SET work_mem = '7MB';
--> SET
EXPLAIN (COSTS OFF, GENERIC_PLAN, SETTINGS) SELECT * FROM t WHERE id = $1;
--> [QUERY PLAN]
--> Index Scan using t_pkey on t
-->   Index Cond: (id = $1)
--> Settings: enable_seqscan = 'off', work_mem = '7MB'
EXPLAIN (ANALYZE, GENERIC_PLAN) SELECT 1;
--> ERROR 22023: EXPLAIN options ANALYZE and GENERIC_PLAN cannot be used together
EXPLAIN (COSTS OFF, SETTINGS, FORMAT JSON) SELECT 1;
--> [QUERY PLAN]
--> [
-->   {
-->     "Plan": {
-->       "Node Type": "Result"
-->     },
-->     "Settings": {"enable_seqscan": "off", "work_mem": "7MB"}
-->   }
--> ]
EXPLAIN (COSTS OFF, SETTINGS, FORMAT XML) SELECT * FROM t WHERE id < 3 ORDER BY label;
--> [QUERY PLAN]
--> <explain xmlns="http://www.postgresql.org/2009/explain">
-->   <Query>
-->     <Plan>
-->       <Node-Type>Sort</Node-Type>
-->       <Sort-Key>
-->         <Item>label</Item>
-->       </Sort-Key>
-->       <Plans>
-->         <Plan>
-->           <Node-Type>Bitmap Heap Scan</Node-Type>
-->           <Parent-Relationship>Outer</Parent-Relationship>
-->           <Relation-Name>t</Relation-Name>
-->           <Alias>t</Alias>
-->           <Recheck-Cond>(id &lt; 3)</Recheck-Cond>
-->           <Plans>
-->             <Plan>
-->               <Node-Type>Bitmap Index Scan</Node-Type>
-->               <Parent-Relationship>Outer</Parent-Relationship>
-->               <Index-Name>t_pkey</Index-Name>
-->               <Index-Cond>(id &lt; 3)</Index-Cond>
-->             </Plan>
-->           </Plans>
-->         </Plan>
-->       </Plans>
-->     </Plan>
-->     <Settings>
-->       <enable_seqscan>off</enable_seqscan>
-->       <work_mem>7MB</work_mem>
-->     </Settings>
-->   </Query>
--> </explain>
EXPLAIN (COSTS OFF, SETTINGS, FORMAT YAML) SELECT * FROM t WHERE id < 3 ORDER BY label;
--> [QUERY PLAN]
--> - Plan:
-->     Node Type: "Sort"
-->     Sort Key:
-->       - "label"
-->     Plans:
-->       - Node Type: "Bitmap Heap Scan"
-->         Parent Relationship: "Outer"
-->         Relation Name: "t"
-->         Alias: "t"
-->         Recheck Cond: "(id < 3)"
-->         Plans:
-->           - Node Type: "Bitmap Index Scan"
-->             Parent Relationship: "Outer"
-->             Index Name: "t_pkey"
-->             Index Cond: "(id < 3)"
-->   Settings:
-->     enable_seqscan: "off"
-->     work_mem: "7MB"
