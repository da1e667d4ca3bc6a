-- The steps of a commit that concern senders.

-- name: claim
-- A trace that is here already, and came with no token, is the store's own.
INSERT INTO _sent
SELECT trace_id, arg_min(sender, position), MAP {}, MAP {}
FROM new_keys JOIN new_pieces USING (source)
WHERE sender IS NOT NULL AND trace_id NOT IN (
    SELECT trace_id FROM _sent UNION ALL SELECT trace_id FROM _source_traces UNION ALL SELECT trace_id FROM _extents
    UNION ALL SELECT trace_id FROM _expired_traces
)
GROUP BY trace_id;

-- name: refuse
DELETE FROM new_keys
WHERE position IN (
    SELECT position FROM new_keys JOIN new_pieces USING (source) ANTI JOIN _sent USING (trace_id, sender)
    WHERE sender IS NOT NULL
)
RETURNING source, trace_id

-- name: labels
INSERT INTO _queue
SELECT trace_id, NULL, NULL, 1
FROM new_labels
LEFT JOIN (FROM _unread_lines WHERE source = 'the files that it was sent from') USING (trace_id)
LEFT JOIN _assumptions AS assumed USING (trace_id)
WHERE unread_lines <> coalesce(lines, 0) OR new_labels.model IS NOT NULL AND assumed.model IS NULL;

DELETE FROM _unread_lines
WHERE source = 'the files that it was sent from' AND trace_id IN (SELECT trace_id FROM new_labels);

INSERT INTO _unread_lines
SELECT trace_id, 'the files that it was sent from', unread_lines FROM new_labels WHERE unread_lines > 0;

INSERT INTO _assumptions
SELECT trace_id, model, input_share FROM new_labels ANTI JOIN _assumptions USING (trace_id)
WHERE model IS NOT NULL AND input_share BETWEEN 0 AND 1;

INSERT INTO _provisional_ids SELECT trace_id, rank FROM new_labels WHERE rank IS NOT NULL EXCEPT FROM _provisional_ids;
