SELECT
    trace_id,
    -- Nodes that are not derived again still count towards their trace.
    known.node_id,
    sum(calls)::BIGINT AS calls,
    sum(COLUMNS('^(input|output|cache_read|cache_write|total)_tokens$')),
    coalesce(sum(usd), 0) + coalesce(sum(search_usd), 0) AS usd,
    sum(COLUMNS('^(input|cache_write|cache_read|output)_usd$')),
    sum(usd) FILTER (category = 'advisor') AS advisor_usd,
    coalesce(sum(greatest(calls, 1)) FILTER (usd IS NULL), 0)::BIGINT AS unpriced_calls,
    list(DISTINCT model) FILTER (usd IS NULL AND model IS NOT NULL AND total_tokens > 0 AND bare_tokens IS NULL)
        AS unpriced_models,
    bool_or(usd IS NULL AND bare_tokens > 0) AS has_unpriced_bare,
    bool_or(is_unfinished) AS has_unfinished,
    bool_or(lacks IS NOT NULL) AS lacks_tokens,
    -- Output alone is the rest of calls that are counted, as is a total that says how many it covers.
    coalesce(bool_or(
        NOT is_call AND coalesce(calls, 0) = 0 AND total_tokens > coalesce(output_tokens, 0)
            AND note IS DISTINCT FROM repair_words('only_for_session')
    ), false) AS lacks_calls,
    bool_or(usd IS NULL OR is_unfinished OR may_be_dearer OR may_be_long_lived) AS shortens_total,
    bool_or(is_lower_bound) AS is_lower_bound,
    -- The passes of one call share a seq, and the one that answered has the most output.
    arg_max(model, (spent_at, seq, output_tokens, model)) FILTER (model IS NOT NULL) AS model
FROM priced_usage AS usage
LEFT JOIN (SELECT DISTINCT trace_id, node_id FROM batch_served) AS known USING (trace_id, node_id)
GROUP BY 1, 2
