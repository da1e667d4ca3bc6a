-- Lines to records. What is filled in comes from the formats.
INSERT INTO records
-- The pieces as one row, since a join could change the order of the lines.
WITH batch AS (
    SELECT
        list(source ORDER BY piece) AS sources,
        list(parse_path(source)[-5:] ORDER BY piece) AS paths,
        list(is_checked ORDER BY piece) AS checks
    FROM pieces
),

located AS (
    SELECT sources[piece] AS source, paths[piece] AS own_path, checks[piece] AS is_checked, line, text FROM lines, batch
),

unframed AS (
    SELECT
        source,
        own_path,
        line,
        -- A line with enough brackets outside its strings to be nested too deep is left for Python to measure.
        CASE WHEN strlen(text) > 2 * $nesting AND NOT is_checked AND brackets(text) > $nesting
            THEN brackets(regexp_replace(text, '"(?:[^"\\]|\\.)*"', '', 'g')) > $nesting
        END AS may_be_too_deep,
        CASE
            WHEN starts_with(text, '{') AND ends_with(text, '}') THEN text
            ELSE regexp_replace(trim(text, chr(9) || chr(13) || ' ' || chr(65279)), '^($line_prefixes)', '')
        END AS text
    FROM located
    WHERE starts_with(text, '{') OR NOT regexp_matches(text, '^(\s*$$|$other_lines)')
),

opened AS (
    SELECT
        *,
        CASE WHEN may_be_too_deep THEN NULL
            WHEN $may_be_envelope OR contains(text, '"record"') THEN try(json_transform(text, '$envelope_keys'))
        END AS envelope
    FROM unframed
),

-- A wrapped record is a line of one of our own recordings.
unwrapped AS (
    SELECT
        source,
        line,
        may_be_too_deep,
        envelope,
        coalesce(starts_with(envelope.record, '{') AND envelope.format IS NOT NULL, false) AS is_wrapped,
        CASE WHEN is_wrapped THEN envelope.record $when_envelope ELSE text END AS raw,
        CASE WHEN is_wrapped THEN parse_path(coalesce(envelope.path, '')) ELSE own_path END AS path
    FROM opened
),

keyed AS (
    SELECT *, CASE WHEN may_be_too_deep IS NOT true THEN try(json_transform(raw, '$keys')) END AS k FROM unwrapped
),

matched AS (
    SELECT source, line, is_wrapped, envelope, raw, coalesce($matches) AS found, coalesce($times) AS usual_time FROM keyed
)

SELECT
    row_number() OVER () AS position,
    source,
    line,
    found.format,
    coalesce(CASE WHEN is_wrapped THEN envelope.trace_id END, nullif(found.trace_id, '')) AS trace_id,
    nullif(found.feed, '') AS feed,
    coalesce(CASE WHEN is_wrapped THEN nullif(envelope.record_id, '') END, nullif(found.record_id, '')) AS record_id,
    CASE WHEN found.format IS NOT NULL AND record_id IS NULL THEN md5(json(raw))[:20] END AS digest,
    found.quality,
    nullif(found.alias, '') AS alias,
    coalesce(found.is_sure, false) OR is_wrapped AS is_sure,
    found.can_link,
    found.clue,
    found.clue_time,
    CASE WHEN is_wrapped THEN ', file ' || left(envelope.file, 16) END AS file,
    -- The store that wrapped a record has settled its time.
    CASE WHEN found IS NOT NULL AND NOT is_wrapped THEN coalesce(found.time, usual_time) END AS time,
    CASE WHEN NOT ends_with(time, 'Z') THEN nullif(regexp_full_match(time, '$local_time'), false) END AS is_local,
    coalesce(found.kept, raw) AS raw
FROM matched
-- DuckDB would push a WHERE down, and so work out every match twice.
QUALIFY found IS NULL OR found.quality >= 0
