"""Confidence intervals for how far group B lies from group A."""

from math import inf, isfinite, sqrt
from typing import NamedTuple

import numpy as np
from scipy import stats

from burnline.statistics.design import Design, Numbers

# Each of three figures may be called worse by chance 1.5% of the time, so one of them less than 5% of the time.
CONFIDENCE = 0.97
_ROUNDING = 1e-9


class Interval(NamedTuple):
    """Each group's figure, and bounds on B less A."""

    a: float
    b: float
    low: float
    high: float


def of_means(values: Numbers, design: Design, confidence: float = CONFIDENCE) -> Interval:
    """The changes that a permutation test does not reject. That test holds for any skew and any size of group.

    A shuffle is as extreme as the real groups exactly when the runs that left B sum to no more than those that left A.
    So the quantiles of the ratio of those sums bound B over A, and those of their difference bound B less A.
    """
    (a, b), is_b = design.means(values), design.is_b
    left_a, left_b, swapped = (design.shuffles @ np.column_stack([values * ~is_b, values * is_b, is_b])).T
    with np.errstate(divide="ignore", invalid="ignore"):
        scaled, shifted = (
            _quantiles(each, confidence) for each in (a * (left_b / left_a - 1), (left_b - left_a) / swapped)
        )
    # Costs change by a factor, which is the sharper view of a rise. It makes a large fall look surer than it is.
    low = scaled[0] if 0 < scaled[0] < inf else min(filter(isfinite, (scaled[0], shifted[0])), default=-inf)
    high = max(filter(isfinite, (scaled[1], shifted[1])), default=inf)
    low, high = (0.0 if abs(each) < _ROUNDING * a else each for each in (min(low, b - a), max(high, b - a)))
    return Interval(a, b, max(low, -a), high)


def _quantiles(values: Numbers, confidence: float) -> tuple[float, float]:
    """A shuffle that moved nothing says nothing, so it counts at both ends."""
    rank, is_void = max(int((1 - confidence) / 2 * (len(values) + 1)) - 1, 0), np.isnan(values)
    return float(np.sort(np.where(is_void, -inf, values))[rank]), float(
        np.sort(np.where(is_void, inf, values))[-1 - rank]
    )


def of_shares(values: Numbers, design: Design, confidence: float = CONFIDENCE) -> Interval:
    """For values of 0 and 1: each share's exact (Clopper-Pearson) limits, combined as Newcombe does."""
    (a, b), is_b = design.means(values), design.is_b
    sizes = [1 / float((design.weights[side] ** 2).sum()) for side in (~is_b, is_b)]
    shares, correlation = (a, b), 0.0
    if design.is_in_pairs:  # only the pairs that disagree tell of a change
        change = np.bincount(design.strata, np.where(is_b, values, -values))
        shares = lost, won = float((change < 0).mean()), float((change > 0).mean())
        correlation = -sqrt(lost * won / ((1 - lost) * (1 - won))) if lost and won else 0.0
    (a_down, a_up), (b_down, b_up) = (_margins(*each, confidence) for each in zip(shares, sizes, strict=True))
    down, up = (sqrt(x**2 + y**2 - 2 * correlation * x * y) for x, y in ((b_down, a_up), (b_up, a_down)))
    return Interval(a, b, max(b - a - down, -1), min(b - a + up, 1))


def _margins(share: float, runs: float, confidence: float) -> tuple[float, float]:
    hits, misses, tail = share * runs, (1 - share) * runs, (1 - confidence) / 2
    low = stats.beta.ppf(tail, hits, misses + 1) if hits > _ROUNDING else 0
    high = stats.beta.isf(tail, hits + 1, misses) if misses > _ROUNDING else 1
    return share - float(low), float(high) - share


def of_ratios(tops: Numbers, bottoms: Numbers, design: Design, confidence: float = CONFIDENCE) -> Interval:
    """For one sum over another, neither of them 0: Welch's interval for the log of the ratio, by the delta method."""
    if np.ptp(bottoms) == 0:
        return of_means(tops / bottoms, design, confidence)
    (top_a, top_b), (bottom_a, bottom_b), is_b = design.means(tops), design.means(bottoms), design.is_b
    a, b = top_a / bottom_a, top_b / bottom_b
    influence = tops / np.where(is_b, top_b, top_a) - bottoms / np.where(is_b, bottom_b, bottom_a)
    variances = [float(influence[side].var(ddof=1) * (design.weights[side] ** 2).sum()) for side in (~is_b, is_b)]
    freedom = min(int(is_b.sum()), int((~is_b).sum())) - 1
    factor = float(np.exp(stats.t.isf((1 - confidence) / 2, freedom) * sqrt(sum(variances))))
    return Interval(a, b, b / factor - a, b * factor - a)
