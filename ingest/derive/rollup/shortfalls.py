"""Which of a trace's totals are lower bounds, and why."""

from collections.abc import Iterable
from datetime import datetime

from burnline.model.gaps import Gap, GapCode
from burnline.model.shortfalls import Shortfall
from burnline.model.trace import Node, Trace
from burnline.sql import Executor, Row, insert_rows, run_script, sql_beside
from ingest.derive.price.reconcile import Reconciliation

# Any other gap may hide whole calls.
_OF_DOLLARS_ALONE = {GapCode.unreported_time, GapCode.unreported_searches}
_WITHIN_CALLS = frozenset({GapCode.unread_counts, GapCode.unclear_lines, GapCode.no_session_total})
_OF_CALLS = frozenset({GapCode.open_call, GapCode.unmatched_telemetry})


def unsettled(trace: Trace, settled: Reconciliation) -> tuple[list[Gap], list[Node]]:
    """The gaps and unrecorded nodes whose cost is missing. It is in the total if the platform has reported since."""
    nodes, until = [node for node in trace.nodes.values() if node.is_unrecorded], settled.confirmed_until
    if until is None:
        return trace.gaps, [] if trace.is_confirmed else nodes

    def is_later(end: datetime | None) -> bool:
        return end is not None and (end > until or end == datetime.max)

    gaps = [gap for gap in trace.gaps if is_later(gap.until)]
    return gaps, [node for node in nodes if node.status == "open" or is_later(node.ended_at)]


def has_all_calls_despite_gaps(trace: Trace) -> bool:
    return bool(trace.gaps) and all(gap.code in _WITHIN_CALLS for gap in trace.gaps)


def unknown_counts(trace: Trace, usages: Iterable[Row], settled: Reconciliation) -> Row:
    """A platform's total confirms dollars. The tokens and calls that it covers are still not in our counts."""
    usages, codes = list(usages), {gap.code for gap in trace.gaps} - _OF_DOLLARS_ALONE
    lacks_work = settled.has_unseen_work or any(node.is_unrecorded for node in trace.nodes.values())
    is_checked = settled.has_equal_tokens and not unsettled(trace, settled)[0]
    lacks_tokens = bool(codes) and not is_checked
    return {
        "has_unknown_tokens": lacks_work or lacks_tokens or any(each["has_unfinished"] for each in usages),
        "has_unknown_calls": lacks_work or bool(codes - _WITHIN_CALLS) or any(each["lacks_calls"] for each in usages),
    }


def store_shortfalls(db: Executor, short: list[Trace], settled: dict[str, Reconciliation]) -> None:
    if short:
        insert_rows(db, "batch_short", (_gaps_of(trace, settled[trace.trace_id]) for trace in short))
        run_script(db, sql_beside(__file__, "shortfalls.sql"))


def _gaps_of(trace: Trace, settled: Reconciliation) -> Row:
    gaps, nodes = unsettled(trace, settled)
    calls: dict[str, int | None] = {gap.code: gap.count if gap.code in _OF_CALLS else None for gap in gaps}
    # Other nodes have a gap that names them.
    if any(node.kind == "grader" or not gaps for node in nodes):
        calls[Shortfall.unrecorded_node] = None
    return {
        "trace_id": trace.trace_id,
        "has_unread": GapCode.unread_counts in calls,
        "gaps": [{"cause": cause, "calls": count} for cause, count in calls.items()],
    }
