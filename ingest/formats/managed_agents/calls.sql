-- A model call is its end event, which carries the usage. Its start only says how long it took.
INSERT INTO batch_usage BY NAME
WITH starts AS (
    SELECT trace_id, event_id AS ref, occurred_at AS started_at FROM managed_agents_events WHERE kind = 'model_start'
),

-- Only the idle that follows a call says that it was refused.
refusals AS (
    SELECT last_call AS seq, any_value(refusal) AS refused
    FROM (
        SELECT refusal, last_value(CASE WHEN refusal IS NULL THEN seq END IGNORE NULLS) OVER (
            PARTITION BY trace_id, replace(node_key, 'root', '@primary') ORDER BY occurred_at, refusal IS NOT NULL, seq
        ) AS last_call
        FROM managed_agents_events
        WHERE occurred_at IS NOT NULL AND (refusal IS NOT NULL OR kind = 'model_end' AND usage.output_tokens = 0)
    )
    WHERE refusal IS NOT NULL
    GROUP BY ALL
),

ends AS (
    SELECT *, date_diff('microsecond', started_at, occurred_at) / 1000 AS elapsed_ms
    FROM (FROM managed_agents_events WHERE kind = 'model_end')
    LEFT JOIN starts USING (trace_id, ref)
    LEFT JOIN refusals USING (seq)
)

SELECT
    trace_id,
    node_key AS node_id,
    seq,
    true AS is_call,
    1 AS calls,
    coalesce(started_at, occurred_at) AS started_at,
    occurred_at AS spent_at,
    -- Some recordings stamp both ends at once.
    CASE WHEN elapsed_ms >= 1 THEN elapsed_ms END AS duration_ms,
    is_error,
    usage.input_tokens,
    usage.output_tokens,
    usage.cache_read_tokens,
    usage.cache_write_tokens,
    usage.cache_write_1h_tokens,
    usage.speed,
    refused AS refusal,
    is_error OR NOT usage.has_unread
        AND usage.input_tokens + usage.output_tokens + usage.cache_read_tokens + usage.cache_write_tokens IS NOT NULL
        AS is_final,
    CASE
        WHEN started_at IS NULL THEN 'no_start'
        WHEN elapsed_ms < 1 THEN 'no_latency'
    END AS note
FROM ends;

INSERT INTO batch_marks BY NAME
SELECT trace_id, node_key AS node_id, 'open_call' AS kind, occurred_at AS started_at, seq
FROM (FROM managed_agents_events WHERE kind = 'model_start')
ANTI JOIN (SELECT trace_id, ref AS event_id FROM managed_agents_events WHERE kind = 'model_end') USING (trace_id, event_id);

INSERT INTO batch_tool_calls BY NAME
WITH uses AS (FROM managed_agents_events WHERE kind = 'tool_use'),

-- A child's request for the client is copied to the session feed, perhaps under another id.
copies AS (
    SELECT copy.trace_id, copy.event_id, min(own.event_id) AS own_id
    FROM (FROM uses WHERE feed IS NULL AND node_key <> '@primary') AS copy
    JOIN (FROM uses WHERE feed IS NOT NULL) AS own USING (trace_id, node_key, name, digest)
    WHERE abs(date_diff('millisecond', copy.occurred_at, own.occurred_at)) < 1000
    GROUP BY ALL
),

-- The client's answer can be on both feeds too, so answers are grouped by what they answer.
answers AS (
    SELECT
        answer.trace_id,
        coalesce(copies.own_id, answer.ref) AS event_id,
        min(seq) FILTER (kind = 'tool_result') AS result_seq,
        min(occurred_at) FILTER (kind = 'tool_result') AS ended_at,
        bool_or(is_error) FILTER (kind = 'tool_result') AS has_failed,
        min(digest) AS result_digest,
        min(size) AS result_size,
        min(failure) AS failure,
        bool_or(type IN ('user.tool_result', 'user.custom_tool_result')) AS is_from_client,
        min(occurred_at) FILTER (kind = 'confirmation') AS confirmed_at,
        bool_or(name = 'deny') AS is_denied
    FROM managed_agents_events AS answer
    LEFT JOIN copies ON copies.trace_id = answer.trace_id AND copies.event_id = answer.ref
    WHERE kind IN ('tool_result', 'confirmation')
    GROUP BY ALL
)

SELECT
    trace_id,
    node_key AS node_id,
    seq,
    result_seq,
    name,
    occurred_at AS started_at,
    coalesce(answers.ended_at, CASE WHEN is_denied THEN confirmed_at END) AS ended_at,
    CASE WHEN is_denied OR ref = 'deny' THEN true ELSE has_failed END AS is_error,
    digest AS input_digest,
    result_digest,
    result_size,
    CASE WHEN is_denied OR ref = 'deny' THEN 'rejected' ELSE answers.failure.error_type END AS error_type,
    answers.failure.error_message AS error_message,
    CASE
        WHEN ref = 'ask' OR confirmed_at IS NOT NULL THEN 'person'
        WHEN type = 'agent.custom_tool_use' OR is_from_client THEN 'client'
    END AS waits_for,
    CASE WHEN waits_for IS NOT NULL THEN coalesce(confirmed_at, answers.ended_at) END AS wait_ended_at,
    CASE
        WHEN is_denied OR ref = 'deny' THEN 'denied'
        WHEN result_seq IS NULL THEN 'no_result'
    END AS note
FROM uses
ANTI JOIN copies USING (trace_id, event_id)
LEFT JOIN answers USING (trace_id, event_id);
