-- Each stop at the cap. What was spent by then is the platform's figure, where it gave one with the stop.
WITH stops AS (FROM _marks WHERE trace_id = $trace AND kind = 'pause'),
caps AS (SELECT coalesce(set_at, TIMESTAMP '1970-01-01') AS set_at, usd FROM _caps WHERE trace_id = $trace),

measured AS (
    SELECT
        started_at,
        ended_at,
        seq,
        date_diff('millisecond', started_at, ended_at) AS paused_ms,
        (SELECT arg_max_null(usd, set_at) FROM caps WHERE set_at <= started_at) AS cap_usd,
        (SELECT arg_max_null(usd, set_at) FROM caps WHERE set_at BETWEEN started_at AND ended_at) AS next_cap_usd,
        coalesce(
            (
                SELECT max(reported_usd) FROM _snapshots
                WHERE trace_id = $trace AND NOT is_stale AND taken_at BETWEEN started_at - INTERVAL 1 SECOND AND started_at
            ),
            (SELECT sum(usd) FROM spend WHERE trace_id = $trace AND spent_at <= stops.started_at)
        ) AS spent_usd
    FROM stops
)

SELECT *, CASE WHEN spent_usd + cap_usd IS NOT NULL THEN greatest(spent_usd - cap_usd, 0) END AS overshoot_usd
FROM measured
ORDER BY started_at
