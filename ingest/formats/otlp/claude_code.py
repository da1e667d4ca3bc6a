"""Claude Code's own telemetry: log events, spans, or both of the same calls."""

from collections.abc import Callable, Hashable
from datetime import datetime
from decimal import Decimal

from burnline.model.repairs import Repair
from burnline.model.trace import ROOT, Mark, Node, Snapshot, Status, Trace, Usage
from ingest.formats.otlp.spans import Span, mark_errors, model_call, read_tags, tool_call
from ingest.formats.values import amount

_MAIN = "main"
_BY_TYPE = "type:"  # see events.sql
_DELEGATING = ("Agent", "Task")
_LEAST_WAIT_MS = 1000


def read_telemetry(trace: Trace, spans: list[Span]) -> None:
    trace.is_witness, trace.agent = True, "claude-code"
    trace.root.kind, trace.root.name, trace.root.agent = "session", "Claude Code", "session"
    trace.price_notes.append("Costs are at list price, which a subscriber does not pay.")
    read_tags(trace, spans)
    trace.metadata.pop("service", None)
    main = trace.add(Node(_MAIN, ROOT, "thread", _MAIN))

    calls = _once([span for span in spans if span.role == "model"], _request)
    for span, copies in calls.items():
        work = model_call(span, _thread(trace, span, copies).node_id)
        # Only the event tells the 1-hour writes apart.
        usages = [each.usage for each in copies if each.usage]
        work.usage = max(usages, key=lambda usage: usage.cache_write_1h_tokens or 0, default=None)
        trace.spend.append(work)
    mark_errors(trace, spans)
    _read_tools(trace, spans)
    trace.marks += [Mark(_MAIN, "compaction", s.ended_at, s.ended_at, s.seq) for s in spans if s.role == "compaction"]
    trace.placements = {span.key: _MAIN for span in spans if span.key not in trace.nodes}

    costs = [
        max(amount(each.facts.get("cost")) or 0 for each in copies) for span, copies in calls.items() if span.usage
    ]
    if costs and all(costs):
        trace.client_total = Snapshot(datetime.max, spans[-1].seq, Usage(), Decimal(sum(costs)))
    main.status, trace.stop_reason = _ending(spans)
    trace.root.status = main.status


def _request(span: Span) -> Hashable:
    """With no id, its counts will have to do."""
    return span.facts.get("response") or (span.usage.classes if span.usage else ())


def _once(spans: list[Span], key_of: Callable[[Span], Hashable]) -> dict[Span, list[Span]]:
    """Each span with the event that tells of the same thing, and each event that no span has."""
    found = {span: [span] for span in spans if "is_log" not in span.facts}
    unpaired: dict[Hashable, list[Span]] = {}
    for span in found:
        unpaired.setdefault(key_of(span), []).append(span)
    for event in (span for span in spans if "is_log" in span.facts):
        alike = unpaired.get(key_of(event), [])
        if twin := next((span for span in alike if isinstance(key_of(event), str) or span.overlaps(event)), None):
            alike.remove(twin)
            found[twin].append(event)
        else:
            found[event] = [event]
    return found


def _thread(trace: Trace, span: Span, copies: list[Span]) -> Node:
    """Only spans tell one subagent from another of its type."""
    node = trace.add(Node(span.key, _MAIN, "thread", "agent", is_unnamed=True))
    if span.key != _MAIN:
        node.parent_id = span.facts.get("parent_agent", node.parent_id)
        node.name = next(
            (each.facts["agent"] for each in copies if "is_log" in each.facts and "agent" in each.facts), node.name
        )
        if span.key.startswith(_BY_TYPE):
            node.repairs[Repair.by_type] = ""
    node.ended_at = max(filter(None, (node.ended_at, span.ended_at)), default=None)
    return node


def _read_tools(trace: Trace, spans: list[Span]) -> None:
    tools = _once(
        [span for span in spans if span.role == "tool"], lambda s: s.facts.get("tool_id") or (s.facts.get("tool"),)
    )
    calls = {span: tool_call(span, _thread(trace, span, []).node_id) for span in tools}
    for span, call in calls.items():
        if failed := next((each for each in tools[span] if each.error), None):
            call.is_error, (call.error_type, call.error_message) = True, failed.failure
        if call.name in _DELEGATING:
            call.waits_for, call.wait_ended_at = "thread", span.ended_at
    for span in spans:
        if span.parent in calls and span.role == "tool.execution" and span.error:
            call = calls[span.parent]
            call.is_error, (call.error_type, call.error_message) = True, span.failure
        elif span.parent in calls and span.role == "tool.blocked_on_user" and span.facts.get("ms", 0) > _LEAST_WAIT_MS:
            calls[span.parent].waits_for, calls[span.parent].wait_ended_at = "person", span.ended_at
    trace.tool_calls += calls.values()


def _ending(spans: list[Span]) -> tuple[Status, str]:
    def end(span: Span | None) -> datetime:
        return (span and span.ended_at) or datetime.min

    call = max((span for span in spans if span.role == "model" and span.key == _MAIN), key=end, default=None)
    turn = max((span for span in spans if span.role == "interaction"), key=end, default=None)
    if call and call.error:
        return "failed", f"Ended on an error: {call.error}"
    if turn and not any(
        span.started_at and span.started_at > end(turn) for span in spans if span.role in ("model", "user_prompt")
    ):
        return "completed", "Finished its turn"
    return "open", "The telemetry records no end of the last turn"
