"""Alerts on live traces, against receivers on loopback. Sonnet 4.6 is $3 for a million tokens in."""

import email
import json
import subprocess
import sys
from dataclasses import replace
from decimal import Decimal
from types import SimpleNamespace

import pytest

from burnline.errors import BurnlineError
from burnline.model.rules import RULES
from burnline.present.across.alerts import inert
from burnline.present.across.alerts import message as message_of
from burnline.present.trace.header import trust
from burnline.queries.across.running import standings
from burnline.queries.local.replay import replay
from burnline.queries.trace.summary import trace_summary
from burnline.settings import ReviewSettings, read_alerts
from burnline.sql import utc_now
from ingest.alerts import watch
from tests.support.alerting import now, rules, spend, started
from tests.support.command import BURNLINE
from tests.support.events import MILLION, SONNET, agent, at, call, cap, event, idle, line, session
from tests.support.receivers import SECRET, Mailbox, Webhook
from tests.support.tails import Stepped
from tests.support.waiting import eventually


def test_a_runaway_is_told_once_with_its_figures_and_its_cause(live, hook, tmp_path):
    command = [sys.executable, "-c", "import sys; open('got.json', 'a').write(sys.stdin.read())", "$(no shell)"]
    live.start(rules({"name": "runaway", "usd_per_minute": 5, "notify": [hook.address], "run": command}))
    asked = event("user.message", now(-80), content=[{"type": "text", "text": "The SECRET plan"}])
    records = [session(seconds=now(-80), budget=cap(1800), agent=agent(name="<!channel> @here *lead*")), asked]
    for seconds in (-15, -10, -5):
        use = event("agent.tool_use", now(seconds + 1), name="bash", input={"command": "SECRET"})
        records += [
            *call(now(seconds), MILLION // 3 + 1),
            use,
            event("agent.tool_result", now(seconds + 2), tool_use_id=use["id"], content="no"),
        ]
    live.write(*records)
    assert live.open() == []
    live.write(*call(now(), MILLION))
    live.write(*call(now(), MILLION))
    eventually(lambda: live.delivered() == 1)
    (message,) = hook.accepted
    for words in (
        "is spending over $5.00 a minute",
        "$6.00 of it in its last minute",
        "$18.00 cap in 2m 00s",
        "Likely cause: tool loop",
    ):
        assert words in message
    text, link = message.split("\n")
    assert not set(text) & set("<>@*") and "SECRET" not in message
    evidence = live.store.value("SELECT event_id FROM findings WHERE rule = 'tool_loop'")
    assert link == f"http://localhost:8501/events?trace=sesn_01&event={evidence}"
    given = json.loads((live.store.folder / "got.json").read_text())
    assert (given["name"], given["trace_id"], round(given["usd_per_minute"]), given["is_test"]) == (
        "runaway",
        "sesn_01",
        6,
        False,
    )

    live.wait(minutes=3)
    assert live.open() == []
    live.write(*call(now(180), 2 * MILLION))
    eventually(lambda: live.delivered() == 2)


def test_each_condition_fires_and_clears(live):
    live.store.load_records(
        each
        for n in range(3)
        for each in (
            line("work", "model_call", n, f"old-{n}", model=SONNET, input_tokens=MILLION, output_tokens=0),
            line("work", "node_end", n, f"old-{n}"),
        )
    )
    conditions = {
        "usd": 10,
        "cap_share": 0.5,
        "times_usual": 3,
        "quiet_minutes": 5,
        "status": "failed",
        "severity": "error",
        "finding": "errors",
    }
    narrowed = [
        {"name": "other agent", "usd": 1, "agent": "other"},
        {"name": "other team", "usd": 1, "tags": {"team": "x"}},
    ]
    live.start(rules(*({"name": key, key: value} for key, value in conditions.items()), *narrowed))
    live.write(line(None, "budget", now(), usd=10), started(), spend(1))
    assert live.open() == []
    live.write(spend(1))
    assert live.open() == ["cap_share"]
    live.write(spend(1), line(None, "budget", now(), usd=100))
    assert live.open() == ["times_usual"]
    live.wait(minutes=6)
    assert live.open() == ["quiet_minutes", "times_usual"]
    live.write(
        spend(1, 360), line("work", "error", now(361), error="boom"), line(None, "run_end", now(362), verdict="failed")
    )
    assert live.open() == ["finding", "severity", "status", "times_usual", "usd"]
    assert live.store.value("SELECT list(DISTINCT trace_id) FROM alerts") == ["run-1"]


def test_unpriced_work_is_reported_and_a_lower_bound_still_fires(live, hook):
    live.start(
        rules({"name": "dear", "usd": 5, "notify": [hook.address], "run": [sys.executable, "-c", "open('ran', 'w')"]})
    )
    live.write(started(), spend(1), spend(9, model="in-house"))
    live.write(spend(9, model="in-house"))
    eventually(lambda: live.delivered() == 1)
    assert ("in-house has no price" in hook.accepted[0], (live.store.folder / "ran").exists()) == (True, False)
    live.write(spend(1))
    eventually(lambda: live.delivered() == 2)
    assert ("at least $6.00" in hook.accepted[1], (live.store.folder / "ran").exists()) == (True, True)


def test_a_plan_fires_only_on_live_spend(live):
    live.store.load_records([started("loaded"), spend(4, run="loaded")])
    live.start('[[plan]]\nperiod = "quarter"\nusd = 10\n' + rules({"name": "plan", "plan": "exceeded"}))
    live.wait(seconds=1)
    assert live.open() == []
    for _ in range(2):
        live.write(started(), spend(1))
    assert live.store.one("SELECT trace_id, contains(message, '$15.00 of $10.00') AS tells FROM alerts") == {
        "trace_id": None,
        "tells": True,
    }


def test_history_notifies_nobody_but_a_wrong_clock_does_not_hide_an_append(live):
    live.store.load_records([started("loaded"), spend(9, run="loaded")])
    live.write(started(seconds=-9000), spend(9, -9000))
    live.start(rules({"name": "dear", "usd": 5}, {"name": "quiet", "quiet_minutes": 1}))
    live.write(started("copied", -9000), spend(9, -9000, "copied"), name="copied.jsonl")
    live.wait(minutes=2)
    assert live.open() == []
    live.write(spend(1, -8000))
    assert live.store.value("SELECT list((name, trace_id)) FROM alerts") == [("dear", "run-1")]


def test_a_second_ingester_and_a_restart_fire_nothing_again(live, hook):
    live.start(settings := rules({"name": "dear", "usd": 5, "notify": [hook.address]}))
    first = live.tail
    live.start(settings)
    live.write(started(), spend(2))
    first.catch_up()
    eventually(lambda: live.delivered() == 1)
    live.tail.kill()
    live.tail = first
    live.write(spend(2))
    live.wait(minutes=1)
    assert (len(hook.accepted), live.open()) == (1, ["dear"])


@pytest.mark.parametrize("is_restarted", [False, True])
def test_removing_a_rule_clears_its_alerts_and_no_other_ingesters(live, tmp_path, is_restarted):
    (theirs := tmp_path / "theirs.toml").write_text(rules({"name": "theirs", "usd": 5}))
    other = Stepped(SimpleNamespace(store=replace(live.store.store, settings=theirs)), live.folder)
    live.start(rules({"name": "kept", "usd": 5}, {"name": "removed", "usd": 5}))
    live.write(started(), spend(2))
    live.append(spend(1))
    other.catch_up()
    other.kill()
    assert live.open() == ["kept", "removed", "theirs"]
    live.set(rules({"name": "kept", "usd": 5}))
    if is_restarted:
        live.restart()
    live.wait(seconds=1)
    assert live.open() == ["kept", "theirs"]
    live.store.store.settings_path.unlink()
    live.wait(seconds=1)
    assert live.open() == ["theirs"]


def test_a_target_that_hangs_holds_up_neither_records_nor_other_targets(live, hook):
    with Webhook() as slow:
        slow.may_answer.clear()
        live.start(rules({"name": "dear", "usd": 5, "notify": [f"{slow.address}?rto=60", hook.address]}))
        live.write(started(), spend(2))
        eventually(lambda: hook.accepted)
        for _ in range(3):
            live.wait(seconds=10)
        live.write(spend(1))
        assert (live.store.value("SELECT cost_usd FROM traces"), live.delivered()) == (9, 0)
        slow.may_answer.set()
        eventually(lambda: live.delivered() == 1)
        assert (len(slow.accepted), len(hook.accepted)) == (1, 1)


def test_a_failed_delivery_is_visible_survives_a_kill_and_shows_no_address(live, hook, monkeypatch):
    hook.status = 500
    monkeypatch.setenv("HOOK", hook.address)
    live.store.load_records([line("old", "node_start", run_id="old")])
    live.store.store.settings_path.write_text(settings := rules({"name": "dear", "usd": 5, "notify": ["${HOOK}"]}))
    live.write(started(), spend(2))
    command = [BURNLINE, "tail", live.folder, "--db", live.store.path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as tail:
        try:
            eventually(lambda: hook.refused and live.store.value("SELECT count(delivery_error) FROM alerts"))
        finally:
            tail.kill()
        said = tail.stderr.read()
    assert live.store.value("SELECT delivery_error FROM alerts").startswith("notify 1: the service")
    hook.status = 200
    live.start(settings)
    live.wait(minutes=1)
    eventually(lambda: live.delivered() == 1)
    assert (len(hook.accepted), live.store.value("SELECT delivery_error FROM alerts")) == (1, None)
    assert "Alert. dear: run-1 has passed $5.00" in said
    assert SECRET not in said + str([live.store.rows(f"FROM {name}") for name in ("_alerts", "_deliveries", "_meta")])


def test_a_rule_that_fails_stops_no_records(live, monkeypatch, capsys):
    live.start(rules({"name": "dear", "usd": 5}))
    monkeypatch.setattr(watch, "judge_trace", lambda *_: 1 / 0)
    live.write(started(), spend(2))
    assert live.store.value("SELECT cost_usd FROM traces") == 6
    assert "could not be judged" in capsys.readouterr().out


def test_a_sample_reaches_a_webhook_and_mail(burnline, store, hook):
    with Mailbox() as mailbox:
        store.store.settings_path.write_text(
            rules(
                {"name": "dear", "usd": 5, "notify": [hook.address, mailbox.address, "${UNSET_HOOK}", f"no://{SECRET}"]}
            )
        )
        done = burnline("alerts", "test")
    assert (done.returncode, done.stdout.count(": sent."), "UNSET_HOOK is not set" in done.stdout) == (1, 2, True)
    assert SECRET not in done.stdout + done.stderr
    assert "(synthetic)" in hook.accepted[0]
    assert email.message_from_bytes(mailbox.mails[0])["Subject"] == "Burnline: dear"


def test_replay_says_when_and_what_was_spent_after(burnline, store, hook):
    def run(name, start, *moments):
        calls = [each for moment in moments for each in call(start + moment, MILLION)]
        return [session(id=name, seconds=start, budget=cap(2000)), *calls, idle(start + moments[-1] + 1)]

    usual = [each for n in range(3) for each in run(f"sesn_{n}", 86_400 * n, 1)]
    store.load_records([*usual, *run("sesn_hot", 86_400 * 3, 1, 100, 130, 140, 800), *run("sesn_later", 86_400 * 5, 1)])
    expected = {
        "usd": (9, 130, 6),
        "usd_per_minute": (6, 130, 6),
        "cap_share": (0.6, 140, 3),
        "times_usual": (2, 100, 9),
        "quiet_minutes": (10, 740, 3),
    }
    tables = [{"name": key, key: threshold} for key, (threshold, *_) in expected.items()]
    others = [
        {"name": "plan", "plan": "exceeded"},
        {"name": "ahead", "plan": "forecast"},
        {"name": "done", "status": "completed"},
        {"name": "any", "severity": "info"},
    ]
    path = store.store.settings_path
    path.write_text('[[plan]]\nperiod = "month"\nusd = 20\n' + rules(*tables, *others, notify=[hook.address]))
    with store.store.read() as db:
        found = {
            rule.name: replay(db, rule, ReviewSettings.read(path), utc_now()).firings
            for rule in read_alerts(path, RULES)
        }
    for name, (_, seconds, after) in expected.items():
        assert [(each.subject, each.fired_at, each.after_usd) for each in found[name]] == [
            ("sesn_hot", at(86_400 * 3 + seconds), after)
        ]
    assert [(each.before_usd, each.after_usd) for each in found["plan"] + found["ahead"]] == [(24, 3), (9, Decimal(18))]
    assert (len(found["done"]), found["any"]) == (5, [])
    said = burnline("alerts", "replay", "usd").stdout
    assert said.startswith(
        "usd would have fired on 1 of 5 traces. They spent $6.00 afterwards, and 1 of them completed."
    )
    assert (hook.accepted, store.rows("FROM alerts")) == ([], [])


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({}, "has no condition"),
        ({"usd": 1, "status": "failed"}, "has usd and status"),
        ({"cap_share": 80}, "cap_share must be a plain number from 0 to 10"),
        ({"finding": "loop"}, "finding must be one of .*tool_loop"),
        ({"status": "done"}, "status must be one of"),
        ({"plan": "exceeded"}, "has no .*plan"),
        ({"usd": 1, "run": "kill -9 1"}, "run must be a list"),
        ({"usd": 1, "notify": {"url": SECRET}}, "notify must be a list"),
    ],
)
def test_a_mistake_in_a_rule_is_named(tmp_path, table, words):
    (tmp_path / "settings.toml").write_text(rules({"name": "a"} | table))
    with pytest.raises(BurnlineError, match=words) as raised:
        read_alerts(tmp_path / "settings.toml", RULES)
    assert SECRET not in str(raised.value)


def test_a_traces_text_cannot_ping_link_or_format():
    said = inert("<@U1> @everyone **b** _i_ `c` [l](https://x.test) www.x.test #general :fire: my_agent #2\n# h")
    assert said == "‹＠U1› ＠everyone b i c ［l］(https：//x.test) www．x.test general ：fire: my_agent #2  h"


def test_with_no_rules_a_live_trace_with_an_error_is_not_green(store):
    checks = [line("work", "gate", now(), item="a", round=n, report="long", **{"pass": False}) for n in range(2)]
    store.load_records(
        [started(), spend(1), *checks, line("work", "node_end", now()), line("next", "node_start", now())]
    )
    with store.store.read() as db:
        facts = trust(trace_summary(db, "run-1"))
    assert (facts[0].value, facts[0].detail, facts[1].value) == ("Needs attention", "gate stuck", "Complete so far")
    assert "good" not in {fact.tone for fact in facts}


def test_a_trace_younger_than_a_minute_reaches_its_cap_at_its_own_pace(store):
    store.load_records([line("work", "budget", 0, "run-1", usd=18), line("work", "node_start", 0, "run-1")])
    store.load_records(
        [line("work", "model_call", 15, "run-1", model=SONNET, input_tokens=2 * MILLION, output_tokens=0)]
    )
    with store.store.read() as db:
        (trace,) = standings(db, ["run-1"])
    assert trace.minutes_to_cap == Decimal("0.5")  # $12 are left, and $6 took 15 s
    assert "$6.00 in 15.0 s. At that rate it reaches its $18.00 cap in 30.0 s." in message_of("a", trace, "", None)
