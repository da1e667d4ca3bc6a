"""Figures and words that a newcomer has to be able to read."""

from decimal import Decimal

import pytest

from burnline.export.search import hits
from burnline.present.phrases import percent, signed_money, told_apart
from burnline.present.trace.compare import total_facts
from burnline.present.trace.graph import graph
from burnline.queries.trace.nodes import node_figures, tree
from burnline.queries.trace.search import Search
from burnline.queries.trace.summary import trace_summary
from ingest.edits.notes import add_note
from ingest.formats import FORMATS
from tests.support.events import MILLION, SONNET, call, cap, event, idle, line, session, thread_event, tokens, typed
from tests.support.transcripts import read


def test_small_amounts_can_be_told_apart(store, burnline):
    assert (signed_money(Decimal("-0.0031")), percent(-0.002), percent(0.998)) == ("−$0.0031", "−0.2%", ">99%")
    for name, fresh in (("a", 16_670), ("b", 16_675)):  # at $3 a million
        store.load_records([session(id=name), *call(1, fresh), idle(2)])
    assert "the cost, $0.05001, is over the limit of $0.05" in burnline("check", "a", "--max-usd", "0.05").stdout
    with store.store.read() as db:
        cost = total_facts(trace_summary(db, "b"), trace_summary(db, "a"))[0]
    assert (cost.value, cost.detail) == ("+$0.000015", "$0.05001 → $0.05003")


def test_an_assumed_price_is_marked_wherever_it_is_printed(store, burnline, tmp_path):
    store.load_records([line("a", "node_start"), line("a", "node_end", 1, tokens=MILLION)], "run.jsonl")
    burnline("load", next(store.folder.rglob("run.jsonl")), "--model", SONNET)
    burnline("report", "run-1", "-o", tmp_path / "report.md")
    printed = [burnline(*each).stdout for each in (["list"], ["show", "run-1"], ["check", "run-1", "--max-usd", "9"])]
    assert [
        "$5.40 (assumed)" in each.replace("\\", "") for each in (*printed, (tmp_path / "report.md").read_text())
    ] == [True] * 4


def test_a_run_that_went_quiet_long_ago_is_neither_running_nor_complete(store, burnline):
    store.load_records([typed(0)])
    printed = burnline("show", "s1").stdout
    assert ("Recording has no end" in printed, "running" in printed, "Complete" in printed) == (True, False, False)


def test_titles_that_begin_alike_show_where_they_differ():
    brief = "You are a careful reviewer. Read the whole diff, run the tests, and report on pull request"
    shown = told_apart([f"{brief} {number} of the shop." for number in range(100, 152)] + ["Short"], 80)
    assert (len(set(shown)), max(map(len, shown)) <= 80, shown[-1]) == (53, True, "Short")
    assert all(each.startswith("You are a careful") for each in shown[:-1])


def test_a_search_finds_what_is_shown_and_not_the_json_behind_it(store):
    start, end = call(1, 10)
    use = event("agent.tool_use", 0.8, name="bash", input={"command": "ls"})
    said = event("user.message", 3, content=[{"type": "text", "text": "Check the input"}])
    store.load_records([session(budget=cap(1)), start, use, end, idle(2, "budget_reached"), said])
    add_note(store.store, "sesn_01", use["id"], "Suspicious")
    assert [turn["event"].event_id for turn in read(store, search="input")] == [said["id"]]
    assert [turn["marks"][0][0][:11] for turn in read(store, search="budget STOP")] == ["Budget stop"]
    assert [turn["notes"][0].text for turn in read(store, search="suspicious")] == ["Suspicious"]


def test_errors_are_found_in_all_traces(store):
    for name in "ab":
        failed = event("agent.tool_result", 3, is_error=True, content="no")
        store.load_records([session(id=name), *call(1, 10), failed])
    with store.store.read() as db:
        assert len(hits(db, Search("", errors_only=True), None, FORMATS)) == 2


def test_nodes_that_followed_each_other_are_not_drawn_abreast(store):
    spans = {"long": (0, 900), "first": (60, 90), "second": (300, 330), "third": (600, 630)}
    events = [
        each
        for name, (start, end) in spans.items()
        for each in (
            thread_event("created", start + 1, name, name),
            thread_event("status_running", start + 1, name, name),
            thread_event("status_idle", end, name, name, stop_reason={"type": "end_turn"}),
        )
    ]
    store.load_records([session(), *call(0.6, 10), *sorted(events, key=lambda each: each["processed_at"]), idle(901)])
    with store.store.read() as db:
        boxes = {box["name"]: box for box in graph("sesn_01", tree(db, "sesn_01"), [], None)["boxes"]}
    assert boxes["long"]["y"] == boxes["first"]["y"] < boxes["second"]["y"] < boxes["third"]["y"]
    assert boxes["long"]["x"] != boxes["first"]["x"] == boxes["third"]["x"]


def test_a_models_row_has_the_time_of_its_calls_and_no_gate_rounds(store):
    calls = [line("a", "model_call", n, model=SONNET, usage=tokens(10), ms=500) for n in (1, 2)]
    store.load_records([line("a", "node_start"), *calls, line("a", "node_end", 60)])
    with store.store.read() as db:
        (row,) = node_figures(db, "run-1", "model")
    assert (row.duration_ms, row.gate_rounds) == (1000, None)


def test_a_tag_with_a_space_at_its_end_can_be_filtered_by(store):
    store.load_records([session(metadata={"team ": "search "}), *call(1, 10)])
    assert store.value("SELECT metadata FROM traces") == {"team": "search"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{\n "type": "session",\n "id": "a",\n}\n', "a comma comes before the closing bracket on line 4"),
     ('{\n "type": "session",\n "id": tru', "cut off"), ('{\n "type": "session" "id"}', "not JSON")],
)  # fmt: skip
def test_broken_json_is_refused_with_its_own_cause(store, tmp_path, text, cause):
    (tmp_path / "session.json").write_text(text)
    assert cause in store.load(tmp_path / "session.json").failures[0]
