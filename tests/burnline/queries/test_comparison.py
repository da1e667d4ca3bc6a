"""Which runs count in a comparison, how they are paired, and when there is no verdict."""

from random import Random

import pytest

from burnline.errors import BurnlineError
from burnline.present.across.runs.comparison import lead, notes
from burnline.queries.across.runs.comparison import Allowances, Outcome, compare
from tests.support.events import line
from tests.support.runs import V1, group_in, lines, made_group, v2

STEADY = [1 + n / 100 for n in range(20)]
NONE = Allowances()


def verdicts(found):
    return [each.verdict for each in found.headline]


def test_pairing_by_item_finds_a_rise_that_the_spread_between_items_would_hide():
    random, items = Random(0), [f"T-{n}" for n in range(20)]
    costs = [random.lognormvariate(0, 1) for _ in items]
    later = [usd * random.uniform(1.25, 1.35) for usd in costs]
    assert compare(made_group("a", costs), made_group("b", later)).spent.verdict == "no_clear_change"
    paired = compare(made_group("a", costs, items), made_group("b", later, items))
    assert (paired.spent.paired_by, paired.mix) == ("item", [])
    assert [paired.outcome(Allowances(cost=allowed)) for allowed in (20, 30)] == [Outcome.worse, Outcome.passed]
    tagged = compare(made_group("a", costs, item=items), made_group("b", later, item=items))
    assert tagged.spent == paired.spent


def test_more_of_the_hard_work_is_no_regression_and_is_said():
    def group(name, hard):
        items = ["hard"] * hard + ["easy"] * (20 - hard)
        return made_group(
            name, [usd * (10 if item == "hard" else 1) for usd, item in zip([1, 1.1] * 10, items, strict=True)], items
        )

    found = compare(group("a", 4), group("b", 16))
    assert (found.spent.verdict, found.spent.a.mean) == ("no_clear_change", pytest.approx(found.spent.b.mean))
    assert "The mix of work differs: the item hard is 20% of A's items and 80% of B's." in notes(found)


def test_runs_that_failed_before_their_items_still_count_in_the_pass_rate():
    items = [f"T-{n}" for n in range(40)]
    failed = made_group("b", STEADY * 2, items[:32], is_completed=[True] * 32 + [False] * 8)
    rate = compare(made_group("a", STEADY * 2, items), failed).metrics["pass_rate"]
    assert (rate.b.mean, rate.b.runs, rate.verdict) == (pytest.approx(0.8), 40, "worse")


@pytest.mark.parametrize(
    "mark", [{"has_ended": [True] * 20 + [False] * 2}, {"is_lower_bound": [False] * 20 + [True] * 2}]
)
def test_a_run_that_is_not_whole_is_left_out_and_can_only_take_a_verdict_away(mark):
    found = compare(made_group("a", STEADY), made_group("b", [*STEADY, 0.01, 0.01], **mark))
    assert (found.spent.b.mean, found.spent.b.runs, found.outcome(NONE)) == (pytest.approx(1.095), 20, Outcome.passed)
    assert any(note.startswith("Left out of B") and "2 runs" in note for note in notes(found))
    runaways = compare(made_group("a", STEADY), made_group("b", [*(usd / 2 for usd in STEADY), 90, 90], **mark))
    assert (runaways.metrics["cost_usd"].verdict, runaways.metrics["cost_usd"].doubt) == ("unknown", "overturned")


def test_a_version_that_crashes_in_many_runs_does_not_pass():
    found = compare(made_group("a", STEADY), made_group("b", STEADY, has_ended=[True, True, False] * 7))
    assert (found.metrics["pass_rate"].doubt, found.outcome(NONE)) == ("uneven", Outcome.undecided)


def test_a_group_needs_five_runs_and_the_same_figures_are_no_change():
    assert compare(made_group("a", STEADY), made_group("b", [9] * 4)).outcome(NONE) == Outcome.undecided
    assert compare(made_group("a", STEADY[:5]), made_group("b", [9] * 5)).outcome(NONE) == Outcome.worse
    same = compare(made_group("a", [0.1] * 7), made_group("b", [0.1] * 11))
    assert (verdicts(same), same.spent.low, same.spent.high, same.causes) == (["no_clear_change"] * 4, 0, 0, [])


def test_with_no_clear_change_it_says_what_could_have_been_missed():
    found = compare(made_group("a", STEADY), made_group("b", STEADY))
    # Student's t gives 3.9% for these, and the exact limit for 20 passes of 20 is 0.015 ** (1 / 20), or 81%.
    assert notes(found) == [
        "These runs could have missed a rise of 4% in cost per run, a rise of 4% in cost per accepted result "
        "and a drop of 19 points in pass rate."
    ]


def test_cheaper_runs_that_pass_less_cost_more_for_each_result():
    passes = [n % 4 == 0 for n in range(40)]
    found = compare(made_group("a", [1] * 40), made_group("b", [0.5] * 40, is_completed=passes))
    assert (found.per_accepted.a.mean, found.per_accepted.b.mean) == pytest.approx((1, 2))
    assert verdicts(found) == ["better", "worse", "no_clear_change", "worse"]
    nothing = compare(made_group("a", [1] * 40), made_group("b", [0.5] * 40, is_completed=[False] * 40))
    assert "cost per accepted result is unknown" in lead(nothing)


def test_unpriced_runs_are_compared_by_tokens_unless_the_models_differ(store):
    logged = [
        lines(v2(name="a")),
        lines(v2(name="b")),
        lines(v2(name="c", tokens={"research": 4})),
        lines(v2(name="d")),
    ]
    models = ("in-house", "in-house", "in-house", "other")
    store.load_records(each | {"model": model} for own, model in zip(logged, models, strict=True) for each in own)
    a, *others = (group_in(store, f"version={name}") for name in "abcd")
    found = [compare(a, each) for each in others]
    assert {(each.spent.key, each.metrics["cost_usd"].verdict) for each in found} == {("total_tokens", "unknown")}
    assert [each.outcome(NONE) for each in found] == [Outcome.passed, Outcome.worse, Outcome.undecided]
    assert found[1].causes[0][:2] == ("step", "research")


def test_a_group_is_tags_a_period_a_stretch_of_time_or_a_trace(store):
    store.load_records(lines(V1, 6) + lines(v2(labels={"tags": {"team": "a,b"}}), 7))

    def runs(name, *filters):
        return len(group_in(store, name, *filters).runs)

    assert [runs(name) for name in ("version=v1", " version = v2 ", "version=v1,version=v2", "team=a,b")] == [
        6,
        7,
        13,
        7,
    ]
    assert [runs(name) for name in ("2026-11", "2026-W46", "2026-W45,version=v2", "model=claude-sonnet-4-6")] == [
        13,
        7,
        0,
        13,
    ]
    assert [
        runs("2026-11-02T10:00Z..2026-11-02T12:00Z"),
        runs("synthetic-v1-0-3"),
        runs("2026-11", ("version", "v1")),
    ] == [3, 1, 6]
    rest = compare(group_in(store, "2026-11"), group_in(store, "version=v2"))
    assert (len(rest.a.runs), len(rest.b.runs), rest.in_both) == (6, 7, 7)
    assert "Did you mean version=v1?" in notes(compare(group_in(store, "version=v11"), rest.b))[0]
    with pytest.raises(BurnlineError, match="are the same runs"):
        compare(rest.b, group_in(store, "2026-W46"))
    with pytest.raises(BurnlineError, match="A group is KEY=VALUE"):
        group_in(store, "version=")


def test_a_run_that_stopped_early_counts_for_its_workflow(store):
    steps = [("whole", "plan"), ("whole", "act"), ("early", "plan"), ("other", "planning")]
    store.load_records([line(step, kind, 1, run) for run, step in steps for kind in ("node_start", "node_end")])
    assert {run.trace_id for run in group_in(store, "workflow=plan → act").runs} == {"whole", "early"}


def test_objections_that_differ_in_a_number_are_one_cause_with_a_run_that_shows_it(store):
    def run(name, number, report):
        checks = [{"pass": False, "report": report}] * bool(report) + [{"pass": True}]
        return [
            line("review", "gate", n, f"{name}{number}", version=name, item=f"{name}{number}", round=n, **each)
            for n, each in enumerate(checks)
        ]

    store.load_records(
        [each for n in range(12) for each in run("a", n, None) + run("b", n, n > 3 and f"too_long:4{n} chars")]
    )
    (cause,) = (
        each
        for each in compare(group_in(store, "version=a"), group_in(store, "version=b")).causes
        if each.kind == "objection"
    )
    assert (cause.name, cause.moves[0][:3]) == ("too_long:N chars", ("raised", 0, pytest.approx(8 / 12)))
    assert int(cause.in_b.trace_id[1:]) > 3


def test_runs_that_die_between_two_steps_are_no_saving(store):
    cut = [each for each in lines(v2()) if each.get("node") in (None, "route") and each["event"] != "run_end"]
    unlogged = [each for each in lines(v2(name="v3")) if each["event"] != "run_end"]
    store.load_records(lines(V1) + cut + unlogged)
    crashed, whole = (
        compare(group_in(store, "version=v1"), group_in(store, f"version={name}")) for name in ("v2", "v3")
    )
    assert (crashed.outcome(NONE), verdicts(crashed), whole.outcome(NONE)) == (
        Outcome.undecided,
        ["unknown"] * 4,
        Outcome.passed,
    )


def test_pairing_does_not_drop_the_runs_that_went_wrong():
    items = [f"T-{n}" for n in range(20)]
    found = compare(
        made_group("a", STEADY, items), made_group("b", [*STEADY[:16], 40, 40, 40, 40], [*items[:16], *"wxyz"])
    )
    assert (found.spent.paired_by, found.spent.b.mean) == (None, pytest.approx((sum(STEADY[:16]) + 160) / 20))
    assert "A few large runs weigh on the mean cost per run. The median went from $1.10 to $1.10." in notes(found)


def test_an_unknown_time_is_no_cause(store):
    store.load_records(
        lines(V1) + [{key: value for key, value in each.items() if key not in ("ts", "ms")} for each in lines(v2())]
    )
    found = compare(group_in(store, "version=v1"), group_in(store, "version=v2"))
    assert [move for cause in found.causes for move in cause.moves if move.figure == "duration_ms"] == []
