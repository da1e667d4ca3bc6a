INSERT INTO _aliases SELECT old_id, new_id FROM work_merges EXCEPT FROM _aliases;

-- Queued before the copies go, so that the range covers the events that were read from them.
INSERT INTO _pending
SELECT trace_id, min(seq), max(seq), count(*)
FROM _records
WHERE trace_id IN (SELECT new_id FROM work_merges)
GROUP BY trace_id;

DELETE FROM _records
WHERE seq IN (
    SELECT seq
    FROM _records
    WHERE trace_id IN (SELECT new_id FROM work_merges)
    QUALIFY row_number() OVER (PARTITION BY trace_id, record_id ORDER BY quality DESC, seq) > 1
);
