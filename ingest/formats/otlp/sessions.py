"""The spans that the Managed Agents platform sends. A span is a turn there, and a node is all of a thread's turns."""

from datetime import datetime

from burnline.model.content import WORD
from burnline.model.trace import ROOT, Mark, Node, Status, Trace
from burnline.present.quotes import checked
from ingest.formats.otlp.spans import Span
from ingest.formats.verdicts import verdict_of

_ADVISOR = "anthropic.advisor"
_STATUSES: dict[str | None, Status] = {
    "end_turn": "completed",
    "requires_action": "waiting",
    "budget_reached": "paused",
    "retries_exhausted": "failed",
    "refusal": "failed",
}


def add_threads(trace: Trace, spans: list[Span]) -> dict[Span, str]:
    """A reply's turn lies within the sender's, so nesting is not delegation: all threads are the first one's."""
    trace.root.kind = "session"
    nodes: dict[Span, str] = {}
    primary: str | None = None
    for span in sorted(spans, key=lambda span: span.started_at or datetime.max):
        if span.role == "evaluation":
            node = Node(
                f"grader:{span.facts.get('check', 'outcome')}", primary or ROOT, "grader", "grader", "completed"
            )
        elif span.role == "agent" or (span.role and "conversation" in span.facts):
            node = Node(span.facts.get("conversation", span.event.event_id), primary or ROOT, "thread", "agent", "open")
            primary = primary or node.node_id
        else:
            continue
        node = trace.add(node)
        node.ended_at = max(filter(None, (node.ended_at, span.ended_at)), default=None)
        if span.role == "agent":
            name = span.facts.get("agent", node.name)
            node.kind, node.name = ("advisor", "advisor") if name == _ADVISOR else ("thread", name)
            node.status = "failed" if span.error else _STATUSES.get(span.facts.get("stop"), "stopped")
            if node.status == "paused" and node.node_id == primary:
                trace.marks.append(Mark(ROOT, "pause", span.ended_at, _resumed_at(span, spans), span.seq))
        elif node.status != "open" and span.role == "model" and span.is_orphan:
            node.status = "open"  # its turn has yet to end
        nodes[span] = node.node_id
    return nodes


def _resumed_at(turn: Span, spans: list[Span]) -> datetime | None:
    starts = (each.started_at for each in spans if each.role == "agent" and each.started_at)
    return min((start for start in starts if turn.ended_at and start > turn.ended_at), default=None)


def session_ending(trace: Trace, spans: list[Span]) -> tuple[Status, str]:
    trace.price_notes.append("Spans do not record running time, or which cache writes were for an hour.")
    primary = next((node for node in trace.nodes.values() if node.kind == "thread"), None)
    if primary is None or any(node.status == "open" for node in trace.nodes.values()):
        return "open", "The spans stop in the middle of a turn"
    if primary.status == "completed":
        return verdict_of(trace.items) if trace.items else ("completed", "Finished its turn")
    turns = [span for span in spans if span.role == "agent" and span.facts.get("conversation") == primary.node_id]
    last = max(turns, key=lambda span: span.started_at or datetime.min, default=None)
    cause = last and (last.error or ("stop" in last.facts and checked(WORD, last.facts["stop"], "no reason")))
    return primary.status or "open", f"The last turn ended with {cause or 'no reason'}"
