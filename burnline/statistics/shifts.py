"""Where a series of runs moves to another level."""

import numpy as np
from scipy import stats

from burnline.statistics.design import Numbers

_SIGNIFICANCE = 0.01  # for each of four figures
_LEAST_RUNS, _LEAST_CHANGE = 5, 0.1


def shifts(values: Numbers) -> list[int]:
    """The index of the first value at each new level."""
    edges, found = [0, *_splits(values), len(values)], []
    for number in range(1, len(edges) - 1):  # each is placed again between its neighbours, which had pulled it aside
        first, end = edges[number - 1], edges[number + 1]
        edges[number] = at = first + _sharpest(values[first:end])
        a, b = values[first:at].mean(), values[at:end].mean()
        found += [at] if abs(b - a) >= _LEAST_CHANGE * max(a, b) else []
    return found


def _splits(values: Numbers) -> list[int]:
    """Pettitt's test, applied again on either side of what it finds."""
    if len(values) < 2 * _LEAST_RUNS or not np.ptp(values):
        return []
    if stats.kstwobign.sf(_drift(values).max() / len(values) ** 0.5) > _SIGNIFICANCE:
        return []
    at = _sharpest(values)
    return [*_splits(values[:at]), at, *(at + each for each in _splits(values[at:]))]


def _drift(values: Numbers) -> Numbers:
    """The running sum of the ranks. Scaling by their own spread allows for ties, of which passes have many."""
    ranks = stats.rankdata(values)
    return np.asarray(np.abs(np.cumsum(ranks - ranks.mean())) / (ranks.std(ddof=1) or 1))


def _sharpest(values: Numbers) -> int:
    before = np.arange(_LEAST_RUNS, len(values) - _LEAST_RUNS + 1)
    return int(before[(_drift(values)[before - 1] / np.sqrt(before * (len(values) - before))).argmax()])
