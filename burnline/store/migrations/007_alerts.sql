-- One row for each time that a rule fired. `subject` is a plan and its period, where there is no trace.
CREATE TABLE _alerts (
    alert_id VARCHAR NOT NULL,
    name VARCHAR NOT NULL,
    trace_id VARCHAR,
    subject VARCHAR,
    is_undecided BOOLEAN NOT NULL,
    fired_at TIMESTAMP NOT NULL,
    cleared_at TIMESTAMP,
    acknowledged_at TIMESTAMP,
    message VARCHAR NOT NULL,
    payload VARCHAR NOT NULL  -- the JSON that a command gets
);

-- `target` is "run", or "notify" and a place in the rule's list. An address may hold a secret, so none is stored.
CREATE TABLE _deliveries (
    alert_id VARCHAR NOT NULL,
    trace_id VARCHAR,
    target VARCHAR NOT NULL,
    attempts INTEGER NOT NULL,
    due_at TIMESTAMP,  -- when any ingester may take it up; null once it is delivered or given up
    delivered_at TIMESTAMP,
    error VARCHAR
);

-- The traces that an ingester has seen live, and when it last did. Rules judge no others.
CREATE TABLE _watched (trace_id VARCHAR NOT NULL, seen_at TIMESTAMP NOT NULL);
