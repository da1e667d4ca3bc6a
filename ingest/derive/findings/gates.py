"""Review loops that did not converge, and labels that routing had to replace."""

import re
from collections.abc import Iterator
from itertools import combinations
from math import inf

from burnline.model.content import Class
from burnline.model.trace import Item, Round, Trace
from burnline.present.phrases import clip, listing, plural
from burnline.present.quotes import called, quote, said
from ingest.derive.findings.base import Batch, Evidence, Finding, marks_of

_LEAST_CHANGES = 3  # rounds
_CAUSES = {
    "changing": (
        "got different objections in every round",
        "The grader keeps changing its demands. Give it a fixed list of criteria to check every time.",
    ),
    "no_progress": (
        "got the same report twice running",
        "The rewrite does not act on the report. Put the objection in the worker's prompt, or send it to a person.",
    ),
    "rounds_spent": (
        "ran out of rounds",
        "Check that the objection can be met at all before allowing more rounds.",
    ),
}


def gate_stuck(batch: Batch) -> Iterator[Finding]:
    stuck = [
        (trace, cause, items)
        for trace in batch.traces.values()
        for cause in _CAUSES
        if (items := [item for item in trace.items if _cause(trace, item) == cause])
    ]
    if not stuck:
        return
    work = batch.by_trace(
        "FROM round_usage WHERE trace_id IN (SELECT unnest(?))", [[trace.trace_id for trace, _, _ in stuck]]
    )
    for trace, cause, items in stuck:
        rounds = _rounds_of(trace, items)
        futile = {(each.item, each.round) for checks in rounds.values() for each in _since_last_improvement(checks)}
        calls = [call for call in work.get(trace.trace_id, []) if (call["item"], call["round"]) in futile]
        share, tokens = batch.count_once(calls), sum(call["total_tokens"] or 0 for call in calls)
        spent = f"cost {share}" if share.usd is not None else f"used {tokens:,} tokens"
        lasts = [(item, rounds[item.item][-1]) for item in items if rounds[item.item]]
        quoted = (
            [each for own in rounds.values() for each in own] if cause == "changing" else [last for _, last in lasts]
        )
        objections = listing([clip(each, 60) for check in quoted for each in check.objections])
        cited = quote(f" ({objections})", kind=Class.verdict) if objections else ""
        state = "did not pass" if cause == "changing" else "is stuck" if len(items) == 1 else "are stuck"
        yield Finding(
            trace.trace_id,
            "error",
            f"{listing([called(item) for item in items], 5)} {state}: "
            f"{'it' if len(items) == 1 else 'each'} {_CAUSES[cause][0]}{cited}."
            + (f" {plural(len(futile), 'round')} since the last improvement {spent}." if calls else ""),
            _CAUSES[cause][1],
            lasts[0][1].node_id if lasts else trace.root.node_id,
            [Evidence(called(item), last.seq) for item, last in lasts],
            share.usd,
            is_waste=True,
        )


def _cause(trace: Trace, item: Item) -> str | None:
    if item.exit != "rounds_spent":
        return item.exit
    # `too_long:655` and `too_long:431` are one objection.
    raised = [
        {re.sub(r":\s*\d.*", "", text) for text in each.objections} for each in trace.rounds if each.item == item.item
    ]
    is_changing = len(raised) >= _LEAST_CHANGES and all(raised) and not any(a & b for a, b in combinations(raised, 2))
    return "changing" if is_changing else item.exit


def _rounds_of(trace: Trace, items: list[Item]) -> dict[str, list[Round]]:
    rounds: dict[str, list[Round]] = {item.item: [] for item in items}
    for each in trace.rounds:
        rounds.get(each.item, []).append(each)
    return rounds


def _since_last_improvement(rounds: list[Round]) -> list[Round]:
    """The rounds after the first that had the fewest objections. To fail with none stated is no improvement."""
    counts = [len(each.objections) if each.objections or each.passed else inf for each in rounds]
    return rounds[counts.index(min(counts)) + 1 :] if rounds else []


def routing_clamped(batch: Batch) -> Iterator[Finding]:
    for trace in batch.traces.values():
        if clamps := marks_of(trace, "clamp"):
            yield Finding(
                trace.trace_id,
                "warning",
                f"Routing clamped {plural(len(clamps), 'illegal label')}. "
                f"{listing([mark.label or '' for mark in clamps])}.",
                "Add the label as a category, or constrain the router's output to the legal ones.",
                clamps[0].node_id,
                [Evidence(clip(said(mark.label or ""), 40), mark.seq) for mark in clamps],
            )
