-- Everything here is made from _records, so a change needs no migration, only a new number in versions.py.
-- A table's `plain` holds the columns of those names without their content: see classes.py.

-- One row per record, in terms that all formats share.
CREATE OR REPLACE TABLE _events (
    seq BIGINT,
    trace_id VARCHAR,
    format VARCHAR,
    event_id VARCHAR USING COMPRESSION zstd,
    feed VARCHAR,
    node_key VARCHAR,  -- a node_id, or a key that _placements turns into one
    occurred_at TIMESTAMP,
    type VARCHAR,  -- the source's own word
    is_type_content BOOLEAN,  -- it may be a logger's message
    kind VARCHAR,  -- see EventKind in model/trace.py
    name VARCHAR,
    ref VARCHAR USING COMPRESSION zstd,  -- what it answers or belongs to
    is_error BOOLEAN,
    size BIGINT,  -- of a tool's result, in characters
    failure STRUCT(error_type VARCHAR, error_message VARCHAR),  -- of a tool's result
    digest UBIGINT,  -- equal for equal tool input, for equal tool results, and for the lines of one request
    source VARCHAR,
    usage STRUCT(  -- as usage.sql reads it
        input_tokens BIGINT, output_tokens BIGINT, cache_read_tokens BIGINT, cache_write_tokens BIGINT,
        cache_write_1h_tokens BIGINT, bare_tokens BIGINT, web_searches BIGINT, has_unread BOOLEAN, speed VARCHAR,
        geo VARCHAR, service_tier VARCHAR
    ),
    unread VARCHAR,  -- the key of a count in it that is neither used nor known to be a repeat
    passes VARCHAR,  -- JSON: the parts of its usage, each with its type and model
    refusal VARCHAR,
    -- For a format whose lines hold parts of a call, which other traces may hold too, and several tool calls at once.
    call_id UBIGINT,
    is_replay BOOLEAN,
    link VARCHAR,  -- what ties its trace to another, for the format's `find_merges`
    model VARCHAR,
    provider VARCHAR,
    tools STRUCT(id VARCHAR, name VARCHAR, digest UBIGINT, is_error BOOLEAN, size BIGINT)[],
    prompt VARCHAR,  -- the start of what a person, or the thread's caller, asked for
    restated VARCHAR USING COMPRESSION zstd,  -- the record with its format's own keys, if it may use others
    detail VARCHAR USING COMPRESSION zstd,  -- JSON for the format's Python reader; null on bulk events
    fault VARCHAR
);

-- The range of seq in which a trace's records lie, so that queries can skip the rest of the store.
CREATE OR REPLACE TABLE _extents (
    trace_id VARCHAR,
    first_seq BIGINT,
    last_seq BIGINT
);

-- What a reader could not use in a record.
CREATE OR REPLACE TABLE _faults (trace_id VARCHAR, seq BIGINT, fault VARCHAR);

-- One trace's rows of a large table. Ids are random, so a filter on trace_id would open every row group.
CREATE OR REPLACE MACRO _rows_of(source, trace) AS TABLE
FROM query_table(source) WHERE first_seq = (SELECT first_seq FROM _extents WHERE trace_id = trace);

CREATE OR REPLACE TABLE _placements (trace_id VARCHAR, node_key VARCHAR, node_id VARCHAR);

-- One row per model call, and per total that stands for calls that were not recorded.
CREATE OR REPLACE TABLE _usage (
    trace_id VARCHAR,
    first_seq BIGINT,  -- the trace's, as in _extents
    node_id VARCHAR,
    seq BIGINT,
    is_call BOOLEAN,
    calls BIGINT,
    category VARCHAR,
    model VARCHAR,
    provider VARCHAR,  -- whose bill it is on
    base_model VARCHAR,  -- the model without a host's spelling or a date
    names_model BOOLEAN,  -- else `model` is assumed, or unknown
    started_at TIMESTAMP,
    spent_at TIMESTAMP,
    duration_ms DOUBLE,
    is_error BOOLEAN,
    error_type VARCHAR,
    error_message VARCHAR,
    input_tokens BIGINT,
    output_tokens BIGINT,
    cache_read_tokens BIGINT,
    cache_write_tokens BIGINT,
    cache_write_1h_tokens BIGINT,
    total_tokens BIGINT,
    bare_tokens BIGINT,  -- input and output together, with no split
    bare_input BIGINT,  -- the part of them that is assumed to be input
    context_tokens BIGINT,
    web_searches BIGINT,
    item VARCHAR,
    round INTEGER,
    basis VARCHAR,
    usd DECIMAL(38, 12),
    input_usd DECIMAL(38, 12),
    output_usd DECIMAL(38, 12),
    cache_read_usd DECIMAL(38, 12),
    cache_write_usd DECIMAL(38, 12),
    cache_write_1h_usd DECIMAL(38, 12),  -- a part of cache_write_usd
    input_rate DECIMAL(18, 14),
    read_rate DECIMAL(18, 14),
    output_rate DECIMAL(18, 14),
    write_rate DECIMAL(18, 14),
    write_1h_rate DECIMAL(18, 14),
    caller_usd DECIMAL(38, 12),  -- an advisor's tokens at its caller's rates
    search_usd DECIMAL(38, 12),
    is_lower_bound BOOLEAN,
    is_unfinished BOOLEAN,  -- it lacks counts that no total holds
    lacks VARCHAR,  -- which counts, as a Shortfall, whether or not a total holds them
    may_be_dearer BOOLEAN,
    region_premium_usd DECIMAL(38, 12),  -- what it may cost more, if its region is all that is in doubt
    hour_premium_usd DECIMAL(38, 12),  -- what its writes of unknown lifetime would cost more for an hour
    may_be_long_lived BOOLEAN,  -- and there is reason to think that they do
    is_guest BOOLEAN,
    note VARCHAR
);

CREATE OR REPLACE TABLE _tool_calls (
    trace_id VARCHAR,
    first_seq BIGINT,  -- the trace's, as in _extents
    node_id VARCHAR,
    seq BIGINT,
    result_seq BIGINT,
    name VARCHAR,
    started_at TIMESTAMP,
    ended_at TIMESTAMP,
    is_error BOOLEAN,
    error_type VARCHAR,
    error_message VARCHAR,
    input_digest UBIGINT,
    result_digest UBIGINT,
    result_size BIGINT,  -- in characters
    waits_for VARCHAR,  -- 'person', 'client', or a 'thread' that it started
    wait_ended_at TIMESTAMP,
    note VARCHAR
);

-- Spend that belongs to no call: running time, searches known only in total, and the unattributed rest.
CREATE OR REPLACE TABLE _charges (
    trace_id VARCHAR, first_seq BIGINT, spent_at TIMESTAMP, category VARCHAR, basis VARCHAR, usd DECIMAL(38, 12),
    note VARCHAR
);

-- Spend summed by the quarter hour, for questions across many traces. Cache writes here are 5-minute ones only.
CREATE OR REPLACE TABLE _slots (
    trace_id VARCHAR,
    slot TIMESTAMP,
    category VARCHAR,
    model VARCHAR,
    provider VARCHAR,
    base_model VARCHAR,
    is_subscription BOOLEAN,
    certainty VARCHAR,  -- confirmed, computed, assumed or unpriced
    usd DECIMAL(38, 12),
    calls BIGINT,
    total_tokens BIGINT,
    premium_usd DECIMAL(38, 12),
    input_tokens BIGINT,
    output_tokens BIGINT,
    cache_read_tokens BIGINT,
    cache_write_tokens BIGINT,
    cache_write_1h_tokens BIGINT,
    input_usd DECIMAL(38, 12),
    output_usd DECIMAL(38, 12),
    cache_read_usd DECIMAL(38, 12),
    cache_write_usd DECIMAL(38, 12),
    cache_write_1h_usd DECIMAL(38, 12)
);

-- Why a trace's cost is a lower bound, and about how much it lacks. A gap has no slot, category or model.
CREATE OR REPLACE TABLE _shortfalls (
    trace_id VARCHAR, cause VARCHAR, slot TIMESTAMP, category VARCHAR, model VARCHAR, calls BIGINT,
    low_usd DECIMAL(38, 12), high_usd DECIMAL(38, 12)
);

-- The days, in UTC, on which the settings put a trace's spend on a subscription.
CREATE OR REPLACE TABLE _subscribed (trace_id VARCHAR, first_day DATE, last_day DATE);

CREATE OR REPLACE TABLE _snapshots (
    trace_id VARCHAR,
    seq BIGINT,
    taken_at TIMESTAMP,
    reported_usd DECIMAL(38, 12),
    computed_usd DECIMAL(38, 12),
    reported_tokens BIGINT,
    placed_tokens BIGINT,
    is_stale BOOLEAN
);

CREATE OR REPLACE TABLE _caps (trace_id VARCHAR, set_at TIMESTAMP, usd DECIMAL(38, 12));

CREATE OR REPLACE TABLE _stops (
    trace_id VARCHAR, seq BIGINT, started_at TIMESTAMP, ended_at TIMESTAMP, paused_ms BIGINT, cap_usd DECIMAL(38, 12),
    next_cap_usd DECIMAL(38, 12), spent_usd DECIMAL(38, 12), overshoot_usd DECIMAL(38, 12)
);

CREATE OR REPLACE TABLE _findings (
    trace_id VARCHAR,
    rule VARCHAR,
    severity VARCHAR,
    node_id VARCHAR,
    event_id VARCHAR,
    usd DECIMAL(38, 12),
    is_waste BOOLEAN,
    duration_ms DOUBLE,
    message VARCHAR,
    advice VARCHAR,
    evidence STRUCT(label VARCHAR, event_id VARCHAR)[],
    plain STRUCT(message VARCHAR),
    usage_message VARCHAR  -- without verdicts too, for an alert
);

CREATE OR REPLACE TABLE _cost_parts (trace_id VARCHAR, node_id VARCHAR, part VARCHAR, name VARCHAR, usd DECIMAL(38, 12));

CREATE OR REPLACE TABLE _savings (
    trace_id VARCHAR, lever VARCHAR, tool VARCHAR, usd DECIMAL(38, 12), is_estimate BOOLEAN, lost_passes BIGINT
);

CREATE OR REPLACE TABLE _marks (
    trace_id VARCHAR, node_id VARCHAR, kind VARCHAR, started_at TIMESTAMP, ended_at TIMESTAMP,
    seq BIGINT, label VARCHAR, peer_id VARCHAR, is_guessed BOOLEAN, plain STRUCT(label VARCHAR)
);

CREATE OR REPLACE TABLE _nodes (
    trace_id VARCHAR,
    node_id VARCHAR,
    parent_id VARCHAR,
    kind VARCHAR,
    name VARCHAR,
    distinct_name VARCHAR,
    label VARCHAR,  -- content, which `_shown` puts in the name's place
    agent VARCHAR,
    model VARCHAR,
    status VARCHAR,
    position INTEGER,
    depth INTEGER,
    started_at TIMESTAMP,
    ended_at TIMESTAMP,
    duration_ms DOUBLE,
    calls BIGINT,
    total_tokens BIGINT,
    cost_usd DECIMAL(38, 12),
    input_usd DECIMAL(38, 12),
    cache_write_usd DECIMAL(38, 12),
    cache_read_usd DECIMAL(38, 12),
    output_usd DECIMAL(38, 12),
    is_lower_bound BOOLEAN,
    has_unknown_tokens BOOLEAN,
    has_unknown_calls BOOLEAN,
    own_calls BIGINT,
    own_tokens BIGINT,
    own_usd DECIMAL(38, 12),
    gate_rounds INTEGER,
    shortens_parent BOOLEAN,  -- no total holds what it lacks
    repairs VARCHAR[],  -- the codes of what `note` says
    note VARCHAR,
    plain STRUCT(name VARCHAR, distinct_name VARCHAR, agent VARCHAR)
);

CREATE OR REPLACE TABLE _items (
    trace_id VARCHAR, item VARCHAR, title VARCHAR, category VARCHAR, handler VARCHAR, gate_rounds INTEGER,
    stop VARCHAR, status VARCHAR, exit VARCHAR, is_inferred BOOLEAN, short_name VARCHAR,
    task VARCHAR  -- equal for items with one title, whose ids differ from run to run
);

CREATE OR REPLACE TABLE _rounds (
    trace_id VARCHAR,
    item VARCHAR,
    round INTEGER,
    passed BOOLEAN,
    report VARCHAR,
    objections VARCHAR[],
    node_id VARCHAR,
    seq BIGINT,
    attempt_from TIMESTAMP,
    checked_at TIMESTAMP,
    total_tokens BIGINT,
    cost_usd DECIMAL(38, 12),
    is_lower_bound BOOLEAN,
    has_unknown_tokens BOOLEAN
);

CREATE OR REPLACE TABLE _traces (
    trace_id VARCHAR,
    source VARCHAR,
    title VARCHAR,
    label VARCHAR,  -- as in _nodes
    status VARCHAR,
    stop_reason VARCHAR,
    is_end_inferred BOOLEAN,
    agent VARCHAR,
    agent_version VARCHAR,
    workflow VARCHAR,
    metadata MAP(VARCHAR, VARCHAR),
    started_at TIMESTAMP,
    ended_at TIMESTAMP,
    last_event_at TIMESTAMP,
    duration_ms DOUBLE,
    events BIGINT,
    calls BIGINT,
    input_tokens BIGINT,
    output_tokens BIGINT,
    cache_read_tokens BIGINT,
    cache_write_tokens BIGINT,
    total_tokens BIGINT,
    cost_usd DECIMAL(38, 12),
    input_usd DECIMAL(38, 12),
    cache_write_usd DECIMAL(38, 12),
    cache_read_usd DECIMAL(38, 12),
    output_usd DECIMAL(38, 12),
    reported_usd DECIMAL(38, 12),
    advisor_usd DECIMAL(38, 12),
    budget_usd DECIMAL(38, 12),
    unpriced_calls BIGINT,
    is_lower_bound BOOLEAN,
    has_unknown_tokens BOOLEAN,
    has_unknown_calls BOOLEAN,
    reported_by VARCHAR,
    agreement VARCHAR,
    agreement_note VARCHAR,
    confirmed_until TIMESTAMP,
    gaps VARCHAR[],
    gap_codes VARCHAR[],
    price_notes VARCHAR[],
    plain STRUCT(title VARCHAR, stop_reason VARCHAR, agreement_note VARCHAR, gaps VARCHAR[], price_notes VARCHAR[]),
    has_old_findings BOOLEAN,  -- a live ingester left them for later
    derived_at TIMESTAMP
);

CREATE OR REPLACE MACRO _is_subscribed(trace, moment) AS EXISTS (
    FROM _subscribed AS days
    WHERE days.trace_id = trace
        AND coalesce(moment::DATE >= first_day, true) AND coalesce(moment::DATE <= last_day, true)
);

CREATE OR REPLACE MACRO _certainty(basis, spent_at, confirmed_until) AS CASE
    WHEN basis = 'unpriced' THEN 'unpriced'
    WHEN spent_at <= confirmed_until OR basis = 'reported' THEN 'confirmed'
    WHEN basis = 'assumed' THEN 'assumed'
    ELSE 'computed'
END;
