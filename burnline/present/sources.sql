WITH reached AS (
    SELECT _source_traces.source, count(*) AS traces, max(last_event_at) AS last_event_at,
        bool_or(status IN ('open', 'waiting', 'paused')) AS is_unfinished
    FROM _source_traces JOIN _traces USING (trace_id)
    GROUP BY 1
),
faults AS (
    SELECT replace(source, ' (before it was emptied)', '') AS source, count(*) AS problems FROM problems GROUP BY 1
),
told AS (
    -- An ingester renews its rows twice a minute.
    SELECT source, kind, state AS said, detail, lag_ms, seen_at > $now - INTERVAL 90 SECOND AS is_fresh
    FROM _source_states
)
SELECT
    source,
    coalesce(stored.kind, told.kind) AS kind,
    CASE
        WHEN said IN ('failed', 'deleted', 'skipped') AND (is_fresh OR read_at IS NULL) THEN said
        WHEN is_fresh AND said IN ('missing', 'retrying') THEN said
        WHEN is_fresh AND said = 'following' THEN CASE
            WHEN is_unfinished IS NULL THEN 'watching'
            WHEN NOT is_unfinished THEN 'finished'
            WHEN last_event_at > $now - $quiet THEN 'live'
            ELSE 'quiet'
        END
        WHEN said IS NOT NULL AND is_unfinished THEN 'not_followed'
        ELSE 'loaded'
    END AS state,
    CASE WHEN state = said THEN detail END AS detail,
    CASE WHEN is_fresh AND said = 'following' THEN lag_ms END AS lag_ms,
    last_event_at,
    records,
    traces,
    coalesce(problems, 0) AS problems
FROM _sources AS stored
FULL JOIN told USING (source)
LEFT JOIN reached USING (source)
LEFT JOIN faults USING (source)
WHERE read_at IS NOT NULL OR is_fresh
ORDER BY state IN ('skipped', 'watching'), state IN ('loaded', 'finished'), last_event_at DESC NULLS LAST, source
