-- Spend by the quarter hour. Every zone's midnight falls on one, so any period is a set of whole slots.
INSERT INTO _slots BY NAME
WITH confirmed AS (SELECT trace_id, confirmed_until FROM _traces),
tokens AS (
    SELECT
        trace_id,
        make_timestamp(epoch_us(spent_at) // 900000000 * 900000000) AS slot,
        category,
        model,
        coalesce(provider, 'anthropic') AS provider,
        base_model,
        _certainty(basis, spent_at, confirmed_until) AS certainty,
        sum(usd) AS usd,
        sum(CASE WHEN note = repair_words('only_for_session') THEN coalesce(calls, 0) ELSE greatest(calls, 1) END) AS calls,
        sum(total_tokens) AS total_tokens,
        sum(usd - caller_usd) AS premium_usd,
        sum(coalesce(input_tokens, bare_input)) AS input_tokens,
        sum(coalesce(output_tokens, bare_tokens - bare_input)) AS output_tokens,
        sum(cache_read_tokens) AS cache_read_tokens,
        sum(cache_write_tokens - cache_write_1h_tokens) AS cache_write_tokens,
        sum(cache_write_1h_tokens) AS cache_write_1h_tokens,
        sum(input_usd) AS input_usd,
        sum(output_usd) AS output_usd,
        sum(cache_read_usd) AS cache_read_usd,
        sum(cache_write_usd - cache_write_1h_usd) AS cache_write_usd,
        sum(cache_write_1h_usd) AS cache_write_1h_usd
    FROM priced_usage JOIN confirmed USING (trace_id)
    WHERE usd IS NULL OR total_tokens > 0
    GROUP BY ALL
),
other AS (
    SELECT trace_id, spent_at, 'web_search' AS category, 'computed' AS basis, search_usd AS usd, provider
    FROM priced_usage WHERE search_usd > 0
    UNION ALL
    SELECT trace_id, spent_at, category, basis, usd, NULL FROM _charges
),
slots AS (
    FROM tokens
    UNION ALL BY NAME
    SELECT
        trace_id,
        make_timestamp(epoch_us(spent_at) // 900000000 * 900000000) AS slot,
        category,
        coalesce(provider, 'anthropic') AS provider,
        _certainty(basis, spent_at, confirmed_until) AS certainty,
        sum(usd) AS usd
    FROM other JOIN confirmed USING (trace_id)
    GROUP BY ALL
)
SELECT *, _is_subscribed(slots.trace_id, slots.slot) AS is_subscription FROM slots;
