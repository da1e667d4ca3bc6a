-- Of the spans that say nothing, the reader needs only those that link others to what is above them.
INSERT INTO batch_details BY NAME
SELECT trace_id, format, seq, event_id, node_key, occurred_at, type, json_object('parent', ref)::VARCHAR AS detail
FROM format_events
WHERE detail IS NULL AND event_id IN (SELECT ref FROM format_events);
