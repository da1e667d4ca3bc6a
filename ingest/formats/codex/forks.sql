-- The calls that a fork has from the threads that it was copied from. Siblings can reach equal totals by real calls.
INSERT INTO batch_details
WITH counts AS (FROM batch_events WHERE format = 'codex' AND call_id IS NOT NULL),
originals AS (
    SELECT DISTINCT trace_id, node_key, ref AS thread FROM batch_events WHERE format = 'codex' AND kind = 'object' AND ref > ''
),
inherited AS (
    SELECT originals.trace_id, originals.node_key, call_id
    FROM (SELECT coalesce(feed, trace_id) AS thread, call_id FROM _events WHERE format = 'codex' AND call_id IS NOT NULL)
    JOIN originals USING (thread)
)
SELECT * REPLACE ('@copy' AS type, '{}' AS detail) FROM counts SEMI JOIN inherited USING (trace_id, node_key, call_id);
