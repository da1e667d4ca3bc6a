"""Putting a batch's new rows in the store in place of its old ones. This is all that deriving holds the store for."""

from burnline.sql import Connection, sql_literal
from burnline.store.queue import queue_traces
from burnline.store.schema import derived_tables
from ingest.derive.batch import Derived
from ingest.scratch import Scratch

_BY_SEQ = "coalesce(seq, 0) = 0 OR seq IN (FROM {scratch}.batch_changed)"
_READ = "(trace_id, {1}) IN (SELECT (trace_id, key) FROM {{scratch}}.batch_read WHERE part = '{0}')"
_MOST_LISTED = 10  # ids in a statement. More take longer to parse than a table of them takes to join
_OF_WHOLE_TRACES = ("_findings", "_cost_parts", "_savings")
# Of a trace with a window, only these rows of these tables are replaced.
_REPLACED = {
    **dict.fromkeys(("_usage", "_tool_calls", "_marks"), _BY_SEQ),
    **dict.fromkeys(("_items", "_rounds"), _READ.format("item", "item")),
    "_nodes": _READ.format("node", "node_id"),
    "_placements": _READ.format("key", "node_key"),
    **dict.fromkeys(_OF_WHOLE_TRACES, "false"),
}


def swap(db: Connection, scratch: Scratch, batch: list[Derived], with_findings: bool) -> None:
    """Findings and replays that are put off stay as they were until then."""
    if again := [each.trace_id for each in batch if each.needs_whole]:
        queue_traces(db, again)
    if not (done := [each for each in batch if not each.needs_whole]):
        return
    whole, narrowed = (_among(db, done, has_window) for has_window in (False, True))
    has_rows, is_any_whole = any(each.queued.has_rows for each in done), any(not each.window for each in done)
    statements = [f"DELETE FROM _queue WHERE {whole} OR {narrowed}"]
    tables = [table for table in derived_tables() if table not in _OF_WHOLE_TRACES or (with_findings and is_any_whole)]
    for table in tables:
        replaced = f"{narrowed} AND ({_REPLACED.get(table, 'true').format(scratch=scratch.name)})"
        rows = " OR ".join([whole] * is_any_whole + [replaced] * any(each.window for each in done))
        statements += [f"DELETE FROM {table} WHERE {rows}"] * has_rows
        statements += _shifts(done) if table == "_nodes" else []
        statements += [f"INSERT INTO {table} FROM {scratch.name}.{table} WHERE {rows}"] * (table in scratch.filled)
    db.execute(";".join(statements))


def _among(db: Connection, batch: list[Derived], has_window: bool) -> str:
    trace_ids = [each.trace_id for each in batch if bool(each.window) == has_window]
    if len(trace_ids) <= _MOST_LISTED:
        return f"trace_id IN ({', '.join(map(sql_literal, trace_ids))})" if trace_ids else "false"
    table = "narrowed_traces" if has_window else "whole_traces"
    db.execute(f"CREATE OR REPLACE TEMP TABLE {table} AS SELECT unnest(?::VARCHAR[]) AS trace_id", [trace_ids])
    return f"trace_id IN (FROM {table})"


def _shifts(batch: list[Derived]) -> list[str]:
    return [
        f"""
        UPDATE _nodes SET position = position + len(list_filter({shifts}, lambda slot: slot <= position))
        WHERE trace_id = {sql_literal(each.trace_id)} AND position >= {shifts[0]}
        """
        for each in batch
        if each.window and (shifts := each.window.shifts)
        if shifts[0] < max(row["all_nodes"] for row in each.window.nodes.values())
    ]
