"""Findings that would do harm if they fired, or if they named the wrong cause."""

from itertools import accumulate

import pytest

from tests.support.events import OPUS, call, event, idle, line, reply, said, session, tokens, typed


def found(store, rule, records):
    store.load_records(records)
    return store.rows("SELECT severity, message, advice FROM _findings WHERE rule = ? ORDER BY rowid", rule)


def used(at, name, took=0.5, **more):
    use = reply(
        at,
        message=f"msg_{at}",
        stop="tool_use",
        block={"type": "tool_use", "id": f"t{at}", "name": name, "input": {}},
        **more,
    )
    return [use, typed(at + took, content=[{"type": "tool_result", "tool_use_id": f"t{at}", "content": "same"}])]


@pytest.mark.parametrize("tool", ["ExitPlanMode", "AskUserQuestion"])
def test_a_question_put_to_a_person_is_no_stall(store, tool):
    assert found(store, "long_wait", [typed(0), *used(1, tool, took=900)]) == []


def test_a_slow_confirmation_is_never_advised_away(store):
    use = event("agent.tool_use", 1, name="bash", input={}, evaluated_permission="ask")
    (wait,) = found(
        store,
        "long_wait",
        [session(), use, event("user.tool_confirmation", 900, tool_use_id=use["id"], result="allow")],
    )
    assert wait["advice"].startswith("Have someone notified")


@pytest.mark.parametrize(
    ("waits", "between", "is_loop"),
    [
        ((5, 5, 5, 5), None, True),
        ((5, 9, 4, 6), None, True),
        ((5, 10, 20, 40), None, False),
        ((5, 10, 20, 30, 30, 30), None, False),
        ((5, 5, 5, 5), "person", False),
        ((5, 5, 5, 5), "sleep", False),
    ],
)
def test_what_a_person_asked_for_and_polling_are_no_loop(store, waits, between, is_loop):
    records = [typed(0)]
    for at in accumulate(waits, initial=1):
        records += used(at, "Bash") + {"person": [typed(at + 2)], "sleep": used(at + 2, "sleep"), None: []}[between]
    assert bool(found(store, "tool_loop", records)) == is_loop


def attached(at, **attachment):
    return typed(at, attachment=attachment) | {"type": "attachment", "message": None}


@pytest.mark.parametrize(
    ("gap", "between", "more", "cause"),
    [
        (900, [], {}, "after a pause of 14m"),
        (9, used(3, "ToolSearch", usage=tokens(0, 9, 0, 50_000)), {}, "just after tools were loaded"),
        (9, [attached(5, type="deferred_tools_delta")], {}, "just after tools were loaded"),
        (900, [attached(800, type="hook_success", hookName="SessionStart:resume")], {}, "when the session was resumed"),
        (9, [], {"model": OPUS}, "after a change of model"),
        (9, [], {}, "after a gap of only"),
    ],
)
def test_a_rewrite_names_its_cause(store, gap, between, more, cause):
    first = [] if between and between[0]["type"] == "assistant" else [said(3, tokens(0, 9, 0, 50_000))]
    last = said(gap + 1, tokens(0, 9, 0, 50_100), "msg_2", **more)
    (rewrite,) = found(store, "cache_rewrite", [typed(0), *first, *between, typed(gap), last])
    assert f"50,000 tokens {cause}" in rewrite["message"]


@pytest.mark.parametrize("has_recovered", [True, False])
def test_retries_are_called_successful_only_if_they_were(store, has_recovered):
    retry = event("session.error", 2, error={"type": "api", "message": "No", "retry_status": {"type": "retrying"}})
    *_, retries = found(
        store,
        "errors",
        [
            session(),
            *call(1, 9),
            retry,
            *call(9, 9) * has_recovered,
            idle(10, "end_turn" if has_recovered else "retries_exhausted"),
        ],
    )
    assert (retries["severity"], retries["advice"].split(".")[0][:21]) == (
        ("info", "The retries succeeded") if has_recovered else ("warning", "Retrying has not help")
    )


@pytest.mark.parametrize(
    ("reports", "words"),
    [
        (
            ("tone", "links", "title", "order"),
            "T-1 did not pass: it got different objections in every round (tone, links",
        ),
        (("long:900", "long:800", "long:700", "long:600"), "T-1 is stuck: it ran out of rounds (long:600)"),
    ],
)
def test_new_objections_in_every_round_are_the_graders_doing(store, reports, words):
    checks = [
        line("work", "gate", n, item="T-1", round=n, report=each, **{"pass": False}) for n, each in enumerate(reports)
    ]
    (stuck,) = found(store, "gate_stuck", [line("work", "node_start"), *checks, line("work", "node_end", 9)])
    assert stuck["message"].startswith(words)
