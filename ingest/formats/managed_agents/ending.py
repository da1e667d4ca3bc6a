"""How a session stands, and when it stood still."""

from datetime import datetime, timedelta
from typing import Any

from burnline.model.cents import CENT
from burnline.model.trace import ROOT, Event, Mark, Status, Trace
from burnline.present.phrases import listing, money
from burnline.present.quotes import called
from ingest.formats.managed_agents.statuses import NO_END, Progress, stop_type
from ingest.formats.managed_agents.threads import Threads
from ingest.formats.values import moment
from ingest.formats.verdicts import verdict_of


def read_ending(
    trace: Trace, threads: Threads, events: list[Event], session: dict[str, Any], worked_at: datetime | None
) -> None:
    """`worked_at` is when a model last said or did anything, in any thread."""
    progress = Progress(threads.answered_at(threads.primary))
    for event in events:
        if event.type.startswith(("session.status_", "session.deleted")) or (
            event.type in ("user.interrupt", "session.error") and threads.node_id(event) == threads.primary.node_id
        ):
            progress.follow(event)
    # An object that was saved before the events happened says nothing of how they ended.
    updated_at = moment(session.get("updated_at"))
    is_current = not updated_at or all(event.at <= updated_at for event in events if event.at)
    has_worked = threads.has_worked(threads.primary) or any(s.usage and s.usage.total_tokens for s in trace.snapshots)
    progress.complete_from(session if is_current else {}, has_worked or any(s.reported_usd for s in trace.snapshots))
    has_worked |= bool(worked_at) or any(s.reported_usd and not s.usage for s in trace.snapshots)

    status, reason = progress.status or "open", progress.reason
    if status == "completed":
        others = [node for node in trace.nodes.values() if node is not threads.primary]
        runs = [node for node in others if node.kind == "workflow_run" and node.status in ("open", "paused")]
        if any(event.type in ("session.status_terminated", "session.deleted") for event in events) and runs:
            status, reason = "stopped", f"Ended before its workflow run did: {listing([*map(called, runs)])}"
        elif paused := [called(run) for run in runs if run.status == "paused"]:
            status, reason = "open", f"Idle, with a workflow run that is paused and has not ended: {listing(paused)}"
        elif busy := [called(node) for node in others if node.status == "open" and node.kind != "grader"]:
            status, reason = "open", f"Idle, with work that has not ended: {listing(busy)}"
        elif held := [
            called(node) for node in others if node.status in ("waiting", "paused") and node.kind == "thread"
        ]:
            status, reason = "waiting", f"Idle, with a thread that has not finished: {listing(held)}"
        elif unanswered := _unanswered(trace, threads, events, worked_at):
            status, reason = unanswered
            threads.primary.status = status
        elif trace.items:
            status, reason = verdict_of(trace.items)
        elif not (has_worked or any(node.kind in ("thread", "advisor", "workflow_run") for node in others)):
            status, reason = "stopped", "The session went idle without doing any work"
            threads.primary.status = status
    elif status == "paused":
        reason = _why_paused(trace, progress.idle_at) or reason
    trace.root.status, trace.stop_reason = status, reason
    if status in ("failed", "paused") or threads.primary.status is None:
        threads.primary.status = progress.status or "open"  # a thread may say end_turn when the session is paused
    _mark_waits(trace, events)


def _unanswered(
    trace: Trace, threads: Threads, events: list[Event], worked_at: datetime | None
) -> tuple[Status, str] | None:
    turns = [
        event
        for event in events
        if event.type == "session.status_idle"
        or (event.type == "user.message" and threads.node_id(event) == threads.primary.node_id)
    ]
    asked = next((event for event in reversed(turns) if event.type == "user.message"), None)
    if asked is None:
        return None
    is_answered = bool(asked.at and worked_at and worked_at >= asked.at)
    if asked is turns[-1] and not (is_answered and len(turns) == sum(e.type == "user.message" for e in turns)):
        return "open", NO_END if is_answered else "The last message has no answer yet"
    if is_answered or not (asked.at and worked_at):
        return None
    # A filtered recording may show the answer only as a total that grew.
    totals = [(each.taken_at >= asked.at, each.usage.total_tokens) for each in trace.snapshots if each.usage]
    before, after = (max((n for is_after, n in totals if is_after is side), default=None) for side in (False, True))
    if before is not None and after is not None and after > before:
        return None
    return "stopped", "The session went idle without answering the last message"


def _why_paused(trace: Trace, at: datetime | None) -> str | None:
    """The platform gives the same reason for a cap that is reached and for a model that it has no price for."""
    if at is None:
        return None
    caps = [each.usd for each in trace.caps if each.set_at is None or each.set_at <= at]
    costs = [s.reported_usd for s in trace.snapshots if s.taken_at >= at - timedelta(seconds=1)]
    spent = max((cost for cost in costs if cost is not None), default=None)
    if spent is None or not caps or caps[-1] is None:
        return None
    if spent >= caps[-1] - CENT:
        return "Paused at its budget cap"
    return f"Paused at {money(spent)}, below its budget cap of {money(caps[-1])}: a model may have no list price"


def _mark_waits(trace: Trace, events: list[Event]) -> None:
    """From an idle to the next run: at the budget cap, or until the user's next message."""
    wait: Mark | None = None
    for event in events:
        stop = stop_type(event) if event.type == "session.status_idle" else "requires_action"
        if stop == "budget_reached" and not (wait and wait.kind == "pause"):
            wait = Mark(ROOT, "pause", event.at, None, event.seq)
            trace.marks.append(wait)
        elif stop != "requires_action" and wait is None:
            wait = Mark(ROOT, "user", event.at, None, event.seq)
        elif wait and event.type in ("session.status_running", "session.status_terminated"):
            wait.ended_at = event.at
            trace.marks += [wait] if wait.kind == "user" and event.type.endswith("running") else []
            wait = None
