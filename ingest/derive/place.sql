UPDATE work_usage AS row SET node_id = p.node_id
FROM work_placements AS p WHERE p.trace_id = row.trace_id AND p.node_key = row.node_id;

INSERT INTO _placements FROM work_placements;

UPDATE work_tool_calls AS row SET node_id = p.node_id
FROM work_placements AS p WHERE p.trace_id = row.trace_id AND p.node_key = row.node_id;

INSERT INTO _tool_calls BY NAME
SELECT work_tool_calls.*, first_seq FROM work_tool_calls JOIN _extents USING (trace_id);

UPDATE work_marks AS row SET node_id = p.node_id
FROM work_placements AS p WHERE p.trace_id = row.trace_id AND p.node_key = row.node_id;

INSERT INTO _marks BY NAME FROM work_marks;
