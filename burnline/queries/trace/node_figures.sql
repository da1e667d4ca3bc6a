-- Figures for each node, or for each group of nodes.
WITH n AS (FROM nodes WHERE trace_id = $trace),

facts AS (
    SELECT
        node_id, model AS own_model, calls AS model_calls, is_error, input_tokens, output_tokens,
        cache_read_tokens, cache_write_tokens, total_tokens AS tokens, duration_ms AS latency_ms,
        usd + coalesce(search_usd, 0) AS usd, is_lower_bound AS is_short, lacks IS NOT NULL AS lacks_tokens,
        NOT is_call AND coalesce(calls, 0) = 0 AND total_tokens > coalesce(output_tokens, 0) AS lacks_calls
    FROM _rows_of(_usage, $trace)
    UNION ALL BY NAME
    SELECT node_id, 1 AS tool_calls, is_error FROM _rows_of(_tool_calls, $trace)
    UNION ALL BY NAME
    -- A failed model call is counted above, and is usually followed by its error event.
    SELECT node_id, true AS is_error FROM _marks
    WHERE trace_id = $trace AND kind IN ('error', 'retry')
        AND node_id NOT IN (SELECT node_id FROM _rows_of(_usage, $trace) WHERE is_error)
    UNION ALL BY NAME
    SELECT 'root' AS node_id, $grouping = 'model' AS is_charge, usd FROM _charges WHERE trace_id = $trace
    UNION ALL BY NAME
    -- One row for the node itself. Its zeros stand only where its own figures are known.
    SELECT
        node_id, 1 AS nodes, duration_ms AS node_ms, gate_rounds AS node_rounds, 0 * own_calls AS model_calls,
        0 * own_tokens AS tokens, 0 * own_usd AS usd, own_usd IS NULL AS is_short,
        -- A mark that no child explains is the node's own.
        own_tokens IS NULL OR has_unknown_tokens
            AND node_id NOT IN (SELECT parent_id FROM n WHERE has_unknown_tokens AND depth > 0) AS lacks_tokens,
        own_calls IS NULL OR has_unknown_calls
            AND node_id NOT IN (SELECT parent_id FROM n WHERE has_unknown_calls AND depth > 0) AS lacks_calls
    FROM n
)

SELECT
    CASE WHEN $grouping = 'node' THEN node_id WHEN $grouping = 'agent' THEN n.agent
        WHEN is_charge IS NULL THEN coalesce(own_model, n.model)
    END AS group_key,
    coalesce(is_charge, false) AS is_charges,
    arg_min(COLUMNS('^(parent_id|kind|name|calls|total_tokens|cost_usd|is_lower_bound|has_unknown_.*|depth)$'), position),
    sum(nodes) AS nodes,
    sum(model_calls) AS own_calls,
    coalesce(sum(tool_calls), 0) AS tool_calls,
    count(*) FILTER (is_error) AS errors,
    sum(COLUMNS('^(input|output|cache_read|cache_write)_tokens$')),
    sum(tokens) AS own_tokens,
    sum(cache_read_tokens) / nullif(sum(input_tokens + cache_read_tokens + cache_write_tokens), 0) AS cache_hit_rate,
    -- A node's length and its gate's rounds belong to no one model.
    CASE WHEN $grouping = 'model' THEN sum(latency_ms) ELSE sum(node_ms) END AS duration_ms,
    median(latency_ms) AS median_ms,
    quantile_disc(latency_ms, 0.95) AS p95_ms,
    max(latency_ms) AS max_ms,
    max(node_rounds) FILTER ($grouping <> 'model') AS gate_rounds,
    coalesce(bool_or(lacks_tokens), false) AS has_unknown_own_tokens,
    coalesce(bool_or(lacks_calls AND (n.has_unknown_calls OR n.own_calls IS NULL)), false) AS has_unknown_own_calls,
    coalesce(bool_or(is_short), false) AS is_own_lower_bound,
    CASE WHEN sum(usd) <> 0 OR NOT is_own_lower_bound THEN sum(usd) END AS own_usd
FROM facts
JOIN n USING (node_id)
GROUP BY group_key, is_charges
ORDER BY min(position)
