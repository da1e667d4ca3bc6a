"""Whether cost, time and pass rate differ between two groups of runs."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from statistics import median
from typing import Literal, NamedTuple

import numpy as np

from burnline.queries.across.runs.groups import LEAST_RUNS, Group
from burnline.queries.across.runs.selection import whole_workflows
from burnline.statistics import intervals
from burnline.statistics.design import Design, Flags, Numbers, matched

_MOST_UNMATCHED, _MOST_UNEVEN = 0.3, 0.2
Verdict = Literal["better", "worse", "no_clear_change", "unknown"]
Pairing = Literal["item", "agent"]
# Too few runs have a whole figure; one group lacks it far more often; or the runs left out would change the verdict.
Doubt = Literal["too_few", "uneven", "overturned", "none_accepted"]


class Side(NamedTuple):
    mean: float | None
    runs: int  # that count
    left_out: int  # that have no whole figure
    values: list[tuple[str, float]]  # of the runs that count


@dataclass(frozen=True)
class Metric:
    key: str
    a: Side
    b: Side
    low: float | None = None
    high: float | None = None
    doubt: Doubt | None = None
    paired_by: Pairing | None = None

    @property
    def verdict(self) -> Verdict:
        if self.doubt or self.low is None or self.high is None:
            return "unknown"
        if self.low <= 0 <= self.high:
            return "no_clear_change"
        return "worse" if (self.low > 0) != (self.key == "pass_rate") else "better"

    @property
    def medians(self) -> tuple[float, float] | None:
        """Where a few runs make a mean more than half as large again as its median."""
        if self.key == "pass_rate" or not (self.a.values and self.b.values):
            return None
        a, b = (median(value for _, value in side.values) for side in (self.a, self.b))
        return (a, b) if (self.a.mean or 0) > 1.5 * a or (self.b.mean or 0) > 1.5 * b else None

    def exceeds(self, allowance: float) -> bool:
        """Whether it is clearly worse by more than so many percent, or for the pass rate points."""
        if self.verdict != "worse" or self.low is None or self.high is None:
            return False
        least = -self.high if self.key == "pass_rate" else self.low / self.a.mean if self.a.mean else np.inf
        return least * 100 > allowance + 1e-9


class Pooled:
    """The runs of both groups, as arrays."""

    def __init__(self, a: Group, b: Group, confidence: float = intervals.CONFIDENCE) -> None:
        self.groups, self.runs, self.confidence = (a, b), a.runs + b.runs, confidence
        self.is_b: Flags = np.arange(len(self.runs)) >= len(a.runs)
        self.has_ended = np.array([run.has_ended for run in self.runs], bool)
        self._designs: dict[tuple[bytes, bool], tuple[Flags, Design, Pairing | None]] = {}

    def floors(self, key: str) -> Numbers:
        """What each run has so far, or NaN."""
        if key == "pass_rate":
            return np.array([passed for group in self.groups for passed in group.passes()], float)
        return np.array([getattr(run, key) for run in self.runs], float)

    def is_whole(self, key: str) -> Flags:
        mark = {"cost_usd": "is_lower_bound", "total_tokens": "has_unknown_tokens"}.get(key)
        is_short = np.array([bool(mark and getattr(run, mark)) for run in self.runs], bool)
        return np.asarray(self.has_ended & ~is_short & ~np.isnan(self.floors(key)))

    @cached_property
    def work(self) -> dict[Pairing, Sequence[Hashable]]:
        owners = whole_workflows(Counter(run.owner for run in self.runs if run.owner))
        return {
            "item": [tasks or None for group in self.groups for tasks in group.tasks()],
            "agent": [owners.get(run.owner or "") for run in self.runs],
        }

    def design(self, usable: Flags, keeps_all: bool = False) -> tuple[Flags, Design, Pairing | None]:
        """Which of those runs count, and how they are matched."""
        if (key := (usable.tobytes(), keeps_all)) not in self._designs:
            self._designs[key] = usable, Design(self.is_b[usable]), None
            for pairing, work in self.work.items():
                own = matched(self.is_b[usable], list(compress(work, usable)))
                counted = usable.copy()
                counted[usable] = False if own is None else own
                if own is not None and (own.all() or not (keeps_all or self._holds_much(usable & ~counted, usable))):
                    self._designs[key] = counted, Design(self.is_b[counted], list(compress(work, counted))), pairing
                    break
            if not keeps_all and (self._designs[key][0] == usable).all():
                self._designs[key[0], True] = self._designs[key]
        return self._designs[key]

    def _holds_much(self, some: Flags, among: Flags) -> bool:
        """A few runs with no match may be the very ones that went wrong."""
        figures = (np.nan_to_num(self.floors(key)) for key in ("cost_usd", "total_tokens", "duration_ms"))
        sides = self.is_b, ~self.is_b
        return any(
            own[some & side].sum() > _MOST_UNMATCHED * own[among & side].sum() for own in figures for side in sides
        )


def metric(pooled: Pooled, key: str) -> Metric:
    floors, is_whole, is_b = pooled.floors(key), pooled.is_whole(key), pooled.is_b
    test = intervals.of_shares if key == "pass_rate" else intervals.of_means
    found = _tested(pooled, key, floors, is_whole, test)
    if found.doubt or is_whole.all():
        return found
    if found.verdict != "worse":
        wholeness = intervals.of_shares(is_whole.astype(float), Design(is_b), pooled.confidence)
        if not wholeness.low <= 0 <= wholeness.high or abs(wholeness.b - wholeness.a) > _MOST_UNEVEN + 1e-9:
            return replace(found, doubt="uneven")
    # A run that has already used more than its group's mean can only raise that mean.
    above = ~is_whole & (floors > np.where(is_b, found.b.mean or 0, found.a.mean or 0)) & (key != "pass_rate")
    if above.any() and _tested(pooled, key, floors, is_whole | above, test).verdict != found.verdict:
        return replace(found, doubt="overturned")
    return found


def per_accepted(pooled: Pooled, spent: Metric) -> Metric:
    """All that the runs used, the failed ones' too, over the results that passed."""
    key, is_whole = f"{spent.key}_per_accepted", pooled.is_whole(spent.key)
    sides = [side._replace(mean=None, values=[]) for side in (spent.a, spent.b)]
    used, accepted = pooled.floors(spent.key), np.array([n for each in pooled.groups for n in each.accepted()], float)
    if spent.low is None:
        return Metric(key, sides[0], sides[1], doubt=spent.doubt)
    counted, design, pairing = pooled.design(is_whole)
    sums = list(zip(design.means(used[counted]), design.means(accepted[counted]), strict=True))
    a, b = (
        side._replace(mean=top / bottom if bottom else None) for side, (top, bottom) in zip(sides, sums, strict=True)
    )
    if not (a.mean and b.mean):
        return Metric(key, a, b, doubt="none_accepted")
    found = intervals.of_ratios(used[counted], accepted[counted], design, pooled.confidence)
    return Metric(key, a, b, found.low, found.high, spent.doubt, pairing)


def _tested(
    pooled: Pooled,
    key: str,
    values: Numbers,
    usable: Flags,
    test: Callable[[Numbers, Design, float], intervals.Interval],
) -> Metric:
    def side(own: Flags, counted: Flags, mean: float | None = None) -> Side:
        points = [(pooled.runs[at].trace_id, float(values[at])) for at in np.flatnonzero(own & counted)]
        plain = float(values[own & counted].mean()) if points else None
        return Side(plain if mean is None else mean, len(points), int((own & ~usable).sum()), points)

    sides = ~pooled.is_b, pooled.is_b
    if any((own & usable).sum() < max(LEAST_RUNS, own.sum() / 2) for own in sides):
        return Metric(key, side(sides[0], usable), side(sides[1], usable), doubt="too_few")
    # A run that failed early has fewer items, and must not drop out of the pass rate for lack of a match.
    counted, design, pairing = pooled.design(usable, keeps_all=key == "pass_rate")
    found = test(values[counted], design, pooled.confidence)
    a, b = side(sides[0], counted, found.a), side(sides[1], counted, found.b)
    return Metric(key, a, b, found.low, found.high, paired_by=pairing)
