-- Calls and totals as the readers give them, before they are priced.
CREATE TEMP TABLE work_usage (
    trace_id VARCHAR,
    node_id VARCHAR,
    seq BIGINT,
    is_call BOOLEAN,
    calls BIGINT,
    category VARCHAR,
    model VARCHAR,
    speed VARCHAR,
    geo VARCHAR,
    service_tier VARCHAR,
    provider VARCHAR,
    refusal VARCHAR,
    is_covered BOOLEAN,
    started_at TIMESTAMP,
    spent_at TIMESTAMP,
    duration_ms DOUBLE,
    is_error BOOLEAN,
    input_tokens BIGINT,
    output_tokens BIGINT,
    cache_read_tokens BIGINT,
    cache_write_tokens BIGINT,
    cache_write_1h_tokens BIGINT,
    bare_tokens BIGINT,
    context_tokens BIGINT,
    most_context_tokens BIGINT,
    web_searches BIGINT,
    item VARCHAR,
    round INTEGER,
    is_final BOOLEAN,
    note VARCHAR
);

CREATE TEMP TABLE work_tool_calls (
    trace_id VARCHAR, node_id VARCHAR, seq BIGINT, result_seq BIGINT, name VARCHAR, started_at TIMESTAMP,
    ended_at TIMESTAMP, is_error BOOLEAN, input_digest UBIGINT, result_digest UBIGINT, waits_for VARCHAR,
    wait_ended_at TIMESTAMP, note VARCHAR
);

CREATE TEMP TABLE work_marks (
    trace_id VARCHAR, node_id VARCHAR, kind VARCHAR, started_at TIMESTAMP, ended_at TIMESTAMP,
    seq BIGINT, label VARCHAR, peer_id VARCHAR, is_guessed BOOLEAN
);

CREATE TEMP TABLE work_details AS FROM _events LIMIT 0;

CREATE TEMP TABLE work_placements (trace_id VARCHAR, node_key VARCHAR, node_id VARCHAR);

-- What a node's calls are charged as, from a time on.
CREATE TEMP TABLE work_served (
    trace_id VARCHAR, node_id VARCHAR, since TIMESTAMP, category VARCHAR, model VARCHAR, speed VARCHAR,
    geo VARCHAR, caller_model VARCHAR, last_at TIMESTAMP, is_guest BOOLEAN
);

CREATE TEMP TABLE work_covered (seq BIGINT);

CREATE TEMP TABLE work_totals (trace_id VARCHAR, node_id VARCHAR, as_of TIMESTAMP);

-- The share of cache writes that a total says were 1-hour ones: for a node, or for the rest of its trace.
CREATE TEMP TABLE work_splits (
    trace_id VARCHAR, node_id VARCHAR, as_of TIMESTAMP, long_lived BIGINT, writes BIGINT
);

-- The model whose rates price the calls that name none.
CREATE TEMP TABLE work_fallbacks (trace_id VARCHAR, model VARCHAR, basis VARCHAR, input_share DECIMAL(5, 4));

-- USD per token.
CREATE TEMP TABLE work_rates (
    model VARCHAR, day DATE, terms VARCHAR, is_long BOOLEAN, long_prompt_tokens BIGINT, may_be_dearer BOOLEAN,
    input DECIMAL(18, 14), output DECIMAL(18, 14), cache_read DECIMAL(18, 14), cache_write DECIMAL(18, 14),
    cache_write_1h DECIMAL(18, 14)
);

CREATE TEMP TABLE work_moments (trace_id VARCHAR, moment TIMESTAMP);

CREATE TEMP TABLE work_attempts (
    trace_id VARCHAR, item VARCHAR, round INTEGER, attempt_from TIMESTAMP, checked_at TIMESTAMP
);
