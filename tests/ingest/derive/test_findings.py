"""Each rule on a case that fires, and on a near miss that does not."""

from decimal import Decimal

import pytest

from ingest.samples import SAMPLE_FOLDERS
from tests.support.events import (
    MILLION,
    OPUS,
    agent,
    call,
    cap,
    event,
    idle,
    line,
    on_feed,
    session,
    snapshot,
    thread,
    thread_event,
    total,
)


def tool(seconds, command="ls", result="same", kind="agent.tool_use", took=0.2, **fields):
    use = event(kind, seconds, name="bash", input={"command": command}, **fields)
    return [use, event("agent.tool_result", seconds + took, tool_use_id=use["id"], content=result)]


def error(seconds, retry):
    return event("session.error", seconds, error={"type": "api", "message": "No", "retry_status": {"type": retry}})


def rewrite(cached, read=0):
    return [session(), *call(1, written=cached), *call(601.5, read=read, written=cached - read + 100)]


def loop(results):
    steps = ([*call(10 * n, MILLION), *tool(10 * n + 1, result=result)] for n, result in enumerate(results, 1))
    return [session(), *(record for step in steps for record in step)]


def growth(first, last):
    return [session(), *call(1, read=first), *call(2, read=last)]


def stop_at_cap(reason):
    reported = snapshot(2, 300, total(MILLION), budget=cap(280))
    return [session(), *call(1, MILLION), reported, idle(2, reason), event("session.status_running", 62), idle(63)]


def consult(advisor_tokens):
    advisor = thread("sthr_advisor", {"type": "advisor", "model": OPUS}, total(advisor_tokens), 5)
    return [session(), *call(1, MILLION), advisor, idle(6)]


def wait(seconds):
    use = event("agent.tool_use", 1, name="bash", input={}, evaluated_permission="ask")
    return [session(), use, event("user.tool_confirmation", 1 + seconds, tool_use_id=use["id"], result="allow")]


def fan_out(*lengths, is_timed=True):
    workers = [
        line("draft", "worker_done", s, ticket=f"T-{n}", ms=s * 1000 if is_timed else None)
        for n, s in enumerate(lengths)
    ]
    return [line("draft", "node_start"), *workers, line("draft", "node_end", max(lengths))]


def review(*reports):
    lines = [line("review", "node_start")]
    for number, report in enumerate(reports):
        usage = {"model": OPUS, "input_tokens": MILLION, "output_tokens": 0}
        lines.append(line("review", "worker_done", number, ticket="T-1", round=number + 1, **usage))
        lines.append(line("review", "gate", number, ticket="T-1", round=number, report=report, **{"pass": not report}))
    return [*lines, line("review", "node_end", 9)]


def run_with_failed_thread(retry):
    child = thread("sthr_w", agent(name="worker")) | {"workflow_run_id": "wrun_1"}
    ended = event("workflow_run.status_ended", 5, workflow_run_id="wrun_1", result={"type": "completed"})
    return [session(), *call(1, 10), child, *on_feed("sthr_w", [*call(2, MILLION), error(3, retry)]), ended]


def routed(kind):
    return [
        line("route", "node_start"),
        line("route", kind, 1, ticket="T-1", raw="rant", category="other"),
        line("route", "node_end", 2),
    ]


# Sonnet 4.6: $3 in, $3.75 to write, $0.30 to read. Opus 4.7: $5 in.
CASES = {
    "a cache written again": ("cache_rewrite", rewrite(20_000), rewrite(19_999), "0.069", "after a pause of 10m 00s"),
    "part of a cache": ("cache_rewrite", rewrite(90_000, 50_000), rewrite(90_000, 90_000), "0.138", "partial"),
    "an unknown count is no rewrite": (
        "cache_rewrite",
        rewrite(20_000),
        [*rewrite(20_000)[:3], *call(601.5, read=-1, written=20_100)],
        "0.069",
        "20,000 tokens",
    ),
    "a compaction is no rewrite": (
        "cache_rewrite",
        rewrite(90_000),
        [*rewrite(90_000)[:3], *call(9, written=30_000)],
        "0.3105",
        "90,000 tokens",
    ),
    "three equal calls": ("tool_loop", loop("aaa"), loop("aab"), "6", "bash 3 times"),
    "equal calls far apart": ("tool_loop", loop("abcadea"), loop("abcdaefga"), "6", "took 1m 00s"),
    "a large context": ("context_growth", growth(10_000, 200_000), growth(10_000, 100_000), "0.03", "to 200,000"),
    "one that began large": (
        "context_growth",
        growth(50_000, 150_000),
        growth(50_001, 150_000),
        "0.015",
        "from 50,000",
    ),
    "a cap": ("budget_reached", stop_at_cap("budget_reached"), stop_at_cap("end_turn"), "0.2", "paused for 1m 00s"),
    "an advisor": ("advisor_heavy", consult(260_000), consult(250_000), "1.3", "30% of the cost"),
    "a wait": ("long_wait", wait(120), wait(119), None, "2m 00s for a person"),
    "a slow worker": ("straggler", fan_out(10, 12, 24), fan_out(10, 12, 23), None, "T-2 held up draft for 12.0 s"),
    "a brief fan-out": ("straggler", fan_out(1, 1, 11), fan_out(1, 1, 10), None, "other 2 workers"),
    "a measured start": ("straggler", fan_out(2, 4, 30), fan_out(2, 4, 30, is_timed=False), None, "for 26.0 s"),
    "no progress": ("gate_stuck", review("a | b", "a", "a"), review("a | b", "a", ""), "5", "T-1 is stuck"),
    "no rounds left": ("gate_stuck", review("a", "b", "a", "b"), review("a", "b", "a", ""), "15", "ran out of rounds"),
    "a clamp": ("routing_clamped", routed("clamped"), routed("routed"), None, '"rant" became "other"'),
    "a terminal error": (
        "errors",
        [session(), error(1, "terminal")],
        [session(), error(1, "retrying")],
        None,
        "terminal",
    ),
    "retries": (
        "errors",
        [session(), *(error(n, "retrying") for n in range(3))],
        [session(), *(error(n, "retrying") for n in range(2))],
        None,
        "retried 3 times",
    ),
    "a hidden failure": (
        "errors",
        run_with_failed_thread("exhausted"),
        run_with_failed_thread("retrying"),
        "3",
        "says it completed",
    ),
    "an open call": ("incomplete", [session(), call(1, 5)[0]], [session(), *call(1, 5)], None, "never ended"),
    "a missing feed": (
        "incomplete",
        [session(), *call(1, 5), thread_event("created", 2, "sthr_w")],
        [session(), *call(1, 5)],
        None,
        "No feed",
    ),
    "a total that disagrees": (
        "incomplete",
        [session(), *call(1, MILLION), snapshot(2, 302)],
        [session(), *call(1, MILLION), snapshot(2, 301)],
        "0.02",
        "unattributed",
    ),
}
WARNINGS = "FROM findings WHERE rule = ? AND severity <> 'info'"


@pytest.mark.parametrize("case", CASES)
def test_a_rule_fires(store, case):
    rule, records, _, usd, words = CASES[case]
    store.load_records(records)
    finding = store.one(WARNINGS, rule)
    assert words in finding["message"]
    assert finding["usd"] == (usd and Decimal(usd))
    assert finding["advice"]
    assert store.value("SELECT count(*) FROM findings JOIN nodes USING (trace_id, node_id)") > 0
    if rule not in ("incomplete", "advisor_heavy"):
        assert store.rows("FROM events WHERE event_id = ?", finding["event_id"])


@pytest.mark.parametrize("case", CASES)
def test_a_near_miss_does_not(store, case):
    rule, _, records, _, _ = CASES[case]
    store.load_records(records)
    assert store.rows(WARNINGS, rule) == []


def test_a_call_that_two_rules_blame_is_counted_once(store):
    steps = ([*call(600 * n, written=100_000), *tool(600 * n + 1)] for n in range(1, 4))
    store.load_records([session(), *(record for step in steps for record in step)])
    found = {row["rule"]: row["usd"] for row in store.rows("FROM findings WHERE is_waste")}
    assert found == {"cache_rewrite": Decimal("0.69"), "tool_loop": Decimal("0.06")}  # two calls at $0.375


def test_the_samples(store):
    store.load(SAMPLE_FOLDERS[0])
    rules = "SELECT list(DISTINCT rule ORDER BY rule) FROM findings JOIN traces USING (trace_id) WHERE title LIKE ?"
    assert store.value(rules, "%healthy%") is None
    assert store.value(rules, "%over budget%") == [
        "advisor_heavy", "budget_reached", "cache_rewrite", "context_growth", "errors", "gate_stuck", "long_wait",
        "straggler", "tool_loop",
    ]  # fmt: skip


def test_the_console_download(store, reference):
    store.load(reference / "traces/managed-agents/console")
    found = {row["rule"]: row["message"] for row in store.rows("FROM findings")}
    assert "4 times (at $9.00, $13.93, $17.42, $19.16)" in found["budget_reached"]
    assert "terminal error" in found["errors"]
    first, second, last = found["cache_rewrite"].split("; ")
    assert "3 times" in first
    assert "after a gap of only 3m 22s (partial" in second
    assert last.startswith("213,488 tokens")
    assert last.endswith("($1.23).")


def test_the_reference_run(store, reference):
    store.load(reference / "traces/run-log/complete")
    found = {row["rule"]: row["message"] for row in store.rows("FROM findings")}
    assert set(found) == {"gate_stuck", "routing_clamped"}
    assert found["gate_stuck"].startswith("T-1004 is stuck")
    assert "불만" in found["routing_clamped"]
