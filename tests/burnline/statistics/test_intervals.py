"""The intervals, against SciPy's own tests and against published examples."""

import numpy as np
import pytest
from scipy import stats

from burnline.statistics import intervals
from burnline.statistics.design import Design
from burnline.statistics.shifts import shifts

TAIL = (1 - intervals.CONFIDENCE) / 2


def design(a, b, work=None):
    return Design(np.arange(a + b) >= a, work)


@pytest.mark.parametrize("kind", ["independent", "samples"])
def test_a_rise_just_large_enough_to_be_ruled_out_has_the_tails_p_value(kind):
    random = np.random.default_rng(3)
    a = random.lognormal(0, 0.5, 9)
    b = a * random.lognormal(1.5, 0.4, 9)
    found = intervals.of_means(np.r_[a, b], design(9, 9, [*range(9)] * 2 if kind == "samples" else None))
    exact = stats.permutation_test(
        (b / (1 + found.low / found.a), a),
        lambda x, y, axis: x.mean(axis) - y.mean(axis),
        permutation_type=kind,
        alternative="greater",
        n_resamples=np.inf,
    )
    assert (found.a, found.b) == pytest.approx((a.mean(), b.mean()))
    assert (found.low > 0, exact.pvalue) == (True, pytest.approx(TAIL, abs=0.005))


@pytest.mark.parametrize(("a", "b"), [(5, 200), (200, 5), (20, 20)])
def test_skewed_equal_groups_of_any_sizes_are_seldom_called_different(a, b):
    random, runs = np.random.default_rng(0), design(a, b)
    found = [intervals.of_means(random.lognormal(0, 1.5, a + b), runs) for _ in range(600)]
    assert max(np.mean([each.low > 0 for each in found]), np.mean([each.high < 0 for each in found])) < 2 * TAIL


@pytest.mark.parametrize("factor", [0.4, 1.3, 3])
def test_the_interval_holds_the_true_difference(factor):
    random, runs = np.random.default_rng(0), design(20, 20)
    found = [intervals.of_means(random.gamma(16, 1 / 16, 40) * np.repeat([1, factor], 20), runs) for _ in range(400)]
    assert np.mean([each.low <= factor - 1 <= each.high for each in found]) > 0.95


def test_one_huge_run_neither_makes_a_change_nor_hides_one():
    usual = np.random.default_rng(0).lognormal(0, 0.1, 40) * np.r_[np.ones(39), 1000]
    assert intervals.of_means(usual, design(20, 20)).low < 0
    assert intervals.of_means(usual * np.repeat([1, 2], 20), design(20, 20)).low > 0


def test_shares_combine_each_groups_exact_limits():
    found = intervals.of_shares(np.r_[np.ones(27), np.zeros(13)], design(20, 20))
    a, b = (stats.binomtest(k, 20).proportion_ci(intervals.CONFIDENCE) for k in (20, 7))
    assert found == pytest.approx((1, 0.35, b.low - 1, -0.65 + np.hypot(1 - a.low, b.high - 0.35)))


def test_pairs_show_a_drop_in_passes_that_the_totals_do_not():
    passes = np.r_[np.ones(20), np.zeros(20), np.ones(12), np.zeros(28)]
    assert intervals.of_shares(passes, design(40, 40)).high > 0
    assert intervals.of_shares(passes, design(40, 40, [*range(40)] * 2)).high < 0


def test_a_shift_is_placed_where_it_was_planted_and_noise_has_none():
    random = np.random.default_rng(0)
    assert shifts(random.lognormal(0, 0.1, 90) * np.repeat([1, 2, 4], 30)) == [30, 60]
    assert sum(bool(shifts(random.lognormal(0, 1, 60))) for _ in range(300)) <= 6
