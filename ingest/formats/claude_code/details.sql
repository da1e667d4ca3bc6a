-- What the reader needs to know of the lines that never reach it.

-- Calls of several passes, and where the client reports totals, every call with the files that hold it.
INSERT INTO work_details BY NAME
WITH totalled AS (SELECT trace_id FROM work_events WHERE type IN ('result', 'cost-state')),
calls AS (FROM code_usage WHERE has_passes AND owner IS NULL OR trace_id IN (FROM totalled)),
places AS (
    SELECT trace_id, call_key, list([source, seq::VARCHAR] ORDER BY seq DESC) AS places
    FROM code_lines SEMI JOIN calls USING (trace_id, call_key) GROUP BY ALL
)
SELECT
    calls.trace_id, seq, node_id AS node_key, spent_at AS occurred_at, '@call' AS type, passes,
    {
        'input_tokens': input_tokens, 'output_tokens': output_tokens, 'cache_read_tokens': cache_read_tokens,
        'cache_write_tokens': cache_write_tokens, 'cache_write_1h_tokens': cache_write_1h_tokens,
        'bare_tokens': bare_tokens, 'web_searches': coalesce(web_searches, 0), 'has_audio': false, 'speed': speed,
        'geo': geo, 'service_tier': service_tier
    } AS usage,
    json_merge_patch(coalesce(detail, '{}'), json_object(
        'model', model, 'provider', provider, 'refusal', refusal, 'began_at', started_at, 'ms', duration_ms,
        'is_final', is_final, 'is_copy', owner IS NOT NULL, 'call_id', call_id, 'places', places,
        'is_shared', call_key IN (SELECT call_key FROM code_elsewhere)
    ))::VARCHAR AS detail
FROM calls JOIN places USING (trace_id, call_key) JOIN (SELECT seq, passes, detail FROM work_events) USING (seq);

-- The totals of a session that this one copied calls from, each with the call that it follows.
INSERT INTO work_details BY NAME
SELECT copier AS trace_id, seq, 'root' AS node_key, '@inherited' AS type, passes,
    json_object('after', after_id)::VARCHAR AS detail
FROM (
    SELECT trace_id, seq, type, passes,
        last_value(CASE WHEN node_key = 'main' THEN call_id END IGNORE NULLS)
            OVER (PARTITION BY trace_id, source ORDER BY seq) AS after_id
    FROM _events
    WHERE trace_id IN (SELECT owner FROM code_calls) AND (call_id IS NOT NULL OR type IN ('result', 'cost-state'))
) AS line
JOIN (SELECT DISTINCT trace_id AS copier, owner FROM code_calls) ON owner = line.trace_id
WHERE type IN ('result', 'cost-state');

-- How each thread stands, the totals with their times, agents that could not be started, and what counts elsewhere.
INSERT INTO work_details BY NAME
SELECT trace_id, node_key, max(seq) AS seq, max(feed) AS feed, max(occurred_at) AS occurred_at, '@last' AS type,
    arg_max(
        json_object('kind', kind, 'stop', name, 'seq', seq, 'source', source, 'details', detail -> 'stop_details'),
        (coalesce(occurred_at, filled_at), seq)
    )::VARCHAR AS detail
FROM work_events LEFT JOIN code_times USING (seq)
WHERE type IN ('user', 'assistant') AND kind <> 'other'
GROUP BY trace_id, node_key
UNION ALL BY NAME
SELECT trace_id, seq, source, node_key, coalesce(occurred_at, filled_at) AS occurred_at, '@total' AS type, detail,
    passes
FROM work_events LEFT JOIN code_times USING (seq)
WHERE type IN ('result', 'cost-state')
UNION ALL BY NAME
SELECT trace_id, seq, node_id AS node_key, '@unstarted' AS type, '{}' AS detail
FROM work_tool_calls
WHERE waits_for = 'thread' AND is_error AND date_diff('second', started_at, ended_at) < 2
UNION ALL BY NAME
SELECT trace_id, 0 AS seq, 'root' AS node_key, '@copied' AS type, json_object(
    'calls', count(DISTINCT call_key),
    'spawns', flatten(list(list_transform(tools, lambda tool: tool.id)) FILTER (detail IS NOT NULL))
)::VARCHAR AS detail
FROM (SELECT seq, call_key FROM code_lines SEMI JOIN code_elsewhere USING (trace_id, call_key))
JOIN work_events USING (seq)
GROUP BY trace_id;

UPDATE work_details SET format = 'claude_code' WHERE format IS NULL;
