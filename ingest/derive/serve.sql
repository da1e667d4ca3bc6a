-- Each row of usage with its model, category and time, and its cache writes split by lifetime.
CREATE OR REPLACE TEMP TABLE work_serviced AS
WITH periods AS (
    SELECT *, lead(since) OVER (PARTITION BY trace_id, node_id ORDER BY since) AS until FROM work_served
),

served AS (
    SELECT
        usage.* REPLACE (
            coalesce(usage.category, node.category) AS category,
            coalesce(usage.model, node.model) AS model,
            coalesce(usage.speed, node.speed, '') AS speed,
            -- No call that succeeds has an empty prompt.
            is_final AND (is_call AND NOT is_error AND input_tokens + cache_read_tokens + cache_write_tokens = 0) IS NOT true
                AS is_final,
            coalesce(usage.is_covered OR usage.seq IN (FROM work_covered), false) AS is_covered,
            coalesce(usage.spent_at, usage.started_at, node.last_at) AS spent_at
        ),
        json_array(coalesce(usage.speed, node.speed), coalesce(usage.geo, node.geo), service_tier, provider) AS terms,
        node.caller_model,
        node.is_guest
    FROM work_usage AS usage
    JOIN periods AS node USING (trace_id, node_id)
    WHERE coalesce(usage.started_at, usage.spent_at, TIMESTAMP '9999-01-01') >= node.since
        AND coalesce(coalesce(usage.started_at, usage.spent_at, TIMESTAMP '9999-01-01') < node.until, true)
),

-- Calls do not say which writes were 1-hour ones. They get a total's share, in whole tokens that add up.
shares AS (
    SELECT
        served.trace_id,
        seq,
        coalesce(own.long_lived, rest.long_lived) AS long_lived,
        greatest(coalesce(own.writes, rest.writes), 1) AS writes,
        cache_write_tokens,
        sum(cache_write_tokens) OVER (PARTITION BY served.trace_id, own.node_id ORDER BY spent_at, seq) AS so_far
    FROM served
    LEFT JOIN work_splits AS own USING (trace_id, node_id)
    LEFT JOIN (FROM work_splits WHERE node_id IS NULL) AS rest ON rest.trace_id = served.trace_id
    WHERE cache_write_1h_tokens IS NULL
        AND cache_write_tokens > 0
        AND coalesce(own.long_lived, rest.long_lived) > 0
        AND coalesce(spent_at <= CASE WHEN own.node_id IS NULL THEN rest.as_of ELSE own.as_of END, true)
),

split AS (
    SELECT
        trace_id,
        seq,
        least(so_far, writes) * long_lived // writes
            - least(so_far - cache_write_tokens, writes) * long_lived // writes AS long_lived
    FROM shares
)

SELECT
    served.* REPLACE (coalesce(cache_write_1h_tokens, split.long_lived::BIGINT, 0) AS cache_write_1h_tokens),
    coalesce(spent_at::DATE, current_date) AS day
FROM served
LEFT JOIN split USING (trace_id, seq);
