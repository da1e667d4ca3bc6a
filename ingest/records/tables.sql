-- Every table and view that the way from text to _records and _events works in.

-- name: staging
-- In a database in memory, one for each batch that is under way. They are filled without holding the store.

-- The text to be matched. A large batch's lines are read from Python's memory instead, through a view of the same name.
CREATE TABLE pieces (piece BIGINT, source VARCHAR, is_checked BOOLEAN);
CREATE TABLE lines (piece BIGINT, line BIGINT, text VARCHAR);

-- The lines that may be records. `match` in formats/macros.sql explains the columns that a format gives.
CREATE TABLE records (
    position BIGINT,  -- in the batch
    source VARCHAR, line BIGINT,
    format VARCHAR,  -- null where none matched
    trace_id VARCHAR, feed VARCHAR, record_id VARCHAR,
    digest VARCHAR,  -- of a record that has no id
    quality INTEGER, alias VARCHAR, is_sure BOOLEAN, can_link BOOLEAN, clue VARCHAR, clue_time TIMESTAMP,
    file VARCHAR,  -- which of its sender's files a pushed record was in, since readers go by the order within one
    time VARCHAR,  -- as it is written
    is_local BOOLEAN,  -- true if that has no zone, and else null
    raw VARCHAR
);

-- Their events, each with its record's position as its seq. The columns that are left out are known at the commit.
CREATE TABLE _events $event_columns;
CREATE TABLE events AS SELECT * EXCLUDE (trace_id, format, event_id, source, feed) FROM _events;
DROP TABLE _events;

-- name: commit
-- On the connection that holds the store, made anew for each commit.

-- The batch, without the sources that were refused or that another ingester has read first.
CREATE OR REPLACE TEMP VIEW staged_records AS FROM $staging.records WHERE source NOT IN ($left_out);

CREATE OR REPLACE TEMP TABLE new_pieces (
    source VARCHAR, is_first BOOLEAN, first_line BIGINT, keeps_old_problems BOOLEAN, sender VARCHAR
);

-- Where the lines of a source go, from a position on, when they do not name their trace.
CREATE OR REPLACE TEMP TABLE new_owners (
    source VARCHAR, position BIGINT, trace_id VARCHAR, feed VARCHAR,
    rank VARCHAR,  -- of a provisional id, as in _provisional_ids
    id_prefix VARCHAR
);

-- Each staged record, once its trace and its id are known.
CREATE OR REPLACE TEMP TABLE new_keys (
    position BIGINT, source VARCHAR, line BIGINT, format VARCHAR, trace_id VARCHAR, feed VARCHAR, record_id VARCHAR,
    digest VARCHAR, quality INTEGER, alias VARCHAR, can_link BOOLEAN,
    is_kept BOOLEAN  -- false for a copy that loses to another, here or in the store
);

-- name: stored_copies
-- The stored records that the batch has again. A constant bound skips what was stored before its traces began.
CREATE OR REPLACE TEMP TABLE stored_copies AS
SELECT old.seq, trace_id, format, record_id, any_value(old.quality) < max(new.quality) AS is_replaced,
    any_value(old.source) AS old_source, any_value(old.line) AS old_line
FROM (FROM _records WHERE seq >= $first_seq) AS old
JOIN new_keys AS new USING (trace_id, format, record_id)
GROUP BY old.seq, trace_id, format, record_id;

-- name: new_records
-- A range of stored records, as a format's `events_sql` and `find_merges` see them.
CREATE OR REPLACE TEMP VIEW new_records AS FROM _records WHERE seq BETWEEN $first_seq AND $last_seq;

-- name: merges
-- The traces that are to become parts of others.
CREATE OR REPLACE TEMP TABLE merges (old_id VARCHAR, new_id VARCHAR);

-- name: unread
-- How many bad lines of each source count against each of its traces.
CREATE OR REPLACE TEMP TABLE new_unread_lines (trace_id VARCHAR, source VARCHAR, lines BIGINT);

-- name: skipped
CREATE OR REPLACE TEMP TABLE new_skipped AS FROM _skipped LIMIT 0;

-- name: labels
-- What senders have said of their own traces, as `Labels` has it.
CREATE OR REPLACE TEMP TABLE new_labels (
    trace_id VARCHAR, unread_lines UINTEGER, model VARCHAR, input_share DOUBLE, rank VARCHAR
);
