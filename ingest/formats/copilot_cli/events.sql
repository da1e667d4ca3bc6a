WITH parsed AS (
    SELECT seq, raw, e.*
    FROM (
        SELECT seq, raw, json_transform(raw, '{"type": "VARCHAR", "id": "VARCHAR", "timestamp": "VARCHAR", "agentId": "VARCHAR", "data": {
            "content": "VARCHAR", "model": "VARCHAR", "outputTokens": "VARCHAR", "toolRequests": [{"name": "VARCHAR"}],
            "chunkCount": "INTEGER", "apiCallId": "VARCHAR", "requestId": "VARCHAR", "turnId": "VARCHAR",
            "parentToolCallId": "VARCHAR", "toolCallId": "VARCHAR", "toolName": "VARCHAR", "arguments": "VARCHAR",
            "success": "BOOLEAN", "result": {"content": "VARCHAR"}, "error": "VARCHAR", "message": "VARCHAR",
            "errorType": "VARCHAR", "agentName": "VARCHAR", "totalNanoAiu": "DOUBLE", "compactionTokensUsed": "VARCHAR",
            "modelMetrics": "MAP(VARCHAR, JSON)", "permissionRequest": {"toolCallId": "VARCHAR"}
        }}') AS e
        FROM new_records
    )
),

sorted AS (
    SELECT *, data AS d,
        CASE type
            WHEN 'session.start' THEN 'object'
            WHEN 'user.message' THEN 'message'
            WHEN 'assistant.message' THEN 'model_end'
            WHEN 'assistant.reasoning' THEN 'thinking'
            WHEN 'tool.execution_start' THEN 'tool_use'
            WHEN 'tool.execution_complete' THEN 'tool_result'
            WHEN 'session.error' THEN 'error'
            ELSE 'status'
        END AS kind,
        left(coalesce(try(data.error ->> 'message'), data.error, data.message), 2000) AS failure,
        -- Input holds both cache counts, and output holds the reasoning.
        '{"has_cache_inside": true, "reasoningTokens": null, "copilotUsage": null, "duration": null}' AS reading
    FROM parsed
)

SELECT
    seq,
    coalesce(agentId, CASE WHEN type ^@ 'subagent.' AND type <> 'subagent.selected' THEN d.toolCallId END, d.parentToolCallId)
        AS node_key,
    as_time(timestamp) AS occurred_at,
    type,
    kind,
    kind = 'error' OR kind = 'tool_result' AND d.success IS false AS is_error,
    d.toolName AS name,
    CASE WHEN type IN ('session.compaction_complete', 'session.shutdown') OR kind = 'model_end' THEN hash(id, timestamp) END
        AS call_id,
    CASE
        WHEN kind = 'model_end' AND d.outputTokens IS NOT NULL THEN json_object('output_tokens', d.outputTokens)
        WHEN d.compactionTokensUsed ^@ '{' THEN json_merge_patch(d.compactionTokensUsed, reading)
        WHEN type = 'session.shutdown' AND cardinality(d.modelMetrics) > 0 THEN json_object('iterations', list_transform(
            map_entries(d.modelMetrics),
            lambda each: json_merge_patch(coalesce(each.value -> 'usage', '{}'), reading, json_object('model', each.key))
        ))
    END::VARCHAR AS usage,
    CASE WHEN kind = 'model_end' OR type = 'assistant.usage'
        OR contains(raw, 'putTokens"') AND coalesce(raw ->> '$.data.inputTokens', raw ->> '$.data.outputTokens') IS NOT NULL
        THEN stray_count(json_merge_patch(raw -> 'data', '{"toolRequests": null}')::VARCHAR, usage)
    END AS unread,
    CASE WHEN kind = 'message' THEN left(d.content, 200) END AS prompt,
    CASE
        WHEN kind = 'object' THEN json_object(
            'version', raw ->> '$.data.copilotVersion', 'folder', raw ->> '$.data.context.cwd',
            'repository', raw ->> '$.data.context.repository', 'branch', raw ->> '$.data.context.branch'
        )
        WHEN kind = 'model_end' THEN json_object(
            'model', d.model, 'calls_tools', coalesce(len(d.toolRequests), 0) > 0,
            'request', CASE WHEN d.chunkCount > 1 THEN hash(d.apiCallId, d.requestId, d.turnId) END
        )
        WHEN kind = 'tool_use' THEN json_object('id', d.toolCallId, 'name', d.toolName, 'input', hash(d.arguments))
        WHEN kind = 'tool_result' THEN result_detail(d.toolCallId, coalesce(failure, d.result.content), d.success IS false, NULL)
        WHEN regexp_matches(type, '^(user.message|abort|subagent|permission|session.(error|resume|shutdown|usage|compaction_c))')
        THEN json_object(
            'tool', coalesce(d.toolCallId, d.permissionRequest.toolCallId), 'name', d.agentName, 'error', failure,
            'error_type', d.errorType, 'success', d.success, 'nano_aiu', d.totalNanoAiu,
            'model', try(d.compactionTokensUsed ->> 'model'), 'duration', try(d.compactionTokensUsed ->> 'duration'),
            'requests', list_sum(list_transform(map_values(d.modelMetrics), lambda each: as_count(each ->> '$.requests.count')))
        )
    END::VARCHAR AS detail,
    time_fault('timestamp', timestamp) AS fault
FROM sorted
