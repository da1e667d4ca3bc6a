CREATE OR REPLACE TEMP TABLE work_priced AS
WITH chosen AS (
    SELECT
        usage.*,
        -- A model that the user names for the agent says nothing about its advisor.
        CASE WHEN usage.category <> 'advisor' OR fallback.basis = 'inferred' THEN fallback.model END AS fallback_model,
        coalesce(usage.model, fallback_model) AS priced_as,
        CASE WHEN usage.model IS NULL OR bare_tokens > 0 THEN fallback.basis ELSE 'computed' END AS basis,
        round(bare_tokens * fallback.input_share)::BIGINT AS bare_input,
        is_free_refusal(refusal, output_tokens, day) AS is_free,
        coalesce(input_tokens, bare_input) AS billed_input,
        coalesce(output_tokens, bare_tokens - bare_input) AS billed_output,
        coalesce(input_tokens, 0) + coalesce(cache_read_tokens, 0) + coalesce(cache_write_tokens, 0) AS prompt_tokens,
        CASE WHEN coalesce(input_tokens, output_tokens, cache_read_tokens, bare_tokens) IS NOT NULL
            THEN prompt_tokens + coalesce(output_tokens, 0) + coalesce(bare_tokens, 0)
        END AS total_tokens
    FROM work_serviced AS usage
    LEFT JOIN work_fallbacks AS fallback USING (trace_id)
),

rated AS (
    SELECT
        chosen.*,
        rates.input AS input_rate,
        rates.cache_read AS read_rate,
        -- The tier goes by each call's prompt, which a total does not tell.
        coalesce(NOT (is_call OR rates.is_long) AND greatest(prompt_tokens, most_context_tokens) > rates.long_prompt_tokens, false)
            OR coalesce(rates.may_be_dearer AND total_tokens > 0, false)
            OR is_free AND may_be_billed(refusal, chosen.day) AS may_be_dearer,
        CASE WHEN is_free OR total_tokens = 0 OR total_tokens IS NULL AND (is_final OR is_covered) THEN true
            ELSE rates.model IS NOT NULL AND total_tokens > 0 AND (bare_tokens IS NULL OR bare_input IS NOT NULL)
        END AS has_rates,
        CASE WHEN is_free THEN charges(0, 0, 0, 0, 0, rates)
            ELSE charges(billed_input, billed_output, cache_read_tokens, cache_write_tokens, cache_write_1h_tokens,
                rates)
        END AS by_class,
        CASE WHEN caller.model IS NOT NULL THEN total_of(
            charges(billed_input, billed_output, cache_read_tokens, cache_write_tokens, cache_write_1h_tokens, caller)
        ) END AS caller_usd
    FROM chosen
    LEFT JOIN (SELECT DISTINCT model, day, terms, long_prompt_tokens FROM work_rates) AS tier
        ON tier.model = priced_as AND tier.day = chosen.day AND tier.terms = chosen.terms
    LEFT JOIN work_rates AS rates
        ON rates.model = tier.model AND rates.day = tier.day AND rates.terms = tier.terms
        AND rates.is_long
            = coalesce(coalesce(context_tokens, CASE WHEN is_call THEN prompt_tokens END) > tier.long_prompt_tokens, false)
    LEFT JOIN (FROM work_rates WHERE NOT is_long) AS caller
        ON caller.model = caller_model AND caller.day = chosen.day AND caller.terms = chosen.terms
)

SELECT
    * EXCLUDE (model, basis, context_tokens, note, by_class),
    CASE WHEN basis = 'inferred' THEN NULL ELSE priced_as END AS model,
    CASE WHEN has_rates THEN total_of(by_class) END AS usd,
    by_class.input AS input_usd,
    by_class.output AS output_usd,
    by_class.cache_read AS cache_read_usd,
    by_class.cache_write + by_class.cache_write_1h AS cache_write_usd,
    by_class.cache_write_1h AS cache_write_1h_usd,
    CASE WHEN usd IS NULL THEN 'unpriced' ELSE coalesce(basis, 'computed') END AS basis,
    CASE WHEN is_call THEN coalesce(context_tokens, prompt_tokens) END AS context_tokens,
    (web_searches * getvariable('usd_per_search'))::DECIMAL(38, 12) AS search_usd,
    usd IS NULL OR NOT is_final OR may_be_dearer AS is_lower_bound,
    usd IS NULL OR NOT (is_final OR is_covered) OR may_be_dearer AS shortens_total,
    CASE WHEN is_free THEN 'refused before any output, which is not billed' ELSE note END AS note
FROM rated;

INSERT INTO _usage BY NAME
SELECT
    trace_id, node_id, seq, is_call, calls, category, model, started_at, spent_at, duration_ms, is_error,
    input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cache_write_1h_tokens, total_tokens,
    context_tokens, web_searches, item, round, basis, usd, caller_usd, search_usd, is_lower_bound, note,
    first_seq
FROM work_priced
JOIN _extents USING (trace_id);
