-- The one reader of usage objects: Anthropic's, OpenAI's, Gemini's, Bedrock's, and proxies' mixtures of them.
-- A query from `usage_texts` (seq, number, text) to the same rows with their `usage`.

-- Without case and underscores, each provider has one spelling.
WITH fields AS (
    SELECT *, json_transform(lower(replace(text, '_', '')), '{
        "inputtokens": "VARCHAR", "prompttokens": "VARCHAR", "prompttokencount": "VARCHAR",
        "outputtokens": "VARCHAR", "completiontokens": "VARCHAR", "candidatestokencount": "VARCHAR",
        "cachereadinputtokens": "VARCHAR", "cachereadtokens": "VARCHAR", "cachedcontenttokencount": "VARCHAR",
        "promptcachehittokens": "VARCHAR", "cachedtokens": "VARCHAR", "cachedinputtokens": "VARCHAR",
        "cachecreationinputtokens": "VARCHAR", "cachewriteinputtokens": "VARCHAR", "cachewritetokens": "VARCHAR",
        "totaltokens": "VARCHAR", "totaltokencount": "VARCHAR",
        "thoughtstokencount": "UINTEGER", "tooluseprompttokencount": "UINTEGER", "websearchrequests": "UINTEGER",
        "prompttokensdetails": "VARCHAR", "inputtokensdetails": "VARCHAR", "inputtokendetails": "VARCHAR",
        "cachecreation": {"ephemeral5minputtokens": "UINTEGER", "ephemeral1hinputtokens": "UINTEGER"},
        "servertooluse": {"websearchrequests": "UINTEGER"},
        "speed": "VARCHAR", "inferencegeo": "VARCHAR", "servicetier": "VARCHAR"
    }') AS u
    FROM usage_texts
),

words AS (
    SELECT
        seq, number, text, speed, inferencegeo AS geo, servicetier AS service_tier,
        coalesce(prompttokensdetails, inputtokensdetails, inputtokendetails) AS details,
        either(inputtokens, coalesce(prompttokens, prompttokencount)) AS input_text,
        either(outputtokens, coalesce(completiontokens, candidatestokencount)) AS output_text,
        either(cachereadinputtokens, coalesce(
            details ->> 'cachedtokens', details ->> 'cacheread', details ->> 'cachereadtokens', cachedcontenttokencount,
            promptcachehittokens, cachereadtokens, cachedtokens, cachedinputtokens, absent(text, 'read')
        )) AS read_text,
        either(cachecreationinputtokens, coalesce(
            details ->> 'cachewritetokens', details ->> 'cachecreation', cachewriteinputtokens, cachewritetokens,
            absent(text, 'creation')
        )) AS written_text,
        coalesce(totaltokens, totaltokencount) AS total_text,
        -- Anthropic's input leaves the cache out, and the others' includes it.
        coalesce(details, cachedtokens, cachedinputtokens) IS NOT NULL
            OR coalesce(try(
                cachereadtokens::BIGINT > 0 AND totaltokens::BIGINT = inputtokens::BIGINT + outputtokens::BIGINT
            ), false)
            OR coalesce(inputtokens, '0') = '0' AND coalesce(prompttokens, prompttokencount) IS NOT NULL
            AS has_cache_inside,
        thoughtstokencount::BIGINT AS thoughts,
        coalesce(tooluseprompttokencount, 0)::BIGINT AS tool_prompt,
        cachecreation.ephemeral5minputtokens::BIGINT AS short_lived,
        cachecreation.ephemeral1hinputtokens::BIGINT AS long_lived,
        coalesce(servertooluse.websearchrequests, websearchrequests, 0)::BIGINT AS searches
    FROM (SELECT seq, number, text, u.* FROM fields)
),

numbers AS (
    SELECT
        *,
        as_count(input_text) AS input,
        as_count(output_text) AS output,
        CASE WHEN has_cache_inside AND read_text IS NULL THEN 0 ELSE as_count(read_text) END AS read,
        greatest(
            CASE WHEN has_cache_inside AND written_text IS NULL THEN 0 ELSE as_count(written_text) END,
            coalesce(short_lived + long_lived, short_lived, long_lived)
        ) AS written,
        as_count(total_text) AS total
    FROM words
)

SELECT seq, number, text, {
    'input_tokens': tool_prompt + CASE
        WHEN NOT has_cache_inside THEN input
        WHEN input >= read + written THEN input - read - written
        WHEN input >= read THEN input - read
        WHEN input < read THEN input
    END,
    -- Where reasoning is counted apart, or a count of 0 is left out, the total tells.
    'output_tokens': greatest(
        output + coalesce(thoughts, 0),
        thoughts,
        CASE WHEN has_cache_inside AND input >= read + written AND total >= input + tool_prompt
            THEN total - input - tool_prompt
        END
    ),
    'cache_read_tokens': CASE WHEN is_split THEN read END,
    'cache_write_tokens': CASE WHEN is_split THEN written END,
    'cache_write_1h_tokens': long_lived,
    'bare_tokens': CASE WHEN NOT is_split THEN total END,
    'web_searches': searches,
    -- It is dearer than text, and is not priced apart.
    'has_audio': regexp_matches(text, '"audio_?tokens":\s*[1-9]|"AUDIO"'),
    'speed': speed,
    'geo': geo,
    'service_tier': service_tier,
    'fault': coalesce(
        count_fault('input_tokens', input_text, input),
        count_fault('output_tokens', output_text, output),
        count_fault('cache_read_input_tokens', read_text, read),
        count_fault('cache_creation_input_tokens', written_text, written),
        count_fault('tokens', total_text, total)
    )
} AS usage
FROM (SELECT *, coalesce(input, output, nullif(read + written, 0)) IS NOT NULL AS is_split FROM numbers)
