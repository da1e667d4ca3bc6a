-- Of one trace, the rows that are about to be written again.
DELETE FROM _usage WHERE trace_id = getvariable('trace_id') AND seq IN (FROM batch_changed);
DELETE FROM _tool_calls WHERE trace_id = getvariable('trace_id') AND seq IN (FROM batch_changed);
DELETE FROM _marks WHERE trace_id = getvariable('trace_id') AND seq IN (FROM batch_changed);
DELETE FROM _placements WHERE trace_id = getvariable('trace_id') AND node_key IN getvariable('node_keys');
DELETE FROM _nodes WHERE trace_id = getvariable('trace_id') AND node_id IN getvariable('node_ids');
DELETE FROM _items WHERE trace_id = getvariable('trace_id') AND item IN getvariable('items');
DELETE FROM _rounds WHERE trace_id = getvariable('trace_id') AND item IN getvariable('items');
DELETE FROM _slots WHERE trace_id = getvariable('trace_id');
DELETE FROM _extents WHERE trace_id = getvariable('trace_id');
DELETE FROM _traces WHERE trace_id = getvariable('trace_id');
