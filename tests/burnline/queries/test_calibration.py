"""How often a comparison is right, on simulated runs whose cost and time have a spread of 25%."""

import os
from dataclasses import replace
from random import Random
from statistics import fmean, stdev

import pytest

from burnline.queries.across.runs.comparison import Allowances, Outcome, compare
from sample_traces.simulator.experiment import STEPS, simulate_version
from tests.support.runs import V1, group_in, lines
from tests.support.stores import TestStore

ROUNDS, POOL = int(os.environ.get("FUZZ_ROUNDS", "1")), 400
USUAL = replace(V1, objections={"too_long": 0.1}, tool_failures={"lookup_order": 0.025})


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    """Every version plays the same seeds, so that a pool differs from the usual one only as planted."""

    loaded = {}

    def load(version):
        if repr(version) not in loaded:
            store = TestStore(tmp_path_factory.mktemp("pool"))
            store.load_records(lines(version, POOL))
            loaded[repr(version)] = group_in(store, "version=v1")
        return loaded[repr(version)]

    def trials(number, base=USUAL, **planted):
        before, after, random = load(base), load(replace(base, **planted)), Random(0)
        ids = [run.trace_id for run in before.runs]
        for _ in range(number * ROUNDS):
            random.shuffle(ids)
            yield compare(before.without(set(ids[20:])), after.without(set(ids[:-20])))

    return trials


def share(flags):
    flags = list(flags)
    return sum(flags) / len(flags)


def test_equal_groups_are_called_worse_at_most_one_time_in_twenty(pool):
    assert share(each.outcome(Allowances()) == Outcome.worse for each in pool(400)) <= 0.05


def test_a_rise_in_cost_of_30_percent_is_found_four_times_in_five(pool):
    costs = [float(run.cost_usd) for run in simulate_version(V1, POOL)]
    assert stdev(costs) / fmean(costs) == pytest.approx(0.25, abs=0.005)
    trials = pool(300, V1, tokens=dict.fromkeys(STEPS, 1.3))
    assert share(each.metrics["cost_usd"].verdict == "worse" for each in trials) >= 0.8


@pytest.mark.parametrize(
    ("cause", "planted"),
    [
        (("step", "route"), {"tokens": {"route": 2}}),
        (("step", "draft"), {"time": {"draft": 1.6}}),
        (("model", "claude-opus-5"), {"model": "claude-opus-5"}),
        (("tool", "lookup_order"), {"tool_failures": {"lookup_order": 0.5}}),
        (("objection", "filler_words"), {"objections": {"too_long": 0.1, "filler_words": 0.5}}),
    ],
)
def test_a_planted_cause_is_among_the_first_three_nine_times_in_ten(pool, cause, planted):
    assert share(cause in [each[:2] for each in found.causes[:3]] for found in pool(40, **planted)) >= 0.9
