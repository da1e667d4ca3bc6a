"""A cache that was written again, and why."""

from collections.abc import Iterator

from burnline.model.trace import Trace
from burnline.present.phrases import duration, money
from burnline.pricing.caching import BRIEF_SECONDS, LONG_SECONDS
from burnline.sql import Row, sql_beside
from ingest.derive.findings.base import Batch, Evidence, Finding, marks_of, times

REWRITTEN_TOKENS = 20_000

# Each cause's words after a count of tokens, and its advice.
_CAUSES = {
    "model": ("after a change of model", "Each model has its own cache, so choose the model before a long session."),
    "budget": ("after a pause of {} at the budget cap", "Raise a cap within five minutes, or set it higher at first."),
    "resume": ("when the session was resumed after {}", "For new work, a new session costs less than a resumed one."),
    "pause": (
        "after a pause of {}",
        "A cache expires after five minutes. A 1-hour cache costs more on every write, so replay it in Review first.",
    ),
    "long_pause": ("after a pause of {}", "No cache outlasts an hour. Compact before a long break, or start anew."),
    "tools": ("just after tools were loaded", "Tools come first in a prompt, so load them at the start of a session."),
    "unknown": (
        "after a gap of only {}",
        "If the cache was lost with no long pause, look for a change to the tools or the system prompt.",
    ),
}


def cache_rewrite(batch: Batch) -> Iterator[Finding]:
    for trace_id, calls in batch.by_trace(sql_beside(__file__, "rewrites.sql"), [REWRITTEN_TOKENS]).items():
        share = batch.count_once(calls)
        calls = [call | {"cause": _cause(batch.traces[trace_id], call)} for call in calls]
        largest = sorted(calls, key=lambda call: -call["rewritten"])
        named = [_rewrite(call) for call in calls if call in largest[:3]]
        extra = f", for {share} more than reading it" if share.usd is not None else ""
        rest = f"; and {len(calls) - 3:,} more" if len(calls) > 3 else ""
        yield Finding(
            trace_id,
            "warning",
            f"A cached context was written again {times(len(calls))}{extra}: {'; '.join(named)}{rest}.",
            " ".join(dict.fromkeys(_CAUSES[call["cause"]][1] for call in largest[:3])),
            largest[0]["node_id"],
            [Evidence(f"{call['rewritten']:,} tokens", call["seq"]) for call in largest],
            share.usd,
            is_waste=True,
        )


def _cause(trace: Trace, call: Row) -> str:
    if not call["is_same_model"]:
        return "model"
    if call["is_resumed"]:
        return "resume"
    if (idle := (call["idle_ms"] or 0) / 1000) <= (LONG_SECONDS if call["was_long_lived"] else BRIEF_SECONDS):
        return "tools" if call["has_new_tools"] else "unknown"
    pauses = (mark.ended_at for mark in marks_of(trace, "pause") if mark.ended_at)
    if any(call["earlier_at"] <= ended_at <= call["spent_at"] for ended_at in pauses):
        return "budget"
    return "pause" if idle <= LONG_SECONDS else "long_pause"


def _rewrite(call: Row) -> str:
    is_partial = call["cache_read_tokens"] > 0
    notes = [*(["partial"] if is_partial else []), *([money(call["part_usd"])] if call["usd"] is not None else [])]
    cause = _CAUSES[call["cause"]][0].format(duration(call["gap_ms"])) if call["gap_ms"] is not None else ""
    return f"{call['rewritten']:,} tokens {cause}".strip() + (f" ({', '.join(notes)})" if notes else "")
