-- Everything in a trace that took time or marks a moment, in milliseconds from its start.
WITH stretches AS (
    SELECT node_id, 'model' AS kind, started_at, started_at + to_microseconds((duration_ms * 1000)::BIGINT) AS ended_at,
        seq, model AS label, false AS is_guessed
    FROM _rows_of(_usage, $trace) WHERE duration_ms IS NOT NULL
    UNION ALL
    SELECT
        node_id,
        CASE waits_for WHEN 'person' THEN 'person' WHEN 'thread' THEN 'delegated' ELSE 'tool' END,
        started_at,
        CASE WHEN waits_for IS NULL THEN coalesce(ended_at, started_at) ELSE wait_ended_at END,
        seq,
        name,
        false
    FROM _rows_of(_tool_calls, $trace)
    UNION ALL
    SELECT node_id, 'tool', wait_ended_at, ended_at, seq, name, false
    FROM _rows_of(_tool_calls, $trace) WHERE waits_for = 'person' AND ended_at > wait_ended_at
    UNION ALL
    SELECT node_id, CASE WHEN kind IN ('work', 'open_call') THEN 'model' ELSE kind END, started_at,
        -- A call that was left open in a trace that went on says nothing about how long it took.
        CASE WHEN kind = 'open_call' AND NOT $is_open THEN started_at ELSE ended_at END, seq, label,
        -- A step's total does not say when it worked beside its workers, if it did at all.
        is_guessed OR kind = 'work'
            AND node_id IN (SELECT parent_id FROM nodes WHERE trace_id = $trace AND kind = 'worker')
    FROM _marks WHERE trace_id = $trace
),

lifetimes AS (
    -- A thread with no recorded calls worked for as long as it was there.
    SELECT node_id, CASE WHEN kind IN ('thread', 'advisor') THEN 'model' ELSE 'phase' END, started_at, ended_at, NULL,
        CASE WHEN kind NOT IN ('thread', 'advisor') THEN name END, false, kind IN ('thread', 'advisor')
    FROM nodes
    WHERE trace_id = $trace AND (
        kind IN ('phase', 'workflow_run', 'step')
        OR kind IN ('thread', 'advisor') AND depth > 1 AND duration_ms IS NOT NULL
            AND node_id NOT IN (SELECT node_id FROM _rows_of(_usage, $trace) WHERE duration_ms IS NOT NULL)
    )
)
SELECT
    node_id,
    kind,
    least(greatest(date_diff('microsecond', $start, started_at) / 1000, 0), $length) AS start,
    least(greatest(coalesce(date_diff('microsecond', $start, ended_at) / 1000, $length), start), $length) AS "end",
    seq,
    label,
    coalesce(is_guessed, false) AS is_guessed,
    is_unrecorded
FROM (SELECT *, false AS is_unrecorded FROM stretches UNION ALL FROM lifetimes)
WHERE started_at IS NOT NULL
ORDER BY "end", start
