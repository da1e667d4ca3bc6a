"""A trace by turn. Sonnet 4.6 is $3 for a million tokens in."""

from decimal import Decimal

import pytest

from burnline.export.search import hits
from burnline.queries.trace.search import Search
from burnline.queries.trace.summary import trace_summary
from burnline.queries.trace.turns import Filter, page_of_turns, turns
from ingest.formats import FORMATS
from ingest.samples import SAMPLE_FOLDERS
from tests.support.events import MILLION, call, event, idle, line, said, session, stamp, tokens
from tests.support.transcripts import read


def words(text):
    return [{"type": "text", "text": text}]


@pytest.mark.parametrize("spoken_at", [0.8, 1.2])  # within the call's span, or just after it
def test_a_call_is_one_row_with_its_words_and_tools(store, spoken_at):
    uses = [event("agent.tool_use", spoken_at, name=name, input={"path": "a.py"}) for name in ("read", "grep")]
    results = [
        event("agent.tool_result", 5 - n, tool_use_id=use["id"], content=use["name"]) for n, use in enumerate(uses)
    ]
    asked, reply = event("user.message", content=words("Go")), event("agent.message", spoken_at, content=words("Yes"))
    store.load_records(
        [session(), asked, *call(1, MILLION, read=MILLION), reply, *uses, *results, *call(6, 5), idle(7)]
    )
    prompt, first, second = read(store)
    assert (prompt["title"], [part["text"] for part in first["said"]]) == ("User", ["Yes"])
    assert [(each["title"], each["gist"], each["result"]["text"]) for each in first["tools"]] == [
        ("read", "a.py", "read"),
        ("grep", "a.py", "grep"),
    ]
    assert (first["used"]["usd"], first["used"]["context_tokens"]) == (Decimal("3.3"), 2 * MILLION)
    assert (second["used"]["total_tokens"], second["tools"]) == (5, [])
    assert [turn["event"].type for turn in read(store, with_statuses=True)][-1] == "session.status_idle"


def test_a_reply_after_a_new_prompt_is_not_the_last_calls(store):
    later = [event("user.message", 2, content=words("More")), event("agent.message", 3, content=words("Done"))]
    store.load_records([session(), *call(1, 10), *later])
    assert [(turn["title"], bool(turn["used"])) for turn in read(store)] == [
        ("Model call", True),
        ("User", False),
        ("Agent", False),
    ]


def test_filters_find_the_turn_that_holds_the_event(store):
    use = event("agent.tool_use", 2, name="read", input={"path": "café.txt"})
    result = event("agent.tool_result", 3, tool_use_id=use["id"], is_error=True, content="x" * 50_000 + "NEEDLE")
    store.load_records([session(), *call(1, 10), use, result, *call(4, 20)])
    store.load_records([line("draft", "note", text="a needle too")])
    (tool,) = read(store)[0]["tools"]
    assert (len(tool["result"]["text"]), tool["is_error"], tool["is_wanted"]) == (1200, True, False)
    for wanted in ({"errors_only": True}, {"search": "CAFÉ"}, {"types": ["agent.tool_result"]}):
        assert [turn["used"]["total_tokens"] for turn in read(store, **wanted)] == [10]
    (tool,) = read(store, search="needle")[0]["tools"]
    assert ("NEEDLE" in tool["result"]["text"], tool["is_wanted"]) == (True, True)
    assert read(store, search="%") == []
    with store.store.read() as db:
        assert len(hits(db, Search("needle"), None, FORMATS)) == 2


def test_an_event_turns_to_its_page_even_if_it_is_filtered_out(store):
    store.load_records([session(), *(each for n in range(1, 8) for each in call(n, n)), idle(4.2)])
    seq = store.value("SELECT seq FROM events WHERE type = 'session.status_idle'")
    with store.store.read() as db:
        trace = trace_summary(db, "sesn_01")
        page, beyond = page_of_turns(db, trace, Filter(), 0, 3, seq), page_of_turns(db, trace, Filter(), 9, 3)
    assert (page.start, page.total, page.turns[1]) == (3, 8, [seq])
    assert (beyond.start, beyond.total) == (0, 7)


def test_claude_codes_lines_are_joined_by_call_and_parted_where_an_id_is_reused(store):
    def with_blocks(record, *blocks):
        return record | {"message": record["message"] | {"content": list(blocks)}}

    uses = [{"type": "tool_use", "id": name, "name": "Read", "input": {"file": name}} for name in "ab"]
    answers = [
        {"type": "tool_result", "tool_use_id": name, "content": name.upper(), "is_error": name == "b"} for name in "ba"
    ]
    answer = {"type": "user", "sessionId": "s1", "uuid": "r", "timestamp": stamp(3), "message": {"content": answers}}
    store.load_records(
        [said(1, tokens(10, 1)), with_blocks(said(2, tokens(10, 9)), *uses), answer, said(4, tokens(70, 2))]
    )
    first, second = read(store, "s1")
    assert [(each["gist"], each["result"]["text"], each["is_error"]) for each in first["tools"]] == [
        ("a", "A", False),
        ("b", "B", True),
    ]
    assert [turn["used"]["total_tokens"] for turn in (first, second)] == [19, 72]


def test_what_happened_is_marked_in_line(store):
    store.load(SAMPLE_FOLDERS[0] / "over-budget.jsonl")
    marks = [text for turn in read(store, store.value("SELECT trace_id FROM traces")) for text, _, _ in turn["marks"]]
    starts = ("Advisor consulted: claude-fable-5-1, $", "Context compacted", "Gate, round", "Budget stop at $")
    assert [sum(text.startswith(start) for text in marks) for start in starts] == [5, 1, 4, 2]


def test_on_real_recordings_every_call_is_one_turn_and_no_event_is_lost(store, reference):
    store.load(*(reference / "traces" / name for name in ("claude-code", "managed-agents", "run-log")))
    calls = "SELECT count(DISTINCT seq) FROM calls WHERE kind = 'model' AND trace_id = ?"
    with store.store.read() as db:
        for (trace_id,) in db.execute("SELECT trace_id FROM traces").fetchall():
            listed = page_of_turns(db, trace_summary(db, trace_id), Filter(with_statuses=True)).turns
            every = db.execute("SELECT seq FROM events WHERE trace_id = ? ORDER BY seq", [trace_id]).fetchall()
            assert sorted((seq,) for turn in listed for seq in turn) == every
            found = turns(db, listed)
            assert (
                sum(any(each.is_call for each in turn.used) for turn in found)
                == db.execute(calls, [trace_id]).fetchone()[0]
            )
            alone = [turn for turn in found if turn.events[0].kind in ("tool_use", "tool_result") and not turn.used]
            assert trace_id != "sesn_01GCNDxoMN7MWiKkATeRvQuZ" or (alone == [] and len(found) > 192)
    advised = [turn for turn in read(store, "constructed") if turn["marks"]]
    advisors = store.rows("FROM nodes WHERE trace_id = 'constructed' AND kind = 'advisor' ORDER BY position")
    assert [turn["marks"][0][0] for turn in advised] == [
        f"Advisor consulted: {each['model']}, ${each['cost_usd']:.2f}" for each in advisors
    ]
    callers = store.value("SELECT own_usd FROM nodes WHERE trace_id = 'constructed' AND node_id = 'main'")
    assert (len(advised), sum(turn["used"]["usd"] for turn in advised)) == (2, callers)
