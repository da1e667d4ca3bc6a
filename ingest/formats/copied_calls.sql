-- A session that was started from another may hold that one's calls too. They count in the one that began first.
INSERT INTO batch_details
WITH began AS (
    SELECT trace_id, coalesce(min(occurred_at) FILTER (kind = 'object'), 'infinity') AS began_at
    FROM _events WHERE format = '$format' GROUP BY trace_id
),
holders AS (
    SELECT call_id, min((began_at, trace_id))[2] AS first_id
    FROM (SELECT trace_id, call_id FROM _events WHERE format = '$format' AND call_id IS NOT NULL) JOIN began USING (trace_id)
    GROUP BY call_id HAVING min(trace_id) <> max(trace_id)
)
SELECT own.* REPLACE ('@copy' AS type, '{}' AS detail)
FROM (FROM batch_events WHERE format = '$format') AS own JOIN holders USING (call_id) WHERE trace_id <> first_id;
