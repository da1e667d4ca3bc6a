"""The rows of every table that follows from a batch's priced calls."""

from collections import defaultdict
from collections.abc import Iterable
from hashlib import md5

from burnline.model.trace import Node, Trace
from burnline.pricing.book import PriceBook
from burnline.sql import Executor, Row, fetch_rows, insert_rows, run_script, sql_beside
from ingest.derive.batch import Derived
from ingest.derive.combine.usage_rows import rows_of
from ingest.derive.price.reconcile import Reconciliation
from ingest.derive.queue.appended import keep_positions
from ingest.derive.rollup.shortfalls import store_shortfalls
from ingest.derive.rollup.totals import node_rows, trace_row
from ingest.scratch import Scratch


def store_rows(
    db: Scratch,
    batch: list[Derived],
    trees: list[list[tuple[Node, int]]],
    settled: dict[str, Reconciliation],
    prices: PriceBook,
) -> dict[str, Row]:
    """Returns each trace's own row."""
    traces, own = [each.trace for each in batch], defaultdict[str, dict[str, Row]](dict)
    for row in fetch_rows(db, sql_beside(__file__, "own.sql")):
        own[row["trace_id"]][row["node_id"]] = row
    nodes, summaries = [], {}
    for each, tree in zip(batch, trees, strict=True):
        rows = node_rows(each, tree, own[each.trace_id], settled[each.trace_id])
        if each.window:
            keep_positions(each.window, tree, rows)
        nodes += rows
        summaries[each.trace_id] = trace_row(each, rows[0], own[each.trace_id], settled[each.trace_id])

    tables: dict[str, Iterable[Row]] = {
        "_traces": summaries.values(),
        "_nodes": nodes,
        "_charges": (
            {"trace_id": d.trace_id, "first_seq": d.queued.first_seq} | row
            for d in batch
            for row in settled[d.trace_id].charges
        ),
        "_snapshots": ({"trace_id": key} | row for key, each in settled.items() for row in each.snapshots),
        "_faults": (
            {"trace_id": t.trace_id, "seq": seq, "fault": why} for t in traces for seq, why in t.faults.items()
        ),
        "_subscribed": (
            {"trace_id": t.trace_id, "first_day": each.first_day, "last_day": each.last_day}
            for t in traces
            for each in prices.subscriptions
            if each.fits(t.agent, t.metadata)
        ),
        "_caps": rows_of(traces, "caps"),
        "_items": (
            row | {"task": row["title"] and md5(row["title"].encode(errors="replace")).hexdigest()[:16]}
            for row in rows_of(traces, "items")
        ),
    }
    for name, table_rows in tables.items():
        insert_rows(db, name, table_rows)
    _store_rounds(db, traces)
    run_script(db, sql_beside(__file__, "slots.sql"))
    store_shortfalls(db, [trace for trace in traces if summaries[trace.trace_id]["is_lower_bound"]], settled)
    if any(mark.kind == "pause" for trace in traces for mark in trace.marks):
        run_script(db, sql_beside(__file__, "stops.sql"))
    return summaries


def _store_rounds(db: Executor, traces: list[Trace]) -> None:
    # A thread with no feed may have worked on any round.
    hidden = {t.trace_id for t in traces if any(n.is_unrecorded and n.kind != "grader" for n in t.nodes.values())}
    rounds = [
        row | {"is_lower_bound": row["is_check_unreported"] or row["trace_id"] in hidden}
        for row in rows_of(traces, "rounds")
    ]
    if rounds:
        insert_rows(db, "batch_rounds", rounds)
        run_script(db, sql_beside(__file__, "rounds.sql"))
