"""What the review says where spend is unpriced, missing or matches nothing. Sonnet 4.6 is $3 in."""

import pytest

from burnline.model.levers import Levers
from burnline.present.across.review.plans import plan_table
from burnline.present.across.review.spend import breakdown
from burnline.present.across.review.tabs import Place
from burnline.present.across.review.trials import trial_caveats
from burnline.queries.across.review import caps, spend
from ingest.derive import pipeline
from tests.support.events import MILLION, SONNET, call, line, session
from tests.support.review import asked, first_page, reviewed, run, scope_of, tried

PLAN = '[[plan]]\nperiod = "month"\nusd = 20\n'


def test_unpriced_spend_is_never_compared_as_nothing(store):
    store.load_records(run("2026-10-05", MILLION) + run("2026-11-05", MILLION, model="in-house"))
    store.store.settings_path.write_text('[[plan]]\nperiod = "month"\nusd = 50\n')
    scope = scope_of("2026-11")
    page = first_page(reviewed(store, scope))
    assert [fact.value for fact in page.headline] == ["unpriced", "unknown", "unknown"]
    assert page.why.startswith("The change is not known")

    store.load_records(run("2026-11-06", 2 * MILLION))
    whole, by_agent = reviewed(store, scope, lambda db: spend.groups(db, scope, "agent"))
    page = first_page(whole)
    assert [fact.value for fact in page.headline] == ["at least $6.00", "at least 12%", "+100%"]
    assert page.headline[2].detail.endswith("priced spend only")
    assert page.why.startswith("Priced spend rose by $3.00")
    (row,) = breakdown(by_agent, "agent", Place(scope)).rows
    assert (row["change"], row["only"]) == (3, "priced spend only")
    steps = reviewed(store, scope_of("2026-12")).waterfall
    assert (steps.before, steps.was_short) == (6, True)


def test_what_would_read_as_no_spend_gets_a_warning(burnline, store, tmp_path):
    store.load_records(run("2026-11-05", MILLION, model="in-house"), tags={"team": "search"})
    store.store.settings_path.write_text('[[plan]]\nperiod = "month"\nteam = "serach"\nusd = 5\n')
    checked = burnline("check", "--period", "2026-11")
    assert (checked.returncode, "Did you mean team=search?" in checked.stdout) == (2, True)
    command = ("report", "--period", "2026-11", "-o", tmp_path / "spend.csv", "--filter")
    assert "No trace in the store has taem=search" in burnline(*command, "taem=search").stderr
    warning, _ = burnline(*command, "team=search").stderr.splitlines()
    assert "leave out 1 call with no price" in warning


def test_a_mistyped_store_never_reads_as_no_spend(burnline, store, tmp_path):
    checked = burnline("check", "--period", "2026-11")
    assert (checked.returncode, store.path.exists()) == (3, False)
    assert f"There is no store at {store.path}" in checked.stdout
    assert "There was no store at" in burnline("report", "--period", "2026-11", "-o", tmp_path / "spend.csv").stderr


def test_caps_own_up_to_the_runs_that_they_cannot_count(store):
    unpriced = run("2026-11-06", 9 * MILLION, model="in-house") + run("2026-11-07", 7, model="in-house", name="lab")
    store.load_records(run("2026-11-05", 2 * MILLION) + unpriced)
    scope = scope_of("2026-11")
    capped, costs = tried(store, Levers(cap=4), owner="lead"), asked(store, caps.run_costs, scope)
    assert [each[:8] for each in costs] == [
        ("lead", 2, 1, 6, 6, 6, False, True),
        ("lab", 1, 1, None, None, None, False, True),
    ]
    assert "Only the known part is replayed of 1 run whose cost is not fully known" in trial_caveats(capped)


@pytest.mark.parametrize("millions", [2, 0])
def test_a_trace_that_falls_short_makes_its_period_fall_short(store, millions):
    spent = {"model": SONNET, "input_tokens": millions * MILLION, "output_tokens": 0}
    crashed = [line("work", "node_start"), line("work", "worker_done", 1, ticket="a", **spent)]
    store.load_records(crashed + run("2026-11-05", MILLION) + run("2026-10-05", MILLION))
    store.store.settings_path.write_text(PLAN + PLAN + 'agent = "lead"\n')
    scope = scope_of("2026-11")
    whole, (groups, runs) = reviewed(
        store, scope, lambda db: (spend.groups(db, scope, "agent"), spend.costliest_runs(db, scope, 0, 9))
    )
    assert whole.burn.list_usd == 3 + 3 * millions
    assert [(each.cause, each.traces) for each in whole.burn.shortfalls] == [("unended_step", 1)]
    assert [(each.status, each.is_short) for each in whole.plans] == [("undecided", True), ("within_plan", False)]
    expected = {(3, False), (3 * millions, True)}
    assert {(now.usd, now.is_short) for now, _ in groups} == expected
    assert {(each.usd, each.is_lower_bound) for each in runs} == expected
    assert reviewed(store, scope_of("2026-10")).burn.status == "within_plan"
    store.store.settings_path.write_text(PLAN.replace("20", "2"))
    assert reviewed(store, scope).burn.status == "exceeded"


def test_a_trace_that_cannot_be_worked_out_leaves_every_plan_undecided(burnline, store, monkeypatch):
    store.load_records(run("2026-11-05", MILLION))
    store.store.settings_path.write_text(PLAN + 'agent = "lead"\n')
    monkeypatch.setattr(pipeline, "arrange", lambda *_: 1 / 0)
    store.load_records(run("2026-03-05", MILLION, name="broken"))
    whole = reviewed(store, scope_of("2026-11"))
    assert (whole.burn.list_usd, [gap.code for gap in whole.burn.gaps]) == (3, ["unreadable"])
    for period in ("2026-11", "2026-W45"):  # with a plan, and with none
        checked = burnline("check", "--period", period)
        assert (checked.returncode, "sesn_broken_2026-03-05" in checked.stdout) == (2, True)


def test_spend_with_no_time_leaves_its_plans_undecided(store):
    undated = [{key: value for key, value in each.items() if key != "processed_at"} for each in call(1, 4 * MILLION)]
    store.load_records([session(updated_at=None), *undated], tags={"team": "ads"})
    store.load_records(run("2026-11-05", MILLION), tags={"team": "search"})
    store.store.settings_path.write_text(PLAN + PLAN + 'team = "search"\n')
    whole = reviewed(store, scope_of("2026-11"))
    assert [each.status for each in whole.plans] == ["undecided", "within_plan"]
    assert "$12.00 in 1 trace (sesn_01) has no time" in first_page(whole).certainty[-1].detail


def test_a_plan_is_undecided_if_no_one_trace_fits_all_of_it(store):
    store.load_records(run("2026-11-05", MILLION), tags={"team": "ads"})
    store.load_records(run("2026-10-05", MILLION, name="other"), tags={"team": "search"})
    store.store.settings_path.write_text(f'{PLAN}team = "search"\n{PLAN}team = "search"\nagent = "lead"\n')
    plans = plan_table(reviewed(store, scope_of("2026-11")).plans, Place(scope_of("2026-11")))
    assert [(row["status"], row["note"]) for row in plans.rows] == [
        ("within_plan", ""),
        ("undecided", "No trace in the store has agent=lead and team=search."),
    ]
