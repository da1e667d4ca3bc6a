SELECT trace_id, model, caller_model, day, terms, count(*) AS calls, bool_or(bare_tokens > 0) AS has_bare
FROM batch_unpriced
GROUP BY ALL
