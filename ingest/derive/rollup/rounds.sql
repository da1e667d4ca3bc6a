INSERT INTO _rounds BY NAME
WITH costs AS (
    SELECT trace_id, item, round, sum(total_tokens) AS tokens, sum(usd) + coalesce(sum(search_usd), 0) AS usd,
        bool_or(is_lower_bound) AS is_short, bool_or(lacks IS NOT NULL) AS lacks_tokens
    FROM round_usage
    GROUP BY ALL
),
-- A round that is checked twice costs once.
checks AS (SELECT *, row_number() OVER (PARTITION BY trace_id, item, round ORDER BY seq) AS number FROM batch_rounds)
SELECT
    checks.* EXCLUDE (number, is_lower_bound),
    CASE WHEN is_short IS NOT NULL THEN tokens WHEN NOT is_lower_bound THEN 0 END AS total_tokens,
    CASE WHEN is_short IS NOT NULL THEN usd WHEN NOT is_lower_bound THEN 0 END AS cost_usd,
    checks.is_lower_bound OR coalesce(lacks_tokens, false) AS has_unknown_tokens,
    is_lower_bound OR coalesce(is_short, false) AS is_lower_bound
FROM checks
LEFT JOIN (SELECT *, 1 AS number FROM costs) USING (trace_id, item, round, number)
