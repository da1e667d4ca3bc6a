-- The parts were worked out in floating point. Each node's largest takes up the rounding, so that they add up exactly.
-- Rounding twice keeps the order of a sum from deciding which way an exact half goes.
INSERT INTO _cost_parts
WITH parts AS (
    SELECT trace_id, node_id, part, name, round(sum(usd)::DECIMAL(38, 12), 9)::DECIMAL(38, 12) AS own_usd FROM batch_parts
    GROUP BY ALL HAVING own_usd > 0
)
SELECT trace_id, node_id, part, name, own_usd + CASE
    WHEN row_number() OVER (node ORDER BY own_usd DESC, part, name) = 1 THEN whole_usd - sum(own_usd) OVER node ELSE 0
END
FROM parts
JOIN (SELECT trace_id, node_id, sum(usd) AS whole_usd FROM _usage WHERE usd > 0 GROUP BY ALL) USING (trace_id, node_id)
WINDOW node AS (PARTITION BY trace_id, node_id);
