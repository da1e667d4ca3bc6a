"""Every runaway fires once, whatever its clock says, and nothing else does. Sonnet 4.6 is $3 a million tokens in."""

import json
from datetime import timedelta
from random import Random

import pytest

from burnline.model.trace import QUIET_AFTER
from burnline.present.across.sources import clock_sentence
from burnline.queries.across.running import live_ids
from burnline.queries.local.sources import wrong_clocks
from burnline.sql import utc_now
from ingest.push import outbox
from ingest.sources.api.client import Access, Pace
from ingest.sources.api.pull import Wanted, pull
from ingest.sources.piece import Piece
from sample_traces.simulator import SessionPlan, simulate_session
from tests.support import spans
from tests.support.alerting import now, rules, spend, started
from tests.support.events import MILLION, OPUS, SONNET, call, cap, idle, line, session
from tests.support.fake_api import KEY, FakeApi
from tests.support.pushing import QuickTeam, command, write
from tests.support.rounds import ROUNDS

RATE = {"name": "rate", "usd_per_minute": 20}


def usual_runs(store, millions, steps=("work", "check", "send"), runs=3):
    records = []
    for number in range(runs):
        run, moment = f"old-{steps[-1]}-{number}", number - 90_000
        for step in steps:
            work = [spend(millions, moment, run)] * (step == "work")
            records += [line(step, "node_start", now(moment), run), *work, line(step, "node_end", now(moment), run)]
    store.load_records(records)


def messages(store):
    return store.value("SELECT list(message ORDER BY fired_at, name) FROM alerts")


def clocks(store):
    with store.store.read() as db:
        return [clock_sentence(each) for each in wrong_clocks(db, utc_now())]


@pytest.fixture
def pushed(store, tmp_path):
    """Appends to a laptop's log, and pushes it."""
    store.store.settings_path.write_text(rules({"name": "dear", "usd": 20}))
    with QuickTeam(store).serving(with_alerts=True) as team:

        def push(*records):
            log, own = write(tmp_path / "laptop" / "run.jsonl", records, "a"), team.laptop("laptop-1")
            assert not command("push", team.address, log, "--db", own, BURNLINE_TOKEN=team.tokens["laptop-1"]).exit_code

        yield push


@pytest.mark.parametrize(("skew", "said"), [(-3 * 3600, "3h 00m behind"), (1800, "30m ahead of"), (0, None)])
def test_a_pushed_run_that_grows_is_live_and_its_clock_is_named(store, pushed, skew, said):
    pushed(started(seconds=skew), spend(1, skew))
    pushed(spend(19, skew))
    assert [text.split(". ")[0] for text in messages(store)] == ["dear: run-1 has passed $20.00"]
    expected = [f"The times from laptop-1 are about {said} this machine's clock"] * bool(said)
    assert [text.split(". ")[0] for text in clocks(store)] == expected
    with store.store.read() as db:
        assert live_ids(db, utc_now() - QUIET_AFTER) == ["run-1"]


def test_a_backlog_that_takes_several_pushes_is_history(store, pushed, monkeypatch):
    monkeypatch.setattr(outbox, "_BATCH_RECORDS", 2)
    pushed(started(seconds=-9000), *(spend(5, n - 9000) for n in range(5)))
    assert (store.value("SELECT cost_usd FROM traces"), messages(store), clocks(store)) == (75, None, [])


def test_a_line_that_is_stamped_ahead_hides_no_rate(live):
    live.start(rules(RATE))
    live.write(started(), spend(0.01, 300))
    live.write(*(spend(1, n) for n in range(10)))
    assert live.open() == ["rate"]


def test_the_steepest_minute_of_a_batch_is_judged_and_an_old_one_is_not(live):
    live.write(started("old", -7200), spend(10, -7200, "old"), spend(0.01, -1, "old"), name="old.jsonl")
    live.start(rules(RATE))
    live.write(started(seconds=-100), *(spend(1, n - 100) for n in range(10)), spend(0.01))
    live.write(spend(0.01, 0, "old"), name="old.jsonl")
    assert live.fired() == [("rate", "run-1")]
    assert "spent $30.00 within a minute, over the limit of $20.00 a minute" in messages(live.store)[0]


def test_a_second_burst_is_another_alert_however_gently_it_begins(live):
    live.start(rules({"name": "rate", "usd_per_minute": 5}))
    live.write(started(), spend(2))
    live.ahead += timedelta(hours=3)
    live.restart()
    for millions, seconds in ((1, 0), (1, 70), (10, 80)):
        live.write(spend(millions, 3 * 3600 + seconds))
    assert (live.fired(), live.open()) == ([("rate", "run-1")] * 2, ["rate"])


def test_a_runaway_while_nothing_followed_fires_at_the_next_start_and_clears(live):
    live.start(rules(RATE))
    live.write(started(seconds=-9000))
    live.append(spend(20, -9000))
    live.ahead += timedelta(hours=2)
    live.restart()
    live.tail.catch_up()
    assert live.open() == ["rate"]
    live.wait(minutes=3)
    assert (live.fired(), live.open()) == ([("rate", "run-1")], [])


def test_a_run_that_is_stuck_in_its_first_step_is_set_against_whole_runs(live):
    usual_runs(live.store, 0.04)
    usual_runs(live.store, 0.04, ("work", "check", "send", "retry"), runs=1)
    whole = {"name": "whole", "usd": 20, "agent": "work → check → send"}
    live.start(rules({"name": "usual", "times_usual": 3}, whole))
    live.write(started("healthy"), spend(0.04, run="healthy"), started(), spend(10))
    assert live.fired() == [("usual", "run-1"), ("whole", "run-1")]
    assert "3 times its agent's usual $0.12" in messages(live.store)[0]


def test_a_first_step_that_a_dearer_workflow_shares_is_held_to_that_one(live):
    usual_runs(live.store, 0.04)
    usual_runs(live.store, 2, ("work", "research"))
    live.start(rules({"name": "usual", "times_usual": 3}))
    live.write(started(), spend(2))
    assert live.fired() == []
    live.write(spend(4))
    assert live.fired() == [("usual", "run-1")]


def test_spans_whose_agent_has_not_ended_go_by_their_services_earlier_traces(live):
    def of(trace, *own):
        return spans.traces(*(span | {"traceId": f"{trace:032x}"} for span in own), **{"service.name": "shop"})

    def finished(trace, called, tool):
        return of(trace, spans.agent(1, called=called), spans.chat(2, 1, 40_000, 0), spans.tool(3, 1, tool))

    def receive(*requests):
        live.tail.ingester.inbox.put(
            Piece("OTLP", "".join(json.dumps(each) + "\n" for each in requests), is_received=True, is_live=True)
        )
        live.tail.commit()

    agents = [("indexer", "crawl"), ("mailer", "send")] * 3
    live.store.load_records([finished(number, *pair) for number, pair in enumerate(agents, 1)])
    live.start(rules({"name": "own", "usd": 20, "agent": "indexer"}, {"name": "usual", "times_usual": 3}))
    receive(of(11, spans.tool(2, 1, "crawl")), of(12, spans.tool(2, 1, "send")), of(13, spans.chat(2, 1, 10, 0)))
    receive(*(of(trace, spans.chat(3, 1, 10 * MILLION, 0)) for trace in (11, 12, 13)))
    receive(of(14, spans.chat(2, 1, 10 * MILLION, 0)))  # a second runaway that may be either's
    receive(of(14, spans.tool(3, 1, "crawl"), spans.tool(4, 1, "send")))
    receive(of(15, spans.tool(2, 1, "summarise")))  # a new agent
    receive(of(15, spans.chat(3, 1, 10 * MILLION, 0, model=OPUS)))
    query = "SELECT list((name, trace_id[-1], is_undecided) ORDER BY name, trace_id) FROM alerts"
    assert live.store.value(query) == [*(("own", n, n != "b") for n in "bde"), *(("usual", n, False) for n in "bcde")]


def test_a_collectors_backlog_is_history_and_a_slow_clock_is_not(live):
    def receive(trace, number, seconds, tokens):
        request = spans.traces(spans.chat(number, 1, tokens, 0, start=seconds) | {"traceId": f"{trace:032x}"})
        live.tail.ingester.inbox.put(Piece("OTLP", json.dumps(request) + "\n", is_received=True, is_live=True))
        live.tail.commit()

    live.start(rules({"name": "costly", "usd": 20}))
    for number in range(2, 7):  # four minutes of an old trace, all at once
        receive(1, number, 45 * number, 2 * MILLION)
    assert live.fired() == []
    for number in range(2, 7):  # the same times, at their own pace
        receive(2, number, 45 * number, 2 * MILLION)
        live.wait(seconds=45)
    assert [trace_id[-1] for _, trace_id in live.fired()] == ["2"]


def test_a_new_rule_fires_on_a_run_that_is_under_way_and_not_on_one_that_has_ended(live):
    live.start(rules({"name": "other", "usd": 1000}))
    live.write(started("over"), spend(10, run="over"), line("work", "node_end", now(), "over"), started(), spend(10))
    live.tail.kill()
    live.append(
        started("unseen"), spend(10, run="unseen"), line("work", "node_end", now(), "unseen"), name="unseen.jsonl"
    )
    live.ahead += timedelta(minutes=1)
    live.start(rules({"name": "dear", "usd": 20}))
    live.tail.catch_up()
    live.wait(seconds=1)
    assert live.fired() == [("dear", "run-1")]


def test_a_pull_is_judged_neither_by_itself_nor_by_a_tail_beside_it(live):
    live.start(rules({"name": "any", "usd": 0.0001}))
    with FakeApi() as api:
        plan = SessionPlan(start=(utc_now() - timedelta(minutes=1)).replace(tzinfo=SessionPlan().start.tzinfo))
        pulled = api.add(simulate_session(plan, 1)).play()
        pull(live.store.store, Access(KEY, base_url=api.url), Wanted((pulled.id,)), print, Pace())
    live.wait(seconds=1)
    assert (live.store.value("SELECT cost_usd > 0.0001 FROM traces"), live.fired()) == (True, [])


def test_no_pace_is_claimed_for_one_call_or_for_a_silence(live):
    live.start(rules({"name": "dear", "usd": 1}, {"name": "quiet", "quiet_minutes": 0.5}))
    live.write(line(None, "budget", now(), usd=2), started(), spend(0.5))
    live.write(line(None, "budget", now(-20), "run-2", usd=2), started("run-2", -20), spend(0.3, run="run-2"))
    live.wait(seconds=40)
    said = [text.split(". ")[1:3] for text in messages(live.store)]
    assert sorted(said) == [
        ["The run has spent at least $0.90", "Its cap is $2.00"],
        *[["The run has spent at least $1.50", "Its cap is $2.00"]] * 2,
    ]


def test_what_a_rule_cannot_judge_is_said_once_for_each_cause(live):
    live.start(rules({"name": "dear", "usd": 5}))
    for run, model in (("a", "in-house"), ("b", "in-house"), ("c", "other")):
        live.write(started(run), spend(1, run=run, model=model))
        live.restart()
    assert [text.split(". ")[0] for text in messages(live.store)] == [
        "dear cannot judge runs such as a: in-house has no price",
        "dear cannot judge runs such as c: other has no price",
    ]


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_each_simulated_runaway_fires_once_and_no_healthy_run_does(live, seed):
    """A healthy run makes a call of 3 cents every 15 seconds. A runaway's calls come to cost $7.50."""
    random, steps, origin = Random(seed), 14, now()
    usual_runs(live.store, 0.5)
    for n in range(3):
        live.store.load_records([session(id=f"sesn_old{n}"), *call(1, MILLION // 2), idle(3)])
    conditions = {"usd": 40, "usd_per_minute": 20, "times_usual": 5, "quiet_minutes": 8}
    live.start(rules(*({"name": key, key: value} for key, value in conditions.items())))
    skews = [0, 0, -420, -1200, -5 * 3600, 300, 2 * 3600]
    runs = {
        f"{random.choice(['run-', 'sesn_'])}{n}": (random.choice(skews), random.choice([None, random.randint(1, 9)]))
        for n in range(24)
    }
    unsent, last_sent = {run: [] for run in runs}, dict.fromkeys(runs, -steps)
    for step in range(steps):
        live.ahead += timedelta(minutes=1)
        for run, (skew, onset) in runs.items():
            start, is_log = origin + skew + 60 * step, run.startswith("run")
            if not step:
                unsent[run].append(
                    line("work", "node_start", start, run)
                    if is_log
                    else session(id=run, seconds=start, budget=cap(10**6))
                )
            for moment in (start + 15 * n for n in range(1, 5)):
                tokens = 2_500_000 if onset and step >= onset else 10_000
                usage = {"model": SONNET, "input_tokens": tokens, "output_tokens": 0}
                unsent[run] += (
                    [line("work", "model_call", moment, run, **usage)] if is_log else call(moment - 1, tokens)
                )
            if step - last_sent[run] >= 5 or step == steps - 1 or random.random() < 0.4:
                live.append(*unsent[run], name=f"{run}.jsonl")
                unsent[run], last_sent[run] = [], step
        if random.random() < 0.3:
            live.restart()
        live.tail.catch_up()
    runaways = [run for run, (_, onset) in runs.items() if onset]
    assert 0 < len(runaways) < len(runs)
    assert live.fired() == sorted((name, run) for name in ("usd", "usd_per_minute", "times_usual") for run in runaways)
