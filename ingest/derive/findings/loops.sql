-- Tool calls in a run of equal ones, each with the model call that asked for it.
WITH repeated AS (
    SELECT trace_id, node_id FROM _tool_calls
    WHERE result_digest IS NOT NULL
    GROUP BY trace_id, node_id, name, input_digest, result_digest
    HAVING count(*) >= $repeats
),
numbered AS (
    SELECT
        trace_id, node_id, name, seq, started_at, result_digest, hash(name, input_digest, result_digest) AS call,
        row_number() OVER (PARTITION BY trace_id, node_id ORDER BY started_at, seq) AS number
    FROM _tool_calls
    SEMI JOIN repeated USING (trace_id, node_id)
),
-- What a person asks for again is no loop. Nor is asking again after a tool that is there to wait.
interrupted AS (
    SELECT trace_id, node_id, started_at, seq, number,
        count(*) FILTER (number IS NULL OR regexp_matches(name, $waiting)) OVER (
            PARTITION BY trace_id, node_id ORDER BY started_at, seq
        ) AS breaks
    FROM (
        SELECT trace_id, node_id, started_at, seq, number, name FROM numbered
        UNION ALL
        SELECT trace_id, coalesce(node_id, node_key), occurred_at, seq, NULL, NULL
        FROM (FROM batch_events WHERE kind = 'message') LEFT JOIN _placements USING (trace_id, node_key)
    )
),
spaced AS (
    SELECT
        *,
        coalesce(number - lag(number) OVER same > $between + 1 OR breaks > lag(breaks) OVER same, true) AS is_first,
        date_diff('millisecond', lag(started_at) OVER same, started_at) AS since_last_ms
    FROM numbered JOIN (SELECT trace_id, node_id, number, breaks FROM interrupted) USING (trace_id, node_id, number)
    WHERE result_digest IS NOT NULL
    WINDOW same AS (PARTITION BY trace_id, node_id, call ORDER BY number)
),
looping AS (
    FROM (SELECT *, count_if(is_first) OVER (PARTITION BY trace_id, node_id, call ORDER BY number) AS run FROM spaced)
    QUALIFY count(*) OVER (PARTITION BY trace_id, node_id, call, run) >= $repeats
),
asking AS (
    SELECT call_id, trace_id, node_id, started_at, usd FROM priced_usage
    WHERE is_call AND trace_id IN (SELECT trace_id FROM looping)
)
SELECT tool.trace_id, tool.node_id, name, seq, call, run, is_first, since_last_ms, call_id, usd
FROM looping AS tool
ASOF LEFT JOIN asking
    ON asking.trace_id = tool.trace_id AND asking.node_id = tool.node_id AND tool.started_at >= asking.started_at
ORDER BY name, tool.started_at, seq
