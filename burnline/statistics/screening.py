"""Which of many figures differ between two groups by more than chance."""

from collections import Counter
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import stats

from burnline.statistics.design import Design, Flags, Numbers
from burnline.statistics.intervals import CONFIDENCE

Key = TypeVar("Key")
_FALSE_DISCOVERIES = 0.05
_LEAST_MIX_CHANGE = 0.2


class Screened(NamedTuple):
    """One value for each figure."""

    a: Numbers
    b: Numbers
    p: Numbers  # NaN where there was nothing to test


def screen(table: Numbers, design: Design) -> Screened:
    """`table` has a row for each run and a column for each figure, with NaN where a figure does not apply to a run.

    It is Welch's test on logs, so that one huge run does not hide a change in all the others.
    """
    is_known, sides = ~np.isnan(table), np.array([~design.is_b, design.is_b], float)
    values, known = np.where(is_known, table, 0), is_known.astype(float)
    with np.errstate(divide="ignore", invalid="ignore"):
        a, b = (sides * design.weights) @ values / ((sides * design.weights) @ known)
        logs, inflation = np.log1p(np.nan_to_num(values / (a + b))), np.ones(len(a))
        if design.size > 1:  # each run is set against those that did the same work
            totals, runs = np.zeros((2, design.size, len(a)))
            np.add.at(totals, design.strata, logs)
            np.add.at(runs, design.strata, known)
            logs = np.where(is_known, logs - (totals / runs)[design.strata], 0)
            inflation = (known.sum(0) - 1) / (known.sum(0) - (runs > 0).sum(0))
        counts = sides @ known
        means = sides @ logs / counts
        variances = (sides @ logs**2 - counts * means**2) / (counts - 1) * inflation
        spreads = np.sqrt(np.maximum(variances, 1e-12))
        p = stats.ttest_ind_from_stats(means[0], spreads[0], counts[0], means[1], spreads[1], counts[1], False).pvalue
    varies = np.fmax.reduce(table, 0) > np.fmin.reduce(table, 0)
    return Screened(a, b, np.where(varies & (counts.min(0) >= 3), p, np.nan))


def discoveries(p: Numbers) -> Flags:
    """By Benjamini and Hochberg's procedure, over all the tests that were made."""
    found, tested = np.zeros(len(p), bool), ~np.isnan(p)
    found[tested] = stats.false_discovery_control(p[tested]) <= _FALSE_DISCOVERIES
    return found


def moved_share(a: Counter[Key], b: Counter[Key]) -> tuple[Key, float, float] | None:
    """If two mixes clearly differ: the key whose share moved most, and its share of each."""
    if not (a and b):
        return None
    keys = list(a | b)
    counts = np.array([[side[key] for key in keys] for side in (a, b)])
    shares = counts / counts.sum(1, keepdims=True)
    moves = np.abs(shares[1] - shares[0])
    if moves.sum() / 2 < _LEAST_MIX_CHANGE or stats.chi2_contingency(counts).pvalue > 1 - CONFIDENCE:
        return None
    most = int(moves.argmax())
    return keys[most], float(shares[0, most]), float(shares[1, most])
