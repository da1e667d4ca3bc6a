-- How many lines or stretches of a source could not be read, for each trace that they may have been part of.
-- It outlasts the source's problems, which go when the file is written anew.
CREATE TABLE _unread_lines (trace_id VARCHAR NOT NULL, source VARCHAR NOT NULL, lines BIGINT NOT NULL);

INSERT INTO _unread_lines
SELECT trace_id, source, count(*) FROM _problems JOIN _source_traces USING (source) GROUP BY ALL;

-- Which traces share a call is now derived from their records.
DROP TABLE _call_copies;

-- 0.1.0 checks no version when it writes. Under another name, the queue makes each of its writes fail whole.
ALTER TABLE _pending RENAME TO _queue;

ALTER TABLE _stand_ins RENAME TO _provisional_ids;
