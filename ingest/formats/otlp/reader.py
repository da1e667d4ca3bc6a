"""One trace's spans to the trace model. Agents and workflows are the nodes, and the other spans fold away."""

from collections.abc import Mapping
from datetime import datetime

from burnline.model.gaps import Gap, GapCode
from burnline.model.repairs import Repair
from burnline.model.trace import ROOT, Activity, Event, Mark, Node, NodeKind, Status, Trace
from burnline.present.phrases import clip
from burnline.present.quotes import called
from ingest.formats.otlp.calls import names_a_model, read_calls
from ingest.formats.otlp.claude_code import read_telemetry
from ingest.formats.otlp.evaluations import read_evaluations
from ingest.formats.otlp.exported import is_exported, read_export
from ingest.formats.otlp.sessions import add_threads, session_ending
from ingest.formats.otlp.spans import Span, linked, nearest, read_tags
from ingest.formats.verdicts import verdict_of

_SIGNS_OF_WORK = {"events", "has_unread"}


def read_spans(trace_id: str, events: list[Event], activity: Mapping[str, Activity]) -> Trace | None:
    original: list[Span] = []
    exported: list[Span] = []
    for span in linked(events):
        (exported if is_exported(span) else original).append(span)
    # A trace and our export of it tell of the same calls. The original leads unless the export holds more.
    traces = filter(None, (_read(trace_id, original), _read(trace_id, exported)))
    if trace := max(traces, key=_fullness, default=None):
        for key in activity:
            trace.placements.setdefault(key, key if key in trace.nodes else ROOT)
    return trace


def _fullness(trace: Trace) -> tuple[int, bool]:
    return sum(work.usage.total_tokens for work in trace.spend if work.usage), len(trace.nodes) > 1


def _read(trace_id: str, spans: list[Span]) -> Trace | None:
    if not any(span.role or span.usage or span.facts.keys() & _SIGNS_OF_WORK or names_a_model(span) for span in spans):
        return None  # some other service's request, or the rest is yet to come
    trace = Trace(trace_id)
    root = trace.add(Node(ROOT, None, "run", "agent"))
    if any(span.facts.get("title", "").startswith("claude_code.") for span in spans):
        read_telemetry(trace, spans)
    elif any("node_id" in span.facts for span in spans):
        read_export(trace, spans)
    else:
        _read_agents(trace, spans)
    root.ended_at = max((span.ended_at for span in spans if span.ended_at), default=None)
    return trace


def _read_agents(trace: Trace, spans: list[Span]) -> None:
    trace.is_witness = is_session = any("session" in span.facts for span in spans)
    nodes = add_threads(trace, spans) if is_session else _add_nodes(trace, spans)
    holder = nearest(spans, nodes.__contains__)
    trace.placements |= {span.event.event_id: nodes[at] if (at := holder[span]) else ROOT for span in spans}
    keys = {span.key for span in spans if span.key in trace.nodes}
    trace.placements |= dict(zip(keys, keys, strict=True))

    def node_of(span: Span) -> str:
        return trace.placements.get(span.key, ROOT)

    read_calls(trace, spans, node_of)
    tops = [span for span in spans if span.parent is None and not span.is_orphan and "is_log" not in span.facts]
    read_evaluations(trace, spans, node_of, is_over=bool(tops) and not is_session)
    _read_names(trace, spans, tops, is_session)
    trace.root.status, trace.stop_reason = session_ending(trace, spans) if is_session else _ending(trace, nodes, tops)
    if tops and not is_session and (lost := sum(span.is_orphan and "is_log" not in span.facts for span in spans)):
        trace.gaps.append(Gap(GapCode.lost_parent, count=lost))
    if not trace.spend and any(node.kind == "thread" for node in trace.nodes.values()):
        trace.gaps = [gap for gap in trace.gaps if gap.code is not GapCode.no_calls]
        trace.gaps.append(Gap(GapCode.no_usage))
        for node in trace.nodes.values():
            node.is_unrecorded = True


def _add_nodes(trace: Trace, spans: list[Span]) -> dict[Span, str]:
    nodes: dict[Span, str] = {}
    holder: dict[Span | None, Span | None] = {None: None}
    for span in spans:
        holder[span] = above = holder[span.parent]
        if span.role in (None, "model", "tool"):
            continue
        parent = trace.nodes[nodes[above]] if above else trace.root
        kind, name = _kind(span, parent), _name(span)
        # A client's span and its server's, or two instrumentations, can both be one agent's.
        holder[span] = above if kind is None or (above and (kind, name) == (parent.kind, parent.name)) else span
        if kind and holder[span] is span:
            # A graph comes back to its steps, and each is one node however often it ran.
            node_id = f"{parent.node_id}/{name}" if _is_step(span) else span.event.event_id
            node = trace.add(Node(node_id, parent.node_id, kind, name, duration_ms=0))
            node.is_unnamed, nodes[span] = name in ("agent", "invoke_agent"), node_id
            _add_run(node, span)
    return nodes


def _add_run(node: Node, span: Span) -> None:
    if not (node.ended_at and span.ended_at and span.ended_at < node.ended_at):
        node.status, node.ended_at = _status(span), span.ended_at
    node.started_at = min(filter(None, (node.started_at, span.started_at)), default=None)
    node.duration_ms = (node.duration_ms or 0) + max(span.facts["ms"], 0) if "ms" in span.facts else None


def _status(span: Span) -> Status:
    return "failed" if span.error else "waiting" if "is_waiting" in span.facts else "completed"


def _is_step(span: Span) -> bool:
    return "step" in span.facts and span.facts["step"] == span.facts["title"]


def _kind(span: Span, parent: Node) -> NodeKind | None:
    if "is_log" in span.facts:
        return None
    if span.role == "chain":  # any glue is one, so only a graph's steps and the outermost are nodes
        return "step" if _is_step(span) else "workflow_run" if parent.node_id == ROOT and not span.is_orphan else None
    kinds: dict[str | None, NodeKind] = {"agent": "thread", "workflow": "workflow_run", "evaluation": "grader"}
    return kinds.get(span.role)


def _name(span: Span) -> str:
    facts = span.facts
    named = {"agent": facts.get("agent"), "workflow": facts.get("workflow") or facts.get("agent")}.get(span.role or "")
    title = facts.get("title", "").removeprefix("invoke_agent ").removeprefix("invoke_workflow ")
    return clip(named or facts.get("check") or title, 200)


def _read_names(trace: Trace, spans: list[Span], tops: list[Span], is_session: bool) -> None:
    read_tags(trace, spans)
    if not is_session and (named := next((s.facts["conversation"] for s in spans if "conversation" in s.facts), None)):
        trace.metadata["conversation"] = named
    # A gateway's agent has no calls of its own, and says less than the one behind it.
    working = {work.node_id for work in trace.spend}
    threads = sorted(
        (node for node in trace.nodes.values() if node.kind == "thread"),
        key=lambda node: (node.node_id not in working, node.started_at or datetime.max),
    )
    trace.workflow = next((node.name for node in trace.nodes.values() if node.kind == "workflow_run"), None)
    if threads:
        trace.agent = threads[0].name
    elif not trace.workflow:
        trace.agent = next((s.facts["agent"] for s in spans if "agent" in s.facts), trace.metadata.get("service"))
    outermost = tops[0].facts.get("title") if tops else None
    trace.root.name = clip(trace.workflow or trace.agent or outermost or "agent", 200)
    if not (trace.workflow or trace.agent):  # any span's name may be a query or a URL
        trace.root.stand_in = "agent"


def _ending(trace: Trace, nodes: dict[Span, str], tops: list[Span]) -> tuple[Status, str]:
    explained = {mark.node_id for mark in trace.marks if mark.kind == "error"}
    for span, node_id in reversed(nodes.items()):  # an error that is passed up is marked once, where it began
        if span.error:
            if node_id not in explained:
                trace.marks.append(Mark(node_id, "error", span.ended_at, span.ended_at, span.seq, span.error))
            explained.add(trace.nodes[node_id].parent_id or ROOT)
    if not tops:
        trace.root.repairs[Repair.no_root_span] = ""
        trace.gaps.append(Gap(GapCode.no_root_span))
        return "open", "No end is recorded: the root span, which is written last, is missing"
    around = {ROOT, *(nodes[span] for span in tops if span in nodes and "has_no_status" in span.facts)}
    outermost = [span for span, key in nodes.items() if trace.nodes[key].parent_id in around and key not in around]
    last = sorted(outermost, key=lambda span: span.ended_at or datetime.min)[-1:]
    if error := next((span.error for span in (*tops, *last) if span.error), None):
        return "failed", f"Ended on an error: {error}"
    if waiting := [called(node) for node in trace.nodes.values() if node.status == "waiting"]:
        return "waiting", f"Waiting for a person in {waiting[-1]}"
    judged = [item for item in trace.items if item.status != "drafted"]
    return verdict_of(judged) if judged else ("completed", "Finished")
