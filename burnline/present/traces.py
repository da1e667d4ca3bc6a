"""The facts that head every view of one trace."""

from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Literal

from burnline.model.gaps import UNDER_WAY
from burnline.present.phrases import compact, duration, money, number, percent, plural
from burnline.sql import Connection, Row, fetch_rows, fetch_value, utc_now

Tone = Literal["good", "warning", "bad", "neutral"]

# A long model call or tool run is silent for a while too.
QUIET_AFTER = timedelta(minutes=3)

_AGREEMENTS: dict[str, tuple[str, Tone]] = {
    "agrees": ("Agrees with the platform", "good"),
    "explained": ("Matches the platform's total", "good"),
    "differs": ("Differs from the platform", "warning"),
    "stale": ("The platform's total is stale", "warning"),
    "unreported": ("No platform total to check", "neutral"),
}


@dataclass(frozen=True)
class Fact:
    label: str
    value: str
    detail: str = ""
    tone: Tone = "neutral"
    share: float | None = None  # drawn as a meter


def activity(trace: Row) -> str | None:
    """Whether a trace with no recorded end is still being written."""
    if trace["status"] != "open" or trace["last_event_at"] is None:
        return None
    silence = utc_now() - trace["last_event_at"]
    return "live" if silence < QUIET_AFTER else f"quiet for {duration(silence.total_seconds() * 1000)}"


def in_words(term: str) -> str:
    return term.replace("_", " ")


def trace_summary(db: Connection, trace_id: str) -> Row:
    (summary,) = fetch_rows(
        db,
        "SELECT *, coalesce(title, trace_id) AS name FROM _traces JOIN _extents USING (trace_id) WHERE trace_id = ?",
        [trace_id],
    )
    query = "SELECT list(usd ORDER BY set_at NULLS FIRST) FROM _caps WHERE trace_id = ?"
    summary["caps"] = fetch_value(db, query, [trace_id]) or []
    return summary | {"activity": activity(summary)}


def _against_caps(trace: Row) -> str:
    """A cap that was raised to let the run go on says little by itself, so the first one is given too."""
    cost, caps = trace["cost_usd"], trace["caps"]
    if not caps:
        return "no cap"

    def against(cap: Decimal, words: str) -> str:
        at_least = "at least " if trace["is_lower_bound"] else ""
        return f"{at_least}{percent(cost / cap)} of {words}" if cost and cap else words

    first, last = caps[0], caps[-1]
    if last is None:
        now = "cap removed"
    else:
        now = against(last, f"a {money(last)} cap")
        if len(caps) == 1:
            return now
        is_rising = None not in caps and caps == sorted(caps)
        now += f", {'raised' if is_rising else 'changed'} {plural(len(caps) - 1, 'time')}"
    return f"{now}; {against(first, f'a first cap of {money(first)}')}"


def headline(trace: Row) -> list[Fact]:
    cost, cap = trace["cost_usd"], trace["budget_usd"]
    share = float(cost / cap) if cost is not None and cap else None
    against = _against_caps(trace)
    unpriced = f"{number(trace['unpriced_calls'])} unpriced" if trace["unpriced_calls"] else ""
    tokens = ("at least " if trace["has_unknown_tokens"] and trace["total_tokens"] else "") + compact(
        trace["total_tokens"]
    )
    cached = trace["cache_read_tokens"] / trace["total_tokens"] if trace["cache_read_tokens"] else None
    return [
        Fact("Cost", money(cost, trace["is_lower_bound"]), against, "bad" if (share or 0) >= 1 else "neutral", share),
        Fact("Duration", duration(trace["duration_ms"]), "so far" if trace["activity"] == "live" else ""),
        Fact("Model calls", number(trace["calls"]), unpriced),
        Fact("Tokens", tokens, f"{percent(cached)} read from cache" if cached else ""),
    ]


def real_gaps(trace: Row) -> list[str]:
    """In a live trace, what has not ended is only under way."""
    pairs = zip(trace["gaps"], trace["gap_codes"], strict=True)
    return [gap for gap, code in pairs if not (trace["activity"] == "live" and code in UNDER_WAY)]


def trust(trace: Row) -> list[Fact]:
    """Whether the recording is complete, whether it agrees with the platform, and what its prices rest on."""
    is_live, gaps = trace["activity"] == "live", real_gaps(trace)
    label, tone = _AGREEMENTS[trace["agreement"]]
    if trace["reported_by"] == "client":
        label, tone = f"{'Agrees with' if tone == 'good' else 'Differs from'} the client's estimate", "neutral"
    facts = [
        Fact("Recording", "Incomplete recording", " ".join(gaps[:5]), "warning")
        if gaps
        else Fact("Recording", "Complete so far" if is_live else "Complete recording", "", "good"),
        Fact(
            "Platform", label, "" if trace["agreement"] in ("agrees", "unreported") else trace["agreement_note"], tone
        ),
    ]
    if trace["price_notes"]:
        facts.append(Fact("Prices", "Prices", " ".join(trace["price_notes"])))
    return facts
