-- A stream stamps only some of its lines. The others are taken to come with the last line that has a time.
CREATE TABLE code_times AS
SELECT
    seq,
    coalesce(
        max(occurred_at) OVER (PARTITION BY trace_id, source, feed ORDER BY seq),
        min(occurred_at) OVER (PARTITION BY trace_id, source),
        min(occurred_at) OVER (PARTITION BY trace_id)
    ) AS filled_at
FROM claude_code_events
WHERE trace_id IN (
    SELECT trace_id FROM claude_code_events WHERE occurred_at IS NULL AND type IN ('assistant', 'result', 'cost-state')
)
QUALIFY occurred_at IS NULL;

CREATE TABLE code_usage AS
WITH moments AS (
    SELECT trace_id, node_key, occurred_at AS moment, NULL AS seq FROM claude_code_events WHERE call_id IS NULL
    UNION ALL SELECT trace_id, node_key, first_at, seq FROM code_calls
),
inputs AS (
    SELECT seq, max(moment) FILTER (seq IS NULL) OVER (PARTITION BY trace_id, node_key ORDER BY moment) AS occurred_at
    FROM moments WHERE moment IS NOT NULL QUALIFY seq IS NOT NULL
),
timed AS (
    SELECT
        call.*,
        -- No line says when a call began, but it followed the line that is its parent.
        least(coalesce(parent.occurred_at, earlier.occurred_at, first_at), first_at) AS began_at,
        coalesce(parent.occurred_at, earlier.occurred_at) IS NOT NULL AND first_at IS NOT NULL AS is_measured
    FROM code_calls AS call
    LEFT JOIN claude_code_events AS parent ON parent.trace_id = call.trace_id AND parent.event_id = call.parent_id
    LEFT JOIN inputs AS earlier ON earlier.seq = call.seq
)
SELECT
    timed.* EXCLUDE (node_key, first_at, last_at, parent_id, has_ended, is_doubtful, began_at, is_measured)
        REPLACE (coalesce(cache_write_1h_tokens, 0) AS cache_write_1h_tokens),
    node_key AS node_id,
    true AS is_call,
    1 AS calls,
    coalesce(began_at, filled_at) AS started_at,
    coalesce(last_at, filled_at) AS spent_at,
    CASE WHEN is_measured THEN date_diff('microsecond', began_at, last_at) / 1000 END AS duration_ms,
    false AS is_error,
    has_ended AND NOT is_doubtful AND input_tokens + cache_read_tokens + cache_write_tokens IS NOT NULL AS is_final,
    CASE WHEN NOT has_ended THEN 'no_final_usage' END AS note,
    seq IN (SELECT seq FROM claude_code_events WHERE passes IS NOT NULL) AS has_passes
FROM timed LEFT JOIN code_times USING (seq);

INSERT INTO batch_usage BY NAME
SELECT * EXCLUDE (has_passes, call_id, call_key, owner) FROM code_usage WHERE owner IS NULL AND NOT has_passes;

INSERT INTO batch_tool_calls BY NAME
WITH uses AS (
    SELECT trace_id, node_key, seq, occurred_at, unnest(tools, recursive := true)
    FROM (FROM claude_code_events WHERE kind = 'tool_use')
    WHERE seq IN (SELECT seq FROM code_lines SEMI JOIN (FROM code_calls WHERE owner IS NULL)
        USING (trace_id, call_key, node_key))
),
results AS (
    SELECT trace_id, id, min(seq) AS result_seq, min(occurred_at) AS ended_at, bool_or(is_error) AS has_failed,
        min(digest) AS result_digest, min(size) AS result_size, min(CASE WHEN is_error THEN failure END) AS failure
    FROM (
        SELECT trace_id, seq, occurred_at, failure, unnest(tools, recursive := true)
        FROM claude_code_events WHERE kind = 'tool_result'
    )
    GROUP BY ALL
)
SELECT
    trace_id, node_key AS node_id, seq, result_seq, name, occurred_at AS started_at, ended_at, has_failed AS is_error,
    digest AS input_digest, result_digest, result_size, failure.error_type, failure.error_message,
    CASE WHEN name IN ('Agent', 'Task') THEN 'thread' WHEN name IN ('AskUserQuestion', 'ExitPlanMode') THEN 'person' END
        AS waits_for,
    CASE WHEN waits_for IS NOT NULL THEN ended_at END AS wait_ended_at,
    CASE WHEN result_seq IS NULL THEN 'no_result' END AS note
FROM uses LEFT JOIN results USING (trace_id, id)
QUALIFY id IS NULL OR row_number() OVER (PARTITION BY trace_id, id ORDER BY seq) = 1;

-- From the main thread's last answer to the next prompt.
INSERT INTO batch_marks BY NAME
SELECT trace_id, 'root' AS node_id, 'user' AS kind, answered_at AS started_at, occurred_at AS ended_at, seq
FROM (
    SELECT trace_id, seq, occurred_at, kind = 'message' AND name IS NULL AS is_prompt, detail,
        max(occurred_at) FILTER (is_turn) OVER before AS spoken_at,
        max(occurred_at) FILTER (is_turn AND (type = 'assistant' OR name = 'interrupted')) OVER before AS answered_at
    FROM (SELECT *, kind <> 'other' AND type IN ('user', 'assistant') AS is_turn FROM claude_code_events)
    WHERE node_key = 'main' AND occurred_at IS NOT NULL
    WINDOW before AS (PARTITION BY trace_id ORDER BY occurred_at RANGE UNBOUNDED PRECEDING EXCLUDE GROUP)
)
WHERE is_prompt AND (detail ->> 'notice') IS NULL AND answered_at = spoken_at;
