"""Work that a transcript or a session shows in an unusual place is a call or a named gap. All synthetic."""

from decimal import Decimal

import pytest

from burnline.store.schema import MIGRATIONS
from tests.support.events import (
    MILLION,
    call,
    cap,
    event,
    idle,
    reply,
    session,
    snapshot,
    stamp,
    tokens,
    total,
    typed,
)
from tests.support.pushing import write
from tests.support.recordings import recorded
from tests.support.stores import TestStore
from tests.support.tails import Stepped

FIGURES = "SELECT trace_id, calls, cost_usd, is_lower_bound, gap_codes, status FROM _traces"


def figures(store):
    return {row.pop("trace_id"): tuple(row.values()) for row in store.rows(FIGURES)}


def as_pushed(store, tmp_path):
    """The figures that its usage alone gives."""
    other = TestStore(tmp_path / "other")
    other.load(recorded(store, tmp_path / "redacted.jsonl", is_redacted=True))
    return figures(other)


def use(name, tool="Read"):
    return {"type": "tool_use", "id": name, "name": tool, "input": {}}


def answer(seconds, name, session="s1", **fields):
    return typed(seconds, session, [{"type": "tool_result", "tool_use_id": name, "content": "ok"}], **fields)


def test_calls_with_no_ids(store):
    def turn(name, seconds, *blocks):
        lines = [reply(seconds + n, name, "", block=block, requestId="") for n, block in enumerate(blocks, 1)]
        return [line | {"parentUuid": f"u{seconds + n}"} for n, line in enumerate(lines)]

    text, thought = {"type": "text"}, {"type": "thinking"}
    sessions = {
        "two turns": lambda s: [typed(0, s), *turn(s, 0, thought, text), typed(5, s), *turn(s, 5, thought, text)],
        "a tool": lambda s: [*turn(s, 10, use("t1")), answer(15, "t1", s), *turn(s, 15, text)],
        "two tools": lambda s: [*turn(s, 20, use("t2")), answer(25, "t2", s), *turn(s, 25, use("t3"))],
    }
    store.load_records(line for name, lines in sessions.items() for line in lines(name))
    fork = [line | {"uuid": f"copy-{line['uuid']}", "forkedFrom": "x"} for line in sessions["a tool"]("fork")]
    store.load_records(fork)
    assert {name: row[:3] for name, row in figures(store).items()} == {
        "two turns": (2, 6, False),
        "a tool": (2, 6, False),
        "two tools": (1, 3, True),
        "fork": (0, 0, False),
    }


OWN = [
    reply(2, message="msg_a", stop="tool_use", block=use("t2")),
    answer(3, "t2"),
    reply(4, message="msg_b", usage=tokens(2 * MILLION)),
]


def progress(line, **data):
    inner = {key: line[key] for key in ("type", "uuid", "timestamp", "message")}
    data = {"type": "agent_progress", "message": inner, "normalizedMessages": [{"text": "history" * 999}, inner]} | data
    return {"type": "progress", "sessionId": "s1", "uuid": f"p-{line['uuid']}", "parentToolUseID": "t1", "data": data}


def caller(*inner):
    hook = {"type": "progress", "sessionId": "s1", "uuid": "hook", "data": {"type": "hook_progress", "message": "hi"}}
    done = answer(5, "t1", toolUseResult={"agentId": "a1", "status": "completed"})
    return [reply(1, stop="tool_use", block=use("t1", "Task")), hook, *inner, done, reply(6, message="msg_2")]


@pytest.mark.parametrize("named", [{"agentId": "a1"}, {}])
@pytest.mark.parametrize("uuid", ["", "-other"])
def test_a_subagent_in_progress_lines_counts_once(store, tmp_path, named, uuid):
    store.load_records(caller(*(progress(line, **named) for line in OWN[:2])))
    assert figures(store) == as_pushed(store, tmp_path) == {"s1": (3, 9, True, ["only_progress"], "completed")}
    assert store.one("SELECT parent_id, own_usd FROM nodes WHERE node_id = 'a1'") == {"parent_id": "main", "own_usd": 3}
    assert store.value("SELECT count(*) FROM events WHERE contains(raw, 'history') OR contains(raw, 'hook')") == 0

    store.load_records([line | {"isSidechain": True, "uuid": line["uuid"] + uuid} for line in OWN], "agent-a1.jsonl")
    assert figures(store) == {"s1": (4, 15, False, [], "completed")}
    assert store.value("SELECT count(*) FROM calls WHERE kind = 'tool' AND duration_ms > 0") == 2


@pytest.mark.parametrize("is_tailed", [False, True])
def test_a_file_from_before_the_upgrade_gains_its_progress_lines(store, tmp_path, is_tailed):
    path = write(tmp_path / "s1.jsonl", caller(*(progress(line, agentId="a1") for line in OWN)))
    store.load(path)
    with store.store.write() as db:  # as the release left it
        db.execute("DELETE FROM _records WHERE contains(raw, 'fromProgress'); UPDATE _sources SET records = 3")
        db.execute("DELETE FROM _events WHERE node_key = 'a1'")
        db.execute(next(each for each in MIGRATIONS if "progress_lines" in each.name).read_text())
    if is_tailed:
        (tail := Stepped(store, path)).catch_up()
        tail.kill()
    else:
        assert store.load(path).new_records == 3
    assert store.value("SELECT count(*) FROM events WHERE node_id = 'a1'") == 3
    assert figures(store) == {"s1": (4, 15, False, [], "completed")}


@pytest.mark.parametrize("is_tailed", [False, True])
@pytest.mark.parametrize("text", ["\x01\x02 noise\n", '{"type": "assistant", "mess\n'])
def test_a_subagents_file_that_cannot_be_read(store, tmp_path, text, is_tailed):
    write(tmp_path / "in/s1.jsonl", [reply(1)])
    write(path := tmp_path / "in/s1/subagents/agent-a1.jsonl", []).write_text(text)
    if is_tailed:
        (tail := Stepped(store, tmp_path / "in")).catch_up()
        tail.kill()
    else:
        store.load(tmp_path / "in")
    assert figures(store) == {"s1": (1, 3, True, ["unread_lines"], "completed")}
    store.load(write(path, [reply(2, message="msg_2", isSidechain=True)]))
    assert figures(store) == {"s1": (2, 6, False, [], "completed")}


@pytest.mark.parametrize("name", ["new.jsonl", "renamed.jsonl"])
@pytest.mark.parametrize("has_previous", [False, True])
def test_lines_under_the_previous_sessions_id(store, tmp_path, name, has_previous):
    ended = {"type": "system", "subtype": "turn_duration", "sessionId": "old", "uuid": "u12", "parentUuid": "u11"}
    lines = [typed(10, "old"), reply(11, "new", "msg_2", parentUuid="u10"), ended | {"timestamp": stamp(12)}]
    if has_previous:
        store.load_records([typed(0, "old"), reply(1, "old")], "old.jsonl")
    for count in (1, 2, 3):
        loaded = store.load(write(tmp_path / name, lines[:count]))
    assert (loaded.trace_ids, loaded.warnings) == (["new"], [])
    assert figures(store) == dict.fromkeys(["new", "old"][: 1 + has_previous], (1, 3, False, [], "completed"))
    assert store.value("SELECT events FROM _traces WHERE trace_id = 'new'") == 3


def test_counts_on_other_lines_of_a_transcript(store, tmp_path):
    spent = {"usage": tokens(900, 70)}
    others = {
        "new type": ({"type": "side_call"} | spent, True),
        "new subtype": ({"type": "system", "subtype": "away_summary"} | spent, True),
        "progress": ({"type": "progress", "data": {"type": "review"} | spent}, True),
        "a context": ({"type": "system", "subtype": "compact_boundary", "compactMetadata": {"preTokens": 9}}, False),
        "a tool's data": (typed(0) | {"toolUseResult": spent}, False),
    }
    store.load_records(
        each for name, (line, _) in others.items() for each in (line | {"sessionId": name}, reply(1, name, name))
    )
    expected = {name: (1, 3, short, ["unread_counts"] * short, "completed") for name, (_, short) in others.items()}
    assert figures(store) == as_pushed(store, tmp_path) == expected


def test_what_a_session_is_charged_for_and_never_reported(store, tmp_path):
    def ran(seconds, *more):
        return [event("session.status_running", 0), *call(1, MILLION), *more, idle(seconds)]

    def report(seconds, searches=0):
        return snapshot(seconds, 300 + searches, total(MILLION, searches=searches, active_seconds=seconds))

    search = event("agent.tool_use", 1, name="web_search")
    sessions = {
        "reported": (ran(9, search, event("agent.message", 1), report(9, 1)), []),
        "never": (ran(9), ["unreported_time"]),
        "tokens_alone": (ran(3600, event("session.usage", 3600, usage=total(MILLION))), ["unreported_time"]),
        "long_since": (ran(3600, report(2)), ["unreported_time"]),
        "just_since": (ran(30, report(2)), []),
        "search": ([*call(1, MILLION), search], ["unreported_searches"]),
        "reply": ([*call(1, MILLION), event("user.message", 2), event("agent.message", 3)], ["reply_without_call"]),
        "new_type": ([*call(1, MILLION), event("span.summary_end", 2, usage=tokens(70))], ["unread_counts"]),
    }
    store.load_records(r for name, (events, _) in sessions.items() for r in (session(id=f"sesn_{name}"), *events))
    assert {name: row[2:4] for name, row in figures(store).items()} == {
        f"sesn_{name}": (bool(gaps), gaps) for name, (_, gaps) in sessions.items()
    }
    assert figures(store)["sesn_reported"][1] == Decimal("3.0102")
    assert as_pushed(store, tmp_path) == figures(store)


def test_a_pause_below_the_cap_points_to_a_model_with_no_price(store):
    for name, limit in (("below", 2500), ("at", 300)):
        paused = [*call(1, MILLION), snapshot(2, 300, total(MILLION), budget=cap(limit)), idle(2, "budget_reached")]
        store.load_records([session(id=f"sesn_{name}"), *paused])
    query = "FROM traces JOIN findings USING (trace_id) WHERE rule = 'budget_reached' ORDER BY trace_id"
    at_cap, below = store.rows(query)
    assert (at_cap["stop_reason"], "list price" in at_cap["message"]) == ("Paused at its budget cap", False)
    assert below["stop_reason"] == "Paused at $3.00, below its budget cap of $25.00: a model may have no list price"
    assert ("at its budget cap" in below["message"], "no list price" in below["message"]) == (False, True)
