"""The steps from queued traces to stored rows, in order. tables.sql declares what passes between them."""

from burnline.model.gaps import GapCode
from burnline.model.trace import TITLE_TAG, Trace
from burnline.pricing.book import PriceBook
from burnline.sql import fetch_rows, insert_rows
from ingest.derive.batch import Derived
from ingest.derive.combine.names import give_names
from ingest.derive.combine.place import place_calls
from ingest.derive.combine.read import read_traces
from ingest.derive.combine.totals import apply_totals
from ingest.derive.combine.tree import arrange
from ingest.derive.findings.base import Batch
from ingest.derive.findings.diagnose import diagnose
from ingest.derive.price.cache_lifetime import mark_doubtful_writes
from ingest.derive.price.calls import price_usage
from ingest.derive.price.reconcile import reconcile_all
from ingest.derive.queue import appended
from ingest.derive.rollup.replays import store_replays
from ingest.derive.rollup.rows import store_rows
from ingest.scratch import Scratch


def derive_batch(db: Scratch, queued: list[Derived], prices: PriceBook, with_findings: bool) -> None:
    batch = read_traces(db, queued)
    appended.take_stored(db, [each for each in batch if not each.needs_whole])
    for each in (each for each in queued if each.needs_whole):
        for table in ("batch_usage", "batch_marks", "_usage"):
            db.execute(f"DELETE FROM {table} WHERE trace_id = ?", [each.trace_id])
    insert_rows(db, "_extents", (each.queued._asdict() for each in queued if each.activity))
    if not (batch := [each for each in batch if not each.needs_whole]):
        return
    traces = [each.trace for each in batch]
    _add_tags(db, traces)
    for trace in traces:
        _strip_labels(trace)
    trees = []
    for each in batch:
        each.has_old_findings = not with_findings or each.window is not None
        activity = [pair for seen in each.activity.values() for pair in seen.items()]
        trees.append(arrange(each.trace, activity, each.stored_nodes))
        give_names(each.trace, activity)
    place_calls(db, traces)
    split = apply_totals(db, traces)
    price_usage(db, traces, prices, has_splits=bool(split))
    settled = reconcile_all(db, traces)
    repriced = mark_doubtful_writes(db, batch, settled)
    summaries = store_rows(db, batch, trees, settled, prices)
    for each in batch:
        if window := each.window:
            lost = set(each.queued.gap_codes or ()) - window.gap_codes - {gap.code for gap in each.trace.gaps}
            reaches_back = each.trace_id in split or repriced[each.trace_id] - window.changed
            each.needs_whole = bool(reaches_back or lost - {GapCode.open_call})
    if whole := {each.trace_id: each.trace for each in batch if not each.has_old_findings}:
        store_replays(db, prices)
        diagnose(Batch(db, whole, {trace_id: summaries[trace_id] for trace_id in whole}))


def _strip_labels(trace: Trace) -> None:
    """A filter is typed without the spaces around a value."""
    trace.metadata = {
        key.strip(): value.strip() for key, value in trace.metadata.items() if key.strip() and value.strip()
    }
    trace.agent, trace.agent_version, trace.workflow = (
        each and each.strip() for each in (trace.agent, trace.agent_version, trace.workflow)
    )


def _add_tags(db: Scratch, traces: list[Trace]) -> None:
    if not db.filled & {"_sent", "_tags"}:
        return
    by_id = {trace.trace_id: trace for trace in traces}
    given = []
    for row in fetch_rows(db, "FROM _sent"):
        if trace := by_id.get(row["trace_id"]):
            trace.metadata.setdefault("user", row["sender"])
            given += [(trace.trace_id, *pair) for pair in (row["tags"] | row["stamps"]).items()]
    for trace_id, key, value in given + db.execute("FROM _tags ORDER BY rowid").fetchall():
        if trace_id in by_id and key == TITLE_TAG:
            by_id[trace_id].title = by_id[trace_id].plain_title = by_id[trace_id].root.name = value
        elif trace_id in by_id:
            by_id[trace_id].metadata[key] = value
