"""The steps from queued traces to stored rows, in order."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime

from burnline.model.gaps import Gap, GapCode
from burnline.model.trace import Activity, Mark, Trace
from burnline.pricing.book import PriceBook
from burnline.sql import Connection, Row, fetch_rows, insert_rows, run_script, sql_beside
from ingest.derive import rollup
from ingest.derive.batch import Derived, read_traces, start_batch
from ingest.derive.price import price_usage
from ingest.derive.reconcile import reconcile_all
from ingest.derive.totals import apply_totals
from ingest.derive.tree import arrange
from ingest.derive.usage_rows import fields_of, work_row
from ingest.findings.base import Batch
from ingest.findings.diagnose import diagnose
from ingest.sources.limits import BATCH_RECORDS


def derive_next(
    db: Connection,
    prices: PriceBook,
    skip: int = 0,
    size: int = BATCH_RECORDS,
    with_findings: bool = True,
    failed_rules: Mapping[str, str] | None = None,
) -> int:
    """Derive a batch of queued traces, after `skip` others. Returns how many records it stood for, 0 for none."""
    records = start_batch(db, skip, size)
    if not records:
        return 0
    batch = read_traces(db)
    traces = [each.trace for each in batch]
    trees = {each.trace_id: arrange(each.trace, _activity(each)) for each in batch}
    _add_tags(db, traces)
    _place(db, traces)
    apply_totals(db, traces)
    price_usage(db, batch, prices)
    settled = reconcile_all(db, traces)

    own: defaultdict[str, dict[str, Row]] = defaultdict(dict)
    for row in fetch_rows(db, sql_beside(__file__, "own.sql")):
        own[row["trace_id"]][row["node_id"]] = row
    nodes = {t.trace_id: rollup.node_rows(t, trees[t.trace_id], own[t.trace_id], settled[t.trace_id]) for t in traces}
    summaries = [rollup.trace_row(d, nodes[d.trace_id][0], own[d.trace_id], settled[d.trace_id]) for d in batch]

    insert_rows(db, "_traces", (row | {"has_old_findings": not with_findings} for row in summaries))
    insert_rows(db, "_nodes", (row for rows in nodes.values() for row in rows))
    insert_rows(
        db,
        "_charges",
        (
            {"trace_id": d.trace_id, "first_seq": d.first_seq, **row}
            for d in batch
            for row in settled[d.trace_id].charges
        ),
    )
    insert_rows(db, "_snapshots", ({"trace_id": key, **row} for key, each in settled.items() for row in each.snapshots))
    faults = ({"trace_id": t.trace_id, "seq": seq, "fault": fault} for t in traces for seq, fault in t.faults.items())
    insert_rows(db, "_faults", faults)
    insert_rows(db, "_caps", _rows(traces, "caps"))
    insert_rows(db, "_items", _rows(traces, "items"))
    _store_rounds(db, traces)
    run_script(db, sql_beside(__file__, "slots.sql"))
    if any(mark.kind == "pause" for trace in traces for mark in trace.marks):
        run_script(db, sql_beside(__file__, "stops.sql"))
    if with_findings:
        db.execute("DELETE FROM _findings WHERE trace_id IN (SELECT trace_id FROM work_batch)")
        by_id = {each.trace_id: each for each in traces}
        diagnose(Batch(db, by_id, {row["trace_id"]: row for row in summaries}), failed_rules or {})
    return records


def _activity(derived: Derived) -> list[tuple[str, Activity]]:
    return [pair for seen in derived.activity.values() for pair in seen.items()]


def _rows(traces: list[Trace], part: str) -> Iterable[Row]:
    return ({"trace_id": trace.trace_id, **fields_of(each)} for trace in traces for each in getattr(trace, part))


def _add_tags(db: Connection, traces: list[Trace]) -> None:
    by_id = {trace.trace_id: trace for trace in traces}
    for trace_id, key, value in db.execute("FROM _tags SEMI JOIN work_batch USING (trace_id) ORDER BY ALL").fetchall():
        if trace_id in by_id:
            by_id[trace_id].metadata[key] = value


def _place(db: Connection, traces: list[Trace]) -> None:
    """Put what the readers made in Python beside what they made in SQL, and give it all its node."""
    insert_rows(
        db,
        "work_placements",
        (
            {"trace_id": trace.trace_id, "node_key": key, "node_id": node_id}
            for trace in traces
            for key, node_id in trace.placements.items()
            if key != node_id
        ),
    )
    insert_rows(db, "work_usage", (work_row(trace.trace_id, work) for trace in traces for work in trace.work))
    insert_rows(db, "work_covered", ({"seq": seq} for trace in traces for seq in trace.covered_calls))
    insert_rows(db, "work_tool_calls", _rows(traces, "tool_calls"))
    insert_rows(db, "work_marks", _rows(traces, "marks"))
    run_script(db, sql_beside(__file__, "place.sql"))

    by_id = {trace.trace_id: trace for trace in traces}
    unclosed = db.execute(
        """
        SELECT trace_id, list({'node_id': node_id, 'started_at': started_at, 'seq': seq} ORDER BY seq)
        FROM work_marks WHERE kind = 'open_call' GROUP BY trace_id
        """
    ).fetchall()
    for trace_id, calls in unclosed:
        trace = by_id[trace_id]
        until = max(call["started_at"] or datetime.max for call in calls)
        trace.gaps.append(Gap(GapCode.open_call, count=len(calls), until=until))
        trace.marks += [Mark(kind="open_call", ended_at=None, **call) for call in calls]
        for node_id in {call["node_id"] for call in calls}:
            trace.nodes[node_id].is_short = True
            trace.nodes[node_id].notes.append("a model call was left open")


def _store_rounds(db: Connection, traces: list[Trace]) -> None:
    rounds = list(_rows(traces, "rounds"))
    if not any(trace.items for trace in traces):
        return
    insert_rows(db, "work_attempts", (row for row in rounds if row["attempt_from"]))
    costs = {
        (row["trace_id"], row["item"], row["round"]): row
        for row in fetch_rows(db, sql_beside(__file__, "round_costs.sql"))
    }
    # A thread with no feed may have worked on any round.
    has_hidden_work = {
        trace.trace_id for trace in traces if any(n.is_unrecorded and n.kind != "grader" for n in trace.nodes.values())
    }
    for row in rounds:
        is_short = row["is_check_unreported"] or row["trace_id"] in has_hidden_work
        nothing = None if is_short else 0
        cost = costs.pop((row["trace_id"], row["item"], row["round"]), {"total_tokens": nothing, "cost_usd": nothing})
        row |= cost | {"is_lower_bound": is_short or cost.get("is_lower_bound", False)}
    insert_rows(db, "_rounds", rounds)
