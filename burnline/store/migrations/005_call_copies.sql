-- For formats in which one model call can be recorded in several traces: each trace that has a copy of it.
CREATE TABLE _call_copies (
    call_id VARCHAR NOT NULL USING COMPRESSION zstd,
    trace_id VARCHAR NOT NULL,
    is_replay BOOLEAN NOT NULL,
    called_at TIMESTAMP
);
