"""Burnline's own export. It lacks what our prices were worked out from, so its dollars are taken as they stand."""

from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from typing import Any, get_args

from burnline.model.gaps import Gap, GapCode
from burnline.model.trace import ROOT, Category, Node, NodeKind, Status, Trace, Usage
from burnline.pricing.rates import RATE_NAMES
from ingest.formats.otlp.spans import Span, model_call, tool_call
from ingest.formats.values import amount, count, mapping, mappings, milliseconds, parsed, text

_CHARGES = ("runtime", "web_search", "unattributed")


def is_exported(span: Span) -> bool:
    """The first release marked only the nodes' spans."""
    return "exported" in span.facts or any(each and "node_id" in each.facts for each in (span, span.parent))


def read_export(trace: Trace, spans: list[Span]) -> None:
    trace.is_witness = True
    trace.price_notes.append("The costs are those at the time of the export.")
    for span in spans:
        figures = parsed(span.facts.get("exported", "{}"))
        above = trace.placements.get(span.facts.get("parent", ""), ROOT)
        if "node_id" in span.facts:
            trace.placements[span.key] = _add_node(trace, span, above, figures).node_id
        elif span.role == "model":
            _add_usage(trace, span, above, figures)
        elif span.role == "tool":
            call = tool_call(span, above)
            if figures.get("is_unanswered"):
                call = replace(call, ended_at=None, result_seq=None, is_error=None)
            trace.tool_calls.append(call)
    if trace.title is None:
        trace.gaps.append(Gap(GapCode.no_root_span))
    trace.root.status = trace.root.status or "open"


def _add_node(trace: Trace, span: Span, parent_id: str, figures: dict[str, Any]) -> Node:
    facts = span.facts
    node = trace.add(Node(facts["node_id"], parent_id, "thread", "agent"))
    node.name = facts.get("agent") or facts.get("workflow") or node.name
    node.kind = facts["node_kind"] if facts.get("node_kind") in get_args(NodeKind) else node.kind
    node.status = facts["status"] if facts.get("status") in get_args(Status) else None
    node.started_at, node.ended_at = span.started_at, span.ended_at
    if figures:
        node.duration_ms, node.is_timed = milliseconds(figures.get("duration_ms")), False
        node.is_unrecorded, node.is_short = figures.get("is_unrecorded") is True, figures.get("is_short") is True
    if node is trace.root:
        trace.title, trace.stop_reason = (
            text(figures.get("title")) or node.name,
            "This was the status at the time of the export",
        )
        trace.agent, trace.workflow = text(figures.get("agent")), text(figures.get("workflow"))
        trace.gaps += [Gap(GapCode.exported_short)] if figures.get("is_lower_bound") else []
        trace.is_confirmed = figures.get("is_lower_bound") is False
        trace.charges += filter(None, (_charge(span, event) for event in mappings(facts.get("events"))))
    return node


def _charge(root: Span, event: dict[str, Any]) -> dict[str, Any] | None:
    given = mapping(event, "attributes")
    usd, category = text(given.get("burnline.usd")) or "", given.get("burnline.category")
    size, after = amount(usd.removeprefix("-")), milliseconds(given.get("burnline.after_ms"))
    if size is None or category not in _CHARGES:
        return None
    spent_at = (
        root.started_at + timedelta(milliseconds=after) if root.started_at and after is not None else root.ended_at
    )
    basis = "reported" if category == "unattributed" else "computed"
    return {"spent_at": spent_at, "category": category, "basis": basis, "usd": Decimal(usd)}


def _add_usage(trace: Trace, span: Span, node_id: str, figures: dict[str, Any]) -> None:
    work, is_total = model_call(span, node_id), "is_total" in span.facts
    work.usage, work.is_call, work.calls = span.event.usage, not is_total, None if is_total else 1
    if figures:
        searches = count(figures.get("web_searches")) or 0
        work.usage = replace(work.usage or Usage(), web_searches=searches) if searches else work.usage
        work.calls, work.duration_ms = count(figures.get("calls")), milliseconds(figures.get("duration_ms"))
        work.category = figures["category"] if figures.get("category") in get_args(Category) else None
        work.context_tokens = count(figures.get("context_tokens"))
        work.is_final = not figures.get("is_lower_bound")
        work.is_covered = not (work.is_final or figures.get("shortens_total"))
        by_class = {name: amount(mapping(figures, "usd").get(name)) for name in RATE_NAMES}
        work.stated_usd = (
            {name: f"{usd:f}" for name, usd in by_class.items()} if None not in by_class.values() else None
        )
    trace.spend.append(work)
