-- What was added to each series at each moment. Moments are merged until few enough are left to draw.
WITH amounts AS (
    SELECT node_id, category, spent_at, usd AS amount FROM _rows_of(_spend, $trace) WHERE NOT $in_tokens
    UNION ALL
    SELECT node_id, category, spent_at, total_tokens FROM _rows_of(_usage, $trace)
    WHERE $in_tokens AND total_tokens > 0
),

named AS (
    SELECT
        CASE WHEN $by_thread AND category = 'agent' THEN 'thread:' || name ELSE category END AS name,
        list_position(['agent', 'advisor', 'grader', 'web_search', 'runtime', 'unattributed'], category) AS place,
        spent_at,
        amount
    FROM amounts
    JOIN (SELECT node_id, name FROM _nodes WHERE trace_id = $trace) USING (node_id)
    WHERE spent_at IS NOT NULL
),

ranked AS (
    SELECT name, row_number() OVER (ORDER BY min(place), sum(amount) DESC, name) AS rank FROM named GROUP BY name
),

bucketed AS (
    SELECT
        CASE WHEN starts_with(name, 'thread:') AND rank > $threads THEN 'thread:all others' ELSE name END AS series,
        rank,
        amount,
        spent_at,
        ntile($steps) OVER (ORDER BY spent_at) AS bucket
    FROM named
    JOIN ranked USING (name)
)

SELECT series, moment, sum(amount) AS amount
FROM (SELECT *, max(spent_at) OVER (PARTITION BY bucket) AS moment FROM bucketed)
GROUP BY series, moment
ORDER BY min(min(rank)) OVER (PARTITION BY series), moment
