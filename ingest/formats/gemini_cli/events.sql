WITH parsed AS (
    SELECT seq, raw, json_transform(raw, '{
        "id": "VARCHAR", "timestamp": "VARCHAR", "startTime": "VARCHAR", "projectHash": "VARCHAR", "type": "VARCHAR",
        "content": "VARCHAR", "model": "VARCHAR", "tokens": "VARCHAR", "isRepeated": "BOOLEAN", "cwd": "VARCHAR",
        "toolCalls": [{
            "id": "VARCHAR", "name": "VARCHAR", "args": "VARCHAR", "status": "VARCHAR", "timestamp": "VARCHAR",
            "result": [{"functionResponse": {"response": {"output": "VARCHAR", "error": "VARCHAR"}}}]
        }]
    }') AS e
    FROM new_records
),

sorted AS (
    SELECT *,
        CASE
            WHEN e.projectHash IS NOT NULL THEN 'object'
            -- A compaction writes the history anew, under new ids and with no tokens.
            WHEN e.isRepeated AND e.tokens IS NULL THEN 'status'
            WHEN e.type = 'gemini' THEN 'model_end'
            WHEN e.type = 'user' AND NOT contains(e.content, '"functionResponse":') THEN 'message'
            WHEN e.type = 'error' THEN 'error'
            ELSE 'status'
        END AS kind,
        coalesce(e.timestamp, e.startTime) AS time
    FROM parsed
)

SELECT
    seq,
    NULL::VARCHAR AS node_key,
    as_time(time) AS occurred_at,
    coalesce(e.type, CASE WHEN kind = 'object' THEN 'header' ELSE 'rewind' END) AS type,
    kind,
    kind = 'error' AS is_error,
    CASE WHEN kind = 'model_end' THEN hash(e.id, time) END AS call_id,
    -- These are the API's own counts under shorter names.
    CASE WHEN e.tokens ^@ '{' THEN e.tokens
        .replace('"input":', '"promptTokenCount":').replace('"output":', '"candidatesTokenCount":')
        .replace('"cached":', '"cachedContentTokenCount":').replace('"thoughts":', '"thoughtsTokenCount":')
        .replace('"tool":', '"toolUsePromptTokenCount":').replace('"total":', '"totalTokenCount":')
    END AS usage,
    CASE WHEN kind <> 'model_end' AND e.tokens ^@ '{' THEN 'tokens' END AS unread,
    CASE WHEN kind = 'message' THEN left(coalesce(raw ->> '$.content[0].text', e.content), 200) END AS prompt,
    json_object(
        'kind', kind, 'model', e.model, 'cwd', e.cwd,
        'words', CASE WHEN e.type IN ('error', 'info') THEN left(e.content, 2000) END,
        'has_reply', coalesce(e.content NOT IN ('', '[]'), false),
        'tools', list_transform(e.toolCalls, lambda tool: json_object(
            'id', tool.id, 'name', tool.name, 'input', hash(tool.args), 'status', tool.status, 'ended_at', tool.timestamp,
            'result', result_detail(
                tool.id, coalesce(tool.result[1].functionResponse.response.error, tool.result[1].functionResponse.response.output),
                tool.status = 'error', NULL
            )
        ))
    )::VARCHAR AS detail,
    time_fault('timestamp', time) AS fault
FROM sorted
