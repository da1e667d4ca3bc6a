WITH parsed AS (
    SELECT seq, raw, line.timestamp AS time, line.type AS outer_type, line.payload AS p,
        CASE WHEN outer_type IN ('event_msg', 'response_item') THEN coalesce(line.payload.type, outer_type)
            ELSE coalesce(outer_type, 'session_meta')
        END AS type
    FROM (
        SELECT seq, raw, json_transform(
            CASE WHEN contains(raw, '"payload"') THEN raw ELSE json_merge_patch(raw, json_object('payload', raw::JSON)) END,
            '{"timestamp": "VARCHAR", "type": "VARCHAR", "payload": {
                "type": "VARCHAR", "role": "VARCHAR", "model": "VARCHAR", "service_tier": "VARCHAR", "turn_id": "VARCHAR",
                "started_at": "VARCHAR", "name": "VARCHAR", "call_id": "VARCHAR", "arguments": "VARCHAR", "input": "VARCHAR",
                "action": "VARCHAR", "output": "VARCHAR", "success": "BOOLEAN", "error_type": "VARCHAR", "message": "VARCHAR",
                "error": "VARCHAR", "item": {"type": "VARCHAR"}, "forked_from_id": "VARCHAR",
                "info": {"total_token_usage": "VARCHAR", "last_token_usage": "VARCHAR"}
            }}'
        ) AS line
        FROM new_records
    )
),

sorted AS (
    SELECT *,
        CASE
            WHEN type = 'session_meta' THEN 'object'
            WHEN type = 'token_count' AND coalesce(p.info.total_token_usage, p.info.last_token_usage) IS NOT NULL
                THEN 'model_end'
            -- Each message is there twice, as an event and as an item. The user's items also hold what the client adds.
            WHEN type = 'user_message' OR type = 'item_completed' AND p.item.type = 'UserMessage'
                OR outer_type = 'message' AND p.role = 'user' THEN 'message'
            WHEN type = 'message' AND p.role = 'assistant' THEN 'reply'
            WHEN type = 'reasoning' THEN 'thinking'
            WHEN outer_type <> 'event_msg' AND ends_with(type, '_call') THEN 'tool_use'
            WHEN outer_type <> 'event_msg' AND ends_with(type, '_output') THEN 'tool_result'
            WHEN type IN ('error', 'stream_error') THEN 'error'
            ELSE 'status'
        END AS kind,
        json_transform(p.info.total_token_usage, '{
            "input_tokens": "VARCHAR", "cached_input_tokens": "VARCHAR", "cache_write_input_tokens": "VARCHAR",
            "output_tokens": "VARCHAR"
        }') AS total,
        CASE WHEN kind = 'tool_result' THEN coalesce(NOT p.success, regexp_matches(p.output, '$failed'), false)
            ELSE kind = 'error'
        END AS is_error
    FROM parsed
)

SELECT
    seq,
    NULL::VARCHAR AS node_key,
    as_time(time) AS occurred_at,
    type,
    kind,
    is_error,
    CASE WHEN kind = 'tool_use' THEN coalesce(p.name, regexp_replace(type, '_call$', '')) END AS name,
    CASE WHEN kind = 'object' THEN p.forked_from_id END AS ref,
    -- A running total stands for the call that reached it, in a thread and in its forks.
    CASE WHEN kind = 'model_end' AND total IS NOT NULL THEN hash(total) END AS call_id,
    CASE WHEN kind = 'model_end' THEN p.info.last_token_usage END AS usage,
    CASE WHEN kind = 'status' AND type NOT IN ('message', 'turn_context', 'compacted', 'item_completed')
        AND NOT regexp_matches(type, '_(end|begin)$|goal') THEN stray_count(raw, NULL::VARCHAR)
    END AS unread,
    CASE WHEN kind = 'message' THEN left(coalesce(p.message, raw ->> '$.payload.item.content[0].text'), 200) END AS prompt,
    (CASE
        WHEN kind = 'object' THEN json_object(
            'id', raw ->> '$.payload.id', 'copy_of', p.forked_from_id, 'created_at', epoch(as_time(raw ->> '$.payload.timestamp')),
            'version', raw ->> '$.payload.cli_version', 'provider', raw ->> '$.payload.model_provider',
            'cwd', raw ->> '$.payload.cwd', 'branch', raw ->> '$.payload.git.branch',
            'repository', regexp_extract(raw ->> '$.payload.git.repository_url', '$remote', 1),
            'parent', coalesce(raw ->> '$.payload.source.subagent.thread_spawn.parent_thread_id', raw ->> '$.payload.parent_thread_id'),
            'role', coalesce(raw ->> '$.payload.agent_role', raw ->> '$.payload.agent_nickname')
        )
        WHEN kind = 'model_end' THEN json_object('total', CASE WHEN total IS NOT NULL THEN [
            as_count(total.input_tokens), as_count(total.output_tokens), as_count(coalesce(total.cached_input_tokens, '0')),
            as_count(coalesce(total.cache_write_input_tokens, '0'))
        ] END)
        WHEN kind = 'tool_use' THEN json_object('id', p.call_id, 'name', name, 'input', hash(coalesce(p.arguments, p.input, p.action)))
        WHEN kind = 'tool_result' THEN result_detail(p.call_id, regexp_replace(p.output, '$timing', ''), is_error, p.error_type)
        WHEN kind = 'error' OR type = 'task_complete' THEN json_object(
            'error', left(coalesce(p.message, try(p.error ->> 'message'), p.error), 2000)
        )
        WHEN type IN ('turn_context', 'task_started') THEN json_object(
            'model', p.model, 'service_tier', p.service_tier, 'turn_id', p.turn_id, 'started_at', epoch(as_time(p.started_at))
        )
        WHEN type = 'compacted' THEN json_object('is_counted', coalesce(p.message, '') <> '')
        WHEN kind <> 'status' OR type = 'turn_aborted' THEN json_object('kind', kind)
    END)::VARCHAR AS detail,
    time_fault('timestamp', time) AS fault
FROM sorted
