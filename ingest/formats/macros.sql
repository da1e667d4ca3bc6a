-- Shared by the formats' SQL. values.py has the same rules for their Python.

-- A format leaves out the first argument, which is filled in with its name.
CREATE OR REPLACE TEMP MACRO match(
    format, trace_id, record_id := NULL, feed := NULL, quality := 0, alias := NULL, is_sure := true,
    can_link := true, clue := NULL, clue_time := NULL, own_time := NULL, kept := NULL
) AS {
    'format': format,
    'trace_id': trace_id::VARCHAR,
    'record_id': record_id::VARCHAR,  -- null for a record that is known only by its content
    'feed': feed::VARCHAR,
    'quality': quality::INTEGER,  -- below zero for a record that is dropped on purpose
    'alias': alias::VARCHAR,
    'is_sure': is_sure,  -- false if other programs' logs could look the same
    'can_link': can_link,  -- false if two traces can have this record id without being one
    'clue': clue::VARCHAR,  -- for the format's `name_traces`, which runs only on a batch that has one
    'clue_time': clue_time::TIMESTAMP,
    'kept': kept::VARCHAR,  -- what to store in place of the line, if that is mostly repeats
    'time': own_time::VARCHAR  -- as it is written, if it may be under none of the usual keys
};

-- For headers.py. `session` is that of which this one is a subagent, and `is_nested` says that it may be a subagent too.
CREATE OR REPLACE TEMP MACRO header_clue(id, session, is_nested, copy_of) AS json_object(
    'id', id, 'session', nullif(nullif(session, ''), id), 'is_nested', coalesce(is_nested, false), 'copy_of', copy_of
)::VARCHAR;

CREATE OR REPLACE TEMP MACRO line_digest(line) AS md5(json(line))[:20];

-- For coding_agents.py: what a reader needs of a tool's result.
CREATE OR REPLACE TEMP MACRO result_detail(id, words, is_error, stated_type) AS json_object(
    'id', id, 'digest', hash(words), 'is_error', coalesce(is_error, false),
    'size', size_of(CASE WHEN is_error THEN regexp_replace(words, '^[\w.]+: (\[redacted:)', '\1') ELSE words END),
    'error', CASE WHEN is_error THEN left(words, 2000) END, 'error_type', stated_type
);

CREATE OR REPLACE TEMP MACRO brackets(text) AS strlen(text) - strlen(replace(replace(text, '[', ''), '{', ''));

CREATE OR REPLACE TEMP MACRO plausible_time(microseconds) AS
    CASE WHEN microseconds BETWEEN 946684800e6 AND 7258118400e6 THEN make_timestamp(microseconds::BIGINT) END;

-- ISO 8601, or seconds or milliseconds since 1970. A file's time with no offset has been given one by records/zones.py.
CREATE OR REPLACE TEMP MACRO as_time(text) AS CASE
    -- The usual form needs neither a zone nor a check of its range, which cost several times the parsing.
    WHEN starts_with(text, '20') AND text LIKE '____-%Z' AND try_cast(text AS TIMESTAMP) IS NOT NULL
        THEN try_cast(text AS TIMESTAMP)
    ELSE coalesce(
        plausible_time(epoch_us(try_cast(text AS TIMESTAMPTZ))),
        plausible_time(try_cast(text AS DOUBLE) * 1e6),
        plausible_time(try_cast(text AS DOUBLE) * 1e3)
    )
END;

CREATE OR REPLACE TEMP MACRO as_count(text) AS
    CASE WHEN try_cast(text AS DOUBLE) BETWEEN 0 AND 1e11 AND try_cast(text AS DOUBLE) % 1 = 0
        THEN text::DOUBLE::BIGINT
    END;

CREATE OR REPLACE TEMP MACRO time_fault(key, text) AS CASE WHEN text IS NOT NULL AND as_time(text) IS NULL THEN
    key || ' "' || left(text, 40) || '" is '
    || CASE WHEN try_cast(text AS TIMESTAMPTZ) IS NULL AND try_cast(text AS DOUBLE) IS NULL
        THEN 'not an ISO 8601 time' ELSE 'outside the years 2000 to 2199'
    END
    || '; the event is kept without a time'
END;

CREATE OR REPLACE TEMP MACRO count_fault(what, text, number) AS CASE WHEN text IS NOT NULL AND number IS NULL
    THEN what || ' "' || left(text, 40) || '" is not a whole number from 0 to 10^11; it is taken as unknown'
END;

-- A proxy may give 0 in one provider's words and the real count in another's.
CREATE OR REPLACE TEMP MACRO either(one, other) AS coalesce(nullif(one, '0'), other, one);

-- A cache count that is left out is 0, and one that is null is unknown.
CREATE OR REPLACE TEMP MACRO absent(text, key) AS
    CASE WHEN contains(text, 'null') AND regexp_matches(text, '(?i)"cache_?' || key || '_?input_?tokens":\s*null')
        THEN NULL ELSE '0'
    END;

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

-- The counts of a line that is its own usage object.
CREATE OR REPLACE TEMP MACRO counts_among(line) AS to_json(map_from_entries(list_filter(
    map_entries(json_transform(line, '"MAP(VARCHAR, JSON)"')),
    lambda each: regexp_full_match(lower(replace(each.key, '_', '')), '$top_level')
)))::VARCHAR;

-- The key of a count of tokens, anywhere in `text`, that `usage` neither holds nor sums up.
CREATE OR REPLACE TEMP MACRO stray_count(text, usage) AS list_filter(
    regexp_extract_all(text, '"[^"\\]*[tT]oken[^"\\]*":\s*(?:[1-9][0-9]*|"[1-9][0-9]{0,8}")'),
    lambda pair: NOT regexp_matches(split_part(pair, '"', 2), '$not_usage|(?i:token$)') AND NOT coalesce(
        list_contains(regexp_extract_all(usage, '[0-9]+'), regexp_extract(pair, '([0-9]+)"?$', 1))
            OR usage IS NOT NULL AND regexp_matches(pair, '(?i)^"(total_?)?tokens"'),
        false
    )
)[1].split_part('"', 2);

-- As long as it was before it was redacted.
CREATE OR REPLACE TEMP MACRO size_of(text) AS CASE
    WHEN text ^@ '[redacted:' THEN try_cast(regexp_extract(text, ':([0-9]+)\]$', 1) AS BIGINT) ELSE length(text)
END;
