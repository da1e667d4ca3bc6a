SELECT
    trace_id,
    node_key,
    min(format) AS format,
    count(*) FILTER (kind <> 'object') AS events,
    min(seq) AS first_seq,
    max(seq) AS last_seq,
    min(occurred_at) AS first_at,
    max(occurred_at) AS last_at,
    bool_or(feed IS NOT NULL) AS has_own_feed,
    count(*) FILTER (kind = 'model_end') AS model_calls
FROM work_all_events
GROUP BY trace_id, node_key
ORDER BY trace_id, format, first_at, node_key
