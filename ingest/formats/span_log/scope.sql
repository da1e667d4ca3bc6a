-- A call needs only the spans above it. A new agent run, or a span whose children came first, can move older calls.
INSERT INTO batch_scope
WITH RECURSIVE spans AS MATERIALIZED (
    SELECT seq, format, event_id, ref, type, kind, passes FROM trace_events WHERE trace_id = getvariable('trace_id')
),
new AS (FROM spans WHERE seq >= getvariable('new_seq')),
needed AS (
    SELECT seq, ref FROM spans WHERE seq >= getvariable('new_seq') OR type = 'agent_run'
    UNION
    SELECT spans.seq, spans.ref FROM spans JOIN needed ON spans.event_id = needed.ref
)
SELECT DISTINCT getvariable('trace_id'), seq, seq < getvariable('new_seq')
FROM needed
WHERE NOT EXISTS (
    FROM spans
    WHERE format <> getvariable('format') OR passes IS NOT NULL OR kind = 'unread'
        OR CASE WHEN seq < getvariable('new_seq') THEN ref IN (SELECT event_id FROM new) ELSE type = 'agent_run' END
) AND EXISTS (FROM spans WHERE kind = 'model_end' AND seq < getvariable('new_seq'));
