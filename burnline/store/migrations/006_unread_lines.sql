-- How many lines or stretches of a source could not be read, for each trace that they may have been part of.
-- It outlasts the source's problems, which go when the file is written anew.
CREATE TABLE _unread_lines (trace_id VARCHAR NOT NULL, source VARCHAR NOT NULL, lines BIGINT NOT NULL);

INSERT INTO _unread_lines
SELECT trace_id, source, count(*) FROM _problems JOIN _source_traces USING (source) GROUP BY ALL;

-- Which traces share a call is now derived from their records.
DROP TABLE _call_copies;
