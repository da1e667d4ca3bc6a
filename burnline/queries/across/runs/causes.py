"""The parts of a run that moved most between two groups."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from burnline.queries.across.runs.groups import Kind, Part, objection_names
from burnline.queries.across.runs.metrics import Metric, Pooled
from burnline.statistics.design import Design, Flags, Numbers
from burnline.statistics.intervals import CONFIDENCE
from burnline.statistics.screening import discoveries, screen

FIGURES = Part._fields[4:]
MOST_CAUSES = 20
_OF_A_TOTAL = ("cost_usd", "total_tokens", "duration_ms", "calls")  # the others count mishaps
_MOST_PARTS, _LEAST_SHOWN, _LEAST_SIZE = 1500, 3, 0.01


class Move(NamedTuple):
    figure: str
    a: float  # means for a run
    b: float
    is_clear: bool  # even allowing for the number of things tested
    is_likely: bool  # if it had been the only one
    size: float

    @property
    def is_worse(self) -> bool:
        return (self.b > self.a) != (self.figure == "pass_rate")


class Example(NamedTuple):
    trace_id: str
    place: str | None  # as in Part


class Cause(NamedTuple):
    kind: Kind
    name: str
    moves: list[Move]  # the most telling first
    in_a: Example | None  # a typical run
    in_b: Example | None


class _Parts:
    """A row for each run and a column for each part."""

    def __init__(self, pooled: Pooled) -> None:
        a, b = pooled.groups
        rows = [
            {run.trace_id: at for at, run in enumerate(own.runs, start)} for own, start in ((a, 0), (b, len(a.runs)))
        ]
        merged = objection_names({part.name for part in a.parts + b.parts if part.kind == "objection"})
        keys = [(part.kind, merged[part.name] if part.kind == "objection" else part.name) for part in a.parts + b.parts]
        in_both = {each.task for each in a.results} & {each.task for each in b.results}
        uses = Counter(key for key in keys if key[0] != "item" or key[1] in in_both)
        self.keys = sorted(sorted(uses, key=lambda key: (-uses[key], key))[:_MOST_PARTS])
        columns = {key: at for at, key in enumerate(self.keys)}
        self._parts, self._runs = a.parts + b.parts, pooled.runs
        self._row = np.array(
            [own[part.trace_id] for own, group in zip(rows, (a, b), strict=True) for part in group.parts], int
        )
        self._column = np.array([columns.get(key, -1) for key in keys], int)
        self._values = np.array([part[4:] for part in self._parts], float).reshape(-1, len(FIGURES))
        self.is_item = np.array([kind == "item" for kind, _ in self.keys], bool)

    def table(self, figure: str) -> tuple[Numbers, list[int]]:
        """With the columns that have the figure. A part that a run lacks is 0, or if it is an item NaN."""
        values = self._values[:, FIGURES.index(figure)]
        known = (self._column >= 0) & ~np.isnan(values)
        columns, places = np.unique(self._column[known], return_inverse=True)
        table = np.tile(np.where(self.is_item[columns], np.nan, 0.0), (len(self._runs), 1))
        table[self._row[known], places] = 0
        np.add.at(table, (self._row[known], places), values[known])
        return table, columns.tolist()

    def example(self, column: int, move: Move, among: Flags, is_b: bool) -> Example | None:
        """The median run. Of a mishap that is rare, one that shows it, on the side where there are more."""
        own = np.flatnonzero((self._column == column) & among[self._row])
        values = np.nan_to_num(self._values[own, FIGURES.index(move.figure)])
        shows = values == 0 if move.figure == "pass_rate" else values > 0
        if move.is_worse == is_b and shows.any():
            own, values = own[shows], values[shows]
        if len(own) and values.mean() > 2 * np.median(values) > 0:  # the few large ones are what moved the mean
            own, values = own[values > values.mean()], values[values > values.mean()]
        if len(own):
            part = self._parts[own[np.argsort(values, kind="stable")[len(own) // 2]]]
            return Example(part.trace_id, part.place)
        others = np.flatnonzero(among)
        return Example(self._runs[others[len(others) // 2]].trace_id, None) if len(others) else None


def causes(pooled: Pooled, metrics: dict[str, Metric]) -> list[Cause]:
    """The clear ones first. If a headline figure moved, or could not be tested, the largest moves fill a short list."""
    parts, usable = _Parts(pooled), dict[str, Flags]()
    found: list[tuple[int, Move]] = []
    tests: list[float] = []
    for figure in FIGURES:
        usable[figure] = own = pooled.is_whole(figure) if figure in _OF_A_TOTAL[:3] else pooled.has_ended
        table, columns = parts.table(figure)
        if not (columns and (own & pooled.is_b).any() and (own & ~pooled.is_b).any()):
            continue
        counted, design, _ = pooled.design(own)
        moved = screen(table := table[counted], design)
        totals = _totals(pooled, figure, table, counted, design)
        shares = (~np.isnan(table)).mean(0)  # of the runs, that had the item
        for column, a, b, p, share in zip(columns, *(each.tolist() for each in (*moved, shares)), strict=True):
            found.append((column, Move(figure, a, b, False, p < 1 - CONFIDENCE, _size(a, b, share, totals))))
            tests.append(p)
    by_part = defaultdict[int, list[Move]](list)
    for (column, move), is_clear in zip(found, discoveries(np.array(tests)).tolist(), strict=True):
        if move.size >= _LEAST_SIZE:
            by_part[column].append(_weighed(move._replace(is_clear=is_clear), parts.keys[column][0], metrics))
    ranked = _ranked({column: _most_telling(moves) for column, moves in by_part.items()}, parts)
    is_unexplained = any(each.verdict in ("better", "worse") or _is_far(each) for each in metrics.values())
    least = _LEAST_SHOWN if is_unexplained or all(each.verdict == "unknown" for each in metrics.values()) else 0
    names = {each.task: each.name for group in pooled.groups for each in group.results}
    listed: list[Cause] = []
    for column, moves in ranked[:MOST_CAUSES]:
        if moves[0].is_clear or moves[0].is_likely or len(listed) < least:
            (kind, name), own = parts.keys[column], usable[moves[0].figure]
            a, b = (parts.example(column, moves[0], own & (pooled.is_b == is_b), is_b) for is_b in (False, True))
            listed.append(Cause(kind, names[name] if kind == "item" else name, moves, a, b))
    return listed


def _is_far(metric: Metric) -> bool:
    a, b = metric.a.mean or 0, metric.b.mean or 0
    return max(a, b) > 2 * min(a, b) > 0


def _totals(pooled: Pooled, figure: str, table: Numbers, counted: Flags, design: Design) -> tuple[float, float] | None:
    if figure not in _OF_A_TOTAL:
        return None
    return design.means(table.sum(1) if figure == "calls" else np.nan_to_num(pooled.floors(figure)[counted]))


def _size(a: float, b: float, share: float, totals: tuple[float, float] | None) -> float:
    """From 0 to about 1: the share of a run's total that moved, or for mishaps how many more or fewer a run has."""
    change = abs(b - a) * share
    if totals is None:
        return change / (change + 1)
    is_all = all(own * share >= 0.9 * total for own, total in zip((a, b), totals, strict=True))
    return change / (max(totals) or np.inf) / (4 if is_all else 1)  # the only agent or model explains little


def _weighed(move: Move, kind: Kind, metrics: dict[str, Metric]) -> Move:
    """What got worse matters more, unless it is only a model that took another's place."""
    is_swap = kind == "model" and move.figure in metrics and metrics[move.figure].verdict != "worse"
    return move._replace(size=move.size * (2 if move.is_worse and not is_swap else 1))


def _most_telling(moves: list[Move]) -> list[Move]:
    """Tokens speak only where dollars do not say the same."""
    moves = sorted(moves, key=lambda move: (not move.is_clear, not move.is_likely, -move.size))
    first, cost = moves[0], next((move for move in moves if move.figure == "cost_usd"), None)
    if first.figure == "total_tokens" and cost and _agree(first, cost):
        first = cost._replace(size=first.size)
    others = (move for move in moves if move.is_clear and move.figure != first.figure)
    return [first, *(move for move in others if not (move.figure == "total_tokens" and _agree(move, cost)))]


def _agree(tokens: Move, cost: Move | None) -> bool:
    return cost is not None and (cost.is_worse, cost.is_clear) == (tokens.is_worse, tokens.is_clear)


def _ranked(by_part: dict[int, list[Move]], parts: _Parts) -> list[tuple[int, list[Move]]]:
    """Each further cause of one kind and figure counts half, so that six items cannot crowd out a step."""
    seen, keyed = Counter[tuple[Kind, str]](), []
    for column, moves in sorted(by_part.items(), key=lambda pair: (not pair[1][0].is_clear, -pair[1][0].size)):
        first, kind = moves[0], parts.keys[column][0]
        sort = kind, "" if kind == "item" else first.figure
        keyed.append(
            ((not first.is_clear, not (first.is_clear or first.is_likely), -first.size * 0.5 ** seen[sort]), column)
        )
        seen[sort] += 1
    return [(column, by_part[column]) for _, column in sorted(keyed)]
