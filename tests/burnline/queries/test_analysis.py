"""The figures behind the pages, against the simulator's own."""

from datetime import timedelta
from decimal import Decimal

import pytest

from burnline.present.phrases import compact, digits_for, duration, money
from burnline.present.tables import Column, Table
from burnline.present.trace import budget
from burnline.present.trace.gates import gate_facts, item_table
from burnline.present.trace.header import headline
from burnline.queries.trace import calls, gates, nodes, spend
from burnline.queries.trace.burn import Series, burn, pace
from burnline.queries.trace.summary import trace_summary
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
    rows = nodes.node_figures(db, TRACE, grouping)
    assert sum(row.own_usd or 0 for row in rows) == pytest.approx(SESSION.truth.cost_usd)
    assert sum(row.own_calls or 0 for row in rows) == SESSION.truth.model_calls
    assert sum(row.tool_calls for row in rows) == SESSION.truth.tool_calls
    assert sum(row.own_tokens or 0 for row in rows) == SESSION.truth.tokens.total


@pytest.mark.parametrize("stacking", ["category", "thread"])
def test_the_burn_curve_ends_on_the_cost(db, stacking):
    burned = burn(db, trace_summary(db, TRACE), stacking)
    assert sum(totals[-1] for totals in burned.series.values()) == pytest.approx(SESSION.truth.cost_usd)
    assert burned.series[Series("advisor")][-1] == SESSION.truth.advisor_usd
    assert [(stop.cap_usd, stop.next_cap_usd) for stop in burned.stops] == [(10, 15), (15, None)]


def test_categories_and_the_reconciliation_add_up_to_the_cost(db):
    trace = trace_summary(db, TRACE)
    spent, parts = (
        {each.category: each.cost_usd for each in spend.by_category(db, trace)},
        spend.reconciliation(db, trace),
    )
    assert spent["advisor"] == SESSION.truth.advisor_usd
    assert sum(spent.values()) == parts.covered_usd + (parts.later_usd or 0) == trace.cost_usd


def test_the_tree_lists_every_call_under_its_node(db):
    tree = nodes.tree(db, TRACE)
    listed = {node.node_id: calls.calls_around(db, TRACE, node.node_id, 1, 1000)[0] for node in tree}
    every = [call for own in listed.values() for call in own.values()]
    assert sum(call.kind == "tool" for call in every) == SESSION.truth.tool_calls
    assert sum(call.total_tokens or 0 for call in every) == SESSION.truth.tokens.total
    primary = listed[tree[1].node_id]
    assert calls.calls_around(db, TRACE, tree[1].node_id, 5, 1) == ({n: primary[n] for n in (4, 5, 6)}, len(primary))
    assert nodes.subtree_ids(tree, tree[-1].node_id) == [tree[-1].node_id]


def test_a_live_trace_has_time_left_to_its_cap(store):
    began = events.event("session.status_running", 0)
    store.load_records([events.session(budget=events.cap(900)), began, *events.call(60, events.MILLION)])
    with store.store.read() as db:
        live = trace_summary(db, "sesn_01")._replace(silence=timedelta(0))
        rate = pace(db, live)
    assert rate == (3, 60_000, 6, 120_000)
    assert [fact.value for fact in budget.pace_facts(live, rate)] == ["$3.00/min", "2m 00s"]


def test_the_premium_is_over_the_callers_own_rate(db):
    # Fable 5.1 is $10 in and $50 out; the caller, Opus 5.5, is $4 and $20.
    rows = spend.consultations(db, TRACE)
    assert sum(row.premium_usd for row in rows) == SESSION.truth.advisor_usd * Decimal("0.6")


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


def test_a_failure_with_no_reasons_fixes_nothing_and_is_no_improvement(store):
    records = []
    for number, report in enumerate(["tone", "", "tone | link", "tone | length"]):
        usage = {"model": events.SONNET, "input_tokens": events.MILLION, "output_tokens": 0}
        records.append(events.line("check", "worker_done", number, ticket="A", round=number + 1, **usage))
        records.append(events.line("check", "gate", number, ticket="A", round=number, report=report, **{"pass": False}))
    store.load_records([*records, events.line("check", "node_end", 9)])
    with store.store.read() as db:
        (item,) = gates.histories(db, "run-1")
    assert [(check.fixed, check.repeated, check.regressed, check.new) for check in item.checks[:3]] == [
        ([], [], [], ["tone"]),
        ([], [], [], []),
        ([], ["tone"], [], ["link"]),
    ]
    assert store.value("SELECT usd FROM findings WHERE rule = 'gate_stuck'") == 9  # three rewrites at $3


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
    assert {each.item.item: each.spent[:2] for each in items} == {
        "checked": (events.MILLION, 3),
        "unchecked": (events.MILLION, 3),
        "in-house": (events.MILLION, None),
        "uncounted": (None, None),
        "waiting": (None, None),
    }
    table = item_table("run-1", items)
    assert {row["item"]: table.columns[-1].show(row) for row in table.rows} == {
        "checked": "$3.00",
        "unchecked": "$3.00",
        "in-house": "unpriced",
        "uncounted": "–",
        "waiting": "–",
    }
    assert gate_facts(items)[-1].value == "$0.00"


def test_a_log_that_lost_its_first_rounds_claims_no_first_pass(store):
    rewrite = events.line("work", "worker_done", 1, ticket="a", round=3, tokens=5)
    store.load_records([rewrite, events.line("work", "gate", 2, ticket="a", round=2, **{"pass": True})])
    with store.store.read() as db:
        (history,) = gates.histories(db, "run-1")
    counted = gates.rework([check.round for check in history.checks])
    assert (counted.first_drafts, counted.rewrites, history.item.gate_rounds) == (0, 1, 2)
    assert gate_facts([history])[2].value == "–"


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
        assert headline(trace_summary(db, "sesn_01"))[0].detail == words


def test_a_csv_cell_is_never_a_formula():
    table = Table([Column("name", "Name"), Column("usd", "Cost", "usd")], [{"name": "=1+1", "usd": Decimal("-0.50")}])
    assert table.as_csv() == "name,usd\n'=1+1,-0.5\n"


def test_numbers_read_well():
    amounts = [Decimal(text) for text in ("1234.565", "0.02", "0.00371", "0.00001", "0")]
    assert [money(usd) for usd in amounts] == ["$1,234.57", "$0.02", "$0.0037", "$0.000010", "$0.00"]
    assert (digits_for(amounts), digits_for(amounts[1:])) == (2, 4)
    assert [money(usd, digits=4) for usd in amounts[1:]] == ["$0.0200", "$0.0037", "$0.000010", "$0.0000"]
    assert (money(None), money(3, at_least=True)) == ("unpriced", "at least $3.00")
    assert [compact(n) for n in (12_656, 235_242, 999_990, 25_578_190)] == ["12,656", "235.2k", "1.0M", "25.6M"]
    assert [duration(ms) for ms in (63, 59_990, 5_577_000)] == ["63 ms", "1m 00s", "1h 32m"]
