-- Spend by the quarter hour. Every zone's midnight falls on one, so any period is a set of whole slots.
CREATE OR REPLACE TEMP MACRO slot_of(moment) AS make_timestamp(epoch_us(moment) // 900000000 * 900000000);

INSERT INTO _slots BY NAME
WITH confirmed AS (SELECT trace_id, confirmed_until FROM _traces SEMI JOIN work_batch USING (trace_id)),
tokens AS (
    SELECT
        trace_id,
        slot_of(spent_at) AS slot,
        category,
        model,
        _certainty(basis, spent_at, confirmed_until) AS certainty,
        sum(usd) AS usd,
        sum(greatest(calls, 1)) AS calls,
        sum(total_tokens) AS total_tokens,
        sum(usd - caller_usd) AS premium_usd,
        sum(billed_input) AS input_tokens,
        sum(billed_output) AS output_tokens,
        sum(cache_read_tokens) AS cache_read_tokens,
        sum(cache_write_tokens - cache_write_1h_tokens) AS cache_write_tokens,
        sum(cache_write_1h_tokens) AS cache_write_1h_tokens,
        sum(input_usd) AS input_usd,
        sum(output_usd) AS output_usd,
        sum(cache_read_usd) AS cache_read_usd,
        sum(cache_write_usd - cache_write_1h_usd) AS cache_write_usd,
        sum(cache_write_1h_usd) AS cache_write_1h_usd
    FROM work_priced JOIN confirmed USING (trace_id)
    WHERE usd IS NULL OR total_tokens > 0
    GROUP BY ALL
),
other AS (
    SELECT trace_id, spent_at, 'web_search' AS category, 'computed' AS basis, search_usd AS usd
    FROM work_priced WHERE search_usd > 0
    UNION ALL
    SELECT trace_id, spent_at, category, basis, usd FROM _charges SEMI JOIN work_batch USING (trace_id)
)
FROM tokens
UNION ALL BY NAME
SELECT
    trace_id,
    slot_of(spent_at) AS slot,
    category,
    _certainty(basis, spent_at, confirmed_until) AS certainty,
    sum(usd) AS usd
FROM other JOIN confirmed USING (trace_id)
GROUP BY ALL;
