"""A workflow's runs in order: their figures, what was changed between them, and where a figure shifted."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from burnline.queries.across.runs.groups import LEAST_RUNS, Group, Run, objection_names
from burnline.queries.across.runs.metrics import Pooled
from burnline.queries.across.runs.selection import times_name
from burnline.statistics.design import Numbers
from burnline.statistics.shifts import shifts

Kind = Literal["version", "steps", "model", "commit", "shift"]
_REMEMBERED, _LASTING, _LEAST_COMPARED = 10, 3, 10  # runs
_MOST_OBJECTIONS = 6


class Change(NamedTuple):
    at: int  # the first run after it
    kind: Kind
    before: str | float
    after: str | float
    groups: tuple[str, str] | None  # to compare, as a person would type them
    figure: str | None = None  # that shifted


class History(NamedTuple):
    runs: list[Run]
    figures: dict[str, Numbers]  # NaN where a run's is not whole
    changes: list[Change]
    objections: dict[str, Numbers]  # how often each of the commonest was raised in each run


def history(group: Group, opening_prompts: dict[str, int]) -> History:
    pooled, runs = Pooled(group, Group("", [], [], 0)), group.runs
    whole = {key: pooled.is_whole(key) for key in ("cost_usd", "total_tokens", "duration_ms", "pass_rate")}
    del whole["total_tokens" if 2 * whole["cost_usd"].sum() >= max(whole["total_tokens"].sum(), 1) else "cost_usd"]
    figures = {key: np.where(own, pooled.floors(key), np.nan) for key, own in whole.items()}
    figures["opening_tokens"] = np.array([opening_prompts.get(run.trace_id) for run in runs], float)
    figures = {key: values for key, values in figures.items() if not np.isnan(values).all()}
    changes = _marked(group)
    # Nearly every run may have a commit of its own, so only versions and models account for a shift.
    marks = sorted({each.at for each in changes if each.kind != "commit"})
    edges = [0, *marks, len(runs)]
    lasting = [
        at for start, at, end in zip(edges, marks, edges[2:], strict=False) if min(at - start, end - at) >= LEAST_RUNS
    ]
    for key, values in figures.items():
        shifted = (
            each
            for first, end in pairwise([0, *lasting, len(runs)])
            for each in _shifted(runs, key, values, first, end)
        )
        changes += [each for each in shifted if all(abs(each.at - at) >= _LASTING for at in marks)]
    return History(runs, figures, sorted(changes, key=lambda each: each.at), _objections(group))


def _marked(group: Group) -> list[Change]:
    runs, used = group.runs, defaultdict[str, list[str]](list)
    for part in group.parts:
        used[part.trace_id] += [part.name] * (part.kind == "model")
    versions, commits = [run.version for run in runs], [run.commit for run in runs]
    models = [", ".join(used[run.trace_id]) or None for run in runs]
    found = []
    for before, at in _turns(versions, 1):
        names = f"version={versions[before]}", f"version={versions[at]}"
        is_enough = min(versions.count(versions[each]) for each in (before, at)) >= LEAST_RUNS and "," not in "".join(
            names
        )
        groups = names if is_enough else _around(runs, at, at, at)
        found.append(Change(at, "version", str(versions[before]), str(versions[at]), groups))
    # Runs differ in the models that they happen to need, so a new set of them has to last.
    steps = [run.owner if run.is_completed else None for run in runs]
    kinds: list[tuple[Kind, list[str | None], int]] = [
        ("steps", steps, _LASTING),
        ("model", models, _LASTING),
        ("commit", commits, 1),
    ]
    for kind, labels, lasting in kinds:
        turns = _turns(labels, lasting)
        edges = [0, *(at for _, at in turns), len(runs)]
        for number, (before, at) in enumerate(turns):
            groups = _around(runs, edges[number], at, edges[number + 2])
            found.append(Change(at, kind, str(labels[before]), str(labels[at]), groups))
    return found


def _turns(labels: Sequence[Hashable], lasting: int) -> list[tuple[int, int]]:
    """Each run whose label no recent run has, with the run before it. Two labels that alternate turn only once."""
    known = [at for at, label in enumerate(labels) if label is not None]
    return [
        (known[number - 1], at)
        for number, at in enumerate(known)
        if number
        and labels[at] not in [labels[each] for each in known[max(number - _REMEMBERED, 0) : number]]
        and [labels[each] for each in known[number : number + lasting]] == [labels[at]] * lasting
    ]


def _shifted(runs: list[Run], key: str, values: Numbers, first: int, end: int) -> list[Change]:
    is_dated = np.array([run.started_at is not None for run in runs[first:end]], bool)  # the others are in no order
    known = first + np.flatnonzero(~np.isnan(values[first:end]) & is_dated)
    edges = [first, *known[shifts(values[known])].tolist(), end]
    return [
        Change(
            at, "shift", float(np.nanmean(values[start:at])), float(np.nanmean(values[at:stop])),
            _around(runs, start, at, stop), key,
        )
        for start, at, stop in zip(edges, edges[1:], edges[2:], strict=False)
    ]  # fmt: skip


def _around(runs: list[Run], first: int, at: int, end: int) -> tuple[str, str] | None:
    """The runs up to the neighbouring changes, or beyond them where that leaves too few."""
    first, end = max(min(first, at - _LEAST_COMPARED), 0), max(end, at + _LEAST_COMPARED)
    before, after = ([run.started_at for run in own if run.started_at] for own in (runs[first:at], runs[at:end]))
    return (times_name(before[0], before[-1]), times_name(after[0], after[-1])) if before and after else None


def _objections(group: Group) -> dict[str, Numbers]:
    raised = [part for part in group.parts if part.kind == "objection"]
    names, places = (
        objection_names({part.name for part in raised}),
        {run.trace_id: at for at, run in enumerate(group.runs)},
    )
    totals = Counter[str]()
    for part in raised:
        totals[names[part.name]] += part.raised or 0
    counts = {name: np.zeros(len(places)) for name, _ in totals.most_common(_MOST_OBJECTIONS)}
    for part in raised:
        if names[part.name] in counts:
            counts[names[part.name]][places[part.trace_id]] += part.raised or 0
    return counts
