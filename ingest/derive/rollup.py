"""Adding up: each node's own figures and its subtree's, and the trace's, which are its root's."""

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from ingest.derive.batch import Derived
from ingest.derive.reconcile import Reconciliation
from ingest.model import ROOT, Node, Trace
from ingest.phrases import listing
from ingest.sql import Row, utc_now

_TOKEN_CLASSES = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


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


def node_rows(trace: Trace, ordered: list[tuple[Node, int]], own: dict[str, Row], settled: Reconciliation) -> list[Row]:
    """`own` holds the sums of each node's own usage."""
    rewrites = Counter(each.node_id for each in trace.rounds if each.round > 0)
    has_gate = {each.node_id for each in trace.rounds}
    rows: dict[str, Row] = {}
    sums: dict[str, tuple[_Sum, ...]] = {}
    for position, (node, depth) in enumerate(ordered):
        usage = own.get(node.node_id, {})
        calls = _Sum(usage.get("calls") or 0, usage["calls"] is None if usage else node.is_unrecorded)
        tokens = _Sum(usage.get("total_tokens") or 0, usage["total_tokens"] is None if usage else node.is_unrecorded)
        usd = _Sum(usage.get("usd", Decimal(0)), node.is_unrecorded or usage.get("is_lower_bound", False))
        if node.node_id == ROOT:
            usd.known += sum(charge["usd"] for charge in settled.charges)
        sums[node.node_id] = calls, tokens, usd
        rows[node.node_id] = {
            "trace_id": trace.trace_id,
            "node_id": node.node_id,
            "parent_id": node.parent_id,
            "kind": node.kind,
            "name": node.name,
            "model": usage.get("model") or (node.served[-1].model if node.served else None),
            "status": node.status,
            "position": position,
            "depth": depth,
            "started_at": node.started_at,
            "ended_at": node.ended_at,
            "duration_ms": node.duration_ms,
            "own_calls": calls.value,
            "own_tokens": tokens.value,
            "own_usd": usd.value,
            "gate_rounds": rewrites[node.node_id] if node.node_id in has_gate else None,
            "note": "; ".join(node.notes) or None,
        }

    for node, _ in reversed(ordered):
        calls, tokens, usd = sums[node.node_id]
        row = rows[node.node_id]
        row |= {"calls": calls.value, "total_tokens": tokens.value, "cost_usd": usd.value}
        row["is_lower_bound"] = usd.has_unknown
        if node.parent_id:
            for whole, part in zip(sums[node.parent_id], sums[node.node_id], strict=True):
                whole.add(part)
            if row["gate_rounds"] is not None:
                rows[node.parent_id]["gate_rounds"] = (rows[node.parent_id]["gate_rounds"] or 0) + row["gate_rounds"]
    rows[ROOT]["is_lower_bound"] = _is_lower_bound(trace, own, settled)
    if settled.confirmed_until and not rows[ROOT]["is_lower_bound"]:
        rows[ROOT]["cost_usd"] = sums[ROOT][2].known
    return list(rows.values())


def _is_lower_bound(trace: Trace, own: dict[str, Row], settled: Reconciliation) -> bool:
    """Usage that the recording lacks is still in the total, if the platform has reported since."""
    confirmed_until = settled.confirmed_until
    unrecorded = [node.ended_at for node in trace.nodes.values() if node.is_unrecorded]
    unrecorded += [mark.started_at for mark in trace.marks if mark.kind == "open_call"]
    if confirmed_until is None:
        is_short = bool(unrecorded or trace.gaps)
    else:
        is_short = any(moment and moment > confirmed_until for moment in unrecorded)
    return is_short or any(usage["is_lower_bound"] for usage in own.values())


def trace_row(derived: Derived, root: Row, own: dict[str, Row], settled: Reconciliation) -> Row:
    trace, usages = derived.trace, list(own.values())

    def total(column: str) -> Any:
        known = [usage[column] for usage in usages if usage[column] is not None]
        return sum(known) if known else None

    has_advisor = any(node.kind == "advisor" for node in trace.nodes.values())
    return {
        "trace_id": trace.trace_id,
        "source": derived.format,
        "title": trace.title or trace.agent,
        "status": root["status"],
        "stop_reason": trace.stop_reason,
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
        **{column: total(column) if usages else root["total_tokens"] for column in _TOKEN_CLASSES},
        "total_tokens": root["total_tokens"],
        "cost_usd": root["cost_usd"],
        "reported_usd": settled.reported_usd,
        "unattributed_usd": sum(row["usd"] for row in settled.charges if row["category"] == "unattributed"),
        "advisor_usd": total("advisor_usd") if has_advisor else 0,
        "budget_usd": trace.caps[-1].usd if trace.caps else None,
        "unpriced_calls": total("unpriced_calls") or 0,
        "is_lower_bound": root["is_lower_bound"],
        "agreement": settled.agreement,
        "agreement_note": settled.note,
        "confirmed_until": settled.confirmed_until,
        "gaps": trace.gaps,
        "price_notes": trace.price_notes + _unpriced_notes(usages),
        "derived_at": utc_now(),
    }


def _unpriced_notes(usages: list[Row]) -> list[str]:
    notes = []
    if models := sorted({model for usage in usages for model in usage["unpriced_models"] or []}):
        notes.append(f"No price is known for {listing(models)}.")
    if any(usage["has_unpriced_bare"] for usage in usages):
        notes.append("The log gives token totals with no split into input and output.")
    if any(usage["has_unfinished"] for usage in usages):
        notes.append("Some calls have no final usage.")
    return notes
