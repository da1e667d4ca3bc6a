-- The public views. views.toml describes each column; columns may be added, never removed.

-- A label may quote a prompt, so only a connection that asks for content sees it. One that asks for none, to write a
-- report, sees names that differ. Any other sees the recording's names, which users' queries match on.
CREATE OR REPLACE MACRO _shown(name, numbered, label) AS
    CASE getvariable('with_content') WHEN true THEN coalesce(label, numbered) WHEN false THEN numbered ELSE name END;

-- Stored in _removed_ids and _removed_records, so neither may ever change.
CREATE OR REPLACE MACRO _id_key(id) AS ('0x' || md5(id)[:16])::UBIGINT;
CREATE OR REPLACE MACRO _record_key(format, id, moment) AS _id_key(concat_ws(' ', format, id, epoch_us(moment)));

CREATE OR REPLACE VIEW traces AS
SELECT
    trace_id, source, _shown(title, title, label) AS title, status, started_at, ended_at, calls,
    input_tokens, output_tokens,
    cache_read_tokens, cache_write_tokens, total_tokens, cost_usd, reported_usd, advisor_usd, budget_usd,
    unpriced_calls, is_lower_bound, stop_reason, duration_ms, last_event_at, agent, agent_version, workflow,
    metadata, agreement, agreement_note, gaps, price_notes, reported_by,
    coalesce(list_contains(gap_codes, 'not_derived'), false) AS is_unreadable,
    input_usd, cache_write_usd, cache_read_usd, output_usd, has_unknown_tokens, has_unknown_calls, is_end_inferred
FROM _traces;

CREATE OR REPLACE VIEW all_traces AS
SELECT
    trace_id, source, title, status, agent, agent_version, workflow, metadata, started_at, last_event_at, cost_usd,
    advisor_usd, is_lower_bound, is_unreadable, NULL::TIMESTAMP AS expired_at, has_unknown_tokens
FROM traces
UNION ALL BY NAME
SELECT *, false AS is_unreadable FROM _expired_traces ANTI JOIN _traces USING (trace_id);

CREATE OR REPLACE VIEW shortfalls AS FROM _shortfalls;

CREATE OR REPLACE VIEW trace_tags AS
SELECT trace_id, unnest(map_keys(metadata)) AS key, unnest(map_values(metadata)) AS value FROM all_traces;

-- What a trace can be called by. Of several that a name fits, those of the lowest rank are meant.
CREATE OR REPLACE VIEW trace_names AS
SELECT trace_id, alias AS name, 2 AS rank FROM _aliases SEMI JOIN _traces USING (trace_id)
UNION ALL
SELECT trace_id, title, 3 FROM _traces WHERE title IS NOT NULL
UNION ALL
SELECT trace_id, label, 3 FROM _traces WHERE label IS NOT NULL AND getvariable('with_content') IS NOT false
UNION ALL
SELECT trace_id, agent, 4 FROM _traces WHERE agent IS NOT NULL;

-- An expired trace that is sent again counts by its records, from the first of them on. One that only goes on adds to
-- what it had spent.
CREATE OR REPLACE VIEW _kept_slots AS
SELECT _expired_slots.*
FROM _expired_slots
LEFT JOIN (
    SELECT trace_id, min(slot) AS first_slot
    FROM _slots JOIN _expired_traces AS earlier USING (trace_id) JOIN _traces AS later USING (trace_id)
    WHERE (later.started_at > earlier.last_event_at) IS NOT true
    GROUP BY trace_id
) AS again USING (trace_id)
WHERE again.trace_id IS NULL OR slot < first_slot;

-- Apart from `traces`, whose rows depend on the records alone.
CREATE OR REPLACE VIEW trace_versions AS
SELECT trace_id, derived_at, seen_at
FROM _traces LEFT JOIN (SELECT trace_id, max(seen_at) AS seen_at FROM _watched GROUP BY trace_id) USING (trace_id);

CREATE OR REPLACE VIEW nodes AS
SELECT
    trace_id, node_id, parent_id, kind, _shown(name, distinct_name, label) AS name, model, status, duration_ms, calls,
    total_tokens, cost_usd, own_calls, own_tokens, own_usd, is_lower_bound, started_at, ended_at, gate_rounds, position,
    depth, note, repairs, input_usd, cache_write_usd, cache_read_usd, output_usd, agent, distinct_name,
    has_unknown_tokens, has_unknown_calls
FROM _nodes;

-- A call that left a count out was not charged for it, which is not to say that it was free.
CREATE OR REPLACE MACRO _if_counted(usd, tokens, is_lower_bound) AS
    CASE WHEN tokens IS NOT NULL OR NOT is_lower_bound THEN usd END;

CREATE OR REPLACE VIEW _calls AS
SELECT
    first_seq, trace_id, node_id, 'model' AS kind, model AS name, started_at, duration_ms, is_error, input_tokens,
    output_tokens, cache_read_tokens, cache_write_tokens, total_tokens, usd AS cost_usd, seq, note,
    _if_counted(input_usd, coalesce(input_tokens, bare_tokens), is_lower_bound) AS input_usd,
    _if_counted(cache_write_usd, coalesce(cache_write_tokens, bare_tokens), is_lower_bound) AS cache_write_usd,
    _if_counted(cache_read_usd, coalesce(cache_read_tokens, bare_tokens), is_lower_bound) AS cache_read_usd,
    _if_counted(output_usd, coalesce(output_tokens, bare_tokens), is_lower_bound) AS output_usd,
    error_type, error_message, seq AS result_seq
FROM _usage
WHERE is_call
UNION ALL BY NAME
SELECT
    first_seq, trace_id, node_id, 'tool' AS kind, name, started_at,
    CASE WHEN ended_at IS NOT NULL AND started_at IS NOT NULL
        THEN greatest(date_diff('microsecond', started_at, ended_at), 0) / 1000
    END AS duration_ms,
    is_error, seq, note, error_type, error_message, result_seq, result_size
FROM _tool_calls;

CREATE OR REPLACE VIEW calls AS SELECT * EXCLUDE (first_seq) FROM _calls;

CREATE OR REPLACE VIEW items AS
SELECT trace_id, item, category, handler, gate_rounds, stop, status, title, is_inferred, coalesce(task, item) AS task
FROM _items;

CREATE OR REPLACE VIEW gate_rounds AS
SELECT trace_id, item, round, passed, report, total_tokens, cost_usd, is_lower_bound, objections, checked_at,
    has_unknown_tokens, node_id, attempt_from
FROM _rounds;

CREATE OR REPLACE VIEW errors AS
SELECT trace_id, node_id, started_at AS occurred_at, label AS message, kind = 'retry' AS is_retried, seq
FROM _marks
WHERE kind IN ('error', 'retry');

CREATE OR REPLACE VIEW _spend AS
SELECT
    first_seq, trace_id, node_id, spent_at, category, model, basis, usd, note, provider, base_model,
    coalesce(input_tokens, bare_input) AS input_tokens, coalesce(output_tokens, bare_tokens - bare_input) AS output_tokens,
    cache_read_tokens, cache_write_tokens, cache_write_1h_tokens, context_tokens, is_call, seq, started_at, item, round,
    input_rate, output_rate, read_rate, write_rate, write_1h_rate
FROM _usage
WHERE usd > 0
UNION ALL BY NAME
SELECT first_seq, trace_id, node_id, spent_at, 'web_search' AS category, 'computed' AS basis, search_usd AS usd, provider
FROM _usage
WHERE search_usd > 0
UNION ALL BY NAME
SELECT first_seq, trace_id, 'root' AS node_id, spent_at, category, basis, usd, note
FROM _charges;

CREATE OR REPLACE VIEW spend AS
SELECT
    trace_id, node_id, spent_at, category, model, basis, usd, note,
    _certainty(basis, spent_at, confirmed_until) AS certainty, coalesce(provider, 'anthropic') AS provider, base_model,
    _is_subscribed(_spend.trace_id, spent_at) AS is_subscription, _spend.input_tokens, _spend.output_tokens,
    _spend.cache_read_tokens, _spend.cache_write_tokens, cache_write_1h_tokens, context_tokens, is_call, seq,
    _spend.started_at, item, round, input_rate::DOUBLE AS input_rate, output_rate::DOUBLE AS output_rate,
    read_rate::DOUBLE AS read_rate, write_rate::DOUBLE AS write_rate, write_1h_rate::DOUBLE AS write_1h_rate
FROM _spend
LEFT JOIN _traces USING (trace_id)
UNION ALL BY NAME
SELECT
    trace_id, slot AS spent_at, category, model, 'expired' AS basis, usd, certainty, provider, base_model,
    is_subscription, input_tokens, output_tokens, cache_read_tokens,
    cache_write_tokens + cache_write_1h_tokens AS cache_write_tokens
FROM _kept_slots
WHERE usd <> 0;

CREATE OR REPLACE VIEW spend_slots AS
SELECT
    trace_id, slot, category, model, certainty, usd, calls, total_tokens, premium_usd, input_tokens, output_tokens,
    cache_read_tokens, cache_write_tokens AS cache_write_5m_tokens, cache_write_1h_tokens, input_usd, output_usd,
    cache_read_usd, cache_write_usd AS cache_write_5m_usd, cache_write_1h_usd, provider, base_model, is_subscription,
    agent, agent_version, workflow, metadata, is_lower_bound, has_unknown_tokens
FROM (FROM _slots UNION ALL BY NAME FROM _kept_slots)
JOIN all_traces USING (trace_id);

-- A day's cost figures rule. Its token file stands in until there are any.
CREATE OR REPLACE VIEW bill_days AS
SELECT
    day, origin, source, as_of, reached_at >= day + 1 AS is_whole, as_of >= last_day(day) + 8 AS is_final,
    day IN (SELECT day FROM _bill_lines WHERE trace_id IS NOT NULL) AS names_sessions
FROM _bill_days
QUALIFY kind = min(kind) OVER (PARTITION BY day);

CREATE OR REPLACE VIEW bill AS
WITH lines AS (
    SELECT
        kind, day, model, category, workspace, api_key, trace_id, sum(rounding_usd) AS rounding_usd,
        CASE WHEN count(billed_usd) = count(*) THEN sum(billed_usd) END AS billed_usd,
        CASE WHEN count(list_usd) = count(*) THEN sum(list_usd) END AS list_usd
    FROM _bill_lines GROUP BY ALL
),
whole_days AS (SELECT day FROM _bill_days WHERE reached_at >= day + 1 GROUP BY day HAVING count(*) = 2)
SELECT
    own.day, own.model, own.billed_usd, own.list_usd, own.trace_id, own.category, own.workspace, own.api_key,
    is_final, own.kind = 'tokens' AS is_estimate, own.rounding_usd, tokens.list_usd AS tokens_usd
FROM lines AS own
JOIN bill_days ON bill_days.day = own.day AND (own.kind = 'tokens') = (origin = 'token_csv')
LEFT JOIN (FROM lines WHERE kind = 'tokens' AND day IN (FROM whole_days)) AS tokens
    ON tokens.day = own.day AND tokens.model = own.model AND tokens.workspace = own.workspace
        AND tokens.api_key IS NOT DISTINCT FROM own.api_key;

CREATE OR REPLACE VIEW closings AS FROM _closings;
CREATE OR REPLACE VIEW closed_lines AS FROM _closed_lines;
CREATE OR REPLACE VIEW closed_spend AS FROM _closed_spend;

CREATE OR REPLACE VIEW events AS
SELECT
    e.trace_id, coalesce(p.node_id, e.node_key) AS node_id, e.event_id, e.occurred_at, e.type, r.raw, e.seq
FROM _events AS e
JOIN _records AS r USING (trace_id, seq)
LEFT JOIN _placements AS p USING (trace_id, node_key)
WHERE e.kind <> 'object';

CREATE OR REPLACE VIEW findings AS
SELECT trace_id, rule, severity, node_id, event_id, usd, message, is_waste, duration_ms, advice
FROM _findings;

-- A live trace's profile is renewed with its findings. What it has spent since then is not split yet.
CREATE OR REPLACE VIEW cost_parts AS
FROM _cost_parts
UNION ALL
SELECT trace_id, node_id, 'other', NULL, sum(usd)
FROM (SELECT trace_id, node_id, usd FROM _usage WHERE usd > 0 UNION ALL SELECT trace_id, node_id, -usd FROM _cost_parts)
WHERE trace_id IN (SELECT trace_id FROM _traces WHERE has_old_findings)
GROUP BY trace_id, node_id HAVING sum(usd) <> 0;

CREATE OR REPLACE VIEW savings AS
SELECT trace_id, concat_ws(':', lever, tool) AS lever, usd, is_estimate, lost_passes FROM _savings;

CREATE OR REPLACE VIEW notes AS
SELECT trace_id, event_id, written_at, text, author
FROM _notes;

CREATE OR REPLACE VIEW alerts AS
SELECT
    name, trace_id, fired_at, cleared_at, delivered_at, message, alert_id, is_undecided, acknowledged_at,
    coalesce(attempts, 0) AS attempts, delivery_error
FROM _alerts
LEFT JOIN (
    SELECT alert_id, CASE WHEN count(delivered_at) = count(*) THEN max(delivered_at) END AS delivered_at,
        max(attempts) AS attempts, string_agg(target || ': ' || error, '; ' ORDER BY target) AS delivery_error
    FROM _deliveries GROUP BY alert_id
) USING (alert_id);

CREATE OR REPLACE VIEW sources AS
SELECT source, coalesce(stored.kind, told.kind) AS kind, records, read_at, state, detail, lag_ms, seen_at
FROM _sources AS stored FULL JOIN _source_states AS told USING (source);

CREATE OR REPLACE VIEW skipped AS
SELECT
    sender, sent_id AS trace_id, CASE WHEN ends_with(cause, '_file') THEN key END AS file, cause,
    sum(count)::BIGINT AS count, min(skipped_at) AS skipped_at, dismissed_at
FROM _skipped
GROUP BY ALL;

CREATE OR REPLACE VIEW senders AS
SELECT
    name, tags, created_at, revoked_at, seen_at AS last_contact_at, version, coalesce(traces, 0) AS traces,
    coalesce(skipped, 0) AS skipped
FROM (
    SELECT name, arg_max(tags, created_at) AS tags, min(created_at) AS created_at, bool_or(role = 'send') AS is_sender,
        CASE WHEN count(revoked_at) = count(*) THEN max(revoked_at) END AS revoked_at
    FROM _tokens GROUP BY name
)
LEFT JOIN _contacts ON sender = name
LEFT JOIN (SELECT sender AS name, count(*) AS traces FROM _sent WHERE copy_of IS NULL GROUP BY sender) USING (name)
LEFT JOIN (
    SELECT sender AS name, sum(count)::BIGINT AS skipped FROM _skipped WHERE dismissed_at IS NULL GROUP BY sender
) USING (name)
WHERE is_sender OR seen_at IS NOT NULL;

CREATE OR REPLACE VIEW source_traces AS
SELECT DISTINCT replace(source, ' (before it was emptied)', '') AS source, trace_id FROM _source_traces;

CREATE OR REPLACE VIEW problems AS
SELECT source, line, message, raw
FROM _problems
UNION ALL
SELECT r.source, r.line, e.fault, left(r.raw, 10000)
FROM _records AS r
JOIN (SELECT seq, fault FROM _events WHERE fault IS NOT NULL UNION SELECT seq, fault FROM _faults) AS e USING (seq);
