-- The steps of a commit. commit.py leaves out those that a batch has no need of.

-- name: restart
-- A source that is read from its start again begins with a clean slate.
DELETE FROM _seen_lines WHERE source IN (SELECT source FROM new_pieces WHERE is_first);
DELETE FROM _source_owners WHERE source IN (SELECT source FROM new_pieces WHERE is_first);
-- It has still given its earlier traces, as a log does that is emptied for each run.
INSERT INTO _source_traces
SELECT source || ' (before it was emptied)', trace_id FROM _source_traces
WHERE source IN (SELECT source FROM new_pieces WHERE is_first)
EXCEPT FROM _source_traces;
DELETE FROM _source_traces WHERE source IN (SELECT source FROM new_pieces WHERE is_first);

-- name: old_problems
UPDATE _problems SET source = source || ' (before it was emptied)'
WHERE source IN (SELECT source FROM new_pieces WHERE is_first AND keeps_old_problems);

-- An unfinished last line is reported, and then read again.
DELETE FROM _problems AS old
USING new_pieces AS piece
WHERE old.source = piece.source AND (piece.is_first OR old.line >= piece.first_line);

-- name: provisional_ids
-- One that has been merged leads to the trace that it became.
UPDATE new_owners AS owner
SET trace_id = known.trace_id, rank = NULL
FROM (SELECT alias, min(trace_id) AS trace_id FROM _aliases GROUP BY alias) AS known
WHERE known.alias = owner.trace_id AND owner.rank IS NOT NULL
    AND known.trace_id NOT IN (SELECT trace_id FROM _provisional_ids);

INSERT INTO _provisional_ids SELECT trace_id, rank FROM new_owners WHERE rank IS NOT NULL EXCEPT FROM _provisional_ids;

-- name: keys
-- The copy from a thread's own feed says whose event it is, so it is the better one.
INSERT INTO new_keys
SELECT position, source, line, format, trace_id, feed, record_id, digest, quality + (feed IS NOT NULL)::INTEGER,
    alias, can_link, true
FROM staged_records
WHERE trace_id IS NOT NULL;

-- name: owned_keys
INSERT INTO new_keys
SELECT bare.position, source, line, format, owner.trace_id, coalesce(bare.feed, owner.feed) AS its_feed,
    id_prefix || record_id, digest, quality + (its_feed IS NOT NULL)::INTEGER, alias, can_link, true
FROM (FROM staged_records WHERE trace_id IS NULL) AS bare
ASOF JOIN new_owners AS owner USING (source, position);

DELETE FROM _source_owners WHERE source IN (SELECT source FROM new_owners);
INSERT INTO _source_owners
SELECT source, arg_max(trace_id, position), arg_max_null(feed, position) FROM new_owners GROUP BY source;

-- name: numbered_ids
-- A line with no id is its content and its number among the equal lines of its file.
UPDATE new_keys SET record_id = numbered.digest || '-' || number
FROM (
    SELECT position, digest,
        coalesce(times, 0) + row_number() OVER (PARTITION BY source, digest ORDER BY position) AS number
    FROM (FROM new_keys WHERE digest IS NOT NULL)
    LEFT JOIN (
        SELECT source, digest, count(*) AS times FROM _seen_lines SEMI JOIN new_keys USING (source, digest) GROUP BY ALL
    ) USING (source, digest)
) AS numbered
WHERE new_keys.position = numbered.position;

INSERT INTO _seen_lines SELECT source, digest FROM new_keys WHERE digest IS NOT NULL;

-- name: source_traces
INSERT INTO _source_traces
SELECT DISTINCT source, trace_id FROM new_keys ANTI JOIN _source_traces USING (source, trace_id);

-- name: aliases
INSERT INTO _aliases
SELECT DISTINCT alias, trace_id FROM new_keys ANTI JOIN _aliases USING (alias, trace_id) WHERE alias IS NOT NULL;

-- name: resumed
SELECT 1 FROM _traces SEMI JOIN new_keys USING (trace_id) WHERE list_contains(gap_codes, 'removed_part') LIMIT 1;

-- name: rests
-- Readers go by the order of arrival. So when a removed start comes back, the rest gives way to its copy behind that.
UPDATE _records SET quality = quality - 1
WHERE trace_id IN (
    SELECT trace_id
    FROM new_keys
    JOIN new_pieces USING (source)
    LEFT JOIN (SELECT seq AS position, occurred_at FROM $staging.events) USING (position)
    JOIN (
        SELECT trace_id, min(occurred_at) AS first_at FROM _events
        SEMI JOIN (FROM _traces WHERE list_contains(gap_codes, 'removed_part')) USING (trace_id) GROUP BY trace_id
    ) USING (trace_id)
    WHERE coalesce(occurred_at < first_at, is_first OR first_at IS NULL)
);

-- name: first_stored
SELECT min(first_seq)
FROM (SELECT trace_id, first_seq FROM _extents UNION ALL SELECT trace_id, first_seq FROM _queue)
WHERE trace_id IN (SELECT trace_id FROM new_keys);

-- name: repeats
-- Of the copies within the batch, the best is kept, and of those the first.
UPDATE new_keys SET is_kept = false
WHERE position IN (
    SELECT position FROM new_keys
    QUALIFY row_number() OVER (PARTITION BY trace_id, format, record_id ORDER BY quality DESC, position) > 1
);

-- name: uncount_repeats
UPDATE _sources SET records = records - repeats
FROM (SELECT source, count(*) - count(DISTINCT (trace_id, format, record_id)) AS repeats FROM new_keys GROUP BY 1) AS new
WHERE new.source = _sources.source AND repeats > 0;

-- name: uncount_copies
-- A file that is read again is counted afresh. Otherwise a source's record counts the first time that it comes.
UPDATE _sources SET records = CASE WHEN is_first THEN given ELSE records - again END
FROM (
    SELECT source, any_value(is_first) AS is_first, count(DISTINCT (trace_id, format, record_id)) AS given,
        count(DISTINCT seq) FILTER (first_line IS NULL OR starts_with(old_source, source) AND line <> old_line) AS again
    FROM new_keys JOIN new_pieces USING (source) LEFT JOIN stored_copies USING (trace_id, format, record_id)
    GROUP BY source HAVING count(seq) > 0
) AS new
WHERE new.source = _sources.source;

-- name: copies
UPDATE new_keys AS new SET is_kept = false
FROM stored_copies AS old
WHERE new.trace_id = old.trace_id AND new.format = old.format AND new.record_id = old.record_id AND NOT is_replaced;

DELETE FROM _records WHERE seq IN (SELECT seq FROM stored_copies WHERE is_replaced);
DELETE FROM _events WHERE seq IN (SELECT seq FROM stored_copies WHERE is_replaced);

-- name: records
INSERT INTO _records
SELECT seq, new.trace_id, staged.format, new.feed, new.record_id, new.quality,
    concat(staged.source, staged.file), staged.line, staged.raw
FROM $staging.records AS staged
JOIN ($keys) AS new USING (position);
