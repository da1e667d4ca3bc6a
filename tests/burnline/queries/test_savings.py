"""A review's actions. Sonnet 4.6 is $3 in, $3.75 to write for five minutes, $6 for an hour, and $0.30 to read."""

from decimal import Decimal

from burnline.export.review import html_review
from tests.support.events import MILLION, SONNET, call, idle, line, said, session, tokens
from tests.support.review import asked, first_page, reviewed, run, scope_of, seconds

GOOD = [record for day in range(1, 6) for record in run(f"2026-11-0{day}T06:00", MILLION)]  # so a cap of $3.75


def actions(store, records):
    store.load_records(records)
    return first_page(reviewed(store, scope_of("2026-11"))).actions


def transcript(name, lifetime, *gaps):
    """One prompt of 90,000 tokens, sent again after each gap."""

    def usage(read, written):
        split = {f"ephemeral_{each}_input_tokens": written * (each == lifetime) for each in ("5m", "1h")}
        return tokens(0, 1, read, written) | {"cache_creation": split}

    calls = [(0, usage(0, 90_000))]
    for gap in gaps:
        is_kept = gap < {"5m": 300, "1h": 3600}[lifetime]
        calls.append((calls[-1][0] + gap, usage(90_000 * is_kept, 90_000 * (not is_kept))))
    return [said(at, used, f"msg_{name}_{at}", sessionId=name) for at, used in calls]


def test_the_hour_cache_is_not_advised_where_its_writes_cost_more_than_it_saves(store):
    paused = [each for n in range(10) for each in transcript(f"paused-{n}", "5m", 900)]
    busy = [each for n in range(10) for each in transcript(f"busy-{n}", "5m", 9)]
    assert [each.title for each in actions(store, paused + busy)] == ["Cut the opening prompt by 25%"]
    assert store.value("SELECT sum(usd) FROM findings WHERE rule = 'cache_rewrite'") == Decimal("3.105")


def test_hour_long_writes_that_no_pause_needed_lead_to_the_setting_and_its_check(store):
    (found, _) = sorted(
        actions(store, [each for n in range(10) for each in transcript(f"s{n}", "1h", 9, 200)]),
        key=lambda each: each.is_estimate,
    )
    assert (found.title, found.usd, found.is_estimate) == ("Use the 5-minute cache", Decimal("2.025"), False)
    assert '"promptCacheTtl"' in found.setting
    assert [(link.page, link.params.get("cache"), link.params.get("a")) for _, link in found.links] == [
        ("review", "5m", None),
        ("comparison", None, "2026-11"),
    ]


def test_a_lever_is_an_action_only_where_there_is_a_setting_and_a_dollar_in_it(store):
    at = seconds("2026-11-10T06:00")
    paused = [each for n in range(9) for each in call(at + 900 * n, written=90_000)]
    assert actions(store, [session(seconds=at), *paused, idle(at + 9000)]) == []
    assert store.value("SELECT usd FROM savings WHERE lever = 'cache_1h'") == Decimal("2.2815")
    logged = [
        line("work", "model_call", 900 * n, workflow="w", model=SONNET, usage=tokens(0, 1, 0, 90_000)) for n in range(9)
    ]
    assert [(each.title, each.owner) for each in actions(store, logged)] == [("Use the 1-hour cache", "w")]


def runaway(ending):
    at = seconds("2026-11-10T06:00")
    calls = [each for n in range(5) for each in call(at + 9 * n, MILLION // 2)]
    return [session(seconds=at, id="sesn_runaway"), *calls, idle(at + 99, ending)]


def caps(store, records):
    return [(each.title, each.usd) for each in actions(store, records) if each.title.startswith("Cap")]


def test_a_cap_saves_the_calls_that_would_not_have_begun(store):
    assert caps(store, GOOD + runaway("budget_reached")) == [("Cap a run at $3.75", 3)]


def test_no_cap_is_offered_that_would_stop_a_good_run_or_none(store):
    assert caps(store, GOOD + runaway("end_turn")) == []


def test_the_downloaded_review_has_the_trial_that_was_on_the_screen(store):
    store.load_records(run("2026-11-03T06:00", MILLION))
    choices = {"agent_on": "claude-haiku-4-5", "discount": "10"}
    report = asked(store, html_review, store.store.settings_path, scope_of("2026-11"), choices)
    assert "would have cost $1.00 in place of $3.00" in report and "At a discount of 10%: $3.00 → $2.70" in report
