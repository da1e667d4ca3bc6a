"""Replays against simulators that really run both ways."""

from dataclasses import replace
from decimal import Decimal

import pytest

from burnline.model.levers import Levers, levers_named
from sample_traces.simulator import Advisor, Fault, Outcome, SessionPlan, simulate_session
from sample_traces.simulator.prompt_cache import Setup, play
from tests.support.events import MILLION, call, idle, session
from tests.support.review import scope_of, tried

USUAL, HOUR, BUSY = Setup(), Setup(lifetime=3600), Setup(pauses=(3, 10))
SEEDS = range(4)
CHANGES = {
    "to an hour": (USUAL, Levers(cache="1h"), {"lifetime": 3600}),
    "to an hour, with no pauses": (BUSY, Levers(cache="1h"), {"lifetime": 3600}),
    "to an hour, with a prefix that changes": (replace(USUAL, has_clock=True), Levers(cache="1h"), {"lifetime": 3600}),
    "the main thread to an hour": (USUAL, Levers(cache="1h_main"), {"lifetime": 3600, "workers_lifetime": 300}),
    "to five minutes": (HOUR, Levers(cache="5m"), {"lifetime": 300}),
    "on": (replace(USUAL, lifetime=None), Levers(cache_on=True), {"lifetime": 300}),
    "on, below the least size": (
        Setup("claude-haiku-4-5", None, opening=600, turns=3),
        Levers(cache_on=True),
        {"lifetime": 300},
    ),
    "on, for an hour": (replace(USUAL, lifetime=None), Levers("1h", cache_on=True), {"lifetime": 3600}),
    "a stable prefix": (replace(USUAL, has_clock=True), Levers(stable_prefix=True), {"has_clock": False}),
    "warmed": (replace(BUSY, turns=2), Levers(warm_cache=True), {"is_warmed": True}),
    "a smaller opening": (USUAL, Levers(opening_cut=25), {"opening": 18_000}),
    "compacted": (BUSY, Levers(compact_at=60_000), {"compact_above": 60_000}),
    "compacted, with pauses": (USUAL, Levers(compact_at=60_000), {"compact_above": 60_000}),
    "compacted below a dearer tier": (
        replace(BUSY, model="claude-haiku-5-5"),
        Levers(compact_at=90_000),
        {"compact_above": 90_000},
    ),
    "limited": (USUAL, Levers(tool="read", tool_tokens=3000), {"read_limit": 3000}),
    "another model": (USUAL, Levers(agent_on="claude-haiku-5-5"), {"model": "claude-haiku-5-5"}),
    "together": (
        USUAL,
        Levers("1h", opening_cut=25, compact_at=60_000, tool="read", tool_tokens=3000, agent_on="claude-haiku-4-5"),
        {"lifetime": 3600, "opening": 18_000, "compact_above": 60_000, "read_limit": 3000, "model": "claude-haiku-4-5"},
    ),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_replay_costs_what_running_it_again_does(store, name):
    setup, levers, changes = CHANGES[name]
    store.load_records(line for seed in SEEDS for line in play(setup, seed).lines)
    before, after = (sum(play(each, seed).usd for seed in SEEDS) for each in (setup, replace(setup, **changes)))
    found = tried(store, levers)
    assert (found.recorded_usd, tried(store, Levers()).usd) == (round(before, 8), 0)
    assert before != after and found.usd == pytest.approx(before - after, rel=Decimal("0.02"))


def test_each_stored_saving_is_the_replay_of_its_lever(store, reference):
    store.load_records(line for seed in SEEDS for line in play(USUAL, seed).lines)
    store.load(reference / "traces")
    dated = "SELECT trace_id FROM traces WHERE started_at IS NOT NULL"
    stored = store.rows(f"SELECT lever, sum(usd) AS usd FROM savings WHERE trace_id IN ({dated}) GROUP BY 1")
    assert {"cache_5m", "cache_1h", "tool_limit:read"} <= {row["lever"] for row in stored}
    for row in stored:
        replayed = tried(store, levers_named(row["lever"]), scope_of("2020-01-01..2029-01-01"))
        assert replayed.usd == pytest.approx(row["usd"], abs=Decimal("1e-6")), row


@pytest.mark.parametrize(
    ("plan", "levers", "changes"),
    [
        (SessionPlan(faults=frozenset({Fault.SLOW_CONFIRMATION})), Levers(cache="1h"), {"cache_1h": True}),
        (
            SessionPlan(faults=frozenset({Fault.SLOW_CONFIRMATION}), cache_1h=True),
            Levers(cache="5m"),
            {"cache_1h": False},
        ),
        (
            SessionPlan(advisor=Advisor("claude-fable-5-1")),
            Levers(advisor_on="claude-opus-5"),
            {"advisor": Advisor("claude-opus-5")},
        ),
        (SessionPlan(calls=70, scale=3), Levers(cap=4), {"caps_cents": (400,)}),
        (
            SessionPlan(outcome=Outcome(("needs_revision",) * 3 + ("satisfied",))),
            Levers(rewrites=1),
            {"outcome": Outcome(("needs_revision", "satisfied"))},
        ),
    ],
)
def test_so_does_one_of_a_simulated_session(store, plan, levers, changes):
    before, after = simulate_session(plan, 1), simulate_session(replace(plan, **changes), 1)
    store.load_records(before.recording())
    found = tried(store, levers)
    assert found.recorded_usd - found.usd == pytest.approx(after.truth.cost_usd, rel=Decimal("0.02"))
    assert (found.lost_passes, found.stopped) == (levers.rewrites is not None, levers.cap is not None)


def test_a_saving_is_net_of_the_runs_that_it_makes_costlier(store):
    """Sonnet 4.6 is $3.75 to write for five minutes, $6 for an hour, and $0.30 to read."""
    paused = [session(id="sesn_paused"), *call(1, written=MILLION), *call(900, written=MILLION), idle(901)]
    store.load_records(paused)
    store.load_records([session(id="sesn_busy"), *call(2, written=MILLION), *call(9, read=MILLION), idle(10)])
    assert store.rows("SELECT usd, is_estimate FROM savings WHERE lever = 'cache_1h' ORDER BY trace_id") == [
        {"usd": Decimal("-2.25"), "is_estimate": False},
        {"usd": Decimal("1.2"), "is_estimate": False},
    ]
    found = tried(store, Levers(cache="1h"))
    assert (found.usd, found.cheaper, found.costlier) == (Decimal("-1.05"), 1, 1)
