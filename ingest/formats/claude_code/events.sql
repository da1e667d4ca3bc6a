WITH parsed AS (
    SELECT
        *,
        json_transform(raw, '{
            "type": "VARCHAR", "subtype": "VARCHAR", "timestamp": "VARCHAR", "parentUuid": "VARCHAR", "uuid": "VARCHAR",
            "agentId": "VARCHAR", "isSidechain": "BOOLEAN", "parent_tool_use_id": "VARCHAR", "requestId": "VARCHAR",
            "request_id": "VARCHAR", "isApiErrorMessage": "BOOLEAN", "isMeta": "BOOLEAN", "is_error": "BOOLEAN",
            "isCompactSummary": "BOOLEAN", "cwd": "VARCHAR", "version": "VARCHAR", "error": "VARCHAR",
            "forkedFrom": "VARCHAR", "teamName": "VARCHAR", "agentName": "VARCHAR",
            "fromProgress": "BOOLEAN", "usage": "VARCHAR", "attachment": {"type": "VARCHAR", "hookName": "VARCHAR"},
            "toolUseResult": {"agentId": "VARCHAR", "runId": "VARCHAR", "agent_id": "VARCHAR", "team_name": "VARCHAR"},
            "tool_use_result": {"agentId": "VARCHAR", "runId": "VARCHAR", "agent_id": "VARCHAR"},
            "message": {
                "id": "VARCHAR", "model": "VARCHAR", "stop_reason": "VARCHAR",
                "content": [{
                    "type": "VARCHAR", "id": "VARCHAR", "name": "VARCHAR", "input": "VARCHAR", "tool_use_id": "VARCHAR",
                    "is_error": "BOOLEAN", "content": "VARCHAR", "error_type": "VARCHAR"
                }],
                "stop_details": "VARCHAR", "usage": "VARCHAR"
            }
        }') AS e
    FROM new_records
),
opened AS (
    SELECT
        *,
        list_filter(e.message.content, lambda block: block.type IN ('tool_use', 'tool_result')) AS blocks,
        list_filter(blocks, lambda block: block.is_error) AS failed
    FROM parsed
),
sorted AS (
    SELECT
        *,
        starts_with(record_id, 'side:') AS is_side,
        e.type = 'assistant' AND e.message.model IS DISTINCT FROM '<synthetic>' AS is_call,
        coalesce(nullif(e.requestId, ''), nullif(e.request_id, '')) AS request,
        coalesce(nullif(e.message.id, ''), request) AS call_name,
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
            WHEN e.type = 'assistant' THEN 'reply'
            WHEN e.type = 'user' THEN 'message'
            WHEN e.type IN ('system', 'result', 'queue-operation') THEN 'status'
            ELSE 'other'
        END AS kind
    FROM opened
)
SELECT
    seq,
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
    CASE
        WHEN starts_with(words, '[Request interrupted') THEN 'interrupted'
        WHEN e.attachment.type = 'deferred_tools_delta' THEN 'tools_loaded'
        -- The client writes the second when it resumes a turn that was cut off.
        WHEN e.attachment.hookName = 'SessionStart:resume' OR e.isMeta AND words ^@ 'Continue from where you left off'
            THEN 'resumed'
        ELSE e.message.stop_reason
    END AS name,
    e.parentUuid AS ref,
    coalesce(kind = 'error' OR e.is_error OR list_bool_or(list_transform(blocks, lambda block: block.is_error)), false)
        AS is_error,
    -- A line with no id of a call has no digest, and its copies are known by their time.
    CASE WHEN is_call THEN md5_number_lower(coalesce(call_name, e.timestamp, record_id)) END AS call_id,
    CASE WHEN is_call AND call_name IS NOT NULL THEN hash(request) END AS digest,
    CASE
        WHEN e.isSidechain THEN NULL
        WHEN e.agentName <> 'team-lead' THEN 'member of ' || e.teamName
        ELSE 'lead of ' || coalesce(e.toolUseResult.team_name, e.teamName)
    END AS link,
    e.forkedFrom IS NOT NULL OR feed IS NOT NULL OR e.fromProgress IS NOT NULL AS is_replay,
    CASE left(e.message.id, 9) WHEN 'msg_bdrk_' THEN 'aws' WHEN 'msg_vrtx_' THEN 'google' END AS provider,
    refusal_in(e.message.stop_reason, e.message.stop_details) AS refusal,
    CASE WHEN is_call THEN e.message.model END AS model,
    list_transform(blocks, lambda block: {
        'id': coalesce(block.tool_use_id, block.id),
        'name': block.name,
        'digest': hash(coalesce(block.input, block.content)),
        'is_error': coalesce(block.is_error, false),
        'size': size_of(block.content)
    }) AS tools,
    CASE WHEN len(failed) = 1 THEN failure(failed[1].error_type, failed[1].content) END AS failure,
    CASE
        WHEN is_call THEN e.message.usage
        WHEN e.type IN ('result', 'cost-state') THEN json_merge_patch(
            coalesce(json_extract(raw, 'usage'), '{}'), as_passes(json_extract(raw, 'modelUsage'), 'model')
        )::VARCHAR
    END AS usage,
    CASE
        WHEN is_call OR is_side OR e.type IN ('result', 'cost-state') THEN NULL
        -- These tell of a context's size in many ways, and a tool's result may hold any count.
        WHEN e.type IN ('user', 'assistant', 'attachment') THEN spent_count(coalesce(e.message.usage, e.usage))
        WHEN e.type = 'system' THEN spent_count(raw)
        ELSE stray_count(raw, NULL::VARCHAR)
    END AS unread,
    -- The client puts blocks of its own, such as <ide_selection>, beside what was typed.
    CASE WHEN kind = 'message' THEN left(list_filter(
        CASE WHEN e.message.content IS NULL THEN [words] ELSE raw ->> '$.message.content[*].text' END,
        lambda part: NOT regexp_matches(part, '^\s*(<[a-z]+[-_]|\[Request interrupted|$)')
    )[1], 200) END AS prompt,
    -- Only what the reader needs, since these lines can be large.
    CASE
        WHEN is_side OR kind = 'error' OR e.type IN ('result', 'ai-title', 'custom-title', 'cost-state')
            OR e.subtype IN ('init', 'compact_boundary', 'task_started', 'task_updated', 'task_notification')
            THEN json_merge_patch(raw, '{"result": null, "script": null, "logs": null, "prompt": null}')::VARCHAR
        WHEN e.type = 'queue-operation' AND contains(raw, '<task-notification>')
            THEN json_object('notice', left(raw ->> 'content', 2000))::VARCHAR
        WHEN starts_with(words, '<task-notification>') THEN json_object('notice', words)::VARCHAR
        WHEN starts_with(words, '[Request interrupted') THEN '{"interrupted": true}'
        WHEN e.subtype IN ('turn_duration', 'stop_hook_summary') THEN '{}'
        WHEN coalesce(
            e.toolUseResult.agentId, e.toolUseResult.runId, e.toolUseResult.agent_id,
            e.tool_use_result.agentId, e.tool_use_result.runId, e.tool_use_result.agent_id
        ) IS NOT NULL THEN json_object(
                'answers', blocks[1].tool_use_id,
                'launched', json_merge_patch(
                    coalesce(raw -> 'toolUseResult', raw -> 'tool_use_result'), '{"content": null, "prompt": null}'
                )
            )::VARCHAR
        WHEN is_call AND (
            e.fromProgress OR has_passes(e.message.usage) OR refusal IS NOT NULL OR contains(raw, '"fallback"')
            OR list_has_any(list_transform(blocks, lambda block: block.name), ['Agent', 'Task', 'Workflow'])
        ) THEN json_object(
                'message_id', e.message.id,
                'spawned_by', CASE WHEN e.fromProgress THEN coalesce(e.parent_tool_use_id, '') END,
                'stop_details', raw -> '$.message.stop_details',
                'fallbacks', list_filter(json_extract(raw, '$.message.content[*]'),
                    lambda block: (block ->> 'type') = 'fallback'),
                'advisorModel', raw -> 'advisorModel',
                'consults', list_transform(e.message.content, lambda block: concat(block.type, ' ', block.name)),
                'spawns', list_transform(blocks, lambda block: {
                    'id': block.id,
                    'tool': block.name,
                    'name': try(block.input ->> 'name'),
                    'prompt': md5(left(try(block.input ->> 'prompt'), 2000)),
                    'description': try(block.input ->> 'description'),
                    'type': try(block.input ->> 'subagent_type')
                })
            )::VARCHAR
        WHEN e.fromProgress THEN json_object('spawned_by', coalesce(e.parent_tool_use_id, ''))::VARCHAR
        WHEN e.type = 'user' AND e.parentUuid IS NULL THEN json_object(
            'cwd', e.cwd, 'version', e.version, 'prompt', md5(words), 'team', e.teamName, 'member', e.agentName
        )::VARCHAR
    END AS detail,
    time_fault('timestamp', e.timestamp) AS fault
FROM sorted
