"""Why a trace passed, or why not."""

from collections import Counter
from dataclasses import dataclass, field

from burnline.present.data import exactness
from burnline.present.phrases import assumed, digits_apart, exact_money, listing, money, plural
from burnline.present.tables import Link
from burnline.queries.trace.verdict import Code as Code
from burnline.queries.trace.verdict import Limit, Verdict
from burnline.sql import Row

_GRAVITY = (Code.passed, Code.no_verdict, Code.needs_attention, Code.failed)
_OUTCOMES = {
    Code.passed: "passed",
    Code.needs_attention: "needing a human or over a limit",
    Code.no_verdict: "with no verdict yet",
    Code.failed: "failed",
}
_AGAINST = {
    Code.needs_attention: "is over the limit of {}",
    Code.no_verdict: "is not fully known, so the limit of {} is undecided",
    Code.passed: "is within the limit of {}",
}


@dataclass(frozen=True)
class Reason:
    code: Code
    sentence: str
    figures: Row = field(default_factory=dict)  # what the sentence rests on


def gravest(reasons: list[Reason]) -> Code:
    return max((reason.code for reason in reasons), key=_GRAVITY.index, default=Code.passed)


def summary(by_trace: list[list[Reason]]) -> Reason:
    codes = Counter(map(gravest, by_trace))
    counts = [f"{codes[code]:,} {words}" for code, words in _OUTCOMES.items() if codes[code] or code == Code.passed]
    return Reason(Code.passed, f"Of {plural(len(by_trace), 'trace')}: {', '.join(counts)}.")


def reasons(verdict: Verdict) -> list[Reason]:
    trace = verdict.trace
    found: list[tuple[Code, str, Row]] = [
        (verdict.status_code, f"{trace.status.replace('_', ' ')}: {trace.stop_reason}", {"status": trace.status})
    ]
    if verdict.stuck:
        found.append((Code.needs_attention, f"needs a human: {listing(verdict.stuck)}", {"items": verdict.stuck}))
    for limit in verdict.limits:
        key = "cost_usd" if limit.unit == "usd" else "total_tokens"
        figures = {key: limit.value, "limit": limit.most} | exactness({key: limit.is_lower_bound}, trace.is_assumed)
        found.append((limit.code, _against(limit, trace.is_assumed), figures))
    about = {"trace_id": trace.trace_id, "link": Link("overview", {"trace": trace.trace_id})}
    return [Reason(code, f"{trace.trace_id}: {words}", about | figures) for code, words, figures in found]


def verdict_data(found: list[Reason]) -> Row:
    rows = [{"verdict": each.code.name, "sentence": each.sentence} | each.figures for each in found]
    return {"verdict": gravest(found).name, "exit_code": int(gravest(found)), "reasons": rows}


def _against(limit: Limit, is_assumed: bool) -> str:
    words = _AGAINST[limit.code]
    if limit.unit == "usd":
        cost = money(limit.value, limit.is_lower_bound, digits=digits_apart(limit.value, limit.most))
        return f"the cost, {assumed(cost, is_assumed)}, " + words.format(exact_money(limit.most))
    at_least = "at least " if limit.is_lower_bound else ""
    return f"the token count, {at_least}{limit.value:,}, " + words.format(f"{limit.most:,}")
