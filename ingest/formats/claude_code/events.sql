WITH parsed AS (
    SELECT
        *,
        json_transform(raw, '{
            "type": "VARCHAR", "subtype": "VARCHAR", "timestamp": "VARCHAR", "parentUuid": "VARCHAR", "uuid": "VARCHAR",
            "agentId": "VARCHAR", "isSidechain": "BOOLEAN", "parent_tool_use_id": "VARCHAR", "requestId": "VARCHAR",
            "request_id": "VARCHAR", "isApiErrorMessage": "BOOLEAN", "isMeta": "BOOLEAN", "is_error": "BOOLEAN",
            "isCompactSummary": "BOOLEAN", "cwd": "VARCHAR", "version": "VARCHAR", "error": "VARCHAR",
            "toolUseResult": {"agentId": "VARCHAR", "runId": "VARCHAR"},
            "tool_use_result": {"agentId": "VARCHAR", "runId": "VARCHAR"},
            "message": {
                "id": "VARCHAR", "model": "VARCHAR", "stop_reason": "VARCHAR",
                "content": [{
                    "type": "VARCHAR", "id": "VARCHAR", "name": "VARCHAR", "input": "VARCHAR", "tool_use_id": "VARCHAR",
                    "is_error": "BOOLEAN", "content": "VARCHAR"
                }],
                "usage": {
                    "input_tokens": "VARCHAR", "output_tokens": "VARCHAR", "cache_read_input_tokens": "VARCHAR",
                    "cache_creation_input_tokens": "VARCHAR", "speed": "VARCHAR", "inference_geo": "VARCHAR",
                    "cache_creation": {"ephemeral_5m_input_tokens": "VARCHAR", "ephemeral_1h_input_tokens": "VARCHAR"},
                    "server_tool_use": {"web_search_requests": "VARCHAR"}, "iterations": [{"type": "VARCHAR"}]
                }
            }
        }') AS e
    FROM work_records
),
opened AS (
    SELECT
        *,
        e.message.usage AS u,
        list_filter(e.message.content, lambda block: block.type IN ('tool_use', 'tool_result')) AS blocks
    FROM parsed
),
sorted AS (
    SELECT
        *,
        starts_with(record_id, 'side:') AS is_side,
        e.type = 'assistant' AND e.message.model IS DISTINCT FROM '<synthetic>' AS is_call,
        is_call AND coalesce(u.input_tokens, u.output_tokens) IS NOT NULL AS has_usage,
        CASE WHEN e.type = 'user' AND coalesce(len(blocks), 0) = 0
            THEN left(coalesce(raw ->> '$.message.content[0].text', raw ->> '$.message.content'), 2000)
        END AS words,
        CASE
            WHEN is_side OR e.type IN ('attachment', 'ai-title', 'custom-title', 'cost-state') THEN 'object'
            WHEN e.isApiErrorMessage OR e.subtype = 'api_error' OR e.type = 'assistant' AND e.error IS NOT NULL
                THEN 'error'
            WHEN len(blocks) > 0 THEN blocks[1].type
            WHEN e.message.content[-1].type IN ('thinking', 'redacted_thinking') THEN 'thinking'
            -- What a slash command prints, and the summary after a compaction, are no prompts.
            WHEN e.isMeta OR e.isCompactSummary OR regexp_matches(words, '^<(local-)?command-') THEN 'other'
            WHEN e.type IN ('user', 'assistant') THEN 'message'
            WHEN e.type IN ('system', 'result', 'queue-operation') THEN 'status'
            ELSE 'other'
        END AS kind
    FROM opened
)
SELECT
    seq,
    trace_id,
    record_id AS event_id,
    feed,
    CASE WHEN is_side THEN 'root' ELSE coalesce(
        nullif(regexp_extract(feed, 'agent-([^/.]+)[^/]*$', 1), ''),
        CASE WHEN e.isSidechain IS NOT false THEN nullif(e.agentId, '') END,
        'spawned-by:' || e.parent_tool_use_id,
        CASE WHEN e.isSidechain THEN 'sidechain' ELSE 'main' END
    ) END AS node_key,
    as_time(e.timestamp) AS occurred_at,
    CASE WHEN is_side THEN 'side' ELSE concat_ws('.', e.type, CASE WHEN e.type = 'system' THEN e.subtype END) END
        AS type,
    kind,
    CASE WHEN starts_with(words, '[Request interrupted') THEN 'interrupted' ELSE e.message.stop_reason END AS name,
    e.parentUuid AS ref,
    coalesce(kind = 'error' OR e.is_error OR list_bool_or(list_transform(blocks, lambda block: block.is_error)), false)
        AS is_error,
    CASE WHEN is_call THEN coalesce(e.message.id, e.requestId, e.request_id, e.uuid, record_id) END AS call_id,
    CASE WHEN is_call THEN e.message.model END AS model,
    list_transform(blocks, lambda block: {
        'id': coalesce(block.tool_use_id, block.id),
        'name': block.name,
        'digest': hash(coalesce(block.input, block.content)),
        'is_error': coalesce(block.is_error, false)
    }) AS tools,
    CASE WHEN has_usage THEN count_or_zero(u.input_tokens) END AS input_tokens,
    CASE WHEN has_usage THEN count_or_zero(u.output_tokens) END AS output_tokens,
    CASE WHEN has_usage THEN count_or_zero(u.cache_read_input_tokens) END AS cache_read_tokens,
    CASE WHEN has_usage THEN as_count(u.cache_creation.ephemeral_1h_input_tokens) END AS cache_write_1h_tokens,
    CASE WHEN has_usage AND count_or_zero(u.cache_creation_input_tokens) IS NOT NULL THEN greatest(
        count_or_zero(u.cache_creation_input_tokens),
        coalesce(as_count(u.cache_creation.ephemeral_5m_input_tokens), 0) + coalesce(cache_write_1h_tokens, 0)
    ) END AS cache_write_tokens,
    as_count(u.server_tool_use.web_search_requests) AS web_searches,
    u.speed,
    u.inference_geo AS geo,
    is_call AND (len(u.iterations) > 1 OR u.iterations[1].type <> 'message') AS has_passes,
    -- Only what the reader needs, since these lines can be large.
    CASE
        WHEN is_side OR kind = 'error' OR e.type IN ('result', 'ai-title', 'custom-title', 'cost-state')
            OR e.subtype IN ('init', 'compact_boundary', 'task_started', 'task_updated', 'task_notification')
            THEN json_merge_patch(raw, '{"result": null, "script": null, "logs": null, "prompt": null}')::VARCHAR
        WHEN e.type = 'queue-operation' AND contains(raw, '<task-notification>')
            THEN json_object('notice', left(raw ->> 'content', 2000))::VARCHAR
        WHEN starts_with(words, '<task-notification>') THEN json_object('notice', words)::VARCHAR
        WHEN starts_with(words, '[Request interrupted') THEN '{"interrupted": true}'
        WHEN coalesce(
            e.toolUseResult.agentId, e.toolUseResult.runId, e.tool_use_result.agentId, e.tool_use_result.runId
        ) IS NOT NULL THEN json_object(
                'answers', blocks[1].tool_use_id,
                'launched', json_merge_patch(
                    coalesce(raw -> 'toolUseResult', raw -> 'tool_use_result'), '{"content": null, "prompt": null}'
                )
            )::VARCHAR
        WHEN has_passes OR list_has_any(list_transform(blocks, lambda block: block.name), ['Agent', 'Task', 'Workflow'])
            THEN json_object(
                'usage', raw -> '$.message.usage',
                'advisorModel', raw -> 'advisorModel',
                'consults', list_transform(e.message.content, lambda block: concat(block.type, ' ', block.name)),
                'spawns', list_transform(blocks, lambda block: {
                    'id': block.id,
                    'description': try(block.input ->> 'description'),
                    'type': try(block.input ->> 'subagent_type')
                })
            )::VARCHAR
        WHEN e.type = 'user' AND e.parentUuid IS NULL AND e.cwd IS NOT NULL
            THEN json_object('cwd', e.cwd, 'version', e.version)::VARCHAR
    END AS detail,
    coalesce(time_fault('timestamp', e.timestamp), CASE WHEN is_call THEN usage_fault(u) END) AS fault
FROM sorted
