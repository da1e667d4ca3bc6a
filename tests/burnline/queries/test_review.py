"""The budget review. Sonnet 4.6 is $3 in and $0.30 read; Opus 4.7 is $5 in."""

import csv
import io
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from random import Random

import pytest

from burnline.errors import BurnlineError
from burnline.export.review import spend_csv
from burnline.model.levers import Levers
from burnline.model.period import Period
from burnline.present.across.review.results import advisor_facts, result_facts
from burnline.present.across.review.trials import trial_sentence
from burnline.present.trace import gates
from burnline.pricing.book import PriceBook
from burnline.queries.across.review import caps, rates, results, spend
from burnline.queries.across.review.filters import keys
from burnline.queries.across.review.summary import outline
from burnline.queries.trace.gates import histories
from burnline.settings import ReviewSettings
from sample_traces.history import history
from sample_traces.simulator import Advisor, Outcome, RunPlan, SessionPlan, json_lines, simulate_run, simulate_session
from tests.support.events import MILLION, OPUS, SONNET, line, session, snapshot, total
from tests.support.review import asked, first_page, reviewed, run, scope_of, seconds, tried
from tests.support.rounds import ROUNDS
from tests.support.stores import TestStore

ZONES = ["UTC", "America/Los_Angeles", "Asia/Kathmandu", "Australia/Lord_Howe", "Europe/Berlin", "Pacific/Kiritimati"]


def by_certainty(whole):
    kinds = {each.certainty for each in whole.lines} - {"unpriced", "unknown"}
    return {kind: spend.total(each for each in whole.lines if each.certainty == kind) for kind in kinds}


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Sessions that straddle midnights, the end of a month, and the clock changes of October and November."""
    store, random, records = TestStore(tmp_path_factory.mktemp("mixed")), Random(1), []
    for number in range(60):
        day = random.choice(
            [date(2026, 10, 3), date(2026, 10, 25), date(2026, 10, 31), date(2026, 11, 1), date(2026, 11, 9)]
        )
        plan = SessionPlan(
            start=datetime.combine(day, datetime.min.time(), UTC)
            + timedelta(minutes=15 * random.randrange(96), seconds=-30),
            agent_name=random.choice("abc"),
            model=random.choice([SONNET, "claude-opus-5", "claude-haiku-4-5"]),
            metadata={"team": random.choice("xy")} if number % 4 else {},
            cache_1h=number % 5 == 0,
            web_searches=number % 3,
            advisor=Advisor() if number % 3 == 0 else None,
            outcome=Outcome(usage_reported=number % 2 == 0),
        )
        records += simulate_session(plan, number).recording()
    store.load_records(records + simulate_run(RunPlan(), 1).lines)
    return store


@pytest.mark.parametrize("seed", range(len(ZONES) * ROUNDS))
def test_everything_adds_up_to_the_headline_in_any_zone(mixed, seed):
    random, zone = Random(seed), ZONES[seed % len(ZONES)]
    period = random.choice(["2026-10", "2026-11", "2026-W44", "2026-Q4", "2026-11-01", "2026-10-25..2026-10-31"])
    filters = random.choice([{}, {}, {"team": "x"}, {"model": SONNET}])
    scope = scope_of(period, zone, **filters)
    rows = mixed.rows("SELECT spend.*, metadata['team'] AS team FROM spend JOIN traces USING (trace_id)")
    days = [
        (row["spent_at"].replace(tzinfo=UTC).astimezone(scope.zone).date(), row)
        for row in rows
        if filters.items() <= row.items()
    ]

    def spent(within):
        return sum(row["usd"] for day, row in days if within.first <= day <= within.last)

    def parts(db):
        groups = [spend.groups(db, scope, key) for key in keys(db)]
        return groups, spend.costliest_runs(db, scope, 0, 100), "".join(spend_csv(db, scope, ReviewSettings([], [])))

    whole, (breakdowns, runs, text) = reviewed(mixed, scope, parts)
    expected = spent(scope.period)
    assert whole.burn.list_usd == expected > 0
    assert whole.burn.daily == [spent(Period("custom", day, day)) for day in scope.period.days]
    assert [spend.total(now for now, _ in groups) for groups in breakdowns] == [expected] * 6
    assert {spend.total(before for _, before in groups) for groups in breakdowns} == {spent(scope.period.before())}
    assert (spend.total(runs), len(runs)) == (expected, whole.runs)
    listed = list(csv.DictReader(io.StringIO(text)))
    assert sum(Decimal(row["usd"]) for row in listed) == expected
    assert {row["spent_at"][:10] for row in listed} <= {str(day) for day in scope.period.days}
    assert by_certainty(whole) == {
        kind: sum(Decimal(row["usd"]) for row in listed if row["certainty"] == kind)
        for kind in {row["certainty"] for row in listed}
    }
    assert spent(scope.period.before()) + sum(whole.waterfall.parts.values()) == expected


def test_the_day_is_not_taken_in_utc(store):
    store.load_records(run("2026-12-01T04:08", MILLION))
    spent = {
        (month, zone): reviewed(store, scope_of(month, zone)).burn.list_usd
        for month in ("2026-11", "2026-12")
        for zone in ZONES[:2]
    }
    assert [key for key, usd in spent.items() if usd == 3] == [("2026-11", ZONES[1]), ("2026-12", "UTC")]


@pytest.mark.parametrize(
    ("november", "part", "usd"),
    [
        (run("2026-11-05", MILLION) + run("2026-11-06", MILLION), "runs", "3"),
        (run("2026-11-05", 2 * MILLION), "tokens_per_run", "3"),
        (run("2026-11-05", MILLION, MILLION), "tokens_per_run", "15"),
        (run("2026-11-05", MILLION, model=OPUS), "model_mix", "2"),
        (run("2026-11-05", read=MILLION), "cache_use", "-2.7"),
        (run("2026-11-25", MILLION), "prices", "1"),
        (
            [
                *run("2026-11-05", MILLION),
                snapshot(seconds("2026-11-05T01:00"), 308, total(MILLION, active_seconds=3600)),
            ],
            "not_for_tokens",
            "0.08",
        ),
    ],
)
def test_the_waterfall_finds_each_cause_alone(store, november, part, usd):
    store.load_records(run("2026-10-05", MILLION) + november)
    store.store.settings_path.write_text(f'[[price]]\nmodel = "{SONNET}"\nfrom = 2026-11-20\ninput = 4\n')
    store.load_records([session(id="sesn_idle")])  # a change of prices is picked up when the store is next opened
    parts = reviewed(store, scope_of("2026-11")).waterfall.parts
    assert {name: value for name, value in parts.items() if value} == {part: Decimal(usd)}


@pytest.mark.parametrize("now", [datetime(2026, 12, 17, 12), datetime(2027, 3, 2)])
def test_the_waterfall_finds_the_cause_planted_in_the_demo(store, tmp_path, now):
    (tmp_path / "history.jsonl").write_text(
        "".join(json_lines(each.recording()) for each in history(now.replace(tzinfo=UTC)))
    )
    store.load(tmp_path / "history.jsonl")
    steps = reviewed(store, scope_of("2026-12" if now.day > 9 else "2027-02", now=now)).waterfall
    assert (steps.largest(steps.parts), steps.largest(steps.by_owner)) == ("cache_use", "search-indexer")


def test_the_forecast_and_the_day_the_plan_runs_out(store):
    store.load_records(record for day in range(1, 11) for record in run(f"2026-11-{day:02}T06:00", MILLION))
    store.store.settings_path.write_text('[[plan]]\nperiod = "month"\nusd = 50\n')
    burn = reviewed(store, scope_of("2026-11", now=datetime(2026, 11, 11))).burn
    assert (burn.forecast.low[-1], burn.forecast.likely[-1], burn.forecast.high[-1]) == (90, 90, 90)
    assert (burn.status, burn.runs_out_on) == ("forecast_over", date(2026, 11, 17))
    early = reviewed(store, scope_of("2026-11", now=datetime(2026, 11, 3, 12)))
    assert early.burn.forecast is None
    assert "no forecast" in first_page(early).method


def test_how_sure_the_headline_is(store):
    confirmed = [*run("2026-11-05", MILLION), snapshot(seconds("2026-11-05T01:00"), 300)]
    store.load_records(confirmed + run("2026-11-06", MILLION, model=OPUS) + run("2026-11-07", 50, model="mystery"))
    whole = reviewed(store, scope_of("2026-11"))
    assert (whole.burn.list_usd, whole.burn.unpriced_calls) == (8, 1)
    assert by_certainty(whole) == {"confirmed": 3, "computed": 5}
    page = first_page(whole)
    assert page.headline[0].value == "at least $8.00"
    assert [fact.detail for fact in page.certainty] == ["$3.00 (38%)", "$5.00 (62%)", "1 call, 50 tokens"]
    assert store.value("SELECT list((certainty, usd) ORDER BY usd) FROM spend") == [("confirmed", 3), ("computed", 5)]
    assert asked(store, rates.unpriced) == [("mystery", 1, 1, 50)]
    used = asked(store, rates.first_used, whole.scope, PriceBook())
    assert [(model, card.rates.input) for model, card in used] == [(OPUS, 5), (SONNET, 3)]


def test_a_discount_is_kept_apart_from_list_cost(store):
    store.load_records(run("2026-11-05", MILLION) + run("2026-11-25", MILLION))
    plans = '[[plan]]\nperiod = "2026-11"\nusd = 5\nbasis = "discounted"\n'
    plans += '[[plan]]\nperiod = "month"\nusd = 5\nagent = "lead"\n'
    store.store.settings_path.write_text(plans + "[[discount]]\npercent = 50\nfrom = 2026-11-20\n")
    whole = reviewed(store, scope_of("2026-11"))
    discounts = asked(store, outline, whole.scope, ReviewSettings.read(store.store.settings_path)).discounts
    assert (whole.burn.list_usd, whole.burn.discounted_usd, [each.percent for each in discounts]) == (6, 4.5, [50])
    assert [(each.spent, each.status) for each in whole.plans] == [(4.5, "within_plan"), (6, "exceeded")]
    assert store.value("SELECT sum(usd) FROM spend") == 6


def test_what_it_bought_and_what_might_have_been(store):
    def attempts(item, *reports):
        for number, report in enumerate(reports):
            usage = {"model": SONNET, "input_tokens": MILLION, "output_tokens": 0}
            yield line("work", "worker_done", number, ticket=item, round=number + 1, **usage)
            yield line("work", "gate", number, ticket=item, round=number, report=report, **{"pass": not report})

    judged = [*attempts("a", ""), *attempts("b", "long", "tone", ""), *attempts("c", "long", "long")]
    store.load_records([line("work", "node_start"), *judged, line("work", "node_end", 9)])
    scope = scope_of("2026-11")

    whole = reviewed(store, scope)
    got = asked(store, results.results, whole.scope)
    assert (got.usd_per_accepted, got.good_drafts, got.first_drafts) == (9, 1, 3)
    assert (asked(store, results.rework, scope).usd, asked(store, results.waste, scope).usd) == (9, 3)
    objections = asked(store, results.objections, scope)
    assert [(each.name, each.checks, each.items) for each in objections] == [("long", 3, 2), ("tone", 1, 1)]
    fewer, capped, dearer = (tried(store, each) for each in (Levers(rewrites=1), Levers(cap=10), Levers(agent_on=OPUS)))
    assert (fewer.usd, fewer.lost_passes, dearer.recorded_usd, dearer.usd) == (3, 1, 18, -12)
    assert trial_sentence(capped) == (
        "Cap a run at $10.00: 1 run would have cost $12.00 in place of $18.00, which saves $6.00 (33%). "
        "The cap would have stopped 1 run, 0 of them successful."
    )


def test_the_advisor_across_sessions(store):
    made = [
        simulate_session(SessionPlan(advisor=advisor, outcome=Outcome((result,))), seed)
        for seed, (advisor, result) in enumerate([(Advisor(), "satisfied"), (None, "satisfied"), (None, "failed")])
    ]
    store.load_records(record for each in made for record in each.recording())
    whole = reviewed(store, scope_of("2026-11"))
    got = asked(store, results.results, whole.scope)
    assert spend.total(each for each in whole.lines if each.category == "advisor") == made[0].truth.advisor_usd
    assert (got.consultations, got.accepted_with_advisor, got.judged_with_advisor) == (2, 1, 1)
    assert advisor_facts(got, whole.lines)[-1].detail == "1 of 2 judged items"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ('[[plan]]\nperiod = "November"\nusd = 1', r"plan\[1\].period is wrong"),
        ('[[plan]]\nperiod = "month"', r"plan\[1\].usd is missing"),
        ('[[plan]]\nperiod = "month"\nusd = "$5"', r"plan\[1\].usd must be a plain number"),
        ('[[plan]]\nperiod = "month"\nusd = 1\n' * 2, r"plan\[2\].period already has a plan"),
        ("[[discount]]\npercent = 150", r"discount\[1\].percent must be a plain number from 0 to 100"),
    ],
)
def test_a_mistake_in_a_plan_is_named(tmp_path, settings, words):
    (tmp_path / "settings.toml").write_text(settings)
    with pytest.raises(BurnlineError, match=words):
        ReviewSettings.read(tmp_path / "settings.toml")


def test_tags_the_csv_and_check_from_the_command_line(burnline, store, tmp_path):
    store.load_records(run("2026-11-05", MILLION))
    store.load_records(run("2026-11-06", MILLION, name="other"))
    assert burnline("load", store.folder / "input-0", "--tag", "team=search").returncode == 0
    burnline("rebuild")
    header = "trace_id,node_id,spent_at,category,model,basis,usd,note,certainty,time_zone,agent,title,tags,"
    header += "input_tokens,output_tokens,cache_read_tokens,cache_write_tokens,confirmation,discounted_usd,"
    header += "subscription_usd,provider\n"
    burnline(
        "report",
        "--period",
        "2026-11",
        "--filter",
        "team=search",
        "--tz",
        "America/Lima",
        "-o",
        tmp_path / "november.csv",
    )
    row = f"sesn_lead_2026-11-05,primary,2026-11-04 19:00:00-05:00,agent,{SONNET},computed,3,,computed,America/Lima"
    row += ',lead,"lead, 4 Nov 2026 23:59 UTC","{""team"": ""search""}",1000000,0,0,0,unconfirmed,3,0,anthropic\n'
    assert (tmp_path / "november.csv").read_text() == header + row
    burnline("report", "--period", "2026-09", "-o", tmp_path / "empty.csv")
    assert (tmp_path / "empty.csv").read_text() == header
    assert burnline("report", "--period", "2026-09", "-o", tmp_path / "empty.html").returncode == 0
    for usd, code in ((3, 0), (2.99, 1)):
        store.store.settings_path.write_text(f'[[plan]]\nperiod = "month"\nteam = "search"\nusd = {usd}\n')
        assert burnline("check", "--period", "2026-11").returncode == code


def test_a_breakdown_puts_the_dearest_first_and_the_unpriced_last(store):
    for day, team, model, millions in (
        (5, "ads", SONNET, 1),
        (6, "search", SONNET, 2),
        (7, "lab", "in-house", 3),
    ):
        store.load_records(run(f"2026-11-0{day}", millions * MILLION, model=model), tags={"team": team})
    scope = scope_of("2026-11")
    _, by_team = reviewed(store, scope, lambda db: spend.groups(db, scope, "team"))
    assert [(now.value, now.usd) for now, _ in by_team] == [("search", 6), ("ads", 3), ("lab", None)]


@pytest.mark.parametrize(("first_draft", "first_check"), [(1, 0), (1, 1), (0, 0), (0, 1), (None, 1), (None, None)])
def test_gates_and_the_review_agree_however_rounds_are_numbered(store, first_draft, first_check):
    def attempts(item, *reports):
        for n, report in enumerate(reports):
            usage = {"model": SONNET, "input_tokens": (n + 1) * MILLION, "output_tokens": 0}
            draft, check = ({} if first is None else {"round": first + n} for first in (first_draft, first_check))
            yield line("work", "worker_done", n, ticket=item, **draft, **usage)
            yield line("work", "gate", n, ticket=item, report=report, **check, **usage, **{"pass": not report})

    judged = [*attempts("a", ""), *attempts("b", "long", "tone", "")]
    store.load_records([line("work", "node_start"), *judged, line("work", "node_end", 9)])
    whole, shown = reviewed(store, scope_of("2026-11"), lambda db: gates.gate_facts(histories(db, "run-1")))
    got, later = (asked(store, query, whole.scope) for query in (results.results, results.rework))
    assert (got.good_drafts, got.first_drafts) == (1, 2)
    assert (later.usd, later.rewrites, later.total_tokens) == (30, 2, 10 * MILLION)
    assert result_facts(got, later)[1:3] == shown[2:]
    assert store.value("SELECT list(gate_rounds ORDER BY item) FROM items") == [0, 2]
    rounds = store.value("SELECT list((round, cost_usd) ORDER BY round) FROM gate_rounds WHERE item = 'b'")
    assert rounds == [(0, 6), (1, 12), (2, 18)]


def test_with_no_earlier_period_no_cause_is_named(store):
    store.load_records(run("2026-11-05", MILLION))
    whole = reviewed(store, scope_of("2026-11"))
    assert not whole.waterfall.is_known
    assert first_page(whole).why.startswith("No spend is recorded for the period before")


@pytest.mark.parametrize(("runs", "median", "p95"), [(1, 3, 3), (4, 7.5, 12), (20, 31.5, 57), (21, 33, 60)])
def test_what_a_run_costs(store, runs, median, p95):
    store.load_records(record for n in range(1, runs + 1) for record in run(f"2026-11-{n:02}T06:00", n * MILLION))
    (costs,) = asked(store, caps.run_costs, scope_of("2026-11"))
    assert (costs.median_usd, costs.p95_usd, costs.max_usd) == (median, p95, 3 * runs)
