"""A trace's findings beside where its money and its time went."""

from datetime import timedelta, tzinfo

from burnline.present.phrases import clip, compact, duration, listing, money, percent
from burnline.present.tables import Link, event_link, local, node_link, seq_link
from burnline.present.trace.budget import category_table
from burnline.present.trace.time_use import cause_table
from burnline.queries.across.running import Alert
from burnline.queries.trace.overview import Finding, TakeOff, wasted_usd
from burnline.queries.trace.spend import CategorySpend
from burnline.queries.trace.summary import Summary
from burnline.queries.trace.time_use import Span
from burnline.sql import Row

_MARK_WORDS = {
    "pause": "a budget pause ended",
    "compaction": "a compaction",
    "gate": "a gate check",
    "retry": "a retry",
    "interrupt": "an interrupt",
}


def overview(
    trace: Summary,
    found: list[Finding],
    fired: list[Alert],
    spent: list[CategorySpend],
    path: list[Span],
    peak: TakeOff | None,
    zone: tzinfo,
) -> Row:
    """What overview.html shows."""
    return {
        "findings": [finding_row(trace.trace_id, each) for each in found],
        "alerts": [each for each in fired if not each.is_undecided],
        "waste": _waste(trace, found),
        "categories": category_table(spent).without("basis"),
        "causes": cause_table(path),
        "take_off": peak and take_off_words(trace, peak, zone),
    }


def finding_row(trace_id: str, found: Finding) -> Row:
    links = [(each["label"], event_link(trace_id, each["event_id"])) for each in found.evidence[:5]]
    figure = money(found.usd) if found.usd else duration(found.duration_ms) if found.duration_ms else ""
    return found._asdict() | {"links": [*links, ("in the tree", node_link(trace_id, found.node_id))], "figure": figure}


def _waste(trace: Summary, found: list[Finding]) -> str:
    wasted = wasted_usd(found)
    if not wasted or not trace.cost_usd:
        return ""
    return f"{money(wasted)} ({percent(wasted / trace.cost_usd)}) went on repeats, rewrites and failed work."


def take_off_words(trace: Summary, peak: TakeOff, zone: tzinfo) -> tuple[str, Link | None]:
    amount = f"{compact(float(peak.amount))} tokens" if trace.cost_usd is None else money(peak.amount)
    events = [f"{clip(name, 40)} started" for name in peak.started or []]
    events += [_MARK_WORDS[kind] for kind in peak.marks or [] if kind in _MARK_WORDS]
    sentence = (
        f"Spending was steepest from {local(peak.began_at, zone):%H:%M:%S %Z}: {amount} "
        f"({percent(peak.amount / peak.whole)}) within {duration(peak.length / timedelta(milliseconds=1))}, "
        f"the largest part by {clip(peak.spender, 40)}."
    )
    return sentence + (f" Just then: {listing(events)}." if events else ""), seq_link(trace.trace_id, peak.seq)
