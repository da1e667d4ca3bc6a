-- Shared by the formats' SQL. values.py has the same rules for their Python.

-- A format leaves out the first argument, which is filled in with its name.
CREATE OR REPLACE TEMP MACRO claim(
    format, trace_id, record_id := NULL, feed := NULL, quality := 0, alias := NULL
) AS {
    'format': format,
    'trace_id': nullif(trace_id::VARCHAR, ''),
    'record_id': nullif(record_id::VARCHAR, ''),  -- null for a record that is known only by its content
    'feed': nullif(feed::VARCHAR, ''),
    'quality': quality::INTEGER,  -- below zero for a record that is dropped on purpose
    'alias': nullif(alias::VARCHAR, '')
};

CREATE OR REPLACE TEMP MACRO brackets(text) AS strlen(text) - strlen(replace(replace(text, '[', ''), '{', ''));

CREATE OR REPLACE TEMP MACRO plausible_time(microseconds) AS
    CASE WHEN microseconds BETWEEN 946684800e6 AND 7258118400e6 THEN make_timestamp(microseconds::BIGINT) END;

-- ISO 8601 with or without an offset (UTC then), or seconds or milliseconds since 1970.
CREATE OR REPLACE TEMP MACRO as_time(text) AS coalesce(
    -- The usual form needs neither a zone nor a check of its range, which cost several times the parsing.
    CASE WHEN starts_with(text, '20') AND text LIKE '____-%Z' THEN try_cast(text AS TIMESTAMP) END,
    plausible_time(epoch_us(try_cast(text AS TIMESTAMPTZ))),
    plausible_time(try_cast(text AS DOUBLE) * 1e6),
    plausible_time(try_cast(text AS DOUBLE) * 1e3)
);

CREATE OR REPLACE TEMP MACRO as_count(text) AS
    CASE WHEN try_cast(text AS DOUBLE) BETWEEN 0 AND 1e11 AND try_cast(text AS DOUBLE) % 1 = 0
        THEN text::DOUBLE::BIGINT
    END;

CREATE OR REPLACE TEMP MACRO count_or_zero(text) AS CASE WHEN text IS NULL THEN 0 ELSE as_count(text) END;

CREATE OR REPLACE TEMP MACRO time_fault(key, text) AS
    CASE WHEN text IS NOT NULL AND as_time(text) IS NULL
        THEN key || ' "' || left(text, 40) || '" is not an ISO 8601 time; the event is kept without one'
    END;

CREATE OR REPLACE TEMP MACRO count_fault(key, text) AS
    CASE WHEN text IS NOT NULL AND as_count(text) IS NULL
        THEN key || ' "' || left(text, 40) || '" is not a whole number from 0 to 10^11; it is taken as unknown'
    END;

CREATE OR REPLACE TEMP MACRO usage_fault(usage) AS coalesce(
    count_fault('input_tokens', usage.input_tokens),
    count_fault('output_tokens', usage.output_tokens),
    count_fault('cache_read_input_tokens', usage.cache_read_input_tokens),
    count_fault('cache_creation_input_tokens', usage.cache_creation_input_tokens)
);
