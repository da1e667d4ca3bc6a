"""One run's lines to the trace model."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from ingest.formats.run_log.gates import read_gates
from ingest.formats.run_log.steps import Steps
from ingest.formats.values import mapping, moment, text
from ingest.formats.verdicts import verdict_of
from ingest.model import ROOT, Activity, Event, Mark, Node, Trace
from ingest.phrases import NEVER_ENDED, clip, listing


def read_run(trace_id: str, events: list[Event], activity: Mapping[str, Activity]) -> Trace | None:
    lines = [event for event in events if event.data.get("event") is not None]
    if not lines:
        return None  # a state file with no log may be left over from another run
    states = [event.data for event in events if event.data.get("event") is None]
    state: dict[str, Any] = max(
        reversed(states), key=lambda each: moment(each.get("updated_at")) or datetime.min, default={}
    )

    trace = Trace(trace_id, title=trace_id)
    trace.add(Node(ROOT, None, "run", trace_id))
    steps = Steps(trace)
    for event in lines:
        steps.follow(event)
        if event.type == "error" or event.data.get("error"):
            error = event.data.get("error") or event.data.get("message")
            label = clip(text(error) or text(mapping(error).get("message")) or "error", 200)
            trace.marks.append(Mark(event.node_key, "error", event.at, event.at, event.seq, label))
    steps.finish(state, moment(state.get("updated_at")))
    read_gates(trace, lines, state)

    nodes = [node for node in trace.nodes.values() if node.kind == "step"]
    # Runs of one graph share its step names, and nothing else names the graph.
    trace.workflow = clip(" → ".join(node.name for node in nodes), 120) or None
    _read_ending(trace, nodes)
    return trace


def _read_ending(trace: Trace, steps: list[Node]) -> None:
    failed = [step.name for step in steps if step.status == "failed"]
    unended = [step.name for step in steps if step.status == "open"]
    if unended:
        trace.gaps.append(f"{listing(unended)} {NEVER_ENDED}, so its totals are missing.")
    if failed:
        trace.root.status, trace.stop_reason = "failed", f"Failed in {listing(failed)}"
    elif unended:
        trace.root.status = "open"
        trace.stop_reason = f"{listing(unended)} has not ended: it is still running, or it crashed"
    elif trace.items:
        trace.root.status, trace.stop_reason = verdict_of(trace.items)
    else:
        trace.root.status, trace.stop_reason = "completed", "Every step ended"
