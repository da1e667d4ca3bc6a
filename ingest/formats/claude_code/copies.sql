-- A fork or a resume copies its history into another session's file, under the same message ids.
INSERT INTO _call_copies
WITH lines AS (
    SELECT
        trace_id,
        feed,
        json_transform(raw, '{
            "message": {"id": "VARCHAR"}, "requestId": "VARCHAR", "request_id": "VARCHAR", "uuid": "VARCHAR",
            "timestamp": "VARCHAR", "forkedFrom": "VARCHAR"
        }') AS e
    FROM work_staged
    WHERE format = 'claude_code' AND type = 'assistant' AND position IN (SELECT position FROM work_new)
)
SELECT
    coalesce(e.message.id, e.requestId, e.request_id, e.uuid) AS call_id,
    trace_id,
    bool_and(e.forkedFrom IS NOT NULL OR feed IS NOT NULL),
    min(as_time(e.timestamp))
FROM lines
WHERE call_id IS NOT NULL
GROUP BY ALL;

-- Which of them a call is counted in may have changed.
INSERT INTO _pending
SELECT DISTINCT other.trace_id, NULL, NULL, 1
FROM (FROM _call_copies WHERE trace_id IN (SELECT trace_id FROM work_new)) AS own
JOIN _call_copies AS other ON other.call_id = own.call_id AND other.trace_id <> own.trace_id;
