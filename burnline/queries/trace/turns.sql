-- Each of a trace's events with the turn that it is a part of: a model call, or else the event alone.
WITH used AS (SELECT DISTINCT seq FROM _rows_of(_usage, $trace) WHERE seq IS NOT NULL),

placed AS (
    SELECT e.*, coalesce(node_id, node_key) AS node_id, used.seq IS NOT NULL AS has_usage,
        -- It tells again of a call that another event stands for.
        CASE kind WHEN 'model_end' THEN NOT has_usage
            WHEN 'tool_use' THEN call_id IS NULL AND seq NOT IN (SELECT seq FROM _rows_of(_tool_calls, $trace))
        END IS true AS is_echo
    FROM (
        -- An event with no time stays behind the one that arrived before it.
        SELECT seq, kind, type, is_error, refusal, node_key, call_id,
            CASE WHEN call_id IS NOT NULL
                THEN hash(digest, usage.input_tokens, usage.cache_read_tokens, usage.cache_write_tokens)
            END AS request,
            coalesce(last_value(occurred_at IGNORE NULLS) OVER (ORDER BY seq), '-infinity') AS place
        FROM _events WHERE trace_id = $trace AND seq BETWEEN $first AND $last AND kind <> 'object'
    ) AS e
    LEFT JOIN (FROM _placements WHERE trace_id = $trace) USING (node_key)
    LEFT JOIN used USING (seq)
),

-- Where calls have a start and an end, what lies between them is the call's, as is what follows unprompted.
framed AS (
    SELECT *,
        last_value(CASE kind WHEN 'model_start' THEN seq WHEN 'model_end' THEN 0 END IGNORE NULLS) OVER earlier
            AS open_call,
        last_value(CASE WHEN kind = 'model_end' AND NOT is_echo THEN seq WHEN kind = 'message' THEN 0 END IGNORE NULLS)
            OVER earlier AS last_end,
        -- A line that only counts a call's tokens follows what the call said.
        last_value(
            CASE WHEN type = 'token_count' AND has_usage THEN seq WHEN kind = 'message' THEN 0 END
            IGNORE NULLS
        ) OVER (PARTITION BY node_id ORDER BY place DESC, seq DESC) AS next_end
    FROM placed
    WINDOW earlier AS (PARTITION BY node_id ORDER BY place, seq ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
),

-- Where a call's lines share an id, several calls may share it too. Those differ in their prompts.
lines AS (
    SELECT seq, min(seq) OVER (PARTITION BY node_id, call_id, if(calls > 1, request, 0)) AS first_line
    FROM (
        SELECT *, count(*) FILTER (has_usage) OVER (PARTITION BY node_id, call_id) AS calls
        FROM placed WHERE call_id IS NOT NULL
    )
),

grouped AS (
    SELECT e.*, coalesce(
        first_line,
        CASE WHEN is_echo THEN e.seq END,
        CASE WHEN e.kind IN ('model_end', 'thinking', 'reply', 'tool_use') THEN nullif(e.open_call, 0) END,
        CASE WHEN e.kind IN ('thinking', 'reply', 'tool_use') THEN nullif(e.next_end, 0) END,
        CASE WHEN e.kind IN ('thinking', 'reply', 'tool_use') THEN coalesce(nullif(ended.open_call, 0), ended.seq) END,
        e.seq
    ) AS own_turn
    FROM framed AS e
    LEFT JOIN lines USING (seq)
    LEFT JOIN (SELECT seq, open_call FROM framed WHERE kind = 'model_end') AS ended ON ended.seq = e.last_end
),

answers AS (
    SELECT result_seq AS seq, min(own_turn) AS asked_in
    FROM _rows_of(_tool_calls, $trace) JOIN grouped USING (seq) GROUP BY result_seq
)

SELECT seq, coalesce(asked_in, own_turn) AS turn, place, node_id, kind, type, is_error,
    -- A change of status is bookkeeping, unless it marks something or the trace has no calls to tell its story.
    -- So is a gate's progress, between its brief and its verdicts.
    is_echo OR (kind = 'status' OR kind = 'gate' AND seq NOT IN (SELECT min(seq) FROM placed WHERE kind = 'gate' GROUP BY node_id))
        AND NOT (has_usage OR is_error OR refusal IS NOT NULL)
        AND seq NOT IN (SELECT seq FROM _marks WHERE trace_id = $trace AND kind <> 'user' AND seq IS NOT NULL)
        AND EXISTS (FROM placed WHERE kind = 'model_end' OR call_id IS NOT NULL) AS is_routine
FROM grouped LEFT JOIN answers USING (seq)
