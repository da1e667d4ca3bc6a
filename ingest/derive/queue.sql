-- In order of arrival, so that a batch's records lie together. A trace is never split, whatever its size.
INSERT INTO batch_traces
WITH waiting AS (
    SELECT trace_id, min(first_seq) AS first_seq, max(last_seq) AS last_seq, greatest(sum(records), 1) AS records,
        count(first_seq) = count(*) AS has_only_records
    FROM _queue
    GROUP BY trace_id
),

chosen AS (
    FROM waiting
    QUALIFY (sum(records) OVER (ORDER BY first_seq, trace_id ROWS UNBOUNDED PRECEDING) - records) // $size = $skip
)

SELECT
    trace_id,
    records,
    least(chosen.first_seq, old.first_seq),
    greatest(chosen.last_seq, old.last_seq),
    CASE WHEN has_only_records AND chosen.first_seq > old.last_seq THEN chosen.first_seq END,
    old.trace_id IS NOT NULL
FROM chosen
LEFT JOIN _extents AS old USING (trace_id)
RETURNING *
