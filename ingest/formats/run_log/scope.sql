-- New lines change the rows of their own items, and those of their step's latest run if it has a total to share out.
INSERT INTO batch_scope
WITH lines AS MATERIALIZED (
    SELECT
        seq, format, source, event_id, name AS step, ref AS item, type, kind, occurred_at, passes,
        seq >= getvariable('new_seq') AS is_new,
        usage IS NOT NULL OR type = 'model_call' AS is_counted,
        CASE WHEN type = 'node_start' THEN contains(detail, '"parent"') END AS is_nested,
        type IN ('worker_done', 'vote_candidate', 'template_done', 'gate') AS is_work,
        type IN ('node_start', 'node_end') AS is_bound
    FROM trace_events WHERE trace_id = getvariable('trace_id')
),
bounds AS MATERIALIZED (
    SELECT seq, step, type, occurred_at, max(seq) FILTER (type = 'node_end') OVER (
        PARTITION BY step ORDER BY seq ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ) AS previous_end,
    lag(type) OVER (PARTITION BY step ORDER BY seq) AS previous_type
    FROM lines WHERE is_bound
),
-- For each step with new lines: after which line its latest run begins, and whether it has ended since.
runs AS MATERIALIZED (
    SELECT
        step,
        coalesce(arg_max_null(previous_end, seq) FILTER (seq <= first_new), 0) AS after_seq,
        arg_max(seq, seq) FILTER (seq <= first_new) AS last_bound,
        coalesce(arg_max(type, seq) FILTER (seq <= first_new) = 'node_end', false) AS has_ended,
        arg_max(bounds.occurred_at, seq) FILTER (seq <= first_new) AS bound_at,
        any_value(first_at) AS first_at,
        any_value(has_end) AS has_end
    FROM (
        SELECT step, min(seq) AS first_new, min(occurred_at) AS first_at, bool_or(type = 'node_end') AS has_end
        FROM lines WHERE is_new AND step IS NOT NULL GROUP BY step
    )
    LEFT JOIN bounds USING (step)
    GROUP BY step
),
shared_out AS (
    SELECT step, after_seq
    FROM runs JOIN lines USING (step)
    WHERE seq > after_seq
    GROUP BY step, after_seq, has_end, has_ended, first_at, bound_at, last_bound
    HAVING has_end
        -- A late line belongs to a run that has ended if its time says so, or if the total has room for it.
        OR has_ended AND (coalesce(first_at <= bound_at, true) OR last_bound IN (SELECT seq FROM priced_usage))
        -- The user's own lines may tell again of the workers' work.
        OR bool_or(is_counted AND is_work) AND bool_or(is_counted AND NOT (is_work OR is_bound))
),
changed AS MATERIALIZED (
    SELECT seq, item FROM lines LEFT JOIN shared_out USING (step) WHERE is_new OR seq > after_seq
),
-- The first check of an item that comes after another item has had its turn.
first_return AS MATERIALIZED (
    SELECT seq, lag(seq) OVER (ORDER BY seq) AS other_seq, lag(seq) OVER (PARTITION BY item ORDER BY seq) AS own_seq
    FROM lines WHERE type = 'gate' QUALIFY own_seq < other_seq
    ORDER BY seq LIMIT 1
),
context AS (
    SELECT max(seq) AS seq FROM lines WHERE is_bound AND NOT is_new GROUP BY step, type
    UNION ALL SELECT max(seq) FROM lines WHERE NOT is_new AND item IS NULL GROUP BY type
    UNION ALL SELECT seq FROM lines WHERE type = 'budget'
    UNION ALL SELECT seq FROM lines WHERE item IN (
        SELECT item FROM changed UNION ALL SELECT arg_max(item, seq) FROM lines WHERE type = 'gate' AND NOT is_new
        -- That check shows the reader that turns say nothing in this run.
        UNION ALL SELECT item FROM lines WHERE seq IN (SELECT unnest([seq, other_seq]) FROM first_return)
    )
)
SELECT getvariable('trace_id'), seq, seq NOT IN (SELECT seq FROM changed)
FROM (SELECT seq FROM changed UNION SELECT seq FROM context)
-- Lines that count tokens outside any step, repeats, nested steps, a resumed run, and totals from a state file are
-- judged against the whole run.
WHERE NOT EXISTS (
    FROM lines LEFT JOIN runs USING (step)
    WHERE format <> getvariable('format') OR kind = 'unread' OR passes IS NOT NULL AND kind <> 'object'
        OR kind = 'object' AND is_new
        OR is_nested OR type = 'run_end' AND NOT is_new
        OR kind <> 'object' AND is_counted AND step IS NULL
        OR is_new AND is_counted AND NOT (is_work OR is_bound) AND (has_ended OR has_end)
        OR occurred_at IS NOT NULL AND NOT ends_with(event_id, '-1') AND kind <> 'object'
)
    -- So are a step's starts and ends, where they do not pair off in order.
    AND NOT EXISTS (
        FROM bounds WHERE type = 'node_end' AND previous_type IS DISTINCT FROM 'node_start'
            AND step IN (SELECT step FROM bounds WHERE type = 'node_start')
    )
    -- And so is the total of a step during which several others ended.
    AND NOT EXISTS (
        SELECT runs.step FROM runs JOIN bounds ON type = 'node_end' AND seq > last_bound
        WHERE has_end AND NOT has_ended GROUP BY runs.step HAVING count(*) > 2
    )
    -- The first sign that items are judged side by side takes back what was inferred from their turns.
    AND NOT EXISTS (FROM first_return WHERE seq >= getvariable('new_seq'))
    AND (SELECT min(source) = max(source) FROM lines WHERE kind <> 'object')
    AND (SELECT min(seq) > 0 FROM priced_usage WHERE trace_id = getvariable('trace_id'));

-- What the reader needs to know of the lines and items that it does not see.
INSERT INTO batch_details BY NAME
WITH scope AS (SELECT seq FROM batch_scope WHERE trace_id = getvariable('trace_id')),
lines AS (FROM trace_events WHERE trace_id = getvariable('trace_id') AND EXISTS (FROM scope)),
steps AS (
    SELECT
        name,
        min(seq) AS first_seq,
        sum(try_cast(CASE WHEN type = 'node_end' AND seq NOT IN (FROM scope) THEN detail ->> 'ms' END AS DOUBLE)) AS ms,
        count(*) FILTER (type = 'node_start') - count(*) FILTER (type = 'node_end') AS unended
    FROM lines WHERE name IS NOT NULL GROUP BY name
),
verdicts AS (
    SELECT status, count(*) AS items, min(item, 3) AS names, max(gate_rounds) AS gate_rounds FROM _items
    WHERE trace_id = getvariable('trace_id')
        AND item NOT IN (SELECT ref FROM lines SEMI JOIN scope USING (seq) WHERE ref > '')
    GROUP BY status
)
SELECT
    getvariable('trace_id') AS trace_id, getvariable('format') AS format, 0 AS seq, 'root' AS node_key,
    '@earlier' AS type,
    json_object(
        'steps', (SELECT list(steps ORDER BY first_seq) FROM steps), 'items', (SELECT list(verdicts) FROM verdicts)
    )::VARCHAR AS detail
WHERE EXISTS (FROM scope);
