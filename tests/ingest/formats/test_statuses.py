"""`completed` needs evidence, and a failure that was put right is none."""

import pytest

from burnline.present.trace import header
from burnline.queries.trace import overview, summary, time_use
from tests.support.events import (
    at,
    call,
    event,
    idle,
    line,
    on_feed,
    reply,
    said,
    session,
    stamp,
    thread_event,
    tokens,
    total,
    typed,
)

RUNNING = event("session.status_running", 1)
END_TURN = {"stop_reason": {"type": "end_turn"}}


def error(seconds, kind, retry):
    return event("session.error", seconds, error={"type": kind, "message": "no", "retry_status": {"type": retry}})


def run_event(kind, seconds, **fields):
    return event(f"workflow_run.{kind}", seconds, workflow_run_id="wrun_1", **fields)


def statuses(store):
    return {row["trace_id"]: row["status"] for row in store.rows("FROM traces")}


def test_how_sessions_end(store):
    gave_up = error(3, "model_overloaded_error", "exhausted")
    endings = {
        "done": ([*call(5, 1), idle(9)], "completed"),
        "no_work": ([idle(9)], "stopped"),
        "answered": ([event("user.message", 2), *call(5, 1), idle(9)], "completed"),
        "unanswered": ([*call(5, 1), idle(9), event("user.message", 10)], "open"),
        "queued": ([*call(5, 1), idle(9), event("user.message", processed_at=None)], "open"),
        "ignored": ([*call(5, 1), idle(6), event("user.message", 7), event(RUNNING["type"], 8), idle(9)], "stopped"),
        "cut": ([], "open"),
        "capped": ([idle(9, "budget_reached")], "paused"),
        "asking": ([idle(9, "requires_action")], "waiting"),
        "new_reason": ([idle(9, "out_of_ideas")], "stopped"),
        "interrupted": ([event("user.interrupt", 8), idle(9)], "stopped"),
        "interrupted_at_rest": ([*call(2, 1), idle(5), event("user.interrupt", 8)], "completed"),
        "retried": ([error(3, "model_overloaded_error", "retrying"), *call(5, 1), idle(9)], "completed"),
        "broken": ([error(3, "billing_error", "terminal"), idle(9)], "failed"),
        "gave_up": ([*call(2, 1), gave_up, idle(9, "retries_exhausted")], "failed"),
        "worked_again": ([gave_up, *call(5, 1), idle(9)], "completed"),
        "working_again": ([gave_up, idle(4, "retries_exhausted"), *call(5, 1)], "open"),
        "without_mcp": ([error(3, "mcp_connection_failed_error", "exhausted"), *call(5, 1), idle(9)], "completed"),
        "child_at_work": (
            [thread_event("created", 2, "sthr_c"), thread_event("status_running", 3, "sthr_c"), idle(9)],
            "open",
        ),
        "child_waiting": (
            [
                thread_event("created", 2, "sthr_w"),
                thread_event("status_idle", 3, "sthr_w", stop_reason={"type": "requires_action"}),
                idle(9),
            ],
            "waiting",
        ),
        "run_paused": ([run_event("created", 2), run_event("status_idle", 3), idle(9)], "open"),
        "archived_in_a_run": ([run_event("created", 2), idle(8), event("session.status_terminated", 9)], "stopped"),
    }
    store.load_records(r for name, (last, _) in endings.items() for r in (session(id=f"sesn_{name}"), RUNNING, *last))
    assert statuses(store) == {f"sesn_{name}": status for name, (_, status) in endings.items()}


def test_a_session_that_is_only_an_object(store):
    store.load_records(
        [
            session(id="sesn_new", status="idle", usage=total()),
            session(id="sesn_used", status="idle", usage=total(5)),
            session(id="sesn_gone", status="terminated", usage=total(5)),
        ]
    )
    assert statuses(store) == {"sesn_new": "waiting", "sesn_used": "completed", "sesn_gone": "stopped"}


def child(name, *last, **fields):
    return [
        thread_event("created", 2, name, name, **fields),
        thread_event("status_running", 2.5, name, name),
        *on_feed(name, call(3.5, 1)),
        *last,
    ]


def test_how_children_end(store):
    def rests(name):
        return thread_event("status_idle", 6, name, name, **END_TURN)

    store.load_records(
        [
            session(),
            RUNNING,
            *child("done", rests("done"), thread_event("status_terminated", 7, "done", "done")),
            *child("interrupted", event("user.interrupt", 5, session_thread_id="interrupted"), rests("interrupted")),
            *child("cut", thread_event("status_terminated", 7, "cut", "cut")),
            *child("caught", thread_event("status_idle", 9, "caught", "caught", **END_TURN)),
            event("user.interrupt", 8),
        ]
    )
    assert {row["name"]: row["status"] for row in store.rows("FROM nodes WHERE depth = 2")} == {
        "done": "completed",
        "interrupted": "stopped",
        "cut": "stopped",
        "caught": "stopped",
    }


def test_a_run_that_ends_badly_cuts_its_last_phase_and_its_threads_short(store):
    def phase(kind, seconds, name):
        return run_event(f"phase_{kind}", seconds, workflow_run_phase_id=name)

    store.load_records(
        [
            session(),
            run_event("created", 1, phases=[{"id": name, "name": name} for name in ("read", "write", "ship")]),
            phase("started", 1.1, "read"),
            phase("ended", 1.2, "read"),
            phase("started", 1.3, "write"),
            *child("open", workflow_run_id="wrun_1"),
            *child("idled", thread_event("status_idle", 6, "idled", "idled", **END_TURN), workflow_run_id="wrun_1"),
            run_event("error", 5, error={"type": "timeout_error"}),
            phase("ended", 7, "write"),
            run_event("status_ended", 8, result={"type": "error"}),
        ]
    )
    assert {row["name"]: row["status"] for row in store.rows("FROM nodes WHERE depth > 2")} == {
        "read": "completed",
        "write": "failed",
        "ship": None,
        "open": "stopped",
        "idled": "stopped",
    }


def test_an_error_that_no_retry_can_fix_is_no_retry(store):
    lost = [error(2, kind, "retrying") for kind in ("repository_clone_error", "media_rejected_error")]
    own = [
        thread_event(kind, seconds, "sthr_lead") for kind, seconds in (("status_running", 1), ("status_running", 99))
    ]
    rest = [error(3, "file_not_found_error", "retrying"), *call(50, 10), idle(100)]
    store.load_records([session(), RUNNING, *own, *lost, *rest])
    finding = store.one("FROM findings WHERE rule = 'errors'")
    assert (finding["severity"], finding["duration_ms"]) == ("warning", None)
    assert finding["message"].startswith("3 errors that no retry fixed: repository_clone_error")
    assert statuses(store) == {"sesn_01": "completed"}


def test_metadata_is_as_it_last_was(store):
    before = {"team": "search", "ticket": "7"}
    store.load_records(
        [
            session(id="sesn_deleted", metadata=before),
            event("session.updated", 5, metadata={"team": "ads"}),
            event("session.updated", 6, title="Renamed", metadata=None),
            session(id="sesn_polled", seconds=9, metadata={}),
            event("session.updated", 5, metadata=before),
        ]
    )
    assert {row["trace_id"]: row["metadata"] for row in store.rows("FROM traces")} == {
        "sesn_deleted": {"team": "ads"},
        "sesn_polled": {},
    }


def test_how_runs_end(store):
    whole = [("a", "node_start", {}), ("a", "node_end", {"tokens": 5})]
    crash = [("a", "node_start", {}), ("a", "node_end", {"tokens": 5, "status": "error"})]
    endings = {
        "whole": ([*whole, (None, "run_end", {"status": "ok"})], "completed"),
        "says failed": ([*whole, (None, "run_end", {"status": "FAILED"})], "failed"),
        "in its own words": ([*whole, ("a", "wrap_up", {"status": "failed"})], "failed"),
        "by its event": ([whole[0], (None, "run_failed", {})], "failed"),
        "then a remark": ([*whole, (None, "finished", {"ok": False}), (None, "note", {})], "failed"),
        "cleaned up": (
            [*whole, (None, "run_end", {"status": "failed", "ticket": "T"}), ("b", *whole[0][1:])],
            "failed",
        ),
        "no word for success": ([*whole, (None, "run_end", {"status": "out_of_memory"})], "stopped"),
        "cancelled": ([*whole, (None, "run_end", {"status": "cancelled"})], "stopped"),
        "worked again": ([*crash, (None, "run_end", {"status": "failed"}), *whole], "completed"),
        "never began": ([("a", "note", {})], "open"),
    }
    store.load_records(
        line(node, kind, seconds, name, **fields)
        for name, (lines, _) in endings.items()
        for seconds, (node, kind, fields) in enumerate(lines)
    )
    assert statuses(store) == {name: status for name, (_, status) in endings.items()}


def test_how_claude_code_sessions_end(store):
    def result(name, subtype):
        return {"type": "result", "session_id": name, "subtype": subtype, "is_error": False}

    closed = {"type": "system", "subtype": "turn_duration", "sessionId": "closed", "timestamp": stamp(2)}
    stops = {"done": "end_turn", "unsaid": None, "closed": None, "long": "max_tokens", "turns": "tool_use"}
    lines = [said(1, tokens(5), f"msg {name}", stop, sessionId=name) for name, stop in stops.items()]
    again = [result("again", "error_during_execution"), said(9, tokens(5), "msg again", sessionId="again")]
    thinking, tool = ({"type": kind, "id": "t1"} for kind in ("thinking", "tool_use"))
    more = [
        reply(1, "thinking", "m1", None, thinking),
        *(reply(n, "pending", "m2", None, block) for n, block in enumerate([tool, {"type": "text"}], 1)),
        reply(1, "streamed", "m3", None) | {"timestamp": None},
        *(
            reply(1, "filled", "m4"),
            typed(2, "filled"),
            said(3, tokens(), "x", model="<synthetic>", sessionId="filled"),
        ),
    ]
    store.load_records([*lines, closed, result("turns", "error_max_turns"), *again, *more])
    assert statuses(store) == {
        "done": "completed",
        "unsaid": "completed",
        **dict.fromkeys(("thinking", "pending", "streamed", "filled"), "open"),
        "closed": "completed",
        "long": "stopped",
        "turns": "stopped",
        "again": "completed",
    }


def test_waiting_for_the_next_message_is_not_idle(store):
    def prompt(seconds):
        return said(seconds, None, type="user") | {"message": {"role": "user", "content": "Go on."}}

    code = [prompt(0), said(10, tokens(5)), prompt(70), said(80, tokens(9), "msg_2")]
    store.load_records([*code, session(), RUNNING, *call(10, 1), idle(10), RUNNING | event(RUNNING["type"], 70)])
    with store.store.read() as db:
        for trace in (summary.trace_summary(db, name) for name in ("s1", "sesn_01")):
            path = time_use.critical_path(time_use.spans(db, trace), trace.wall_ms)
            assert time_use.time_by_cause(path)["user"] == 60_000


def test_work_under_way_is_a_gap_only_once_the_trace_is_quiet(store, monkeypatch):
    store.load_records([line("draft", "node_start")])

    def seen_at(seconds):
        monkeypatch.setattr(summary, "utc_now", lambda: at(seconds))
        with store.store.read() as db:
            trace = summary.trace_summary(db, "run-1")
            advice = [finding.advice for finding in overview.findings(db, trace)]
        return header.trust(trace)[0].value, header.headline(trace)[1].detail, advice

    assert seen_at(5) == ("Complete so far", "so far", [])
    recording, duration, (advice,) = seen_at(200 * 86_400)
    assert (recording, duration, "pull" in advice) == ("Incomplete recording", "", False)


@pytest.mark.parametrize(("work", "status"), [([], "failed"), (call(3, 1000), "completed")])
def test_an_idle_after_an_error_is_completed_only_with_work(store, work, status):
    error = {"type": "repository_not_found_error", "message": "gone", "retry_status": {"type": "retrying"}}
    began = [session(), event("session.status_running", 1), event("session.error", 2, error=error)]
    store.load_records([*began, *work, idle(9)])
    assert store.value("SELECT status FROM traces") == status
