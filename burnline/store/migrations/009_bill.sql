-- The latest figures for each day. `kind` is `cost`, or `tokens` for the Console's token file, which is priced here.
CREATE TABLE _bill_lines (
    kind VARCHAR NOT NULL,
    as_of TIMESTAMP NOT NULL,
    day DATE NOT NULL,
    model VARCHAR,
    category VARCHAR NOT NULL,
    workspace VARCHAR,
    api_key VARCHAR,
    trace_id VARCHAR,
    billed_usd DECIMAL(38, 12),
    list_usd DECIMAL(38, 12),
    rounding_usd DECIMAL(38, 12) NOT NULL,  -- how far its source may have rounded it
    usage VARCHAR  -- JSON: the counts of a token line, and the terms that they were served on
);

-- The days that a report covers, even with no line. `reached_at` is the time up to which it surely holds everything.
CREATE TABLE _bill_days (
    kind VARCHAR NOT NULL,
    day DATE NOT NULL,
    origin VARCHAR NOT NULL,
    source VARCHAR NOT NULL,
    as_of TIMESTAMP NOT NULL,
    reached_at TIMESTAMP NOT NULL
);

-- A digest of each file that was loaded and of its time, so that it cannot undo a revision by coming again.
CREATE TABLE _bill_reports (report VARCHAR NOT NULL);

-- A period's figures as they were reported.
CREATE TABLE _closings (
    period VARCHAR NOT NULL,
    zone VARCHAR NOT NULL,
    closed_at TIMESTAMP NOT NULL,
    list_usd DECIMAL(38, 12) NOT NULL,
    cash_usd DECIMAL(38, 12) NOT NULL,
    is_lower_bound BOOLEAN NOT NULL,
    billed_usd DECIMAL(38, 12),
    statement_key VARCHAR NOT NULL
);

-- `part` is `bill` with a day as its name, `bridge` with a cause, or `statement` with a tag's value.
CREATE TABLE _closed_lines (period VARCHAR NOT NULL, part VARCHAR NOT NULL, name VARCHAR NOT NULL, usd DECIMAL(38, 12));

CREATE TABLE _closed_spend (
    period VARCHAR NOT NULL, trace_id VARCHAR NOT NULL, model VARCHAR NOT NULL, tokens BIGINT NOT NULL,
    usd DECIMAL(38, 12) NOT NULL
);

ALTER TABLE _expired_slots ADD COLUMN provider VARCHAR;
ALTER TABLE _expired_slots ADD COLUMN base_model VARCHAR;
ALTER TABLE _expired_slots ADD COLUMN is_subscription BOOLEAN;
