WITH parsed AS (
    SELECT
        *,
        json_transform(raw, '{
            "ts": "VARCHAR", "node": "VARCHAR", "event": "VARCHAR", "pass": "BOOLEAN", "error": "VARCHAR",
            "calls": "VARCHAR", "tokens": "VARCHAR", "input_tokens": "VARCHAR", "output_tokens": "VARCHAR",
            "ticket": "VARCHAR", "item": "VARCHAR", "item_id": "VARCHAR", "task": "VARCHAR", "task_id": "VARCHAR",
            "usage": {
                "input_tokens": "VARCHAR", "output_tokens": "VARCHAR", "cache_read_input_tokens": "VARCHAR",
                "cache_creation_input_tokens": "VARCHAR"
            }
        }') AS e
    FROM work_records
)

SELECT
    seq,
    trace_id,
    record_id AS event_id,
    -- The reader places a step's lines about an item on that item's worker, if it has one.
    CASE
        WHEN coalesce(e.node, '') = '' THEN 'root'
        ELSE concat_ws('/', 'step:' || e.node, coalesce(e.ticket, e.item, e.item_id, e.task, e.task_id))
    END AS node_key,
    as_time(e.ts) AS occurred_at,
    coalesce(e.event, 'state') AS type,
    CASE
        WHEN e.event IS NULL THEN 'object'
        WHEN e.event = 'gate' THEN 'gate'
        WHEN e.event IN ('node_start', 'node_end') THEN 'status'
        ELSE 'other'
    END AS kind,
    coalesce(e.error NOT IN ('', 'false') OR e.event = 'error', false) AS is_error,
    raw AS detail,
    coalesce(
        time_fault('ts', e.ts),
        count_fault('calls', e.calls),
        CASE WHEN NOT starts_with(e.tokens, '{') THEN count_fault('tokens', e.tokens) END,
        count_fault('input_tokens', e.input_tokens),
        count_fault('output_tokens', e.output_tokens),
        usage_fault(e.usage)
    ) AS fault
FROM parsed
