"""One workflow across its runs, and the regression that a review names."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from statistics import median

import pytest

from burnline.model.period import Period
from burnline.present.across.runs.figures import regression_notice
from burnline.present.across.runs.graph import graph
from burnline.queries.across.review.scope import Scope
from burnline.queries.across.runs import workflows
from burnline.queries.across.runs.groups import fetch_group
from burnline.queries.across.runs.history import history
from burnline.queries.across.runs.regression import regression
from burnline.queries.across.runs.shape import merged_tree
from tests.support.events import line
from tests.support.runs import V1, group_in, lines, v2


def asked(store, function):
    with store.store.read() as db:
        (only,) = workflows.workflows(db)
        return function(db, only.selection)


def past(store):
    return history(asked(store, fetch_group), asked(store, workflows.opening_prompts))


def test_tools_steps_items_and_gates_add_up_over_the_runs(store):
    logged = lines(
        replace(V1, tickets=("T-1", "T-2"), tool_failures={"lookup_order": 0.25}, objections={"too_long": 0.4})
    )
    store.load_records(logged)
    lookups = [each for each in logged if each.get("tool") == "lookup_order"]
    times, failed = sorted(each["ms"] for each in lookups), [each for each in lookups if "error" in each]
    tool = asked(store, workflows.steps_and_tools)[0]
    assert tool[:6] == ("tool", "lookup_order", 40, len(failed), median(times), times[37])
    assert (tool.error, tool.errors, tool.trace_id in {each["run_id"] for each in failed}) == (
        "TimeoutError",
        len(failed),
        True,
    )

    checks = [each for each in logged if each["event"] == "gate"]
    first_time = {
        name: sum(c["pass"] and c["round"] == 0 for c in checks if c["item"] == name) for name in ("T-1", "T-2")
    }
    assert {each.name: each.first_time for each in asked(store, workflows.item_records)} == first_time
    drawn, sent_back = graph(asked(store, merged_tree)), sum(not each["pass"] for each in checks)
    assert [box["name"] for box in sorted(drawn["boxes"], key=lambda box: box["y"])] == [
        "A run",
        "route",
        "research",
        "draft",
        "review",
    ]
    assert [each["title"] for each in drawn["loops"]] == [f"The gate failed {sent_back} of its {len(checks)} checks"]
    assert past(store).objections["too_long"].sum() == sent_back
    routed = [
        each["usage"]["input_tokens"] for each in logged if (each.get("node"), each.get("item")) == ("route", "T-1")
    ]
    assert past(store).figures["opening_tokens"].tolist() == routed


def test_steps_that_ran_at_once_stand_side_by_side_and_a_failure_shows_with_its_error(store):
    times = {"plan": (0, 1), "left": (1, 5), "right": (2, 4), "join": (5, 6)}
    store.load_records(
        line(
            step,
            kind,
            at,
            f"run-{n}",
            workflow="w",
            **{"error": "disk full"} if (n, step, at) == (0, "right", 4) else {},
        )
        for n in range(4)
        for at, step, kind in sorted(
            (at, step, kind)
            for step, ends in times.items()
            for at, kind in zip(ends, ("node_start", "node_end"), strict=True)
        )
    )
    stages = asked(store, merged_tree).stages()
    assert [[(each.name, each.failures) for each in stage] for stage in stages] == [
        [("plan", 0)],
        [("left", 0), ("right", 1)],
        [("join", 0)],
    ]
    step = asked(store, workflows.steps_and_tools)[0]
    assert (step.name, step.calls, step.failures, step.error, step.trace_id) == ("right", 4, 1, "disk full", "run-0")


def test_each_change_is_marked_once_and_its_groups_are_the_runs_on_either_side(store):
    week = timedelta(days=7)
    stretches = [
        replace(V1, labels={"git_sha": "aaa"}),
        v2(labels={"git_sha": "aaa"}),
        v2(start=V1.start + 2 * week, model="claude-haiku-4-5", labels={"git_sha": "bbb"}),
        v2(start=V1.start + 3 * week, model="claude-haiku-4-5", time={"draft": 9}),
    ]
    store.load_records([each for seed, version in enumerate(stretches) for each in lines(version, 20, seed)])
    changes = past(store).changes
    assert [(each.at, each.kind, each.figure or each.after) for each in changes] == [
        (20, "version", "v2"), (40, "model", "claude-haiku-4-5"), (40, "commit", "bbb"), (60, "shift", "duration_ms"),
    ]  # fmt: skip
    assert [[len(group_in(store, name).runs) for name in each.groups] for each in changes] == [
        [20, 60],
        [40, 40],
        [40, 40],
        [20, 20],
    ]


@pytest.mark.parametrize(
    ("later", "groups"),
    [
        (v2(tokens={"research": 4}), ("version=v1", "version=v2")),
        (v2(name="v1", start=datetime(2026, 12, 2, tzinfo=UTC), tokens={"research": 4}), ("2026-11", "2026-12")),
        (v2(), None),
        (v2(tokens={"research": 0.2}), None),
    ],
)
def test_a_review_names_a_regression_only_where_there_is_one(store, later, groups):
    store.load_records(lines(V1) + lines(later, seed=1))

    def found(month):
        with store.store.read() as db:
            return regression(db, Scope(Period.around(date(2026, month, 1), "month"), UTC, datetime(2027, 3, 1)))

    worse = found(later.start.month)
    assert (worse and worse.groups, found(10)) == (groups, None)
    assert not worse or regression_notice(worse)[0].startswith(
        f"support-desk got worse from {groups[0]} to {groups[1]} (20 and 20 runs): cost per run rose"
    )


def test_a_workflow_with_no_name_is_still_one_after_it_drops_a_step(store):
    shorter = [each for each in lines(v2(tokens={"draft": 9})) if each.get("node") != "research"]
    store.load_records(each | {"workflow": None, "version": None} for each in lines(V1) + shorter)
    assert [(each.at, each.kind, each.after) for each in past(store).changes] == [
        (20, "steps", "route → draft → review")
    ]
    assert len(group_in(store, "workflow=route → draft → review").runs) == 20
