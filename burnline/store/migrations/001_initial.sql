-- What cannot be rebuilt: records as they arrived, where they came from, and what the user added.

CREATE TABLE _meta (key VARCHAR NOT NULL, value VARCHAR NOT NULL);
INSERT INTO _meta VALUES ('last_seq', '0');

-- One row per distinct record of a trace.
CREATE TABLE _records (
    seq BIGINT NOT NULL,  -- order of arrival, which breaks ties in time
    trace_id VARCHAR NOT NULL,
    format VARCHAR NOT NULL,
    feed VARCHAR,  -- the stream within the trace that it came from; null for the main one
    record_id VARCHAR NOT NULL USING COMPRESSION zstd,
    quality INTEGER NOT NULL,  -- a copy of higher quality replaces this one
    source VARCHAR NOT NULL,
    line BIGINT,
    raw VARCHAR NOT NULL USING COMPRESSION zstd
);

-- One row per file or API session, with its read position.
CREATE TABLE _sources (
    source VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    stamp VARCHAR,  -- differs once the source has changed
    read_offset BIGINT NOT NULL,
    lines BIGINT NOT NULL,
    fingerprint VARCHAR,  -- of the bytes before read_offset
    records BIGINT NOT NULL,
    read_at TIMESTAMP NOT NULL
);

CREATE TABLE _source_traces (source VARCHAR NOT NULL, trace_id VARCHAR NOT NULL);

-- For a source whose lines do not name their trace: the trace and feed that they go to.
CREATE TABLE _source_owners (source VARCHAR NOT NULL, trace_id VARCHAR NOT NULL, feed VARCHAR);

-- The lines without an id that each source has given, to number equal lines across batches.
CREATE TABLE _seen_lines (source VARCHAR NOT NULL, digest VARCHAR NOT NULL USING COMPRESSION zstd);

-- Traces named by a stand-in id. When two merge, the lowest rank names the result.
CREATE TABLE _stand_ins (trace_id VARCHAR NOT NULL, rank VARCHAR NOT NULL);

-- Other ids that lead to a trace: its threads, and what it was called before a merge.
CREATE TABLE _aliases (alias VARCHAR NOT NULL, trace_id VARCHAR NOT NULL);

CREATE TABLE _problems (source VARCHAR NOT NULL, line BIGINT, message VARCHAR NOT NULL, raw VARCHAR);

-- Traces whose derived rows are out of date, and the range of their records, if any, to read again.
CREATE TABLE _pending (trace_id VARCHAR NOT NULL, first_seq BIGINT, last_seq BIGINT, records BIGINT NOT NULL);

CREATE TABLE _assumptions (trace_id VARCHAR NOT NULL, model VARCHAR NOT NULL, input_share DECIMAL(5, 4) NOT NULL);
