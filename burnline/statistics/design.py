"""Which group each run is in, and which runs did the same work."""

from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cached_property
from math import comb, log

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]
Flags = NDArray[np.bool_]

_SHUFFLED_CELLS, _FEWEST_SHUFFLES, _MOST_SHUFFLES = 1_000_000, 999, 9999
_FEWEST_ARRANGEMENTS = 128  # with fewer, even the most extreme result could be chance
_LEAST_MATCHED = 0.8


class Design:
    """Runs that did the same work form a stratum. Every stratum has runs of both groups."""

    def __init__(self, is_b: Flags, work: Sequence[Hashable] | None = None) -> None:
        numbers: dict[Hashable, int] = {}
        self.is_b = is_b
        self.strata = np.array([numbers.setdefault(each, len(numbers)) for each in work or [0] * len(is_b)])
        self.size = len(numbers)

    @cached_property
    def weights(self) -> Numbers:
        """Mantel and Haenszel's, which give both groups one mix of work. Each group's add up to 1."""
        in_a, in_b = (np.bincount(self.strata[side], minlength=self.size) for side in (~self.is_b, self.is_b))
        shares = in_a * in_b / (in_a + in_b)
        return np.asarray(
            shares[self.strata] / shares.sum() / np.where(self.is_b, in_b[self.strata], in_a[self.strata])
        )

    @property
    def is_in_pairs(self) -> bool:
        return len(self.is_b) == 2 * self.size

    def means(self, values: Numbers) -> tuple[float, float]:
        weighted = values * self.weights
        return float(weighted[~self.is_b].sum()), float(weighted[self.is_b].sum())

    @cached_property
    def shuffles(self) -> Numbers:
        """A row for each way of dealing the runs anew within their strata, with 1 where a run changes sides.

        SciPy's permutation test knows no strata. The seed is fixed, so that the same runs give the same verdict.
        """
        rows = min(max(_SHUFFLED_CELLS // len(self.is_b), _FEWEST_SHUFFLES), _MOST_SHUFFLES)
        random, dealt = np.random.default_rng(0), np.tile(self.is_b, (rows, 1))
        for stratum in range(self.size):
            own = np.flatnonzero(self.strata == stratum)
            dealt[:, own] = random.permuted(dealt[:, own], axis=1)
        return np.asarray(dealt != self.is_b, float)


def matched(is_b: Flags, work: Sequence[Hashable]) -> Flags | None:
    """The runs whose work both groups did, if those are nearly all and enough to test."""
    a, b = (Counter(each for each, side in zip(work, is_b, strict=True) if side == own) for own in (False, True))
    shared = (a.keys() & b.keys()) - {None}
    is_most = all(sum(side[each] for each in shared) >= _LEAST_MATCHED * side.total() for side in (a, b))
    arrangements = sum(log(comb(a[each] + b[each], a[each])) for each in shared)
    if len(shared) < 2 or not is_most or arrangements < log(_FEWEST_ARRANGEMENTS) - 1e-9:
        return None
    return np.array([each in shared for each in work])
