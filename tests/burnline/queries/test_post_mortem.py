"""Time, transcripts, comparisons, notes, reports and `check`."""

import json
import re
from datetime import UTC, timedelta
from random import Random

import pytest

from burnline.export.post_mortem import html_report, markdown_report
from burnline.export.search import hits
from burnline.present.trace import compare
from burnline.present.trace.header import trust
from burnline.queries.across.trace_list import likely_twins
from burnline.queries.trace import time_use
from burnline.queries.trace.compare import item_changes, node_changes
from burnline.queries.trace.search import Search
from burnline.queries.trace.summary import trace_summary
from burnline.queries.trace.time_use import Span, critical_path
from burnline.queries.trace.verdict import Code, judge
from ingest.edits.notes import add_note
from ingest.formats import FORMATS
from ingest.samples import SAMPLE_FOLDERS
from ingest.writer import rebuild
from sample_traces.simulator import json_lines
from tests.support.events import MILLION, SONNET, agent, call, event, idle, line, session, thread_event, tokens
from tests.support.rounds import ROUNDS

SESSIONS, RUNS = SAMPLE_FOLDERS


def summary(db, title=""):
    (trace_id,) = db.execute("SELECT trace_id FROM traces WHERE contains(coalesce(title, ''), ?)", [title]).fetchone()
    return trace_summary(db, trace_id)


def test_the_path_runs_through_the_slowest_worker():
    spans = [
        Span("lead", "model", 0, 10_000),
        Span("quick", "model", 10_000, 30_000),
        Span("slow", "model", 10_000, 20_000),
        Span("slow", "person", 20_000, 80_000),
        Span("root", "pause", 70_000, 75_000),
        Span("lead", "tool", 90_000, 100_000),
    ]
    path = critical_path(sorted(spans, key=lambda span: span.end), 100_000)
    assert "quick" not in {span.node_id for span in path}
    seconds = {cause: ms / 1000 for cause, ms in time_use.time_by_cause(path).items()}
    assert seconds == {"model": 20, "tool": 10, "person": 55, "pause": 5, "idle": 10}


@pytest.mark.parametrize("seed", range(30 * ROUNDS))
def test_the_parts_of_any_path_add_up_to_the_whole(seed):
    random, kinds = Random(seed), ["model", "tool", "person", "retry", "pause", "phase"]
    edges = [sorted(random.choices(range(0, 100_001, 500), k=2)) for _ in range(random.randrange(25))]
    spans = [Span(random.choice("abc"), random.choice(kinds), *edge) for edge in sorted(edges, key=lambda e: e[1])]
    path = critical_path(spans, 100_000)
    assert [span.start for span in path] == [0, *(span.end for span in path[:-1])]
    assert path[-1].end == 100_000


def test_the_path_is_on_a_workers_lane_only_once_it_must_have_started():
    spans = [Span("first", "model", 0, 6000, is_guessed=True), Span("queued", "model", 0, 9000, is_guessed=True)]
    assert [span[:4] for span in critical_path(spans, 9000)] == [
        ("", "model", 0, 6000),
        ("queued", "model", 6000, 9000),
    ]


def test_a_trace_is_offered_a_run_that_passed_its_item_and_an_unpriced_cost_is_not_called_the_same(store):
    def run(name, at, item, passed, **more):
        return [
            line("work", "model_call", at, name, usage=tokens(1000), **more),
            line("work", "gate", at, name, item=item, round=0, **{"pass": passed}),
            line("work", "node_end", at, name),
        ]

    store.load_records(
        run("stuck", 1, "T-1", False) + run("same", 2, "T-1", True, model=SONNET) + run("newer", 3, "T-2", True)
    )
    with store.store.read() as db:
        assert [each.trace_id for each in likely_twins(db, "stuck")] == ["same", "newer"]
        pair = [trace_summary(db, name) for name in ("stuck", "same")]
        assert compare.summary(*pair, node_changes(db, *pair), []) == (
            "No agent or step differs in time, calls or tokens. One or both traces have no exact figure for cost."
        )


def test_a_pool_of_one_differs_in_fanout_time_alone(store, reference):
    ids = [store.load(reference / "traces/run-log" / name).trace_ids[0] for name in ("pool-size-1", "complete")]
    with store.store.read() as db:
        pair = [trace_summary(db, trace_id) for trace_id in ids]
        nodes, items = node_changes(db, *pair), item_changes(db, *pair)
    assert nodes[0].name == "fanout"
    assert nodes[0].change["duration_ms"] > 0
    assert {(each.change["calls"], each.change["total_tokens"]) for each in nodes} == {(0, 0)}
    assert all(each.this and each.other for each in nodes)
    assert {(each.is_same_result, each.total_tokens) for each in items} == {(True, 0)}
    assert compare.summary(*pair, nodes, items).endswith(
        "the same in calls and tokens. One or both traces have no exact figure for cost. Gate results are the same."
    )


def test_what_only_one_side_has(store):
    store.load(RUNS / "every-exit", RUNS / "crashed")
    with store.store.read() as db:
        rows = node_changes(db, summary(db, "every-exit"), summary(db, "crashed"))
    steps = "SELECT list(name) FROM nodes WHERE kind = 'step' AND trace_id = ?"
    missing = set(store.value(steps, "synthetic-every-exit")) - set(store.value(steps, "synthetic-crashed"))
    assert {row.name for row in rows if row.other is None and row.kind == "step"} == missing != set()


def test_a_note_survives_a_merge_and_a_rebuild(store):
    status = thread_event("status_running", 1, "sthr_lead")
    store.load_records([event("session.status_running"), status])
    add_note(store.store, "sthr_lead", status["id"], "Started late")
    store.load_records([session(), status])
    rebuild(store.store)
    assert store.one("SELECT trace_id, text FROM notes") == {"trace_id": "sesn_01", "text": "Started late"}


def test_a_report_holds_content_only_on_request(store):
    use = event("agent.tool_use", 2, name="bash", input={"command": "SECRET-input"})
    graded = {"outcome_id": "outc_1", "result": "max_iterations_reached", "iteration": 0}
    records = [
        event("user.message", 1, content=[{"type": "text", "text": "SECRET-prompt"}]),
        event("user.define_outcome", 1, outcome_id="outc_1", description="SECRET-goal"),
        use,
        event("agent.tool_result", 3, tool_use_id=use["id"], content="SECRET-result"),
        event("span.outcome_evaluation_end", 4, explanation="- Tone (not met): SECRET-quote", **graded),
    ]
    store.load_records([session(), *call(1, MILLION), *records, idle(5)])
    add_note(store.store, "sesn_01", None, "Ask [the team](http://x) <b>")
    with store.store.read() as db:
        plain, full = html_report(db, "sesn_01", UTC), html_report(db, "sesn_01", UTC, FORMATS)
        markdown = markdown_report(db, "sesn_01", UTC)
    assert "SECRET" not in plain + markdown
    assert all(f"SECRET-{part}" in full for part in ("prompt", "goal", "input", "result", "quote"))
    assert "Ask [the team](http://x) &lt;b&gt;" in plain
    assert r"Ask \[the team\](http\://x) \<b\>" in markdown
    assert r"\$3.00" in markdown


DONE = [session(), *call(1, MILLION), idle(2)]
UNPRICED = [*DONE, *call(1.5, 5, speed="fast")]
FAILED = [*DONE, event("session.error", 3, error={"retry_status": {"type": "terminal"}})]


@pytest.mark.parametrize(
    ("records", "options", "code", "words"),
    [
        (DONE, ["--max-usd", 3, "--max-tokens", MILLION], 0, "within the limit"),
        (DONE, ["--max-usd", 2.99], 1, "$3.00, is over the limit of $2.99"),
        (DONE[:-1], [], 2, "No end is recorded"),
        (DONE[:-1], ["--max-tokens", 10], 1, "over the limit"),
        (UNPRICED, ["--max-usd", 5], 2, "undecided"),
        (UNPRICED, ["--max-usd", 1], 1, "at least $3.00"),
        ([*DONE, idle(3, "budget_reached")], [], 1, "budget cap"),
        (FAILED, ["--max-usd", 1], 3, "Ended on an error"),
        ([{"not": "a trace"}], [], 3, "not a trace"),
    ],
)
def test_check(burnline, store, tmp_path, records, options, code, words):
    (tmp_path / "trace.jsonl").write_text(json_lines(records))
    result = burnline("check", tmp_path / "trace.jsonl", *options)
    assert (result.returncode, words in result.stdout) == (code, True)
    assert not store.path.exists()


def test_check_on_a_stored_run_that_never_ended(burnline, store):
    store.load(RUNS / "crashed")
    assert (
        json.loads((RUNS / "crashed" / "run-state.json").read_text())["tickets"]["CHG-204"]["status"] == "needs_human"
    )
    assert burnline("check", "synthetic-crashed").returncode == 1
    assert burnline("check", "no-such-trace").returncode == 3


def test_search_finds_json_as_it_is_shown(store, tmp_path):
    use = event("agent.tool_use", 2, name="grep", input={"pattern": "Payment"})
    (tmp_path / "trace.jsonl").write_text(json.dumps(use, separators=(",", ":")))
    store.load(tmp_path / "trace.jsonl")
    with store.store.read() as db:
        assert len(hits(db, Search('"pattern": "Payment"'), None, FORMATS)) == 1


def test_a_call_under_way_is_no_gap_while_the_trace_is_live(store):
    store.load_records([session(), event("session.status_running"), call(1)[0]])
    with store.store.read() as db:
        trace = trace_summary(db, "sesn_01")
    live = trace._replace(silence=timedelta(0))
    assert (len(trace.real_gaps), live.real_gaps) == (1, [])
    assert [trust(each)[0].value for each in (trace, live)] == ["Incomplete recording", "Complete so far"]


def test_compare_shows_an_unknown_side_as_unknown(store):
    store.load_records([session(id="sesn_a", title="priced"), *call(1, MILLION)])
    store.load_records([session(id="sesn_b", title="own model", agent=agent("in-house")), *call(2, MILLION)])
    with store.store.read() as db:
        priced, unpriced = summary(db, "priced"), summary(db, "own model")
        (forwards,), (backwards,) = (node_changes(db, *pair) for pair in ((priced, unpriced), (unpriced, priced)))
    assert (forwards.this["cost_usd"], forwards.other["cost_usd"], forwards.change["cost_usd"]) == (3, None, None)
    rows = compare.node_table([forwards, backwards]).rows
    assert [(each["cost_usd_sides"], each["calls_sides"]) for each in rows] == [("– → $3.00", "1"), ("$3.00 → –", "1")]


def test_a_lower_bound_can_exceed_a_limit_but_never_meet_it(store):
    store.load_records(UNPRICED)
    with store.store.read() as db:
        over, under = judge(db, "sesn_01", 1, MILLION), judge(db, "sesn_01", 5, 2 * MILLION)
    assert [(limit.value, limit.code) for limit in over.limits + under.limits] == [
        (3, Code.needs_attention),
        (MILLION + 5, Code.needs_attention),
        (3, Code.no_verdict),
        (MILLION + 5, Code.passed),
    ]


def test_each_check_stands_under_its_own_round_in_a_report(store):
    checks = [("a", 0, False), ("a", 0, True), ("a", 2, True), ("b", 0, False), ("b", 1, False)]
    store.load_records([line("work", "gate", n, ticket=item, round=n, **{"pass": ok}) for item, n, ok in checks])
    with store.store.read() as db:
        grid = html_report(db, "run-1", UTC).partition('<table class="grid">')[2].partition("</table>")[0]
    rows = [[re.findall("[✓✗]", cell) for cell in row.split("<td")[3:6]] for row in grid.split("<tr")[2:]]
    assert sorted(rows) == [[["✗"], ["✗"], []], [["✗", "✓"], [], ["✓"]]]
