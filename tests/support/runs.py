"""Groups of runs, to compare."""

from dataclasses import replace
from datetime import UTC, timedelta

from burnline.queries.across.runs.groups import Group, Result, Run, fetch_group
from burnline.queries.across.runs.selection import selection_named
from sample_traces.simulator.experiment import Version, simulate_version
from tests.support.events import START

V1 = Version()


def v2(**changes):
    return replace(V1, **{"name": "v2", "start": V1.start + timedelta(days=7)} | changes)


def lines(version, runs=20, seed=0):
    return [line for run in simulate_version(version, runs, seed) for line in run.lines]


def group_in(store, name, *filters):
    with store.store.read() as db:
        return fetch_group(db, selection_named(db, name, UTC, frozenset(filters)))


def made_group(name, costs, items=None, **columns):
    """Runs with those costs. Each keyword has a value for each run, and `items` the one item that each did."""
    usual = Run("", "", START, "lead", None, None, None, None, True, True, 1000, None, False, 100, False)
    runs = [
        usual._replace(trace_id=f"{name}-{n}", cost_usd=usd, **{key: values[n] for key, values in columns.items()})
        for n, usd in enumerate(costs)
    ]
    results = [
        Result(run.trace_id, item, item, item, None, "pass", 0) for run, item in zip(runs, items or (), strict=False)
    ]
    return Group(name, runs, results, len(runs))
