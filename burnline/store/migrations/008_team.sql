-- A token is long and random, so a plain SHA-256 of it is safe to keep. A name may be used again once it is revoked.
CREATE TABLE _tokens (
    name VARCHAR NOT NULL,
    role VARCHAR NOT NULL,
    digest VARCHAR NOT NULL,
    tags MAP(VARCHAR, VARCHAR) NOT NULL,
    created_at TIMESTAMP NOT NULL,
    revoked_at TIMESTAMP
);

CREATE TABLE _contacts (sender VARCHAR NOT NULL, seen_at TIMESTAMP NOT NULL, version VARCHAR);

-- Whose each trace is that came with a token. The token's `stamps` win over the `tags` that the sender chose.
CREATE TABLE _sent (
    trace_id VARCHAR NOT NULL,
    sender VARCHAR NOT NULL,
    tags MAP(VARCHAR, VARCHAR) NOT NULL,
    stamps MAP(VARCHAR, VARCHAR) NOT NULL
);

ALTER TABLE _notes ADD COLUMN author VARCHAR;

-- Up to which of a trace's records retention has taken the content out.
CREATE TABLE _redacted (trace_id VARCHAR NOT NULL, last_seq BIGINT NOT NULL);

-- What a review needs of the traces that retention has removed. With no records, they are never priced again.
CREATE TABLE _expired_traces (
    trace_id VARCHAR NOT NULL,
    status VARCHAR,
    agent VARCHAR,
    agent_version VARCHAR,
    workflow VARCHAR,
    metadata MAP(VARCHAR, VARCHAR),
    started_at TIMESTAMP,
    last_event_at TIMESTAMP,
    cost_usd DECIMAL(38, 12),
    advisor_usd DECIMAL(38, 12),
    is_lower_bound BOOLEAN,
    source VARCHAR,
    expired_at TIMESTAMP NOT NULL
);

CREATE TABLE _expired_slots (
    trace_id VARCHAR NOT NULL,
    slot TIMESTAMP,
    category VARCHAR,
    model VARCHAR,
    certainty VARCHAR,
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
