-- The traces with usage that cannot be priced as it stands, and what the user has said to assume.
WITH needs AS (
    SELECT
        trace_id,
        bool_or(model IS NULL) AS has_unnamed,
        bool_and(model IS NULL) AND bool_and(bare_tokens IS NULL) AS names_no_model,
        bool_or(bare_tokens > 0) AS has_bare,
        mode(speed) AS speed
    FROM work_serviced
    GROUP BY trace_id
    HAVING has_unnamed OR has_bare
)

SELECT needs.*, assumed.model, assumed.input_share
FROM needs
LEFT JOIN (SELECT DISTINCT ON (trace_id) * FROM _assumptions ORDER BY trace_id, model) AS assumed USING (trace_id)
