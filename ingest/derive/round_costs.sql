-- A round costs the work tagged with it, and where its attempt has a start, all other work since then.
CREATE OR REPLACE TEMP TABLE work_in_rounds AS
SELECT rowid AS call_id, trace_id, item, round, total_tokens, usd, search_usd, is_lower_bound
FROM work_priced
WHERE item IS NOT NULL
UNION ALL
SELECT call_id, trace_id, attempt.item, attempt.round, total_tokens, usd, search_usd, is_lower_bound
FROM (SELECT rowid AS call_id, * FROM work_priced WHERE item IS NULL)
JOIN work_attempts AS attempt USING (trace_id)
WHERE spent_at > attempt_from AND spent_at <= checked_at;

SELECT
    trace_id,
    item,
    round,
    sum(total_tokens) AS total_tokens,
    sum(usd) + coalesce(sum(search_usd), 0) AS cost_usd,
    bool_or(is_lower_bound) AS is_lower_bound
FROM work_in_rounds
GROUP BY ALL
