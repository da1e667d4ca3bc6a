-- What each running ingester last said about a source. A row that is no longer renewed means that it stopped.
CREATE TABLE _source_states (
    source VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    state VARCHAR NOT NULL,
    detail VARCHAR,
    lag_ms DOUBLE,
    seen_at TIMESTAMP NOT NULL
);

-- The version of a session or thread object whose feed was read to its end, so that it is not fetched again.
CREATE TABLE _feed_versions (trace_id VARCHAR NOT NULL, feed VARCHAR NOT NULL, version VARCHAR NOT NULL);
