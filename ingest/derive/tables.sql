-- Every table that the steps of deriving pass rows through, in the order in which they are filled.
-- They are in memory, beside a copy of each table in store/derived.sql, and hold one batch of traces at a time.

-- The batch's traces, as `Queued` has them.
CREATE TABLE batch_traces (trace_id VARCHAR, first_seq BIGINT, appended_seq BIGINT, events BIGINT, source VARCHAR);

-- Of the long traces that have grown: an outline of every event, and the window that is read. See queue/appended.py.
CREATE TABLE batch_outline (
    trace_id VARCHAR, seq BIGINT, event_id VARCHAR, ref VARCHAR, call_id VARCHAR, item VARCHAR, kind VARCHAR,
    occurred_at TIMESTAMP, tool_ids VARCHAR[], is_new BOOLEAN, is_counted BOOLEAN, may_nest BOOLEAN, is_open BOOLEAN,
    role VARCHAR, sort UBIGINT, needs_whole BOOLEAN
);
CREATE TABLE batch_scope (trace_id VARCHAR, seq BIGINT, is_changed BOOLEAN, item VARCHAR, is_summary BOOLEAN);

-- The events that are read, and those of other traces that they depend on. Each format has a view of its own events.
ALTER TABLE _events RENAME TO batch_events;
CREATE TABLE other_events AS FROM batch_events LIMIT 0;
CREATE VIEW _events AS FROM batch_events UNION ALL FROM other_events;

-- What else the store has on the batch's traces.
CREATE TABLE _tags (trace_id VARCHAR, key VARCHAR, value VARCHAR);
CREATE TABLE _assumptions (trace_id VARCHAR, model VARCHAR, input_share DECIMAL(5, 4));
CREATE TABLE _unread_lines (trace_id VARCHAR, source VARCHAR, lines BIGINT);
CREATE TABLE _sent (trace_id VARCHAR, sender VARCHAR, tags MAP(VARCHAR, VARCHAR), stamps MAP(VARCHAR, VARCHAR));

-- Of the traces with a window: their stored rows, which `_usage` also starts with, and which of them are replaced.
CREATE TABLE stored_nodes AS FROM _nodes LIMIT 0;
CREATE TABLE stored_items AS FROM _items LIMIT 0;
CREATE TABLE stored_rounds AS FROM _rounds LIMIT 0;
CREATE TABLE batch_changed (seq BIGINT);
CREATE TABLE batch_read (trace_id VARCHAR, part VARCHAR, key VARCHAR);

-- Events that a format's SQL makes up for its reader, from those that never reach it.
CREATE TABLE batch_details AS FROM batch_events LIMIT 0;

-- Calls and totals as the formats give them, before they are priced. See `Spend` in model/trace.py.
CREATE TABLE batch_usage (
    trace_id VARCHAR, node_id VARCHAR, seq BIGINT, is_call BOOLEAN, calls BIGINT, category VARCHAR,
    model VARCHAR, speed VARCHAR, geo VARCHAR, service_tier VARCHAR, provider VARCHAR, refusal VARCHAR,
    started_at TIMESTAMP, spent_at TIMESTAMP, duration_ms DOUBLE, is_error BOOLEAN,
    error_type VARCHAR, error_message VARCHAR,
    input_tokens BIGINT, output_tokens BIGINT, cache_read_tokens BIGINT, cache_write_tokens BIGINT,
    cache_write_1h_tokens BIGINT, bare_tokens BIGINT, context_tokens BIGINT, most_context_tokens BIGINT,
    web_searches BIGINT, item VARCHAR, round INTEGER, is_final BOOLEAN, is_covered BOOLEAN, note VARCHAR,
    stated_usd STRUCT(
        input DECIMAL(38, 14), output DECIMAL(38, 14), cache_read DECIMAL(38, 14), cache_write DECIMAL(38, 14),
        cache_write_1h DECIMAL(38, 14)
    )
);

-- These three are as in the store, except that `node_id` may still be an event's key, and `note` is a code.
CREATE TABLE batch_tool_calls AS SELECT * EXCLUDE (first_seq) FROM _tool_calls LIMIT 0;
CREATE TABLE batch_marks AS FROM _marks LIMIT 0;
CREATE TABLE batch_placements AS FROM _placements LIMIT 0;

-- The calls whose missing counts a client's total holds.
CREATE TABLE batch_covered (seq BIGINT);

-- The nodes that have a usage total, and when it was taken.
CREATE TABLE batch_totals (trace_id VARCHAR, node_id VARCHAR, as_of TIMESTAMP);

-- The share of cache writes that a total says were 1-hour ones: for a node, or for the rest of its trace.
CREATE TABLE batch_splits (
    trace_id VARCHAR, node_id VARCHAR, as_of TIMESTAMP, long_lived BIGINT, writes BIGINT
);

-- What a node's calls are charged as, over each stretch of time.
CREATE TABLE batch_served (
    trace_id VARCHAR, node_id VARCHAR, since TIMESTAMP, until TIMESTAMP, category VARCHAR, model VARCHAR, speed VARCHAR,
    geo VARCHAR, caller_model VARCHAR, last_at TIMESTAMP, is_guest BOOLEAN, today DATE
);

-- batch_usage with all that sets each row's price. `terms` is its speed, geography, tier and provider.
CREATE TABLE batch_unpriced AS
SELECT *, NULL::VARCHAR AS terms, NULL::DATE AS day, NULL::VARCHAR AS caller_model, NULL::BOOLEAN AS is_guest
FROM batch_usage LIMIT 0;

-- The model whose rates price the calls that name none.
CREATE TABLE batch_fallbacks (
    trace_id VARCHAR, model VARCHAR, basis VARCHAR, input_share DECIMAL(5, 4)
);

-- US dollars a token. `long_rates` apply above `long_prompt_tokens`.
CREATE TABLE batch_rates (
    model VARCHAR, day DATE, terms VARCHAR, long_prompt_tokens BIGINT, may_be_dearer BOOLEAN,
    provider VARCHAR, base_model VARCHAR,
    rates STRUCT(
        input DECIMAL(18, 14), output DECIMAL(18, 14), cache_read DECIMAL(18, 14), cache_write DECIMAL(18, 14),
        cache_write_1h DECIMAL(18, 14)
    ),
    long_rates STRUCT(
        input DECIMAL(18, 14), output DECIMAL(18, 14), cache_read DECIMAL(18, 14), cache_write DECIMAL(18, 14),
        cache_write_1h DECIMAL(18, 14)
    )
);

-- The times at which a reported total is set against our own.
CREATE TABLE batch_moments (trace_id VARCHAR, moment TIMESTAMP);

-- The traces with cache writes of unknown lifetime. See cache_lifetime.py.
CREATE TABLE batch_lifetimes (trace_id VARCHAR, settled_until TIMESTAMP, fits_client BOOLEAN);

-- The traces whose cost is a lower bound, with the gaps that make it so.
CREATE TABLE batch_short (
    trace_id VARCHAR, has_unread BOOLEAN, gaps STRUCT(cause VARCHAR, calls BIGINT)[]
);

-- Gate rounds before they have their cost. See `Round` in model/trace.py.
CREATE TABLE batch_rounds AS
SELECT * EXCLUDE (total_tokens, cost_usd, has_unknown_tokens) FROM _rounds LIMIT 0;

-- The cost profile, before it is rounded.
CREATE TABLE batch_parts (trace_id VARCHAR, node_id VARCHAR, part VARCHAR, name VARCHAR, usd DOUBLE);

CREATE VIEW priced_usage AS SELECT rowid AS call_id, * FROM _usage;

-- A round costs the spend that is tagged with it, and where its attempt has a start, all other spend since then.
CREATE VIEW round_usage AS
SELECT call_id, trace_id, item, round, total_tokens, usd, search_usd, is_lower_bound, lacks
FROM priced_usage SEMI JOIN batch_rounds USING (trace_id, item)
UNION ALL
SELECT call_id, trace_id, attempt.item, attempt.round, total_tokens, usd, search_usd, usage.is_lower_bound, lacks
FROM (FROM priced_usage WHERE item IS NULL) AS usage
JOIN (FROM batch_rounds WHERE attempt_from IS NOT NULL) AS attempt USING (trace_id)
WHERE spent_at > attempt_from AND spent_at <= checked_at;
