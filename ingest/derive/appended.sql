-- Of one trace, the rows that the format's SQL made from context.
DELETE FROM batch_usage WHERE trace_id = getvariable('trace_id') AND seq NOT IN (FROM batch_changed);
DELETE FROM batch_tool_calls WHERE trace_id = getvariable('trace_id') AND seq NOT IN (FROM batch_changed);
DELETE FROM batch_marks WHERE trace_id = getvariable('trace_id') AND seq NOT IN (FROM batch_changed);

-- And the stored rows that are about to be written again. One with no seq stands for a total.
DELETE FROM _usage WHERE trace_id = getvariable('trace_id') AND (seq IS NULL OR seq IN (FROM batch_changed));
DELETE FROM _tool_calls WHERE trace_id = getvariable('trace_id') AND seq IN (FROM batch_changed);
DELETE FROM _marks WHERE trace_id = getvariable('trace_id')
    AND (seq IS NULL OR seq IN (FROM batch_changed) OR kind = 'gate' AND seq IN (SELECT seq FROM batch_scope));
DELETE FROM _placements WHERE trace_id = getvariable('trace_id') AND node_key IN getvariable('node_keys');
DELETE FROM _nodes WHERE trace_id = getvariable('trace_id') AND node_id IN getvariable('node_ids');
DELETE FROM _items WHERE trace_id = getvariable('trace_id') AND item IN getvariable('items');
DELETE FROM _rounds WHERE trace_id = getvariable('trace_id') AND item IN getvariable('items');
