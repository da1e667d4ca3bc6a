WITH parsed AS (
    SELECT
        *,
        json_transform(raw, '{
            "type": "VARCHAR", "processed_at": "VARCHAR", "name": "VARCHAR", "is_error": "BOOLEAN",
            "session_thread_id": "VARCHAR", "model_request_start_id": "VARCHAR", "tool_use_id": "VARCHAR",
            "mcp_tool_use_id": "VARCHAR", "custom_tool_use_id": "VARCHAR", "mcp_server_name": "VARCHAR",
            "evaluated_permission": "VARCHAR", "input": "VARCHAR", "content": "VARCHAR",
            "model_usage": "VARCHAR", "usage": "VARCHAR"
        }') AS e
    FROM new_records
),

sorted AS (
    SELECT
        *,
        CASE
            WHEN e.type = 'span.model_request_start' THEN 'model_start'
            WHEN e.type = 'span.model_request_end' THEN 'model_end'
            WHEN e.type IN ('agent.tool_use', 'agent.mcp_tool_use', 'agent.custom_tool_use') THEN 'tool_use'
            WHEN e.type IN (
                'agent.tool_result', 'agent.mcp_tool_result', 'user.tool_result', 'user.custom_tool_result'
            ) THEN 'tool_result'
            WHEN e.type = 'agent.thinking' THEN 'thinking'
            WHEN e.type = 'agent.message' THEN 'reply'
            WHEN e.type IN ('user.message', 'system.message')
                OR starts_with(e.type, 'agent.thread_message_') THEN 'message'
            WHEN e.type = 'user.tool_confirmation' THEN 'confirmation'
            WHEN e.type IN ('session', 'session_thread') THEN 'object'
            WHEN e.type IN ('session.error', 'workflow_run.error') THEN 'error'
            WHEN starts_with(e.type, 'span.outcome_evaluation_') OR e.type = 'user.define_outcome' THEN 'gate'
            WHEN starts_with(e.type, 'session.') OR starts_with(e.type, 'workflow_run.')
                OR e.type IN ('user.interrupt', 'agent.thread_context_compacted') THEN 'status'
            ELSE 'other'
        END AS kind
    FROM parsed
)

SELECT
    seq,
    CASE
        WHEN e.session_thread_id <> '' THEN e.session_thread_id
        WHEN kind = 'gate' THEN 'grader:' || coalesce(nullif(raw ->> 'outcome_id', ''), 'outcome')
        WHEN starts_with(e.type, 'workflow_run.') THEN coalesce(nullif(raw ->> 'workflow_run_id', ''), 'root')
        WHEN kind = 'object' OR kind = 'status' AND starts_with(e.type, 'session.') THEN 'root'
    END AS node_key,
    as_time(e.processed_at) AS occurred_at,
    e.type,
    kind,
    CASE
        WHEN kind = 'tool_use' THEN concat_ws('.', e.mcp_server_name, e.name)
        WHEN kind = 'confirmation' THEN raw ->> 'result'
    END AS name,
    CASE
        WHEN kind = 'tool_use' THEN e.evaluated_permission
        ELSE coalesce(e.model_request_start_id, e.tool_use_id, e.mcp_tool_use_id, e.custom_tool_use_id)
    END AS ref,
    kind = 'error' OR coalesce(e.is_error, false) AS is_error,
    CASE kind WHEN 'tool_use' THEN hash(e.input) WHEN 'tool_result' THEN hash(e.content) END AS digest,
    CASE WHEN kind = 'tool_result' THEN size_of(e.content) END AS size,
    CASE WHEN kind = 'tool_result' AND e.is_error THEN failure(raw ->> 'error_type', e.content) END AS failure,
    CASE WHEN kind IN ('object', 'status', 'gate') THEN raw ->> 'usage' ELSE e.model_usage END AS usage,
    CASE
        WHEN kind = 'object' OR e.type IN ('session.usage', 'session.updated', 'span.outcome_evaluation_end') THEN NULL
        WHEN kind IN ('other', 'status') THEN stray_count(raw, NULL::VARCHAR)
        -- The rest hold a tool's or a person's own data, so only their usage is searched.
        WHEN e.usage IS NOT NULL OR e.model_usage IS NOT NULL AND kind <> 'model_end'
            THEN stray_count(coalesce(e.usage, e.model_usage), CASE WHEN kind = 'model_end' THEN e.model_usage END)
    END AS unread,
    CASE WHEN ends_with(e.type, 'status_idle')
        THEN refusal_in(raw ->> '$.stop_reason.type', raw ->> 'stop_details')
    END AS refusal,
    -- What a child receives from the primary names no sender.
    CASE WHEN e.type = 'user.message'
        OR e.type = 'agent.thread_message_received' AND (raw ->> 'from_agent_name') IS NULL
        THEN left((raw ->> '$.content[*].text')[1], 200)
    END AS prompt,
    CASE
        WHEN kind IN ('object', 'status', 'gate', 'error') THEN raw
        WHEN e.type = 'user.message' THEN '{}'
        WHEN starts_with(e.type, 'agent.thread_message_') THEN json_merge_patch(raw, '{"content": null}')::VARCHAR
    END AS detail,
    coalesce(
        time_fault('processed_at', e.processed_at),
        CASE WHEN kind <> 'model_end' AND e.model_usage IS NOT NULL
            THEN 'only the usage of span.model_request_end is counted'
        END
    ) AS fault
FROM sorted
