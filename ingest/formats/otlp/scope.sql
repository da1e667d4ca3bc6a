-- A new call needs only the spans above it, and the few that name and end the trace.
INSERT INTO batch_scope
WITH RECURSIVE spans AS MATERIALIZED (
    SELECT seq, format, event_id, ref, node_key, type, kind, occurred_at, is_error, usage, digest,
        seq >= getvariable('new_seq') AS is_new, detail IS NOT NULL AS is_readers,
        starts_with(type, 'claude_code.') AS is_code, type IN ('agent', 'workflow', 'chain') AS is_node
    FROM trace_events WHERE trace_id = getvariable('trace_id')
),
new AS MATERIALIZED (FROM spans WHERE is_new),
old AS MATERIALIZED (FROM spans WHERE NOT is_new AND is_readers),
needed AS (
    SELECT seq, ref FROM spans
    WHERE is_new OR is_node OR is_readers AND kind = 'status' AND NOT is_code OR seq IN (
        SELECT unnest([arg_min(seq, (occurred_at, seq)), arg_max(seq, (occurred_at, seq)), max(seq)])
        FROM old GROUP BY type, CASE WHEN is_code THEN node_key END
    )
    UNION
    SELECT spans.seq, spans.ref FROM spans JOIN needed ON spans.event_id = needed.ref
)
SELECT DISTINCT getvariable('trace_id'), seq, seq < getvariable('new_seq')
FROM needed
-- Evaluations, totals, and the platform's and our own spans are judged against the whole trace.
WHERE NOT EXISTS (
    FROM spans
    WHERE format <> getvariable('format') OR kind IN ('unread', 'gate') OR usage IS NOT NULL AND kind <> 'model_end'
        OR type IN ('claude_code.llm_request', 'claude_code.tool')
        OR if(is_new, is_node OR is_readers AND kind = 'status' AND NOT is_code, ref IN (SELECT event_id FROM new))
)
    AND NOT EXISTS (
        FROM trace_events
        WHERE trace_id = getvariable('trace_id') AND regexp_matches(detail, '"(session|node_id|events)":')
    )
    -- So is a span that may tell again of an older call, or follow one that failed.
    AND NOT EXISTS (FROM new JOIN old ON old.event_id = new.ref WHERE old.kind <> 'status')
    AND NOT EXISTS (
        FROM new JOIN old USING (usage)
        WHERE NOT new.is_code AND abs(date_diff('second', old.occurred_at, new.occurred_at)) <= 5
    )
    AND NOT EXISTS (
        FROM old WHERE kind = 'model_end' AND is_error AND (
            NOT is_code OR occurred_at >= (SELECT min(occurred_at) FROM new)
            OR seq IN (SELECT arg_max(seq, occurred_at) FROM old WHERE kind = 'model_end' GROUP BY node_key)
        )
    )
    AND NOT EXISTS (FROM new WHERE is_error AND occurred_at <= (SELECT max(occurred_at) FROM old))
    AND EXISTS (FROM old WHERE kind = 'model_end');

-- The client's estimates of the calls that the reader does not see.
INSERT INTO batch_details BY NAME
SELECT trace_id, format, 0 AS seq, 'main' AS node_key, '@earlier' AS type, json_object(
    'earlier_cost', CASE WHEN count(usd) = count(*) THEN sum(usd) ELSE 0 END
)::VARCHAR AS detail
FROM (
    SELECT trace_id, format, nullif(try_cast(detail ->> 'cost' AS DECIMAL(38, 20)), 0) AS usd FROM trace_events
    WHERE trace_id = getvariable('trace_id') AND type = 'claude_code.api_request'
        AND seq NOT IN (SELECT seq FROM batch_scope) AND trace_id IN (SELECT trace_id FROM batch_scope)
)
GROUP BY ALL;
