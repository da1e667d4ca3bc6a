"""The facts that head every view of a trace."""

from decimal import Decimal

from burnline.model.gaps import UNDER_WAY, GapCode
from burnline.present.phrases import (
    assumed,
    compact,
    digits_apart,
    digits_for,
    duration,
    listing,
    marked,
    money,
    number,
    percent,
    plural,
    rough_duration,
)
from burnline.present.shortfalls import shortfall_sentence
from burnline.present.tables import Link
from burnline.present.tabs import Navigation, Tabs, navigation, titles
from burnline.present.traces import Fact, Tone, in_words, live_or_quiet
from burnline.queries.trace.summary import Summary
from burnline.queries.trace.views import Contents
from burnline.sql import Row

# The tabs, each with its views by address.
TABS: Tabs = {
    "Overview": {"overview": "Summary", "compare": "Compare"},
    "Tree": {"threads": "List", "graph": "Graph"},
    "Transcript": {"events": "Transcript"},
    "Timeline": {"time": "Timeline"},
    "Budget": {"budget": "Burn", "context": "Context"},
    "Gates": {"gates": "Gates"},
    "Nodes": {"nodes": "Nodes"},
}
VIEWS = titles(TABS)

_AGREEMENTS: dict[str, tuple[str, Tone]] = {
    "agrees": ("Agrees with the platform", "good"),
    "explained": ("Matches the platform's total", "good"),
    "differs": ("Differs from the platform", "warning"),
    "stale": ("The platform's total is stale", "warning"),
    "unreported": ("No platform total to check", "neutral"),
}


def header(trace: Summary) -> Row:
    """What heads a report, a view and the Overview."""
    return {
        "trace": trace,
        "activity": live_or_quiet(trace.silence),
        "headline": headline(trace),
        "trust": trust(trace),
    }


def views(has: Contents, has_twin: bool, current: str, params: Row) -> Navigation:
    is_filled = {
        "graph": has.has_parts,
        "time": has.has_times,
        "context": has.has_prompts,
        "gates": has.has_items,
        "compare": has_twin,
    }
    return navigation(TABS, current, is_filled, lambda page: Link(page, params))


def _against_caps(trace: Summary) -> str:
    """A cap that was raised to let the run go on says little by itself, so the first one is given too."""
    cost, caps = trace.cost_usd, trace.caps
    if not caps:
        return "no cap"

    def against(cap: Decimal | None, words: str) -> str:
        at_least = "at least " if trace.is_lower_bound else ""
        return f"{at_least}{percent(cost / cap)} of {words}" if cost and cap else words

    first, last = caps[0], caps[-1]
    if last is None:
        now = "cap removed"
    else:
        now = against(last, f"a {money(last)} cap")
        if len(caps) == 1:
            return now
        is_rising = caps == sorted(cap for cap in caps if cap is not None)
        now += f", {'raised' if is_rising else 'changed'} {plural(len(caps) - 1, 'time')}"
    return f"{now}; {against(first, f'a first cap of {money(first)}')}"


def headline(trace: Summary) -> list[Fact]:
    cost, cap = trace.cost_usd, trace.budget_usd
    share = float(cost / cap) if cost is not None and cap else None
    against = _against_caps(trace)
    digits = digits_apart(cost, cap) if trace.caps else digits_for([cost])
    tone: Tone = "bad" if (share or 0) >= 1 else "neutral"
    unpriced = f"{number(trace.unpriced_calls)} unpriced" if trace.unpriced_calls else ""
    tokens = marked(compact(trace.total_tokens), trace.has_unknown_tokens)
    cached = trace.cache_read_tokens / trace.total_tokens if trace.cache_read_tokens and trace.total_tokens else None
    return [
        Fact(
            "Cost",
            assumed(money(cost, trace.is_lower_bound, digits=digits), trace.is_assumed),
            against,
            tone,
            share,
            cost,
        ),
        Fact("Duration", duration(trace.duration_ms), "so far" if trace.is_live else ""),
        Fact("Model calls", marked(number(trace.calls), trace.has_unknown_calls), unpriced),
        Fact("Tokens", tokens, f"{percent(cached)} read from cache" if cached else ""),
    ]


def _missing(trace: Summary) -> str:
    """The gaps have sentences of their own, so one is repeated only for its estimate."""
    lacks = (each for each in trace.shortfalls if not (trace.is_live and each.cause in UNDER_WAY))
    return " ".join(shortfall_sentence(each) for each in lacks if each.high_usd or each.cause not in list(GapCode))


def _recording(trace: Summary, tone: Tone) -> Fact:
    if trace.real_gaps:
        return Fact("Recording", "Incomplete recording", " ".join(trace.real_gaps[:5]), "warning")
    if trace.status == "open" and not trace.is_live:
        quiet = f"Nothing has arrived for {rough_duration(trace.silence)}. " if trace.silence else ""
        cause = "The run was closed or crashed, or the rest was not recorded."
        return Fact("Recording", "Recording has no end", quiet + cause, "warning")
    return Fact("Recording", "Complete so far" if trace.is_live else "Complete recording", "", tone)


def fact_lines(trace: Summary) -> list[str]:
    """The same facts as plain text."""
    return [
        *(f"{fact.label}: {fact.value}" + (f" ({fact.detail})" if fact.detail else "") for fact in headline(trace)),
        *(f"{fact.value}: {fact.detail}" if fact.detail else fact.value for fact in trust(trace)),
    ]


def trust(trace: Summary) -> list[Fact]:
    """Whether the recording is complete, whether it agrees with the platform, and what its prices rest on."""
    label, tone = _AGREEMENTS[trace.agreement]
    if trace.reported_by == "client":
        label, tone = f"{'Agrees with' if tone == 'good' else 'Differs from'} the client's estimate", "neutral"
    wrong = [*map(in_words, trace.errors if trace.status == "open" else []), *["an alert"] * bool(trace.open_alerts)]
    if wrong and tone == "good":  # nothing about a run that is going wrong should look well
        tone = "neutral"
    facts = [
        _recording(trace, "neutral" if wrong else "good"),
        Fact("Platform", label, "" if trace.agreement in ("agrees", "unreported") else trace.agreement_note, tone),
    ]
    if missing := _missing(trace):
        facts.insert(0, Fact("Missing", "Missing cost", missing, "warning"))
    if wrong:
        facts.insert(0, Fact("Attention", "Needs attention", listing(wrong), "bad"))
    if trace.price_notes:
        facts.append(Fact("Prices", "Prices", " ".join(trace.price_notes)))
    return facts
