-- Null where tokens of a class with no published rate were used.
CREATE OR REPLACE TEMP MACRO charge(tokens, rate) AS
    CASE WHEN tokens > 0 THEN tokens::DECIMAL(20, 0) * rate ELSE 0 END;

CREATE OR REPLACE TEMP TABLE work_priced AS
WITH chosen AS (
    SELECT
        usage.*,
        -- A model that the user names for the agent says nothing about its advisor.
        CASE WHEN usage.category <> 'advisor' OR fallback.basis = 'inferred' THEN fallback.model END AS fallback_model,
        coalesce(usage.model, fallback_model) AS priced_as,
        CASE WHEN usage.model IS NULL OR bare_tokens > 0 THEN fallback.basis ELSE 'computed' END AS basis,
        round(bare_tokens * fallback.input_share)::BIGINT AS bare_input,
        coalesce(input_tokens, bare_input) AS billed_input,
        coalesce(output_tokens, bare_tokens - bare_input) AS billed_output,
        coalesce(input_tokens, 0) + coalesce(cache_read_tokens, 0) + coalesce(cache_write_tokens, 0) AS prompt_tokens,
        CASE WHEN coalesce(input_tokens, output_tokens, bare_tokens) IS NOT NULL
            THEN prompt_tokens + coalesce(output_tokens, 0) + coalesce(bare_tokens, 0)
        END AS total_tokens
    FROM work_serviced AS usage
    LEFT JOIN work_fallbacks AS fallback USING (trace_id)
),

rated AS (
    SELECT
        chosen.*,
        rates.input AS input_rate,
        rates.output AS output_rate,
        rates.cache_read AS read_rate,
        rates.cache_write AS write_rate,
        rates.cache_write_1h AS write_1h_rate,
        -- The tier goes by each call's prompt, which a total does not tell.
        coalesce(NOT is_call AND prompt_tokens > rates.long_prompt_tokens, false) AS may_be_dearer,
        CASE WHEN total_tokens = 0 OR total_tokens IS NULL AND is_final THEN true
            ELSE rates.model IS NOT NULL AND total_tokens > 0 AND (bare_tokens IS NULL OR bare_input IS NOT NULL)
        END AS has_rates,
        charge(billed_input, rates.input) AS input_usd,
        charge(billed_output, rates.output) AS output_usd,
        charge(cache_read_tokens, rates.cache_read) AS cache_read_usd,
        charge(cache_write_tokens - cache_write_1h_tokens, rates.cache_write)
            + charge(cache_write_1h_tokens, rates.cache_write_1h) AS cache_write_usd,
        CASE WHEN caller.model IS NOT NULL THEN
            charge(billed_input, caller.input) + charge(billed_output, caller.output)
            + charge(cache_read_tokens, caller.cache_read)
            + charge(cache_write_tokens - cache_write_1h_tokens, caller.cache_write)
            + charge(cache_write_1h_tokens, caller.cache_write_1h)
        END AS caller_usd
    FROM chosen
    LEFT JOIN (SELECT DISTINCT model, day, speed, geo, long_prompt_tokens FROM work_rates) AS tier
        ON tier.model = priced_as AND tier.day = chosen.day AND tier.speed = chosen.speed AND tier.geo = chosen.geo
    LEFT JOIN work_rates AS rates
        ON rates.model = tier.model AND rates.day = tier.day AND rates.speed = tier.speed AND rates.geo = tier.geo
        AND rates.is_long
            = coalesce(is_call AND coalesce(context_tokens, prompt_tokens) > tier.long_prompt_tokens, false)
    LEFT JOIN (FROM work_rates WHERE NOT is_long) AS caller
        ON caller.model = caller_model AND caller.day = chosen.day AND caller.speed = chosen.speed
        AND caller.geo = chosen.geo
)

SELECT
    * EXCLUDE (model, basis, context_tokens),
    CASE WHEN basis = 'inferred' THEN NULL ELSE priced_as END AS model,
    CASE WHEN has_rates THEN (input_usd + output_usd + cache_read_usd + cache_write_usd)::DECIMAL(38, 12) END AS usd,
    CASE WHEN usd IS NULL THEN 'unpriced' ELSE coalesce(basis, 'computed') END AS basis,
    CASE WHEN is_call THEN coalesce(context_tokens, prompt_tokens) END AS context_tokens,
    (web_searches * getvariable('usd_per_search'))::DECIMAL(38, 12) AS search_usd,
    usd IS NULL OR NOT is_final OR may_be_dearer AS is_lower_bound
FROM rated;

INSERT INTO _usage BY NAME
SELECT
    trace_id, node_id, seq, is_call, calls, category, model, started_at, spent_at, duration_ms, is_error,
    input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cache_write_1h_tokens, total_tokens,
    context_tokens, web_searches, item, round, basis, usd, caller_usd, search_usd, is_lower_bound, note,
    first_seq
FROM work_priced
JOIN _extents USING (trace_id);
