"""The figures behind the pages, against the simulator's own."""

from decimal import Decimal

import pytest

from burnline.present import budget, gates, nodes, traces
from burnline.present.phrases import compact, duration, money
from burnline.present.tables import Column, Table
from sample_traces.catalogue import OVER_BUDGET, SEED
from sample_traces.simulator import simulate_session
from tests.support import events
from tests.support.stores import TestStore

SESSION = simulate_session(OVER_BUDGET, SEED)
TRACE = SESSION.session["id"]


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    store = TestStore(tmp_path_factory.mktemp("analysis"))
    store.load_records(SESSION.recording())
    with store.store.read() as connection:
        yield connection


@pytest.mark.parametrize("grouping", ["node", "agent", "model"])
def test_every_grouping_adds_up_to_the_trace(db, grouping):
    rows = nodes.node_table(db, TRACE, grouping).rows
    assert sum(row["own_usd"] or 0 for row in rows) == pytest.approx(SESSION.truth.cost_usd)
    assert sum(row["own_calls"] or 0 for row in rows) == SESSION.truth.model_calls
    assert sum(row["tool_calls"] for row in rows) == SESSION.truth.tool_calls
    assert sum(row["own_tokens"] or 0 for row in rows) == SESSION.truth.tokens.total


@pytest.mark.parametrize("stacking", ["category", "thread"])
def test_the_burn_curve_ends_on_the_cost(db, stacking):
    burn = budget.burn(db, traces.trace_summary(db, TRACE), stacking)
    assert sum(totals[-1] for totals in burn.series.values()) == pytest.approx(float(SESSION.truth.cost_usd))
    assert burn.series["advisor"][-1] == pytest.approx(float(SESSION.truth.advisor_usd))
    assert [(pause["cap_usd"], pause["next_cap_usd"]) for pause in burn.pauses] == [(10, 15), (15, None)]


def test_the_premium_is_over_the_callers_own_rate(db):
    # Fable 5.1 is $10 in and $50 out; the caller, Opus 5.5, is $4 and $20.
    rows = budget.consultation_table(db, TRACE).rows
    assert sum(row["premium_usd"] for row in rows) == SESSION.truth.advisor_usd * Decimal("0.6")


def test_objections_are_fixed_repeated_regressed_or_new(store):
    reports = ["tone | length", "length | link", "tone", ""]
    line = {"ts": "2026-11-01T10:00:00Z", "run_id": "r", "node": "check", "event": "gate", "ticket": "A"}
    store.load_records([line | {"round": n, "pass": not text, "report": text} for n, text in enumerate(reports)])
    with store.store.read() as db:
        (item,) = gates.histories(db, "r")
    assert [(check.fixed, check.repeated, check.regressed, check.new) for check in item.checks] == [
        ([], [], [], ["tone", "length"]),
        (["tone"], ["length"], [], ["link"]),
        (["length", "link"], [], ["tone"], []),
        (["tone"], [], [], []),
    ]


def test_only_tokens_with_no_price_read_unpriced_in_gates(store):
    def draft(item, **fields):
        return events.line("work", "worker_done", 1, ticket=item, round=1, **fields)

    usage = {"input_tokens": events.MILLION, "output_tokens": 0}
    drafts = [draft(item, model=events.SONNET, **usage) for item in ("checked", "unchecked")]
    drafts += [draft("in-house", model="in-house", **usage), draft("uncounted")]
    passed = {"round": 0, "pass": True}
    checks = [events.line("work", "gate", 2, ticket=item, **passed) for item in ("checked", "in-house", "uncounted")]
    store.load_records([events.line("work", "routed", ticket="waiting"), *drafts, *checks])
    with store.store.read() as db:
        items = gates.histories(db, "run-1")
    table = gates.item_table(items)
    assert {row["item"]: table.columns[-1].show(row) for row in table.rows} == {
        "checked": "$3.00",
        "unchecked": "$3.00",
        "in-house": "unpriced",
        "uncounted": "–",
        "waiting": "–",
    }
    assert gates.gate_facts(items)[-1].value == "$0.00"


def test_a_log_that_lost_its_first_rounds_claims_no_first_pass(store):
    rewrite = events.line("work", "worker_done", 1, ticket="a", round=3, tokens=5)
    store.load_records([rewrite, events.line("work", "gate", 2, ticket="a", round=2, **{"pass": True})])
    with store.store.read() as db:
        first_pass = gates.gate_facts(gates.histories(db, "run-1"))[2]
    assert (first_pass.value, store.value("SELECT gate_rounds FROM items")) == ("–", 2)


@pytest.mark.parametrize(
    ("caps", "words"),
    [
        ([800], "75% of a $8.00 cap"),
        ([200, 400, 1200], "50% of a $12.00 cap, raised 2 times; 300% of a first cap of $2.00"),
        ([1200, 800], "75% of a $8.00 cap, changed 1 time; 50% of a first cap of $12.00"),
        ([400, None], "cap removed; 150% of a first cap of $4.00"),
    ],
)
def test_the_headline_says_how_the_cap_moved(store, caps, words):
    moves = [
        events.event("session.updated", n + 2, budget=each and events.cap(each)) for n, each in enumerate(caps[1:])
    ]
    store.load_records([events.session(budget=events.cap(caps[0])), *events.call(1, 2 * events.MILLION), *moves])
    with store.store.read() as db:
        assert traces.headline(traces.trace_summary(db, "sesn_01"))[0].detail == words


def test_a_csv_cell_is_never_a_formula():
    table = Table([Column("name", "Name"), Column("usd", "Cost", "usd")], [{"name": "=1+1", "usd": Decimal("-0.50")}])
    assert table.as_csv() == "name,usd\n'=1+1,-0.5\n"


def test_numbers_read_well():
    assert [money(Decimal(text)) for text in ("1234.565", "0.02", "0.00371", "0.00001", "0")] == [
        "$1,234.57",
        "$0.02",
        "$0.0037",
        "<$0.0001",
        "$0.00",
    ]
    assert (money(None), money(3, at_least=True)) == ("unpriced", "at least $3.00")
    assert [compact(n) for n in (12_656, 235_242, 999_990, 25_578_190)] == ["12,656", "235.2k", "1.0M", "25.6M"]
    assert [duration(ms) for ms in (63, 59_990, 5_577_000)] == ["63 ms", "1m 00s", "1h 32m"]
