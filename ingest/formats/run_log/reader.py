"""One run's lines to the trace model."""

import re
from collections.abc import Mapping
from datetime import datetime
from zlib import crc32

from burnline.model.gaps import Gap, GapCode
from burnline.model.repairs import Repair
from burnline.model.trace import ROOT, Activity, Cap, Event, Mark, MarkKind, Node, Status, ToolCall, Trace
from burnline.present.phrases import clip, listing
from burnline.present.quotes import called, error_words, quote
from burnline.present.traces import in_words
from ingest.formats.run_log.gates import read_gates
from ingest.formats.run_log.labels import read_labels
from ingest.formats.run_log.lines import (
    KNOWN_EVENT,
    STATUS_WORDS,
    counts_work,
    ending_of,
    ends_the_run,
    has_failed,
    in_line_order,
    item_of,
    start_of,
)
from ingest.formats.run_log.steps import Steps
from ingest.formats.values import amount, as_json, mapping, moment, size_of, text
from ingest.formats.verdicts import note_error, stated_status, verdict_of


def read_run(trace_id: str, events: list[Event], activity: Mapping[str, Activity]) -> Trace | None:
    lines = in_line_order([event for event in events if event.data.get("event") is not None])
    if not lines:
        return None  # a state file with no log may be left over from another run
    states = [event for event in reversed(events) if event.type == "state" and event.data.get("event") is None]
    state = max(states, key=lambda each: moment(each.data.get("updated_at")) or datetime.min, default=None)
    stated = state.data if state else {}

    trace = Trace(trace_id, title=trace_id)
    trace.add(Node(ROOT, None, "run", trace_id))
    steps = Steps(trace)
    lines = [event for event in lines if steps.follow(event)]
    _read_extras(trace, lines)
    steps.finish(state, moment(stated.get("updated_at")))
    read_gates(trace, lines, stated)

    nodes = [node for node in trace.nodes.values() if node.kind == "step"]
    read_labels(trace, lines)
    # Runs of one graph share its step names.
    trace.workflow = trace.workflow or clip(" → ".join(n.name for n in nodes if n.parent_id == ROOT), 120) or None
    trace.root.status, trace.stop_reason = _ending(trace, nodes, lines, stated_status(stated))
    trace.is_end_inferred = not (stated_status(stated) or any(map(ends_the_run, lines)))
    if unended := tuple(called(node) for node in nodes if Repair.never_ended in node.repairs):
        trace.gaps.append(Gap(GapCode.unended_step, unended))
    if trace.faults:
        trace.gaps.append(Gap(GapCode.unclear_lines, count=len(trace.faults)))
    if not (trace.spend or unended or any(counts_work(event) for event in lines)):
        trace.gaps.append(Gap(GapCode.no_usage))
        for node in (trace.root, *nodes):
            node.is_unrecorded = True
    return trace


def _read_extras(trace: Trace, lines: list[Event]) -> None:
    """Tool calls, errors and caps."""
    for at, event in enumerate(lines):
        line = event.data
        if event.type == "tool_call":
            given, got = (crc32(as_json(line[key]).encode()) if key in line else None for key in ("input", "result"))
            name, began = text(line.get("tool")) or text(line.get("name")), start_of(event)
            ended = event.at if "ms" in line else None
            trace.tool_calls.append(
                ToolCall(event.node_key, name, event.seq, began, ended, event.seq, has_failed(event), given, got)
            )
            trace.tool_calls[-1].result_size = size_of(line.get("result"))
            note_error(trace.tool_calls[-1], line.get("error"))
        elif event.type == "error" or line.get("error"):
            kind: MarkKind = "retry" if line.get("retrying") is True else "error"
            trace.marks.append(Mark(event.node_key, kind, event.at, event.at, event.seq, _error(event) or "error"))
        elif event.type == "budget" and "usd" in line:
            trace.caps.append(Cap(event.at, amount(line["usd"])))
        if ends_the_run(event) and ending_of(event) == "paused":
            resumed = lines[at + 1].at if at + 1 < len(lines) else None
            trace.marks.append(Mark(ROOT, "pause", event.at, resumed, event.seq))


def _error(event: Event) -> str | None:
    error = event.data.get("error") or event.data.get("message") or event.data.get("reason")
    if error == event.type:  # a logger's message is the event's name
        error = event.data.get("reason")
    message, kind = text(error) or text(mapping(error).get("message")), mapping(error).get("type")
    return error_words(clip(message, 200), text(kind or mapping(error).get("name"))) if message else None


def _own_word(event: Event, status: Status) -> str:
    word = clip(text(event.data.get("status") or event.data.get("verdict")) or event.type, 200)
    if word.lower() in STATUS_WORDS or re.fullmatch(KNOWN_EVENT, word.lower()):
        return in_words(word).replace("needs human", "needs a human")
    return quote(word, in_words(status))


def _ending(trace: Trace, steps: list[Node], lines: list[Event], in_state: Status | None) -> tuple[Status, str]:
    def named(status: Status) -> list[str]:
        return [called(step) for step in steps if step.status == status]

    # The run's own last word stands, unless it went back to a step afterwards.
    is_last_plain = lines[-1].type not in ("node_start", "node_end") and not (item_of(lines[-1].data) or named("open"))
    if last := next((event for event in reversed(lines) if ends_the_run(event)), None):
        started = [(event.seq > last.seq, event.data.get("node")) for event in lines if event.type == "node_start"]
        is_resumed = {name for is_after, name in started if is_after} & {
            name for is_after, name in started if not is_after
        }
        last = None if is_resumed else last
    for event in filter(None, (last, lines[-1] if is_last_plain else None)):
        if status := ending_of(event):
            return status, f"The log says that the run ended: {_error(event) or _own_word(event, status)}"
    is_stuck = any(item.status == "needs_human" for item in trace.items)
    if last and "verdict" in last.data and not (is_stuck or named("open")):  # it got over any step that failed
        return "completed", f"The log says that the run ended: {_own_word(last, 'completed')}"
    if named("failed"):
        return "failed", f"Failed in {listing(named('failed'))}"
    if named("open"):
        return "open", f"{listing(named('open'))} started, and the log has no end for it"
    if in_state:
        return in_state, f"The state file gives the run as {in_words(in_state)}"
    if trace.items:
        return verdict_of(trace.items)
    if named("stopped"):
        return "stopped", f"Stopped in {listing(named('stopped'))}"
    if not (named("completed") or ends_the_run(lines[-1])):
        return "open", "No step has ended in the log"
    return "completed", "Every step ended"
