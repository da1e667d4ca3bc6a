INSERT INTO _aliases SELECT old_id, new_id FROM work_merges EXCEPT FROM _aliases;

INSERT INTO _pending
SELECT trace_id, min(seq), max(seq), count(*)
FROM _records
WHERE trace_id IN (SELECT new_id FROM work_merges)
GROUP BY trace_id;

CREATE OR REPLACE TEMP TABLE work_copies AS (
    SELECT seq
    FROM _records
    WHERE trace_id IN (SELECT new_id FROM work_merges)
    QUALIFY row_number() OVER (PARTITION BY trace_id, format, record_id ORDER BY quality DESC, seq) > 1
);

DELETE FROM _records WHERE seq IN (FROM work_copies);
DELETE FROM _events WHERE seq IN (FROM work_copies);
