"""Time lost to one slow worker, or to waiting for someone."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from burnline.model.content import NAME
from burnline.model.trace import Node, Trace
from burnline.present.phrases import duration, listing, plural
from burnline.present.quotes import called, checked
from ingest.derive.findings.base import Batch, Evidence, Finding, times

LEAST_WORKERS = 3
LEAST_HOLD_UP = timedelta(seconds=10)
LONG_WAIT = timedelta(minutes=2)
_MILLISECOND = timedelta(milliseconds=1)

# Tools that put a question or a plan to a person, who is meant to take time over it.
_QUESTIONS = "(?i)(^|[^a-z])ask|question|planmode|human|approv|confirm|escalat|user_?input|sign_?off"
_WAITED_FOR = {
    "person": (
        "a person to confirm",
        "Have someone notified when a confirmation is due, so that it is answered sooner.",
    ),
    "client": ("the client to run", "Make the client's tool faster, or check that the client was listening."),
}


@dataclass(frozen=True)
class _Worker:
    node: Node
    start: datetime
    end: datetime


def straggler(batch: Batch) -> Iterator[Finding]:
    for trace in batch.traces.values():
        held = [found for workers in _fan_outs(trace) if (found := _hold_up(workers))]
        if not held:
            continue
        delay, slow, count = max(held, key=lambda each: each[0])
        whole_ms, more = sum(each[0] / _MILLISECOND for each in held), plural(len(held) - 1, "other fan-out")
        others = f" With {more}, stragglers took {duration(whole_ms)}." if len(held) > 1 else ""
        query = "SELECT arg_max(seq, (occurred_at, seq)) FROM batch_events WHERE trace_id = ? AND node_key IN (?, ?)"
        keys = [slow.node_id, next((key for key, to in trace.placements.items() if to == slow.node_id), None)]
        ((last_seq,),) = batch.db.execute(query, [trace.trace_id, *keys]).fetchall()
        yield Finding(
            trace.trace_id,
            "warning",
            f"{called(slow)} held up {batch.name(trace.trace_id, slow.parent_id or '')} for "
            f"{duration(delay / _MILLISECOND)} after the other {count - 1:,} workers had finished.{others}",
            "Split the largest piece of work, start it first, or give workers a time limit.",
            slow.node_id,
            [Evidence("its last event", last_seq)],
            duration_ms=whole_ms,
        )


def _fan_outs(trace: Trace) -> Iterator[list[_Worker]]:
    """Siblings whose work overlaps. Of one whose start is a guess, only its end is known."""
    siblings: defaultdict[str | None, list[_Worker]] = defaultdict(list)
    for node in trace.nodes.values():
        if node.kind in ("thread", "worker") and node.started_at and node.ended_at:
            start = node.started_at if node.is_timed else node.ended_at
            siblings[node.parent_id].append(_Worker(node, start, node.ended_at))
    for workers in siblings.values():
        group: list[_Worker] = []
        until = datetime.min
        for worker in sorted(workers, key=lambda each: each.start):
            if group and worker.start > until:
                yield group
                group = []
            group.append(worker)
            until = max(until, worker.end)
        yield group


def _hold_up(workers: list[_Worker]) -> tuple[timedelta, Node, int] | None:
    if len(workers) < LEAST_WORKERS:
        return None
    *_, runner_up, last = sorted(workers, key=lambda each: each.end)
    delay = last.end - runner_up.end
    is_straggler = delay >= LEAST_HOLD_UP and delay >= (last.end - workers[0].start) / 2
    return (delay, last.node, len(workers)) if is_straggler else None


def long_wait(batch: Batch) -> Iterator[Finding]:
    query = """
        SELECT trace_id, node_id, seq, name, waits_for,
            date_diff('millisecond', tool.started_at, coalesce(wait_ended_at, last_event_at)) AS waited_ms
        FROM _tool_calls AS tool
        JOIN (SELECT trace_id, last_event_at FROM _traces) USING (trace_id)
        WHERE waits_for IS NOT NULL AND waited_ms >= ? AND NOT regexp_matches(coalesce(name, ''), ?)
        ORDER BY waited_ms DESC
    """
    for trace_id, rows in batch.by_trace(query, [LONG_WAIT / _MILLISECOND, _QUESTIONS]).items():
        for whom, (words, advice) in _WAITED_FOR.items():
            if waits := [row for row in rows if row["waits_for"] == whom]:
                waited_ms = sum(row["waited_ms"] for row in waits)
                yield Finding(
                    trace_id,
                    "warning",
                    f"{listing([batch.name(trace_id, row['node_id']) for row in waits])} waited {duration(waited_ms)} "
                    f"for {words} {listing([checked(NAME, row['name'] or 'a tool', 'a tool') for row in waits])}"
                    + (f", {times(len(waits))} in all." if len(waits) > 1 else "."),
                    advice,
                    waits[0]["node_id"],
                    [Evidence(duration(row["waited_ms"]), row["seq"]) for row in waits],
                    duration_ms=waited_ms,
                )
