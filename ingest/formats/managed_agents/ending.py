"""How a session stands, and why."""

from typing import Any

from ingest.formats.managed_agents.threads import IDLE_STATUS, OBJECT_STATUS, Threads, is_fatal, stop_type
from ingest.formats.values import mapping, moment, text
from ingest.formats.verdicts import verdict_of
from ingest.model import ROOT, Event, Mark, Status, Trace
from ingest.phrases import clip, listing

_IDLE_REASONS = {
    "budget_reached": "Paused at its budget cap",
    "requires_action": "Waiting for a confirmation or a tool result",
    "retries_exhausted": "Gave up after retries",
    "refusal": "The model refused",
}
_NO_END = "No end is recorded: it is still running, or the recording stops early"

_State = tuple[Status, str]


def read_ending(trace: Trace, threads: Threads, events: list[Event], session: dict[str, Any]) -> None:
    status, reason = _follow(trace, threads, events) or _stated(events, session)
    if status == "completed":
        busy = [node.name for node in trace.nodes.values() if node.status == "open" and node is not threads.primary]
        if busy and not any(event.type in ("session.status_terminated", "session.deleted") for event in events):
            status, reason = "open", f"Idle, but still at work: {listing(busy)}"
        elif trace.items:
            status, reason = verdict_of(trace.items)
    trace.root.status, trace.stop_reason = status, reason
    if status in ("failed", "paused") or threads.primary.status is None:
        threads.primary.status = status  # a thread may say end_turn when the session is paused


def _follow(trace: Trace, threads: Threads, events: list[Event]) -> _State | None:
    state: _State | None = None
    pause: Mark | None = None
    is_interrupted = False
    for event in events:
        is_primary = threads.node_id(event) == threads.primary.node_id
        has_failed = state is not None and state[0] == "failed"
        if event.type in ("session.status_running", "session.status_rescheduled"):
            state, is_interrupted = ("open", _NO_END), False
        elif event.type == "user.interrupt" and is_primary:
            is_interrupted = True
        elif event.type == "session.error" and is_primary and is_fatal(event):
            message = text(mapping(event.data, "error").get("message")) or "no message"
            state = "failed", f"Ended on an error: {clip(message, 200)}"
        elif event.type == "session.status_idle" and not has_failed:
            stop = stop_type(event)
            if stop in _IDLE_REASONS:
                state = IDLE_STATUS[stop], _IDLE_REASONS[stop]
            elif is_interrupted:
                state = "stopped", "Interrupted by the user"
            else:
                state = "completed", "Finished its turn" if stop in (None, "end_turn") else f"Went idle: {stop}"
        elif event.type in ("session.status_terminated", "session.deleted") and (
            state is None or state[0] in ("open", "waiting")
        ):
            state = "stopped", f"{'Deleted' if event.type == 'session.deleted' else 'Terminated'} before it finished"

        if event.type == "session.status_idle" and stop_type(event) == "budget_reached" and pause is None:
            pause = Mark(ROOT, "pause", event.at, None, event.seq)
            trace.marks.append(pause)
        elif pause and event.type in ("session.status_running", "session.status_terminated"):
            pause.ended_at, pause = event.at, None
    return state


def _stated(events: list[Event], session: dict[str, Any]) -> _State:
    """With no status events, the session object decides, unless it was saved before they happened."""
    updated_at = moment(session.get("updated_at"))
    is_current = not updated_at or all(event.at <= updated_at for event in events if event.at)
    if is_current and OBJECT_STATUS.get(text(session.get("status"))) == "completed":
        return "completed", f"The session is {session['status']}"
    return "open", _NO_END
