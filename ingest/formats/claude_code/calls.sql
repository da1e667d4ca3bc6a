-- A stream stamps only some of its lines. The others are taken to come with the last line that has a time.
CREATE OR REPLACE TEMP TABLE code_times AS
SELECT
    seq,
    coalesce(
        max(occurred_at) OVER (PARTITION BY trace_id, feed ORDER BY seq), min(occurred_at) OVER (PARTITION BY trace_id)
    ) AS filled_at
FROM work_events
WHERE trace_id IN (
    SELECT trace_id FROM work_events WHERE occurred_at IS NULL AND type IN ('assistant', 'result', 'cost-state')
)
QUALIFY occurred_at IS NULL;

-- A call that several sessions hold is counted in the one that did not copy it, else in the earliest.
CREATE OR REPLACE TEMP TABLE code_elsewhere AS
WITH shared AS (
    FROM _call_copies
    WHERE call_id IN (SELECT call_id FROM work_events)
    QUALIFY min(trace_id) OVER (PARTITION BY call_id) <> max(trace_id) OVER (PARTITION BY call_id)
),
sessions AS (
    SELECT trace_id, min(called_at) AS first_at, max(called_at) AS last_at
    FROM _call_copies SEMI JOIN shared USING (trace_id)
    GROUP BY trace_id
)
SELECT DISTINCT call_id, trace_id
FROM shared JOIN sessions USING (trace_id)
QUALIFY trace_id <> first_value(trace_id) OVER (PARTITION BY call_id ORDER BY is_replay, first_at, last_at, trace_id);

-- A call is all the lines with its id. Its usage is that of the line with most output.
CREATE OR REPLACE TEMP TABLE code_calls AS
WITH lines AS (
    SELECT trace_id, call_id, node_key, seq, ref, name, occurred_at, output_tokens
    FROM (FROM work_events WHERE call_id IS NOT NULL)
    ANTI JOIN code_elsewhere USING (trace_id, call_id)
),
copies AS (
    SELECT
        trace_id, call_id, node_key, min(occurred_at) AS first_at, max(occurred_at) AS last_at,
        arg_min(ref, (occurred_at, seq)) AS parent_id, bool_or(name IS NOT NULL) AS has_ended,
        max((coalesce(output_tokens, -1), name IS NOT NULL, seq)) AS fullest
    FROM lines
    GROUP BY ALL
)
-- A side question replays its parent's calls in a thread of its own.
SELECT
    trace_id, call_id, node_key, first_at, last_at, parent_id,
    bool_or(has_ended) OVER same AS has_ended,
    (max(fullest) OVER same)[3] AS seq
FROM copies
WINDOW same AS (PARTITION BY trace_id, call_id)
QUALIFY row_number() OVER (
    same ORDER BY node_key <> 'main', first_at, contains(node_key, 'side_question'), node_key
) = 1;

CREATE OR REPLACE TEMP TABLE code_usage AS
WITH inputs AS (
    SELECT trace_id, node_key, occurred_at FROM work_events WHERE call_id IS NULL AND occurred_at IS NOT NULL
),
timed AS (
    SELECT
        call.*,
        -- No line says when a call began, but it followed the line that is its parent.
        least(coalesce(parent.occurred_at, earlier.occurred_at, first_at), first_at) AS began_at,
        coalesce(parent.occurred_at, earlier.occurred_at) IS NOT NULL AND first_at IS NOT NULL AS is_measured
    FROM code_calls AS call
    LEFT JOIN work_events AS parent ON parent.trace_id = call.trace_id AND parent.event_id = call.parent_id
    ASOF LEFT JOIN inputs AS earlier
        ON earlier.trace_id = call.trace_id AND earlier.node_key = call.node_key
        AND call.first_at >= earlier.occurred_at
)
SELECT
    timed.trace_id, timed.node_key AS node_id, seq, true AS is_call, 1 AS calls, model, speed, geo, input_tokens,
    output_tokens, cache_read_tokens, cache_write_tokens, coalesce(cache_write_1h_tokens, 0) AS cache_write_1h_tokens,
    web_searches,
    coalesce(began_at, filled_at) AS started_at,
    coalesce(last_at, filled_at) AS spent_at,
    CASE WHEN is_measured THEN date_diff('microsecond', began_at, last_at) / 1000 END AS duration_ms,
    false AS is_error,
    has_ended AND input_tokens + output_tokens + cache_read_tokens + cache_write_tokens IS NOT NULL AS is_final,
    CASE WHEN NOT has_ended THEN 'it has no final usage' END AS note,
    coalesce(has_passes, false) AS has_passes,
    timed.call_id,
    detail
FROM timed JOIN work_events USING (seq) LEFT JOIN code_times USING (seq);

INSERT INTO work_usage BY NAME SELECT * EXCLUDE (has_passes, call_id, detail) FROM code_usage WHERE NOT has_passes;

INSERT INTO work_tool_calls BY NAME
WITH uses AS (
    SELECT trace_id, node_key, seq, occurred_at, unnest(tools, recursive := true)
    FROM (FROM work_events WHERE kind = 'tool_use')
    SEMI JOIN code_calls USING (trace_id, call_id, node_key)
),
results AS (
    SELECT trace_id, id, min(seq) AS result_seq, min(occurred_at) AS ended_at, bool_or(is_error) AS has_failed,
        min(digest) AS result_digest
    FROM (
        SELECT trace_id, seq, occurred_at, unnest(tools, recursive := true) FROM work_events WHERE kind = 'tool_result'
    )
    GROUP BY ALL
)
SELECT
    trace_id, node_key AS node_id, seq, result_seq, name, occurred_at AS started_at, ended_at, has_failed AS is_error,
    digest AS input_digest, result_digest,
    CASE WHEN name IN ('Agent', 'Task') THEN 'thread' WHEN name IN ('AskUserQuestion', 'ExitPlanMode') THEN 'person' END
        AS waits_for,
    CASE WHEN waits_for IS NOT NULL THEN ended_at END AS wait_ended_at,
    CASE WHEN result_seq IS NULL THEN 'no result was recorded' END AS note
FROM uses LEFT JOIN results USING (trace_id, id)
QUALIFY id IS NULL OR row_number() OVER (PARTITION BY trace_id, id ORDER BY seq) = 1;

-- For the reader: calls of several passes, how each thread stands, reported totals, and what is counted elsewhere.
INSERT INTO work_details BY NAME
SELECT trace_id, seq, call_id AS event_id, node_id AS node_key, spent_at AS occurred_at, '@call' AS type,
    json_merge_patch(
        detail, json_object('model', model, 'began_at', started_at, 'ms', duration_ms, 'is_final', is_final)
    )::VARCHAR AS detail
FROM code_usage WHERE has_passes
UNION ALL BY NAME
SELECT trace_id, node_key, max(seq) AS seq, max(feed) AS feed, max(occurred_at) AS occurred_at, '@last' AS type,
    arg_max(json_object('type', type, 'kind', kind, 'stop', name), (coalesce(occurred_at, filled_at), seq))::VARCHAR
        AS detail
FROM work_events LEFT JOIN code_times USING (seq)
WHERE type IN ('user', 'assistant') AND kind <> 'other'
GROUP BY trace_id, node_key
UNION ALL BY NAME
SELECT trace_id, seq, node_key, coalesce(occurred_at, filled_at) AS occurred_at, '@total' AS type, detail
FROM work_events LEFT JOIN code_times USING (seq)
WHERE type IN ('result', 'cost-state')
UNION ALL BY NAME
SELECT trace_id, 0 AS seq, 'root' AS node_key, '@copied' AS type, json_object(
    'calls', count(DISTINCT call_id),
    'spawns', flatten(list(list_transform(tools, lambda tool: tool.id)) FILTER (detail IS NOT NULL))
)::VARCHAR AS detail
FROM code_elsewhere JOIN work_events USING (trace_id, call_id)
GROUP BY trace_id;
