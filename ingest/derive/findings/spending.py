"""The cap, the advisor's share, and how far the figures can be trusted."""

from collections.abc import Iterator
from decimal import Decimal

from burnline.model.cents import CENT
from burnline.model.gaps import GapCode
from burnline.model.trace import ROOT
from burnline.present.phrases import duration, listing, money, percent, plural
from burnline.present.quotes import quote
from burnline.present.wording import gap_advice, gap_sentence
from burnline.sql import Row
from ingest.derive.findings.base import Batch, Evidence, Finding, marks_of, times

ADVISOR_SHARE = Decimal("0.3")


def budget_reached(batch: Batch) -> Iterator[Finding]:
    if not any(marks_of(trace, "pause") for trace in batch.traces.values()):
        return
    query = "FROM _stops ORDER BY started_at"
    for trace_id, stops in batch.by_trace(query).items():
        early = [stop for stop in stops if stop["cap_usd"] and (stop["spent_usd"] or 0) < stop["cap_usd"] - CENT]
        overshoots = [s["overshoot_usd"] for s in stops if s["overshoot_usd"] is not None and s not in early]
        paused_ms = sum(stop["paused_ms"] or 0 for stop in stops)
        caps = [money(stop["cap_usd"]) for stop in stops if stop["cap_usd"] is not None]
        is_paused = batch.summaries[trace_id]["status"] == "paused"
        yield Finding(
            trace_id,
            "error" if is_paused else "warning",
            f"The run stopped {'for its budget' if early else 'at its budget cap'} {times(len(stops))}"
            + (f" ({'capped ' * bool(early)}at {listing(caps, 5)})" if caps else "")
            + (f", {money(sum(overshoots))} over in all" if overshoots else "")
            + (f", and was paused for {duration(paused_ms)}." if paused_ms else ".")
            + (_below_the_cap(early[-1]) if early else "")
            + (" The run has not been resumed." if is_paused else ""),
            "Check that each of the run's models has a list price. If one has none, change the model or remove the cap."
            if early
            else "Set the cap from what good runs of this agent cost. Review suggests a cap under Savings.",
            ROOT,
            [Evidence(f"stop {number}", stop["seq"]) for number, stop in enumerate(stops, 1)],
            sum(overshoots, Decimal(0)) if overshoots else None,
            duration_ms=paused_ms,
        )


def _below_the_cap(stop: Row) -> str:
    spent = f"only {money(stop['spent_usd'])}" if stop["spent_usd"] else "no priced spend"
    return (
        f" The recording shows {spent} by the stop at {money(stop['cap_usd'])}. "
        "The platform also pauses a session that uses a model with no list price."
    )


def advisor_heavy(batch: Batch) -> Iterator[Finding]:
    heavy = [
        trace_id
        for trace_id, summary in batch.summaries.items()
        if summary["advisor_usd"]
        and summary["cost_usd"]
        and summary["advisor_usd"] >= ADVISOR_SHARE * summary["cost_usd"]
    ]
    if not heavy:
        return
    query = """
        SELECT call_id, trace_id, node_id, seq, usd FROM priced_usage
        WHERE category = 'advisor' AND trace_id IN (SELECT unnest(?)) ORDER BY usd DESC
    """
    for trace_id, calls in batch.by_trace(query, [heavy]).items():
        share, summary = batch.count_once(calls), batch.summaries[trace_id]
        consultations = plural(len({call["node_id"] for call in calls}), "consultation")
        yield Finding(
            trace_id,
            "warning",
            f"The advisor took {percent(summary['advisor_usd'] / summary['cost_usd'])} of the cost: "
            f"{consultations} for {share}.",
            "Each consultation sends the whole context. Consult earlier or less often, or use a cheaper advisor.",
            calls[0]["node_id"],
            [Evidence("the most expensive call", call["seq"]) for call in calls if call["seq"]][:1],
            share.usd,
        )


def incomplete(batch: Batch) -> Iterator[Finding]:
    for trace_id, trace in batch.traces.items():
        summary = batch.summaries[trace_id]
        disagrees = summary["agreement"] in ("differs", "stale") and summary["reported_by"] == "platform"
        if not (trace.gaps or disagrees):
            continue
        unrecorded = [node for node in trace.nodes.values() if node.is_unrecorded and node.kind != "grader"]
        unended = [node for node in trace.nodes.values() if node.status == "open" and node.parent_id]
        note = quote(summary["agreement_note"], summary["plain"]["agreement_note"])
        yield Finding(
            trace_id,
            "warning" if disagrees or any(gap.code is not GapCode.unreported_time for gap in trace.gaps) else "info",
            " ".join([*map(gap_sentence, trace.gaps[:5]), *([note] if disagrees else [])]),
            " ".join(dict.fromkeys(map(gap_advice, trace.gaps))) or "Check the prices, and that every file is loaded.",
            next((node.node_id for node in (*unrecorded, *unended)), ROOT),
            [Evidence("the open call", mark.seq) for mark in marks_of(trace, "open_call")],
            summary["unattributed_usd"] if disagrees and summary["unattributed_usd"] > 0 else None,
        )
