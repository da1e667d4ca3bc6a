UPDATE work_usage AS row SET node_id = p.node_id
FROM work_placements AS p WHERE p.trace_id = row.trace_id AND p.node_key = row.node_id;

INSERT INTO _placements FROM work_placements;

INSERT INTO _tool_calls BY NAME
SELECT row.* REPLACE (coalesce(p.node_id, row.node_id) AS node_id)
FROM work_tool_calls AS row
LEFT JOIN work_placements AS p ON p.trace_id = row.trace_id AND p.node_key = row.node_id;

UPDATE work_marks AS row SET node_id = p.node_id
FROM work_placements AS p WHERE p.trace_id = row.trace_id AND p.node_key = row.node_id;

INSERT INTO _marks BY NAME FROM work_marks;
