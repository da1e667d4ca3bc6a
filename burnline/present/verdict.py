"""Why a trace passed, or why not."""

from collections import Counter
from dataclasses import dataclass

from burnline.present.phrases import assumed, digits_apart, exact_money, listing, money, plural
from burnline.queries.trace.verdict import Code as Code
from burnline.queries.trace.verdict import Limit, Verdict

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


def gravest(reasons: list[Reason]) -> Code:
    return max((reason.code for reason in reasons), key=_GRAVITY.index, default=Code.passed)


def summary(by_trace: list[list[Reason]]) -> Reason:
    codes = Counter(map(gravest, by_trace))
    counts = [f"{codes[code]:,} {words}" for code, words in _OUTCOMES.items() if codes[code] or code == Code.passed]
    return Reason(Code.passed, f"Of {plural(len(by_trace), 'trace')}: {', '.join(counts)}.")


def reasons(verdict: Verdict) -> list[Reason]:
    trace = verdict.trace
    found = [(verdict.status_code, f"{trace.status.replace('_', ' ')}: {trace.stop_reason}")]
    if verdict.stuck:
        found.append((Code.needs_attention, f"needs a human: {listing(verdict.stuck)}"))
    found += [(limit.code, _against(limit, trace.is_assumed)) for limit in verdict.limits]
    return [Reason(code, f"{trace.trace_id}: {words}") for code, words in found]


def _against(limit: Limit, is_assumed: bool) -> str:
    words = _AGAINST[limit.code]
    if limit.unit == "usd":
        cost = money(limit.value, limit.is_lower_bound, digits=digits_apart(limit.value, limit.most))
        return f"the cost, {assumed(cost, is_assumed)}, " + words.format(exact_money(limit.most))
    at_least = "at least " if limit.is_lower_bound else ""
    return f"the token count, {at_least}{limit.value:,}, " + words.format(f"{limit.most:,}")
