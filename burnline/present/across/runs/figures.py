"""A run's figures in words. Review uses these too, so they must not import the statistics, which load slowly."""

from decimal import Decimal
from math import floor, isfinite, log10
from typing import TYPE_CHECKING

from burnline.present.phrases import UNKNOWN, clip, compact, duration, money
from burnline.present.tables import Link
from burnline.queries.across.review.scope import Filters
from burnline.queries.across.runs.regression import Regression

if TYPE_CHECKING:
    from burnline.queries.across.runs.metrics import Metric

NAMES = {
    "cost_usd": "cost per run",
    "cost_usd_per_accepted": "cost per accepted result",
    "total_tokens": "tokens per run",
    "total_tokens_per_accepted": "tokens per accepted result",
    "duration_ms": "time per run",
    "pass_rate": "pass rate",
    "opening_tokens": "opening prompt size",
    "failures": "failures per run",
    "calls": "calls per run",
    "rewrites": "rewrites per run",
    "raised": "times raised per run",
}


def shown(key: str, value: float | None) -> str:
    if value is None:
        return UNKNOWN
    if key.startswith("cost_usd"):  # with three digits that count, since a run may cost a fraction of a cent
        return money(Decimal(repr(value)), digits=min(max(2 - floor(log10(value)), 2), 6) if value > 0 else 2)
    if key == "duration_ms":
        return duration(value)
    if key == "pass_rate":
        return f"{value:.1%}" if 0 < round(value, 6) < 0.01 or 0.99 < round(value, 6) < 1 else f"{value:.0%}"
    return compact(value) if "tokens" in key or value >= 100 else f"{value:.3g}"


def change(key: str, a: float, difference: float, has_sign: bool = True) -> str:
    """In percent of A. A pass rate's is in points, and one from nothing in its own unit."""
    sign = ("+" if difference > 0 else "−" if difference < 0 else "") * has_sign
    if not isfinite(difference):
        return "any amount"
    if key != "pass_rate" and not a:
        return sign + shown(key, abs(difference))
    size = 100 * abs(difference) / (1 if key == "pass_rate" else a)
    return sign + (f"{size:.1g}" if 0 < size < 0.95 else f"{size:,.0f}") + (" points" if key == "pass_rate" else "%")


def moved(metric: "Metric") -> str:
    """Such as "cost per run rose 30%". Both means have to be known."""
    key, a, b = metric.key, metric.a.mean or 0, metric.b.mean or 0
    way = "rose" if b > a else "fell"
    if key == "pass_rate" or not a:
        return f"{'the ' * (key == 'pass_rate')}{NAMES[key]} {way} from {shown(key, a)} to {shown(key, b)}"
    return f"{NAMES[key]} {way} {change(key, a, b - a, has_sign=False)}"


def joined(clauses: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(clauses[:-1]), clauses[-1]))) if clauses else ""


def comparison_link(groups: tuple[str, str], filters: Filters = frozenset()) -> Link:
    return Link("comparison", {"a": groups[0], "b": groups[1], "filter": ["=".join(each) for each in sorted(filters)]})


def regression_notice(found: Regression) -> tuple[str, Link]:
    (a, b), runs = (clip(each, 40) for each in found.groups), found.worse[0]
    sentence = (
        f"{clip(found.owner, 60)} got worse from {a} to {b} ({runs.a.runs:,} and {runs.b.runs:,} runs): "
        f"{joined(list(map(moved, found.worse)))}."
    )
    return sentence, comparison_link(found.groups, found.filters)
