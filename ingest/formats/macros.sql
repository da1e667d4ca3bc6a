-- Shared by the formats' SQL. values.py has the same rules for their Python.

-- A format leaves out the first argument, which is filled in with its name.
CREATE OR REPLACE TEMP MACRO claim(
    format, trace_id, record_id := NULL, feed := NULL, quality := 0, alias := NULL, is_sure := true
) AS {
    'format': format,
    'trace_id': nullif(trace_id::VARCHAR, ''),
    'record_id': nullif(record_id::VARCHAR, ''),  -- null for a record that is known only by its content
    'feed': nullif(feed::VARCHAR, ''),
    'quality': quality::INTEGER,  -- below zero for a record that is dropped on purpose
    'alias': nullif(alias::VARCHAR, ''),
    'is_sure': coalesce(is_sure, false)  -- false if other programs' logs could look the same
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

CREATE OR REPLACE TEMP MACRO time_fault(key, text) AS CASE WHEN text IS NOT NULL AND as_time(text) IS NULL THEN
    key || ' "' || left(text, 40) || '" is '
    || CASE WHEN try_cast(text AS TIMESTAMPTZ) IS NULL AND try_cast(text AS DOUBLE) IS NULL
        THEN 'not an ISO 8601 time' ELSE 'outside the years 2000 to 2199'
    END
    || '; the event is kept without a time'
END;
