-- For each staged file of bare events or objects, everything that tells which trace and feed it is.
WITH records AS (
    SELECT source, position, trace_id, record_id, alias, clue AS type, clue_time AS time,
        CASE WHEN trace_id IS NULL AND alias IS NOT NULL THEN raw END AS raw
    FROM staged_records
    WHERE format = 'managed_agents' AND clue IS NOT NULL
),

clues AS (
    SELECT
        source,
        list({'position': position, 'id': trace_id} ORDER BY position)
            FILTER (type IN ('session', 'session_thread') AND trace_id IS NOT NULL) AS sessions,
        list(alias) FILTER (type = 'session_thread') AS thread_objects,
        list({'id': alias, 'time': time} ORDER BY position)
            FILTER (starts_with(type, 'session.thread_status_') AND alias IS NOT NULL) AS statuses,
        list(alias) FILTER (type = 'session.thread_created' OR contains(raw, 'anthropic.advisor')) AS children,
        bool_or(
            regexp_matches(type, '^(session\.(status_|usage|updated|thread_created)|workflow_run\.|user\.message)')
        ) AS is_session_feed,
        arg_min(record_id, position) AS first_id,
        arg_min(time, position) AS first_time,
        bool_or(trace_id IS NULL) AS has_bare_records
    FROM records
    WHERE trace_id IS NULL OR type IN ('session', 'session_thread')
    GROUP BY source
)

SELECT
    clues.*,
    known.trace_id AS known_trace,
    known.feed AS known_feed,
    known.trace_id IN (SELECT trace_id FROM _provisional_ids) AS is_provisional
FROM clues
LEFT JOIN _source_owners AS known USING (source)
WHERE has_bare_records OR sessions IS NOT NULL
