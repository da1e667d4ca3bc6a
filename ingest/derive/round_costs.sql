-- A round costs the work tagged with it, and where its attempt has a start, all other work since then.
WITH work AS (
    SELECT trace_id, item, round, total_tokens, usd, search_usd, is_lower_bound
    FROM work_priced
    WHERE item IS NOT NULL
    UNION ALL
    SELECT trace_id, attempt.item, attempt.round, total_tokens, usd, search_usd, is_lower_bound
    FROM (FROM work_priced WHERE item IS NULL)
    JOIN work_attempts AS attempt USING (trace_id)
    WHERE spent_at > attempt_from AND spent_at <= checked_at
)

SELECT
    trace_id,
    item,
    round,
    sum(total_tokens) AS total_tokens,
    sum(usd) + coalesce(sum(search_usd), 0) AS cost_usd,
    bool_or(is_lower_bound) AS is_lower_bound
FROM work
GROUP BY ALL
