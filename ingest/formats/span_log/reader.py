"""One trace's spans to the trace model. Agent runs are the nodes, and calls go to the nearest one above."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any
from zlib import crc32

from burnline.model.formats import Content
from burnline.model.gaps import Gap, GapCode
from burnline.model.repairs import Repair
from burnline.model.trace import ROOT, Activity, Event, Mark, Node, Spend, ToolCall, Trace
from burnline.present.phrases import clip
from burnline.present.quotes import error_words
from ingest.formats.api_usage import add_response, fallback_categories
from ingest.formats.values import as_json, mapping, milliseconds, text
from ingest.formats.verdicts import note_error, stated_status


def read_spans(trace_id: str, events: list[Event], activity: Mapping[str, Activity]) -> Trace:
    trace = Trace(trace_id, title=trace_id)
    root = trace.add(Node(ROOT, None, "run", trace_id, "open"))
    runs = [span for span in events if span.type == "agent_run"]
    top = next((span for span in reversed(runs) if not span.data.get("parent_id")), None)
    parents = {span.event_id: text(span.data.get("parent_id")) for span in events}
    trace.placements = {span.event_id: ROOT if span is top else f"agent:{span.event_id}" for span in runs}

    for span in events:
        if span.type == "agent_run":
            _add_run(trace, span, _owner(parents[span.event_id], parents, trace.placements))
        else:
            _add_call(trace, span, _owner(span.event_id, parents, trace.placements))

    if top is None:
        root.repairs[Repair.no_root_span] = ""
        trace.gaps.append(Gap(GapCode.no_root_span))
        trace.stop_reason = "No end is recorded: the root span, which is written last, is missing"
    else:
        trace.agent = root.name
        ending = "Finished" if root.status == "completed" else f"The root span gives the run as {root.status}"
        trace.stop_reason = (
            f"Ended on an error: {error_words(_error(top), _error_type(top))}" if _error(top) else ending
        )
    if trace.faults:
        trace.gaps.append(Gap(GapCode.unclear_lines, count=len(trace.faults)))
    if not trace.spend and any(run.usage and run.usage.total_tokens for run in runs):
        trace.faults |= {run.seq: "only the tokens of a model_call are counted" for run in runs if run.usage}
        trace.gaps.append(Gap(GapCode.no_usage))
    root.started_at = min((began for span in events if (began := _start(span))), default=None)
    return trace


def _owner(span_id: str | None, parents: dict[str, str | None], known: dict[str, str]) -> str:
    """The nearest agent run at or above a span. `known` remembers it for every span on the way."""
    walked: dict[str, None] = {}
    while span_id is not None and span_id not in known and span_id not in walked:
        walked[span_id] = None
        span_id = parents.get(span_id)
    owner = known.get(span_id or "", ROOT)
    known.update(dict.fromkeys(walked, owner))
    return owner


def _add_run(trace: Trace, span: Event, parent_id: str) -> None:
    node = trace.add(Node(trace.placements[span.event_id], parent_id, "thread", "agent"))
    node.name = text(span.data.get("name")) or node.name
    node.status = stated_status(span.data) or "completed"
    node.started_at, node.ended_at = _start(span), span.at
    node.duration_ms = milliseconds(span.data.get("duration_ms"))


def _add_call(trace: Trace, span: Event, node_id: str) -> None:
    line, has_failed = span.data, bool(span.data.get("error"))
    if span.type == "model_call":
        work = Spend(
            node_id,
            None,
            span.at,
            span.seq,
            is_call=True,
            calls=1,
            started_at=_start(span),
            duration_ms=milliseconds(line.get("duration_ms")),
            is_error=has_failed,
        )
        note_error(work, line.get("error"))
        add_response(trace, work, span, fallback_categories(line.get("content")))
    elif span.type == "tool_call":
        asked, answered = (crc32(as_json(line.get(key)).encode()) for key in ("tool_input", "tool_result"))
        name = text(line.get("name"))
        trace.tool_calls.append(
            ToolCall(node_id, name, span.seq, _start(span), span.at, span.seq, has_failed, asked, answered)
        )
        note_error(trace.tool_calls[-1], line.get("error"))
    elif span.type == "harness_error":
        code = text(line.get("name"))
        label = error_words(": ".join(filter(None, (code, _error(span)))) or "error", code)
        trace.marks.append(Mark(node_id, "error", span.at, span.at, span.seq, label))
    elif span.usage and span.usage.total_tokens:
        trace.faults[span.seq] = "only the tokens of a model_call are counted, and its calls may or may not hold these"
        trace.nodes.get(node_id, trace.root).is_short = True


def _start(span: Event) -> datetime | None:
    elapsed = milliseconds(span.data.get("duration_ms")) or 0
    return span.at - timedelta(milliseconds=elapsed) if span.at else None


def _error(span: Event) -> str:
    error = span.data.get("error")
    return clip(text(mapping(error).get("message")) or as_json(error), 200) if error else ""


def _error_type(span: Event) -> str | None:
    error = mapping(span.data, "error")
    return text(error.get("type") or error.get("name"))


def describe(line: dict[str, Any]) -> list[Content]:
    title = f"{str(line.get('kind')).replace('_', ' ').capitalize()}: {text(line.get('name'))}"
    shown = {"input": mapping(line, "tool_input").get("head"), "result": mapping(line, "tool_result").get("head")}
    shown["error"] = line.get("error")
    words = "\n".join(f"{label}: {as_json(value)}" for label, value in shown.items() if value)
    if line.get("kind") == "tool_call":
        return [Content(text(line.get("name")) or "tool", words, "call")]
    return [Content(title, words)]
