-- Lines to records. The keys to read and the claims on them are filled in from the formats.
WITH split AS (
    SELECT piece.* EXCLUDE (text), string_split(piece.text, chr(10)) AS texts,
        parse_path(piece.source)[-5:] AS own_path
    FROM (SELECT unnest(?) AS piece)
),

lines AS (
    SELECT
        source,
        own_path,
        is_checked,
        unnest(coalesce(line_numbers::BIGINT[], range(first_line, first_line + len(texts)))) AS line,
        unnest(texts) AS text
    FROM split
),

-- In a server-sent event stream, only the data lines are records.
unframed AS (
    SELECT
        source,
        own_path,
        line,
        -- A line with enough brackets outside its strings to be nested too deep is left for Python to measure.
        CASE WHEN NOT is_checked AND strlen(text) > 2 * $nesting AND brackets(text) > $nesting
            THEN brackets(regexp_replace(text, '"(?:[^"\\]|\\.)*"', '', 'g')) > $nesting
        END AS may_be_too_deep,
        CASE
            WHEN starts_with(text, '{') AND ends_with(text, '}') THEN text
            ELSE regexp_replace(trim(text, chr(9) || chr(13) || ' ' || chr(65279)), '^data:\s*', '')
        END AS text
    FROM lines
    WHERE starts_with(text, '{') OR NOT regexp_matches(text, '^(\s*$$|:|(event|id|retry):)')
),

opened AS (
    SELECT
        *,
        CASE WHEN may_be_too_deep THEN NULL
        WHEN contains(text, '"event"') OR contains(text, '"record"') THEN try(json_transform(text, '{
            "session_id": "VARCHAR", "thread_id": "VARCHAR", "event": "VARCHAR", "run_id": "VARCHAR",
            "format": "VARCHAR", "trace_id": "VARCHAR", "path": "VARCHAR", "record": "VARCHAR",
            "record_id": "VARCHAR", "type": "VARCHAR"
        }')) END AS envelope
    FROM unframed
),

unwrapped AS (
    SELECT
        source,
        line,
        may_be_too_deep,
        envelope,
        coalesce(starts_with(envelope.record, '{') AND envelope.format IS NOT NULL, false) AS is_wrapped,
        CASE
            WHEN is_wrapped THEN envelope.record
            WHEN starts_with(envelope.event, '{') AND coalesce(envelope.run_id, envelope.type) IS NULL
                THEN envelope.event
            ELSE text
        END AS raw,
        CASE WHEN is_wrapped THEN parse_path(coalesce(envelope.path, '')) ELSE own_path END AS path  -- its last parts
    FROM opened
),

keyed AS (
    SELECT *, CASE WHEN may_be_too_deep IS NOT true THEN try(json_transform(raw, '$keys')) END AS k FROM unwrapped
),

claimed AS (SELECT *, coalesce($claims) AS found FROM keyed)

SELECT
    row_number() OVER () AS position,
    source,
    line,
    found.format,
    CASE WHEN is_wrapped THEN coalesce(envelope.trace_id, found.trace_id) ELSE found.trace_id END AS trace_id,
    found.feed,
    coalesce(CASE WHEN is_wrapped THEN nullif(envelope.record_id, '') END, found.record_id) AS record_id,
    CASE WHEN found.format IS NOT NULL AND record_id IS NULL THEN md5(json(raw))[:20] END AS digest,
    found.quality,
    found.alias,
    found.is_sure OR is_wrapped AS is_sure,
    k.type,
    CASE WHEN found.trace_id IS NULL THEN as_time(k.processed_at) END AS time,
    raw
FROM claimed
-- DuckDB would push a WHERE down, and so work out every claim twice.
QUALIFY found IS NULL OR found.quality >= 0
