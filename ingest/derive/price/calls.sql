INSERT INTO _usage BY NAME
WITH counted AS (
    SELECT
        usage.* REPLACE (coalesce(cache_write_1h_tokens, 0) AS cache_write_1h_tokens),
        -- A reader may give 0 where the record says nothing, and a client's total never says.
        coalesce(usage.cache_write_1h_tokens, 0) = 0 AND CASE
            WHEN is_call THEN (seq IN (SELECT seq FROM batch_events WHERE batch_events.usage.cache_write_1h_tokens >= 0))
                IS NOT true
            ELSE usage.cache_write_1h_tokens IS NULL OR category = 'unattributed'
        END AS is_unsplit,
        -- A model that the user names for the agent says nothing about its advisor.
        coalesce(usage.model, CASE WHEN category <> 'advisor' OR basis = 'inferred' THEN fallback.model END)
            AS priced_as,
        CASE WHEN usage.model IS NULL OR bare_tokens > 0 THEN basis ELSE 'computed' END AS basis,
        round(bare_tokens * input_share)::BIGINT AS bare_input,
        is_free_refusal(refusal, output_tokens, day) AS is_free,
        coalesce(input_tokens, 0) + coalesce(cache_read_tokens, 0) + coalesce(cache_write_tokens, 0) AS prompt_tokens
    FROM batch_unpriced AS usage
    LEFT JOIN batch_fallbacks AS fallback USING (trace_id)
),

rated AS (
    SELECT
        counted.* REPLACE (coalesce(context_tokens, CASE WHEN is_call THEN prompt_tokens END) AS context_tokens),
        card.provider AS seller,
        card.base_model,
        CASE WHEN coalesce(input_tokens, output_tokens, cache_read_tokens, bare_tokens) IS NOT NULL
            THEN prompt_tokens + coalesce(output_tokens, 0) + coalesce(bare_tokens, 0)
        END AS total_tokens,
        coalesce(input_tokens, bare_input) AS billed_input,
        coalesce(output_tokens, bare_tokens - bare_input) AS billed_output,
        coalesce(counted.context_tokens, CASE WHEN is_call THEN prompt_tokens END) > card.long_prompt_tokens AS is_long,
        CASE WHEN is_long THEN card.long_rates ELSE card.rates END AS rates,
        caller.rates AS caller_rates,
        coalesce(
            card.may_be_dearer AND prompt_tokens > 0
            OR is_free AND may_be_billed(refusal, counted.day)
            -- The tier goes by each call's prompt, which a total does not tell.
            OR NOT is_call AND is_long IS NOT true
                AND greatest(prompt_tokens, most_context_tokens) > card.long_prompt_tokens,
            false
        ) AS may_be_dearer
    FROM counted
    LEFT JOIN batch_rates AS card ON card.model = priced_as AND card.day = counted.day AND card.terms = counted.terms
    LEFT JOIN batch_rates AS caller
        ON caller.model = caller_model AND caller.day = counted.day AND caller.terms = counted.terms
),

charged AS (
    SELECT
        *,
        CASE
            WHEN stated_usd IS NOT NULL THEN stated_usd
            WHEN is_free OR total_tokens = 0 OR total_tokens IS NULL AND (is_final OR is_covered) THEN no_charges()
            WHEN rates IS NOT NULL AND total_tokens > 0 AND (bare_tokens IS NULL OR bare_input IS NOT NULL)
                THEN charges(billed_input, billed_output, cache_read_tokens, cache_write_tokens,
                    cache_write_1h_tokens, rates)
        END AS by_class,
        CASE WHEN caller_rates IS NOT NULL THEN charges(
            billed_input, billed_output, cache_read_tokens, cache_write_tokens, cache_write_1h_tokens, caller_rates
        ) END AS at_callers_rates
    FROM rated
),

-- One class with no rate leaves the whole call unpriced, so that the classes always add up to `usd`.
priced AS (
    SELECT * REPLACE (CASE WHEN total_of(by_class) IS NOT NULL THEN by_class END AS by_class), total_of(by_class) AS usd
    FROM charged
)

SELECT
    trace_id, first_seq, node_id, seq, is_call, calls, category, started_at, spent_at, duration_ms, is_error,
    error_type, error_message,
    input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cache_write_1h_tokens, total_tokens,
    bare_tokens, bare_input, web_searches, item, round, is_guest, may_be_dearer, usd,
    CASE WHEN basis IS DISTINCT FROM 'inferred' THEN priced_as END AS model,
    seller AS provider,
    CASE WHEN basis IS DISTINCT FROM 'inferred' THEN base_model END AS base_model,
    priced.model IS NOT NULL AS names_model,
    CASE WHEN is_call THEN context_tokens END AS context_tokens,
    CASE WHEN usd IS NULL THEN 'unpriced' ELSE coalesce(priced.basis, 'computed') END AS basis,
    by_class.input AS input_usd,
    by_class.output AS output_usd,
    by_class.cache_read AS cache_read_usd,
    by_class.cache_write + by_class.cache_write_1h AS cache_write_usd,
    by_class.cache_write_1h AS cache_write_1h_usd,
    rates.input AS input_rate,
    rates.cache_read AS read_rate,
    rates.output AS output_rate,
    rates.cache_write AS write_rate,
    rates.cache_write_1h AS write_1h_rate,
    CASE WHEN is_unsplit AND by_class.cache_write > 0 AND stated_usd IS NULL
        THEN charge(cache_write_tokens, rates.cache_write_1h) - by_class.cache_write
    END AS hour_premium_usd,
    false AS may_be_long_lived,
    CASE WHEN may_be_dearer AND is_call AND NOT is_free AND seller IN ('aws', 'google', 'azure')
        AND starts_with(base_model, 'claude') AND coalesce(service_tier, 'standard') = 'standard' THEN usd * 0.1
    END AS region_premium_usd,
    CASE
        WHEN is_final THEN NULL
        WHEN coalesce(total_tokens, 0) = 0 THEN 'no_call_usage'
        WHEN is_call AND prompt_tokens > 0 AND (output_tokens IS NULL OR note = 'no_final_usage') THEN 'no_final_output'
        ELSE 'partial_usage'
    END AS lacks,
    total_of(at_callers_rates) AS caller_usd,
    web_searches * usd_per_search() AS search_usd,
    NOT (is_final OR is_covered) AS is_unfinished,
    usd IS NULL OR NOT is_final OR may_be_dearer AS is_lower_bound,
    CASE WHEN is_free THEN repair_words('free_refusal') ELSE repair_words(note) END AS note
FROM priced
JOIN (SELECT trace_id, first_seq FROM batch_traces) USING (trace_id)
