"""A comparison in words and tables, as the terminal, the page and the reports all show it."""

from collections.abc import Iterator

from burnline.present.across.review.plans import doubt
from burnline.present.across.runs.figures import NAMES, change, joined, moved, shown
from burnline.present.phrases import UNKNOWN, clip, percent, plural
from burnline.present.tables import Column, Link, Table, node_link
from burnline.present.traces import Fact, Tone
from burnline.queries.across.runs.causes import Cause, Example, Move
from burnline.queries.across.runs.comparison import Allowances, Comparison, MixChange, Outcome
from burnline.queries.across.runs.groups import LEAST_RUNS, Group
from burnline.queries.across.runs.metrics import Metric
from burnline.sql import Row
from burnline.statistics.intervals import CONFIDENCE

INTERVAL = f"{CONFIDENCE:.0%} interval"
METHOD = (
    f"Figures are means over runs. Each range is a {INTERVAL}, so two equal groups are called worse less than 5% of "
    "the time. Costs are list prices."
)
TONES: dict[str, Tone] = {"better": "good", "worse": "bad", "no_clear_change": "neutral", "unknown": "warning"}
_WHOLE = {"cost_usd": "an exact cost", "total_tokens": "an exact token count", "duration_ms": "a known time"}
_MIXES = {
    "agent": "{name} is {a} of A's runs and {b} of B's",
    "project": "{a} of A's runs are in {name}, and {b} of B's",
    "category": "{a} of A's items are in the category {name}, and {b} of B's",
    "item": "the item {name} is {a} of A's items and {b} of B's",
    "common_items": "B also did {a} of A's items, and A did {b} of B's",
    "items_per_run": "a run has {a} items in A and {b} in B",
}


def overall(comparison: Comparison) -> tuple[str, Tone]:
    verdicts = {each.verdict for each in comparison.headline}
    if "worse" in verdicts:
        return "Worse", "bad"
    if comparison.unknown():
        return "No verdict", "warning"
    return ("Better", "good") if "better" in verdicts else ("No clear change", "neutral")


def heading(comparison: Comparison) -> Row:
    """What comparison.html shows."""
    verdict, tone = overall(comparison)
    facts = [
        Fact(
            NAMES[each.key].capitalize(),
            f"{shown(each.key, each.a.mean)} → {shown(each.key, each.b.mean)}",
            "no verdict" if each.doubt else f"{difference(each)} ({interval(each)})",
            TONES[each.verdict],
        )
        for each in comparison.headline
        if comparison.a.runs and comparison.b.runs
    ]
    names = comparison.a.name, comparison.b.name
    return {
        "verdict": verdict,
        "tone": tone,
        "lead": lead(comparison),
        "facts": facts,
        "notes": notes(comparison),
        "names": names,
    }


def lead(comparison: Comparison) -> str:
    a, b = (f"{clip(each.name, 80)} ({plural(len(each.runs), 'run')})" for each in (comparison.a, comparison.b))
    if not (comparison.a.runs and comparison.b.runs):
        return f"From {a} to {b}, there is nothing to compare."
    first = next((each for each in comparison.headline if each.verdict != "unknown"), None)
    return f"From {a} to {b}, {joined([_clause(each, each is first) for each in comparison.headline])}."


def _clause(metric: Metric, names_interval: bool) -> str:
    name = "the " * (metric.key == "pass_rate") + NAMES[metric.key]
    bounds = f"{INTERVAL}: " * names_interval + interval(metric)
    if metric.verdict in ("better", "worse"):
        return f"{moved(metric)} ({bounds})"
    if metric.verdict == "no_clear_change":
        return f"{name} did not clearly change ({bounds})"
    if metric.a.mean is None or metric.b.mean is None:
        return f"{name} is unknown"
    return f"{name} went from {shown(metric.key, metric.a.mean)} to {shown(metric.key, metric.b.mean)} (no verdict)"


def interval(metric: Metric) -> str:
    if metric.doubt or metric.low is None or metric.high is None:
        return UNKNOWN
    low, high = (change(metric.key, metric.a.mean or 0, each) for each in (metric.low, metric.high))
    return f"{low.removesuffix(' points')} to {high}" if low != high else low


def difference(metric: Metric) -> str:
    a, b = metric.a.mean, metric.b.mean
    return UNKNOWN if a is None or b is None else change(metric.key, a, 0 if abs(b - a) < 1e-9 * a else b - a)


def metric_table(comparison: Comparison) -> Table:
    rows = [
        {
            "name": NAMES[each.key].capitalize(),
            "a": shown(each.key, each.a.mean),
            "b": shown(each.key, each.b.mean),
            "change": difference(each),
            "interval": interval(each),
            "runs": f"{each.a.runs:,} and {each.b.runs:,}",
            "verdict": each.verdict,
        }
        for each in comparison.headline
    ]
    labels = {"a": "A", "b": "B", "change": "Change", "interval": INTERVAL, "runs": "Runs counted"}
    figures = [Column(key, label, "change") for key, label in labels.items()]
    return Table([Column("name", "Figure"), *figures, Column("verdict", "Verdict", "status")], rows)


def cause_table(comparison: Comparison, most: int | None = None) -> Table:
    rows = [
        {
            "name": f"{cause.kind.capitalize()} {clip(cause.name, 80)}",
            "figure": NAMES[(move := cause.moves[0]).figure],
            "also": "; ".join(f"{NAMES[each.figure]} {_move(each)}" for each in cause.moves[1:3]),
            "a": shown(move.figure, move.a),
            "b": shown(move.figure, move.b),
            "change": _move(move),
            "sure": "clear" if move.is_clear else "may be chance",
            "runs": [
                (f"In {side}", link)
                for side, each in zip("AB", cause[3:], strict=True)
                if (link := _link(cause, each, side))
            ],
        }
        for cause in comparison.causes[:most]
    ]
    columns = [
        Column("name", "Cause"),
        Column("figure", "What moved", detail="also"),
        *(Column(key, key.capitalize(), "change") for key in ("a", "b", "change")),
        Column("sure", "Evidence"),
        Column("runs", "A typical run", "links"),
    ]
    return Table(columns, rows, "No step, agent, model, tool, item or objection clearly moved.")


def _move(move: Move) -> str:
    if move.figure == "pass_rate":
        return change(move.figure, move.a, move.b - move.a)
    if not (move.a and move.b):
        return "new" if move.b else "gone"
    return f"{move.b / move.a:,.1f}×" if move.b >= 2 * move.a else change(move.figure, move.a, move.b - move.a)


def _link(cause: Cause, example: Example | None, side: str) -> Link | None:
    if not example:
        return None
    if cause.kind in ("item", "objection"):
        return Link("gates", {"trace": example.trace_id} | ({"item": example.place} if example.place else {}))
    if not example.place:
        return Link("budget" if cause.kind == "model" else "threads", {"trace": example.trace_id})
    if cause.kind == "tool":
        has_failed = cause.moves[0].figure == "failures" and cause.moves[0].is_worse == (side == "B")
        which = {"errors": "true"} if has_failed else {"q": cause.name}
        return Link("events", {"trace": example.trace_id, "node": example.place} | which)
    return node_link(example.trace_id, example.place)


def notes(comparison: Comparison) -> list[str]:
    """What was left out, how runs were matched, and what could have been missed."""
    found = [sentence for side in "AB" for sentence in _about_group(comparison, side)]
    if comparison.in_both:
        found.append(f"{plural(comparison.in_both, 'run')} fitted both groups. None is counted on both sides.")
    if not (comparison.a.runs and comparison.b.runs):
        return found
    if comparison.spent.key == "total_tokens":
        found.append(
            "Too many runs have no exact cost, so tokens stand in for it."
            + " The groups used different models, so tokens alone cannot pass them." * comparison.has_other_models
        )
    if not comparison.is_too_small:
        found += filter(None, map(_why_unknown, comparison.headline))
    if comparison.mix:
        found.append(f"The mix of work differs: {'; '.join(map(_mix, comparison.mix))}.")
    if paired := next((each for each in comparison.headline if each.paired_by), None):
        found.append(_pairing(comparison, paired))
    for each in (comparison.spent, comparison.metrics["duration_ms"]):
        if each.verdict == "no_clear_change" and (medians := each.medians):
            a, b = (shown(each.key, value) for value in medians)
            found.append(f"A few large runs weigh on the mean {NAMES[each.key]}. The median went from {a} to {b}.")
    if unclear := [each for each in comparison.headline if each.verdict == "no_clear_change" and each.low != each.high]:
        found.append(f"These runs could have missed {joined([_missed(each) for each in unclear])}.")
    return found


def _about_group(comparison: Comparison, side: str) -> Iterator[str]:
    group: Group = getattr(comparison, side.lower())
    yield from map(doubt, group.unmatched)
    if len(group.runs) < LEAST_RUNS:
        yield f"{side} has {plural(len(group.runs), 'run')}, and a verdict needs {LEAST_RUNS} in each group."
    if group.fitting > len(group.runs):
        yield f"{side} is the newest {len(group.runs):,} of the {group.fitting:,} runs that fit it."
    if unended := sum(not run.has_ended for run in group.runs):
        yield f"Left out of {side}: {plural(unended, 'run')} with no recorded end."
    if guessed := sum(run.is_assumed for run in group.runs):
        yield f"In {side}, the cost of {plural(guessed, 'run')} rests on an assumed model."
    for each in (comparison.spent, comparison.metrics["duration_ms"]):
        if short := getattr(each, side.lower()).left_out - unended:
            yield f"Left out of {side}'s {NAMES[each.key]}: {plural(short, 'run')} without {_WHOLE[each.key]}."


def _why_unknown(metric: Metric) -> str | None:
    if metric.doubt == "none_accepted":
        return f"There is no {NAMES[metric.key]} for a group in which nothing passed or nothing was spent."
    if not metric.doubt or metric.key.endswith("accepted"):
        return None
    why = {
        "too_few": f"it needs {LEAST_RUNS} runs of each group, and half of them",
        "uneven": "one group has far more runs left out than the other",
        "overturned": "the runs that are left out have already used enough to change it",
    }
    return f"There is no verdict on {NAMES[metric.key]}, because {why[metric.doubt]}."


def _mix(mix: MixChange) -> str:
    if mix.kind == "common_items" and not mix.a:
        return "the groups have no item in common"
    a, b = (shown("calls", each) if mix.kind == "items_per_run" else percent(each) for each in (mix.a, mix.b))
    return _MIXES[mix.kind].format(name=clip(mix.name, 60) or "no named agent", a=a, b=b)


def _pairing(comparison: Comparison, metric: Metric) -> str:
    alike = "did the same items" if metric.paired_by == "item" else "are of the same agent or workflow"
    runs = len(comparison.a.runs) + len(comparison.b.runs)
    alone = runs - sum(side.runs + side.left_out for side in (metric.a, metric.b))
    return f"Runs are paired with those that {alike}, so both groups' figures are for one mix of work." + (
        f" That leaves out {plural(alone, 'run')} with no match." if alone else ""
    )


def _missed(metric: Metric) -> str:
    worst = metric.low if metric.key == "pass_rate" else metric.high
    size = change(metric.key, metric.a.mean or 0, worst or 0, has_sign=False)
    return f"a {'drop' if metric.key == 'pass_rate' else 'rise'} of {size} in {NAMES[metric.key]}"


def outcome_sentence(comparison: Comparison, allowances: Allowances) -> str:
    """Why the command exits as it does."""
    allowed = dict(zip((comparison.spent.key, "duration_ms", "pass_rate"), allowances, strict=True))

    def named(metrics: list[Metric]) -> str:
        return joined([NAMES[each.key] + _allowance(each.key, allowed.get(each.key)) for each in metrics])

    outcome = comparison.outcome(allowances)
    if outcome == Outcome.worse:
        return f"Failed: B is clearly worse in {named(comparison.exceeded(allowances))}."
    if outcome == Outcome.undecided:
        return f"Undecided: there is no verdict on {joined([NAMES[each.key] for each in comparison.unknown()])}."
    unended = sum(not run.has_ended for run in comparison.b.runs)
    caveat = f" That leaves out B's {plural(unended, 'run')} with no recorded end." * bool(unended)
    if worse := [each for each in comparison.headline if each.verdict == "worse" and each.key in allowed]:
        return f"Passed: B is worse, but not clearly beyond what is allowed, in {named(worse)}.{caveat}"
    if comparison.per_accepted.verdict == "worse":
        return f"Passed: only {NAMES[comparison.per_accepted.key]} is clearly worse, and that has no limit.{caveat}"
    return f"Passed: nothing is clearly worse.{caveat}"


def _allowance(key: str, allowed: float | None) -> str:
    return f" ({allowed:g}{' points' if key == 'pass_rate' else '%'} allowed)" if allowed else ""
