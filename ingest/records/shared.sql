WITH stand_ins AS (SELECT trace_id FROM _stand_ins)

SELECT one.trace_id, other.trace_id
FROM (FROM _aliases WHERE trace_id IN (FROM stand_ins) UNION ALL SELECT trace_id, trace_id FROM stand_ins) AS one
JOIN _aliases AS other USING (alias)
WHERE one.trace_id <> other.trace_id

UNION

SELECT new.trace_id, old.trace_id
FROM work_keys AS new
JOIN (
    FROM _records
    WHERE trace_id IN (
        FROM stand_ins
        -- A trace that is alone in its batch cannot share events with itself.
        EXCEPT SELECT min(trace_id) FROM work_keys HAVING count(DISTINCT trace_id) = 1
    )
) AS old USING (record_id)
WHERE new.trace_id <> old.trace_id AND NOT starts_with(record_id, 'no-id:')

UNION

-- This one reads every id in the store, so it is asked only once for each file.
SELECT new.trace_id, old.trace_id
FROM (
    FROM work_keys
    WHERE trace_id IN (FROM stand_ins) AND source IN (SELECT source FROM work_pieces WHERE is_first)
) AS new
JOIN _records AS old USING (record_id)
WHERE new.trace_id <> old.trace_id AND NOT starts_with(record_id, 'no-id:')
