CREATE OR REPLACE TEMP TABLE work_keys AS
WITH owned AS (
    SELECT position, source, line, format, trace_id, feed, record_id, digest, quality, alias
    FROM work_staged
    WHERE trace_id IS NOT NULL
    UNION ALL
    SELECT bare.position, source, line, format, owner.trace_id, coalesce(bare.feed, owner.feed), record_id, digest,
        quality, alias
    FROM (FROM work_staged WHERE trace_id IS NULL) AS bare
    ASOF JOIN work_owners AS owner USING (source, position)
),

-- A line with no id is its content and its number among the equal lines of its file.
seen AS (
    SELECT source, digest, count(*) AS times
    FROM _seen_lines
    WHERE source IN (SELECT source FROM work_pieces WHERE NOT is_first) AND digest IN (SELECT digest FROM owned)
    GROUP BY ALL
),

numbered AS (
    SELECT
        position,
        digest || '-' || (coalesce(times, 0) + row_number() OVER (PARTITION BY source, digest ORDER BY position))
            AS numbered_id
    FROM (FROM owned WHERE digest IS NOT NULL)
    LEFT JOIN seen USING (source, digest)
)

SELECT
    position,
    source,
    line,
    format,
    trace_id,
    feed,
    coalesce(record_id, numbered_id) AS record_id,
    digest,
    -- The copy from a thread's own feed says whose event it is.
    quality + (feed IS NOT NULL)::INTEGER AS quality,
    alias
FROM owned
LEFT JOIN numbered USING (position);

INSERT INTO _seen_lines SELECT source, digest FROM work_keys WHERE digest IS NOT NULL;

INSERT INTO _source_traces
SELECT DISTINCT source, trace_id FROM work_keys
EXCEPT
FROM _source_traces WHERE source IN (SELECT source FROM work_pieces);

INSERT INTO _aliases
SELECT DISTINCT alias, trace_id FROM work_keys WHERE alias IS NOT NULL
EXCEPT
FROM _aliases WHERE trace_id IN (SELECT trace_id FROM work_keys);

-- A constant bound lets DuckDB skip what was stored before these traces began.
SET VARIABLE first_stored = (
    SELECT min(first_seq)
    FROM (SELECT trace_id, first_seq FROM _extents UNION ALL SELECT trace_id, first_seq FROM _pending)
    WHERE trace_id IN (SELECT trace_id FROM work_keys)
);

CREATE OR REPLACE TEMP TABLE work_stored AS
SELECT old.seq, trace_id, format, record_id, any_value(old.quality) < max(new.quality) AS is_replaced
FROM (FROM _records WHERE seq >= getvariable('first_stored')) AS old
JOIN work_keys AS new USING (trace_id, format, record_id)
GROUP BY old.seq, trace_id, format, record_id;

-- The copies that lose, to a better or earlier one here or to one in the store. They are usually few.
CREATE OR REPLACE TEMP TABLE work_dropped AS
WITH repeated AS (SELECT hash(record_id) FROM work_keys GROUP BY ALL HAVING count(*) > 1)

SELECT position
FROM work_keys
WHERE hash(record_id) IN (FROM repeated)
QUALIFY row_number() OVER (PARTITION BY trace_id, format, record_id ORDER BY quality DESC, position) > 1
UNION ALL
SELECT position FROM work_keys SEMI JOIN (FROM work_stored WHERE NOT is_replaced) USING (trace_id, format, record_id);

SET VARIABLE last_seq = (SELECT value::BIGINT FROM _meta WHERE key = 'last_seq');

CREATE OR REPLACE TEMP VIEW work_new AS
SELECT position + getvariable('last_seq') AS seq, * FROM work_keys ANTI JOIN work_dropped USING (position);

DELETE FROM _records WHERE seq IN (SELECT seq FROM work_stored WHERE is_replaced);
DELETE FROM _events WHERE seq IN (SELECT seq FROM work_stored WHERE is_replaced);

INSERT INTO _records
SELECT new.seq, new.trace_id, staged.format, new.feed, new.record_id, new.quality, new.source, staged.line, staged.raw
FROM work_staged AS staged
JOIN work_new AS new USING (position);

INSERT INTO _pending
SELECT trace_id, min(seq), max(seq), count(*)
FROM (SELECT trace_id, seq FROM work_new UNION ALL SELECT trace_id, seq FROM work_stored WHERE is_replaced)
GROUP BY trace_id;

UPDATE _meta SET value = (SELECT max(seq) FROM work_new)::VARCHAR
WHERE key = 'last_seq' AND EXISTS (FROM work_new);
