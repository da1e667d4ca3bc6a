"""Adding up: each node's own figures and its subtree's, and the trace's, which are its root's."""

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from itertools import starmap
from typing import Any

from burnline.model.content import MODEL, NAME, Class
from burnline.model.trace import ROOT, TOKEN_CLASSES, Node, Trace
from burnline.present.phrases import listing
from burnline.present.quotes import checked, said
from burnline.present.wording import gap_sentence, repair_words
from burnline.sql import Row, utc_now
from ingest.derive.batch import Derived
from ingest.derive.price.reconcile import Reconciliation
from ingest.derive.rollup.shortfalls import has_all_calls_despite_gaps, unknown_counts, unsettled
from ingest.derive.sentences import sentences

_CLASS_COSTS = ("input_usd", "cache_write_usd", "cache_read_usd", "output_usd")


@dataclass
class _Sum:
    """A figure with unknown parts is the sum of the known ones, unless that would read as zero."""

    known: Any = 0
    has_unknown: bool = False

    def add(self, other: "_Sum") -> None:
        self.known += other.known
        self.has_unknown |= other.has_unknown

    @property
    def value(self) -> Any:
        return None if self.has_unknown and not self.known else self.known


def node_rows(
    derived: Derived, ordered: list[tuple[Node, int]], own: dict[str, Row], settled: Reconciliation
) -> list[Row]:
    """`own` holds the sums of each node's own usage."""
    trace = derived.trace
    rewrites = Counter(each.node_id for each in trace.rounds if each.round > 0)
    has_gate = {each.node_id for each in trace.rounds}
    for node_id, stored in derived.stored_nodes.items():
        if stored["own_rounds"] is not None or stored["gate_rounds"] is not None:
            has_gate.add(node_id)
            rewrites[node_id] += (stored["own_rounds"] or 0) + (stored["gate_rounds"] or 0)
    has_all_calls = has_all_calls_despite_gaps(trace)
    rows: dict[str, Row] = {}
    sums: dict[str, tuple[_Sum, ...]] = {}
    for position, (node, depth) in enumerate(ordered):
        usage = own.get(node.node_id, {})
        calls = _Sum(usage.get("calls") or 0, usage["calls"] is None if usage else node.is_unrecorded)
        tokens = _Sum(usage.get("total_tokens") or 0, usage["total_tokens"] is None if usage else node.is_unrecorded)
        is_short = node.is_unrecorded or node.is_short or usage.get("shortens_total", False)
        usd = _Sum(usage.get("usd", Decimal(0)), is_short)
        by_class = [_Sum(usage.get(column) or Decimal(0)) for column in _CLASS_COSTS]
        if node.node_id == ROOT:
            usd.known += sum(charge["usd"] for charge in settled.charges)
        sums[node.node_id] = calls, tokens, usd, *by_class
        rows[node.node_id] = {
            "trace_id": trace.trace_id,
            "node_id": node.node_id,
            "parent_id": node.parent_id,
            "kind": node.kind,
            "name": node.name,
            "distinct_name": node.distinct_name,
            "label": node.label,
            "agent": node.agent,
            "model": usage.get("model") or (node.served[-1].model if node.served else None),
            "status": node.status,
            "position": position,
            "depth": depth,
            "started_at": node.started_at,
            "ended_at": node.ended_at,
            "duration_ms": node.duration_ms,
            "own_calls": calls.value,
            "own_tokens": tokens.value,
            "own_usd": None if usage.get("is_lower_bound") and not usd.known else usd.value,
            "is_lower_bound": usage.get("is_lower_bound", False),
            "has_unknown_tokens": node.is_unrecorded or node.is_short or usage.get("lacks_tokens", False),
            "has_unknown_calls": node.is_unrecorded
            or (node.is_short and not has_all_calls)
            or usage.get("lacks_calls", False),
            "gate_rounds": rewrites[node.node_id] if node.node_id in has_gate else None,
            "repairs": list(node.repairs),
            "note": said("; ".join(starmap(repair_words, node.repairs.items())), Class.verdict) or None,
            "plain": _plain_names(trace, node),
        }
        if others := derived.stored_nodes.get(node.node_id):
            calls.add(_Sum(others["calls"] or 0, bool(others["lacks_calls"])))
            tokens.add(_Sum(others["total_tokens"] or 0, bool(others["lacks_tokens"])))
            usd.add(_Sum(others["usd"] or 0, bool(others["lacks_usd"])))
            for column, part in zip(_CLASS_COSTS, by_class, strict=True):
                part.known += others[column] or 0
            for mark in ("has_unknown_tokens", "has_unknown_calls"):
                rows[node.node_id][mark] |= bool(others[mark])

    for node, _ in reversed(ordered):
        calls, tokens, usd, *by_class = sums[node.node_id]
        row = rows[node.node_id]
        row["is_lower_bound"] |= usd.has_unknown
        cost = None if row["is_lower_bound"] and not usd.known else usd.known
        row |= {
            "calls": calls.value,
            "total_tokens": tokens.value,
            "cost_usd": cost,
            "shortens_parent": usd.has_unknown,
            **_class_costs(by_class, row["is_lower_bound"]),
        }
        if node.parent_id:
            for whole, part in zip(sums[node.parent_id], sums[node.node_id], strict=True):
                whole.add(part)
            rows[node.parent_id]["has_unknown_tokens"] |= row["has_unknown_tokens"] and usd.has_unknown
            rows[node.parent_id]["has_unknown_calls"] |= row["has_unknown_calls"]
            if row["gate_rounds"] is not None:
                rows[node.parent_id]["gate_rounds"] = (rows[node.parent_id]["gate_rounds"] or 0) + row["gate_rounds"]
    rows[ROOT]["is_lower_bound"] = any(each["shortens_total"] for each in own.values()) or any(
        unsettled(trace, settled)
    )
    rows[ROOT] |= unknown_counts(trace, own.values(), settled)
    rows[ROOT]["cost_usd"] = _Sum(sums[ROOT][2].known, rows[ROOT]["is_lower_bound"]).value
    if rows[ROOT]["is_lower_bound"] or _unattributed(settled):
        rows[ROOT] |= _class_costs(list(sums[ROOT][3:]), is_short=True)
    return list(rows.values())


def _plain_names(trace: Trace, node: Node) -> Row:
    name, distinct = (trace.plain_title,) * 2 if node is trace.root else (node.plain_name, node.plain_distinct_name)
    is_plain = node.agent and NAME.fits(node.agent) and not (node.stand_in and node.name.startswith(node.agent))
    return {"name": name, "distinct_name": distinct, "agent": node.agent if is_plain else node.plain_name}


def _class_costs(by_class: list[_Sum], is_short: bool) -> Row:
    """The four are known or unknown together, so that they can be added up."""
    is_known = not is_short or any(each.known for each in by_class)
    return {column: each.known if is_known else None for column, each in zip(_CLASS_COSTS, by_class, strict=True)}


def _unattributed(settled: Reconciliation) -> Decimal:
    return sum((row["usd"] for row in settled.charges if row["category"] == "unattributed"), Decimal(0))


def trace_row(derived: Derived, root: Row, own: dict[str, Row], settled: Reconciliation) -> Row:
    trace, usages = derived.trace, list(own.values())

    def total(column: str) -> Any:
        known = [usage[column] for usage in usages if usage[column] is not None]
        return sum(known) if known else None

    has_advisor = any(node.kind == "advisor" for node in trace.nodes.values())
    words = sentences(
        stop_reason=trace.stop_reason,
        agreement_note=settled.note,
        gaps=list(map(gap_sentence, trace.gaps)),
        price_notes=trace.price_notes + _unpriced_notes(usages),
    )
    words["plain"]["title"] = trace.plain_title
    return words | {
        "trace_id": trace.trace_id,
        "source": derived.format,
        "title": trace.title,
        "label": root["label"],
        "status": root["status"],
        "is_end_inferred": trace.is_end_inferred,
        "agent": trace.agent,
        "agent_version": trace.agent_version,
        "workflow": trace.workflow,
        "metadata": trace.metadata,
        "started_at": root["started_at"],
        "ended_at": None if root["status"] == "open" else root["ended_at"],
        "last_event_at": root["ended_at"],
        "duration_ms": root["duration_ms"],
        "events": derived.events,
        "calls": root["calls"],
        **{column: total(column) if usages else root["total_tokens"] for column in TOKEN_CLASSES},
        "total_tokens": root["total_tokens"],
        **{column: root[column] for column in ("cost_usd", *_CLASS_COSTS)},
        "reported_usd": settled.reported_usd,
        "reported_by": settled.reported_by,
        "has_unknown_tokens": root["has_unknown_tokens"],
        "has_unknown_calls": root["has_unknown_calls"],
        "unattributed_usd": _unattributed(settled),
        "advisor_usd": total("advisor_usd") if has_advisor else 0,
        "budget_usd": trace.caps[-1].usd if trace.caps else None,
        "unpriced_calls": total("unpriced_calls") or 0,
        "is_lower_bound": root["is_lower_bound"],
        "agreement": settled.agreement,
        "confirmed_until": settled.confirmed_until,
        "gap_codes": [gap.code for gap in trace.gaps],
        "has_old_findings": derived.has_old_findings,
        "derived_at": utc_now(),
    }


def _unpriced_notes(usages: list[Row]) -> list[str]:
    notes = []
    if models := sorted({model for usage in usages for model in usage["unpriced_models"] or []}):
        notes.append(f"No price is known for {listing([checked(MODEL, each, 'a model', 300) for each in models])}.")
    if any(usage["has_unpriced_bare"] for usage in usages):
        notes.append("The log gives token totals with no split into input and output.")
    return notes
