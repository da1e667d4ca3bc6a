-- What people wrote on a trace, or with an event_id on one of its events.
CREATE TABLE _notes (
    note_id VARCHAR NOT NULL,
    trace_id VARCHAR NOT NULL,
    event_id VARCHAR,
    written_at TIMESTAMP NOT NULL,
    text VARCHAR NOT NULL
);
