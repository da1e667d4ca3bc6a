"""Group B against group A: the verdict, its causes, and how alike their work was."""

from collections import Counter
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, NamedTuple

import numpy as np

from burnline.errors import BurnlineError
from burnline.queries.across.runs.causes import Cause, causes
from burnline.queries.across.runs.groups import LEAST_RUNS, Group, with_crashes_open
from burnline.queries.across.runs.metrics import Metric, Pooled, metric, per_accepted
from burnline.statistics.design import Design
from burnline.statistics.intervals import CONFIDENCE
from burnline.statistics.screening import moved_share, screen

_LEAST_COMMON_ITEMS, _LEAST_SIZE_CHANGE = 0.8, 0.1


class Outcome(IntEnum):
    """As the command's exit code."""

    passed = 0
    worse = 1
    undecided = 2


class Allowances(NamedTuple):
    cost: float = 0  # percent
    time: float = 0  # percent
    passes: float = 0  # points


class MixChange(NamedTuple):
    kind: Literal["agent", "project", "category", "item", "items_per_run", "common_items"]
    name: str
    a: float
    b: float


@dataclass(frozen=True)
class Comparison:
    a: Group
    b: Group
    metrics: dict[str, Metric]
    spent: Metric  # cost, or tokens where cost is unknown
    per_accepted: Metric
    causes: list[Cause]
    mix: list[MixChange]
    in_both: int  # runs that fitted both groups

    @property
    def headline(self) -> list[Metric]:
        return [self.spent, self.per_accepted, self.metrics["duration_ms"], self.metrics["pass_rate"]]

    @property
    def is_too_small(self) -> bool:
        return min(len(self.a.runs), len(self.b.runs)) < LEAST_RUNS

    @property
    def has_other_models(self) -> bool:
        """Then equal tokens need not mean an equal cost."""
        a, b = ({part.name for part in group.parts if part.kind == "model"} for group in (self.a, self.b))
        return self.spent.key == "total_tokens" and a != b

    def exceeded(self, allowances: Allowances) -> list[Metric]:
        judged = self.spent, self.metrics["duration_ms"], self.metrics["pass_rate"]
        return [each for each, allowed in zip(judged, allowances, strict=True) if each.exceeds(allowed)]

    def unknown(self) -> list[Metric]:
        spent = self.metrics["cost_usd"] if self.has_other_models else self.spent
        needed = spent, self.metrics["duration_ms"], self.metrics["pass_rate"]
        return [each for each in needed if each.verdict == "unknown"]

    def outcome(self, allowances: Allowances) -> Outcome:
        return Outcome.worse if self.exceeded(allowances) else Outcome.undecided if self.unknown() else Outcome.passed


def compare(a: Group, b: Group, is_one_store: bool = True) -> Comparison:
    """In two stores, one id may name two runs."""
    ids_a, ids_b = ({run.trace_id for run in group.runs} for group in (a, b))
    if shared := ids_a & ids_b if is_one_store else set():
        if ids_a == ids_b:
            raise BurnlineError(f"{a.name} and {b.name} are the same runs, so there is nothing to compare.")
        # A part of a group is set against the rest of it.
        a, b = (group if ids == shared else group.without(shared) for group, ids in ((a, ids_a), (b, ids_b)))
    a, b = with_crashes_open(a, b)
    pooled = Pooled(a, b)
    metrics, spent = _metrics(pooled)
    found, mix = (causes(pooled, metrics), _mix(pooled)) if a.runs and b.runs else ([], [])
    return Comparison(a, b, metrics, spent, per_accepted(pooled, spent), found, mix, len(shared))


def worse_metrics(a: Group, b: Group, comparisons: int) -> list[Metric]:
    """Allowing for so many comparisons being made at once."""
    a, b = with_crashes_open(a, b)
    metrics, spent = _metrics(Pooled(a, b, 1 - (1 - CONFIDENCE) / comparisons))
    return [each for each in (metrics["pass_rate"], spent, metrics["duration_ms"]) if each.verdict == "worse"]


def _metrics(pooled: Pooled) -> tuple[dict[str, Metric], Metric]:
    """With the one that stands for what was spent."""
    metrics = {key: metric(pooled, key) for key in ("cost_usd", "duration_ms", "pass_rate", "total_tokens")}
    cost, tokens = metrics["cost_usd"], metrics["total_tokens"]
    is_better_known = not tokens.doubt or min(tokens.a.runs, tokens.b.runs) > min(cost.a.runs, cost.b.runs) == 0
    return metrics, tokens if cost.doubt and is_better_known else cost


def _mix(pooled: Pooled) -> list[MixChange]:
    (a, b), found = pooled.groups, []
    owners = [str(each or "") for each in pooled.work["agent"]]
    names = {each.task: each.name for each in a.results + b.results}
    tasks = [Counter(task for own in group.tasks() for task in sorted(own)) for group in (a, b)]
    counts = {
        "agent": [Counter(owners[: len(a.runs)]), Counter(owners[len(a.runs) :])],
        "project": [Counter(run.project for run in group.runs if run.project) for group in (a, b)],
        "category": [Counter(each.category for each in group.results if each.category) for group in (a, b)],
        "item": tasks if tasks[0].keys() & tasks[1].keys() else [Counter(), Counter()],
    }
    for kind in ("agent", "project", "category", "item"):
        if moved := moved_share(*counts[kind]):
            found.append(MixChange(kind, names.get(moved[0], moved[0]) if kind == "item" else moved[0], *moved[1:]))
    if all(tasks):
        common = [sum(own[task] for task in other) / own.total() for own, other in (tasks, tasks[::-1])]
        found += [MixChange("common_items", "", common[0], common[1])] if min(common) < _LEAST_COMMON_ITEMS else []
        sizes = np.array([[len(own) or np.nan] for group in (a, b) for own in group.tasks()], float)
        size_a, size_b, p = (float(each[0]) for each in screen(sizes, Design(pooled.is_b)))
        if p < 1 - CONFIDENCE and abs(size_b - size_a) >= _LEAST_SIZE_CHANGE * size_a:
            found.append(MixChange("items_per_run", "", size_a, size_b))
    return found
