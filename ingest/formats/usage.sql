-- The one reader of usage objects: Anthropic's, OpenAI's, Gemini's, Bedrock's, and proxies' mixtures of them.
-- Each step is a list_transform, so that an object and its passes go through the same expression.

-- Without case and underscores, each provider has one spelling.
CREATE OR REPLACE TEMP MACRO usage_fields(text) AS json_transform(lower(replace(text, '_', '')), '{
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
}');

-- A proxy may give 0 in one provider's words and the real count in another's.
CREATE OR REPLACE TEMP MACRO either(one, other) AS coalesce(nullif(one, '0'), other, one);

-- A cache count that is left out is 0, and one that is null is unknown.
CREATE OR REPLACE TEMP MACRO absent(text, key) AS
    CASE WHEN contains(text, 'null') AND regexp_matches(text, '(?i)"cache_?' || key || '_?input_?tokens":\s*null')
        THEN NULL ELSE '0'
    END;

CREATE OR REPLACE TEMP MACRO usage_words(u, details, text) AS {
    'input': either(u.inputtokens, coalesce(u.prompttokens, u.prompttokencount)),
    'output': either(u.outputtokens, coalesce(u.completiontokens, u.candidatestokencount)),
    'read': either(u.cachereadinputtokens, coalesce(
        details ->> 'cachedtokens', details ->> 'cacheread', details ->> 'cachereadtokens', u.cachedcontenttokencount,
        u.promptcachehittokens, u.cachereadtokens, u.cachedtokens, u.cachedinputtokens, absent(text, 'read')
    )),
    'written': either(u.cachecreationinputtokens, coalesce(
        details ->> 'cachewritetokens', details ->> 'cachecreation', u.cachewriteinputtokens, u.cachewritetokens,
        absent(text, 'creation')
    )),
    'total': coalesce(u.totaltokens, u.totaltokencount),
    -- Anthropic's input leaves the cache out, and the others' includes it.
    'has_cache_inside': coalesce(details, u.cachedtokens, u.cachedinputtokens) IS NOT NULL
        OR coalesce(try(u.cachereadtokens::BIGINT > 0 AND u.totaltokens::BIGINT = u.inputtokens::BIGINT + u.outputtokens::BIGINT), false)
        OR coalesce(u.inputtokens, '0') = '0' AND coalesce(u.prompttokens, u.prompttokencount) IS NOT NULL,
    'thoughts': u.thoughtstokencount::BIGINT,
    'tool_prompt': coalesce(u.tooluseprompttokencount, 0)::BIGINT,
    'short_lived': u.cachecreation.ephemeral5minputtokens::BIGINT,
    'long_lived': u.cachecreation.ephemeral1hinputtokens::BIGINT,
    'searches': coalesce(u.servertooluse.websearchrequests, u.websearchrequests, 0)::BIGINT,
    'has_audio': regexp_matches(text, '"audio_?tokens":\s*[1-9]|"AUDIO"'),
    'speed': u.speed,
    'geo': u.inferencegeo,
    'service_tier': u.servicetier
};

CREATE OR REPLACE TEMP MACRO usage_numbers(w) AS {
    'input': as_count(w.input),
    'output': as_count(w.output),
    'read': as_count(CASE WHEN w.has_cache_inside THEN coalesce(w.read, '0') ELSE w.read END),
    'written': greatest(
        as_count(CASE WHEN w.has_cache_inside THEN coalesce(w.written, '0') ELSE w.written END),
        CASE WHEN coalesce(w.short_lived, w.long_lived) IS NOT NULL
            THEN coalesce(w.short_lived, 0) + coalesce(w.long_lived, 0)
        END
    ),
    'total': as_count(w.total),
    'w': w
};

CREATE OR REPLACE TEMP MACRO count_fault(what, text, number) AS CASE WHEN text IS NOT NULL AND number IS NULL
    THEN what || ' "' || left(text, 40) || '" is not a whole number from 0 to 10^11; it is taken as unknown'
END;

CREATE OR REPLACE TEMP MACRO usage_result(n, is_split) AS {
    'input_tokens': n.w.tool_prompt + CASE
        WHEN NOT n.w.has_cache_inside THEN n.input
        WHEN n.input >= n.read + n.written THEN n.input - n.read - n.written
        WHEN n.input >= n.read THEN n.input - n.read
        WHEN n.input < n.read THEN n.input
    END,
    -- Where reasoning is counted apart, or a count of 0 is left out, the total tells.
    'output_tokens': greatest(
        n.output + coalesce(n.w.thoughts, 0),
        n.w.thoughts,
        CASE WHEN n.w.has_cache_inside AND n.input >= n.read + n.written AND n.total >= n.input + n.w.tool_prompt
            THEN n.total - n.input - n.w.tool_prompt
        END
    ),
    'cache_read_tokens': CASE WHEN is_split THEN n.read END,
    'cache_write_tokens': CASE WHEN is_split THEN n.written END,
    'cache_write_1h_tokens': n.w.long_lived,
    'bare_tokens': CASE WHEN NOT is_split THEN n.total END,
    'web_searches': n.w.searches,
    'has_audio': n.w.has_audio,  -- it is dearer than text, and is not priced apart
    'speed': n.w.speed,
    'geo': n.w.geo,
    'service_tier': n.w.service_tier,
    'fault': coalesce(
        count_fault('input_tokens', n.w.input, n.input),
        count_fault('output_tokens', n.w.output, n.output),
        count_fault('cache_read_input_tokens', n.w.read, n.read),
        count_fault('cache_creation_input_tokens', n.w.written, n.written),
        count_fault('tokens', n.w.total, n.total)
    )
};

CREATE OR REPLACE TEMP MACRO read_usages(texts) AS texts
    .list_transform(lambda text: {'u': usage_fields(text), 'text': text})
    .list_transform(lambda f: usage_words(
        f.u, coalesce(f.u.prompttokensdetails, f.u.inputtokensdetails, f.u.inputtokendetails), f.text
    ))
    .list_transform(lambda w: usage_numbers(w))
    .list_transform(lambda n: usage_result(n, coalesce(n.input, n.output, nullif(n.read + n.written, 0)) IS NOT NULL));

-- One plain pass says nothing that the object itself does not. `text` is as DuckDB writes JSON, without spaces.
CREATE OR REPLACE TEMP MACRO has_passes(text) AS
    contains(text, '"iterations":[{') AND (contains(text, '},{') OR NOT contains(text, '"type":"message"'));

-- An object of usage objects, as passes that each have their key as `key_as`.
CREATE OR REPLACE TEMP MACRO as_passes(object, key_as) AS json_object('iterations', list_transform(
    map_entries(json_transform(object, '"MAP(VARCHAR, JSON)"')),
    lambda each: json_merge_patch(each.value, json_object(key_as, each.key))
))::VARCHAR;

-- The `tokens` of a log's line: a bare total, or an object with `input` and `output`.
CREATE OR REPLACE TEMP MACRO tokens_as_usage(tokens) AS CASE
    WHEN starts_with(tokens, '{') THEN regexp_replace(
        tokens, '"(input|output|prompt|completion|total|cache_read|cache_write)"', '"\1_tokens"', 'g'
    )
    WHEN tokens IS NOT NULL THEN json_object('total_tokens', tokens)::VARCHAR
END;

CREATE OR REPLACE TEMP MACRO refusal_in(stop_reason, details) AS CASE WHEN stop_reason = 'refusal'
    THEN CASE WHEN starts_with(details, '{') THEN coalesce(details ->> 'category', 'none') ELSE 'unknown' END
END;
