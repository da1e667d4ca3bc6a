-- Calls that wrote tokens which the call before them had in its cache, with what happened between the two.
WITH calls AS (
    SELECT
        call_id, trace_id, node_id, seq, spent_at, usd, context_tokens, cache_read_tokens,
        cache_write_tokens, cache_write_usd, read_rate,
        -- A call with several passes counts its context more than once.
        lag(least(cache_read_tokens + cache_write_tokens, context_tokens)) OVER earlier AS was_cached,
        lag(model) OVER earlier IS NOT DISTINCT FROM model AS is_same_model,
        coalesce(lag(started_at) OVER earlier, lag(spent_at) OVER earlier) AS earlier_at,
        greatest(date_diff('millisecond', lag(spent_at) OVER earlier, started_at), 0) AS gap_ms,
        -- A cache entry's life begins anew at the start of each request that uses it.
        date_diff('millisecond', earlier_at, started_at) AS idle_ms,
        2 * lag(cache_write_1h_tokens) OVER earlier > lag(cache_write_tokens) OVER earlier AS was_long_lived,
        least(cache_write_tokens, was_cached - cache_read_tokens) AS rewritten
    FROM priced_usage
    WHERE is_call AND context_tokens > 0 AND category = 'agent' AND item IS NULL
        AND cache_read_tokens + cache_write_tokens IS NOT NULL
    WINDOW earlier AS (PARTITION BY trace_id, node_id ORDER BY spent_at, seq)
),
-- A context that shrank was compacted, and what is written then is new.
rewrites AS (FROM calls WHERE was_cached IS NOT NULL AND rewritten >= ?::INTEGER AND context_tokens >= 0.9 * was_cached),
signs AS (
    SELECT trace_id, coalesce(node_id, node_key) AS node_id, occurred_at AS moment, name AS sign
    FROM (FROM batch_events WHERE name IN ('resumed', 'tools_loaded')) LEFT JOIN _placements USING (trace_id, node_key)
    UNION ALL
    SELECT trace_id, node_id, started_at, 'tools_loaded' FROM _tool_calls WHERE lower(name) LIKE 'tool%search%'
),
seen AS (
    SELECT call_id, bool_or(sign = 'resumed') AS is_resumed, bool_or(sign = 'tools_loaded') AS has_new_tools
    FROM signs JOIN rewrites USING (trace_id, node_id) WHERE moment > earlier_at AND moment <= spent_at GROUP BY call_id
)
SELECT *, (rewritten * (cache_write_usd / cache_write_tokens - read_rate))::DECIMAL(38, 12) AS part_usd
FROM rewrites LEFT JOIN seen USING (call_id)
ORDER BY spent_at, seq
