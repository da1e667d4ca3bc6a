WITH provisional AS (SELECT trace_id FROM _provisional_ids)

SELECT one.trace_id, other.trace_id
FROM (FROM _aliases WHERE trace_id IN (FROM provisional) UNION ALL SELECT trace_id, trace_id FROM provisional) AS one
JOIN _aliases AS other USING (alias)
WHERE one.trace_id <> other.trace_id

UNION

SELECT new.trace_id, old.trace_id
FROM new_keys AS new
JOIN (
    FROM _records
    WHERE trace_id IN (
        FROM provisional
        -- A trace that is alone in its batch cannot share events with itself.
        EXCEPT SELECT min(trace_id) FROM new_keys HAVING count(DISTINCT trace_id) = 1
    )
) AS old USING (record_id)
WHERE new.trace_id <> old.trace_id AND can_link

UNION

-- This one reads every id in the store, so it is asked only once for each file.
SELECT new.trace_id, old.trace_id
FROM (
    FROM new_keys
    WHERE trace_id IN (FROM provisional) AND source IN (SELECT source FROM new_pieces WHERE is_first)
) AS new
JOIN _records AS old USING (record_id)
WHERE new.trace_id <> old.trace_id AND can_link
