"""Where a series of runs moves to another level."""

import numpy as np
from scipy import stats

from burnline.statistics.design import Numbers

_SIGNIFICANCE = 0.01  # for each of four figures
_LEAST_RUNS, _LEAST_CHANGE = 5, 0.1


def shifts(values: Numbers) -> list[int]:
    """The index of the first value at each new level: Pettitt's test, applied again on either side of what it finds."""
    if (runs := len(values)) < 2 * _LEAST_RUNS:
        return []
    ranks = stats.rankdata(values)
    sums = np.abs(np.cumsum(ranks - ranks.mean()))[:-1]
    # The ranks' own spread allows for ties, of which passes and failures have many.
    if not ranks.std() or stats.kstwobign.sf(sums.max() / (ranks.std(ddof=1) * runs**0.5)) > _SIGNIFICANCE:
        return []
    before = np.arange(1, runs)
    at = int((sums / np.sqrt(before * (runs - before)))[_LEAST_RUNS - 1 : runs - _LEAST_RUNS].argmax()) + _LEAST_RUNS
    a, b = values[:at].mean(), values[at:].mean()
    own = [at] if abs(b - a) >= _LEAST_CHANGE * max(a, b) else []
    return [*shifts(values[:at]), *own, *(at + each for each in shifts(values[at:]))]
