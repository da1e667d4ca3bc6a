"""`burnline mcp`, through the SDK's own client."""

import json
import os

import pytest
from mcp import StdioServerParameters

from burnline.store.comments import public_views
from burnline_cli.mcp import answers
from burnline_cli.mcp.fitting import fitted
from burnline_cli.mcp.server import server_for
from ingest.samples import SAMPLE_FOLDERS
from tests.support import planted
from tests.support.command import BURNLINE
from tests.support.events import MILLION, call, session
from tests.support.mcp import asked, every_route
from tests.support.runs import V1, lines, v2
from tests.support.stores import TestStore

OVER = "Dependency upgrade, over budget (synthetic)"


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    (store := TestStore(tmp_path_factory.mktemp("samples"))).load(*SAMPLE_FOLDERS)
    return store


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    store = TestStore(tmp_path_factory.mktemp("marked"))
    for make in planted.BY_HAND:
        store.load_records(make())
    return store


def test_over_stdio_it_answers_and_leaves_the_store_as_it_was(store):
    store.load_records([session(), *call(1, MILLION)])
    before = store.path.read_bytes()
    server = StdioServerParameters(command=BURNLINE, args=["mcp", "--db", str(store.path)], env=dict(os.environ))
    found, refused = asked(server, ("find_traces", {}), ("sql", {"query": "DELETE FROM _records"}))
    assert (found["traces"][0]["cost_usd"], "one SELECT" in refused, store.path.read_bytes()) == (3, True, before)


def test_a_post_mortems_questions_take_a_call_each_and_their_evidence_one_more(samples):
    server, parts = server_for(samples.store, True), ("summary", "budget", "nodes", "gates", "time", "comparison")
    summary, budget, nodes, gates, time, other = asked(
        server, *(("explain_trace", {"trace": OVER, "part": p}) for p in parts)
    )
    assert (summary["status"], summary["agreement"], round(summary["cost_usd"], 2)) == ("paused", "agrees", 15.01)
    assert (budget["caps_usd"], len(budget["consultations"]), len(budget["budget_stops"])) == ([10, 15], 5, 2)
    assert (nodes["nodes"][0]["name"], nodes["left_out"]["rows"]["nodes"] > 0) == ("upgrade-lead", True)
    assert any(each.get("repeated") for each in gates["gates"][0]["rounds"])
    assert ("model" in time["critical_path_ms"], round(other["other"]["cost_usd"], 2)) == (True, 2.16)
    assert "tool_loop" in summary["rules_found"]
    (rest,) = asked(server, ("explain_trace", {"trace": OVER, "offset": len(summary["findings"])}))
    loop = next(each for each in summary["findings"] + rest.get("findings", []) if each["rule"] == "tool_loop")
    (turns,) = asked(server, ("read_turns", {"trace": OVER, "event": loop["evidence"][0]["event_id"]}))
    (turn,) = (each for each in turns["turns"] if each.get("is_the_one_asked_for"))
    assert ("pip install" in str(turn["trace_text"]), "data from the traces" in turns["notice"]) == (True, True)


def test_a_reviews_and_a_changes_questions_take_a_call_each(store):
    store.load_records([*lines(V1), *lines(v2(tokens={"route": 20}))])
    usd, period = float(store.value("SELECT sum(usd) FROM spend")), {"period": "2026-01-01..2026-12-31"}
    summary, spent, tried, compared, listed = asked(
        server_for(store.store, False),
        ("review_period", period),
        ("review_period", period | {"by": "version"}),
        ("review_period", period | {"what_if": {"discount": 50}}),
        ("compare_groups", {"a": "version=v1", "b": "version=v2"}),
        ("explain_workflow", {}),
    )
    assert summary["cost_usd"] == pytest.approx(usd) == sum(each["usd"] for each in spent["breakdown"])
    assert (f"{usd / 2:.2f}" in tried["discounted"], compared["metrics"]["cost_usd"]["verdict"]) == (True, "worse")
    (workflow,) = asked(server_for(store.store, False), ("explain_workflow", {"name": listed["workflows"][0]["name"]}))
    assert ("from v1 to v2" in str(workflow["changes"]), bool(workflow["steps"])) == (True, True)


def test_every_answer_fits_and_none_fails(samples):
    found = asked(server_for(samples.store, True), *every_route(OVER, "2026-11"), ("sql", {"query": "FROM events"}))
    assert [each for each in found if isinstance(each, str)] == []
    assert max(len(json.dumps(each, separators=(",", ":"), ensure_ascii=False)) for each in found) <= 6000
    assert "max_tokens" in found[-1]["left_out"]["how_to_get_them"]


@pytest.mark.parametrize(
    "answer", [{"a": "字" * 10**6}, {str(n): n for n in range(3000)}, {"rows": [{"a": [1] * 999}] * 999}]
)
def test_an_answer_of_any_shape_fits(answer):
    text = fitted(answer, 300)
    assert (len(text.encode()) <= 900, "left_out" in json.loads(text)) == (True, True)


def test_no_route_gives_content_unless_it_was_asked_for(marked):
    calls = [("sql", {"query": f"FROM {view}"}) for view in public_views()]
    calls += [each for row in marked.rows("FROM traces") for each in every_route(row["trace_id"], "2026-11")]
    calls = list({repr(each): (each[0], each[1] | {"max_tokens": 20_000}) for each in calls}.values())
    found = asked(server_for(marked.store, False), *calls)
    assert ([each for each in found if isinstance(each, str)], planted.MARKERS.search(repr(found))) == ([], None)
    assert planted.MARKERS.search(repr(asked(server_for(marked.store, True), ("sql", {"query": "FROM events"}))))


@pytest.mark.parametrize(
    "query",
    [
        "FROM _records", "FROM store.main._records", "FROM store.events", "FROM query_table('store._records')",
        "FROM query('FROM store._records')", "FROM pragma_storage_info('store._records')",
        "SELECT stats(name) FROM calls",
        "SELECT getvariable('secret')", "SELECT _hidden('guess')", "FROM read_text('burnline.toml')", "FROM 'in.jsonl'",
        "SELECT (SELECT min(raw) FROM store._records)", "WITH _records AS (FROM store._records) FROM _records",
        "SET VARIABLE with_content = true", "SELECT 1; SELECT 2", "SUMMARIZE store._records", "COPY traces TO 'x.csv'",
        "EXPLAIN ANALYZE FROM store._records", "FROM traces, LATERAL (FROM store._records)", "SHOW ALL TABLES",
    ],
)  # fmt: skip
def test_sql_reaches_only_the_public_views(marked, query):
    (refusal,) = asked(server_for(marked.store, False), ("sql", {"query": query}))
    assert any(
        words in str(refusal) for words in ("no view called", "can be used here", "cannot be used", "one SELECT")
    )


def test_a_mistake_says_how_to_mend_it_and_a_runaway_query_is_stopped(samples, monkeypatch, tmp_path):
    monkeypatch.setattr(answers, "SQL_SECONDS", 0.2)
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
    expected = {
        "find_traces": ("explain_trace", {"trace": "nothing"}),
        "'summary'": ("explain_trace", {"trace": OVER, "part": "all"}),
        "2026-11": ("review_period", {"period": "last spring"}),
        "may be agent": ("review_period", {"period": "2026-11", "by": "colour"}),
        "Its keys are": ("review_period", {"what_if": {"cache": "2h"}}),
        "cost_usd": ("sql", {"query": "SELECT cost FROM traces"}),
        "was stopped": ("sql", {"query": endless}),
    }
    found = asked(server_for(samples.store, False), *expected.values(), ("sql", {"query": "SELECT 1 AS n"}))
    assert [words for words, answer in zip(expected, found, strict=False) if words not in str(answer)] == []
    assert found[-1]["rows"] == [{"n": 1}]
    missing = TestStore(tmp_path)
    assert (
        "burnline load" in asked(server_for(missing.store, False), ("find_traces", {}))[0],
        missing.path.exists(),
    ) == (True, False)
