"""Codex, Gemini CLI and Copilot CLI, on real sessions with their own totals and on synthetic ones for the traps."""

import json
from decimal import Decimal
from random import Random

import pytest

from tests.support import planted
from tests.support.coding_agents import (
    AGENTS,
    PER_CALL,
    codex,
    codex_header,
    codex_turn,
    copilot_cli,
    copilot_event,
    copilot_turn,
    gemini_cli,
    gemini_header,
    rollout_line,
    shutdown,
    spawned_by,
    token_count,
)
from tests.support.events import DISAGREEMENTS, stamp
from tests.support.pushing import QuickTeam, write
from tests.support.recordings import recorded
from tests.support.stores import TestStore
from tests.support.tails import Stepped
from tests.support.transcripts import read
from tests.support.waiting import eventually

TOTALS = (
    f"SELECT sum(COLUMNS('^(calls|{'|'.join(PER_CALL)})$'))::INTEGER, bool_or(is_lower_bound) AS is_short FROM traces"
)
FIGURES = (
    "SELECT trace_id, status, calls, COLUMNS('_tokens$'), cost_usd, is_lower_bound FROM traces",
    "SELECT trace_id, node_id, kind, name, started_at, duration_ms, is_error, cost_usd, result_size FROM calls",
    "SELECT trace_id, rule, usd FROM findings",
)


def totals(calls, is_short=False):
    return {"calls": calls, "is_short": is_short} | {key: count * calls for key, count in PER_CALL.items()}


def figures(store):
    return [store.rows(f"{query} ORDER BY ALL") for query in FIGURES]


@pytest.mark.parametrize("folder", ["codex", "gemini-cli", "copilot-cli"])
def test_real_sessions_have_their_own_totals_under_any_name(store, reference, tmp_path, folder):
    samples = json.loads((reference / "coding-agents" / folder / "expected.json").read_text())["samples"]
    for name, sample in samples.items():
        own, trace_ids = TestStore(tmp_path / name), []
        for number, file in enumerate(reversed(sample["files"])):
            (path := own.folder / f"{number}.txt").write_bytes(
                (reference / "coding-agents" / folder / file).read_bytes()
            )
            loaded = own.load(path)
            trace_ids += loaded.trace_ids
            assert loaded.problems == []
        rows = own.rows(
            """SELECT model, (SELECT count(*) FROM calls WHERE name = model) AS calls,
                sum(input_tokens) AS input, sum(output_tokens) AS output,
                sum(cache_read_tokens) AS cache_read, sum(cache_write_5m_tokens) AS cache_write
            FROM spend_slots GROUP BY model"""
        )
        assert {row.pop("model"): row for row in rows} == sample["by_model"], name
        whole = own.one("SELECT sum(cost_usd) AS usd, bool_or(is_lower_bound) AS is_short FROM traces")
        assert whole == {"usd": Decimal(sample["list_usd"]), "is_short": sample.get("is_lower_bound", False)}, name
        assert own.rows(DISAGREEMENTS) == own.rows("FROM traces WHERE status <> 'completed'") == []
        store.load(recorded(own, tmp_path / f"{name}.jsonl", is_redacted=True))
        assert store.value("SELECT sum(cost_usd) FROM traces WHERE trace_id IN ?", trace_ids) == whole["usd"], name


@pytest.mark.parametrize("agent", AGENTS)
def test_turns_tools_findings_and_the_profile(store, agent):
    store.load_records(agent("s", 6, "No such file"))
    assert store.one(TOTALS) == totals(6)
    trace = store.one("FROM traces")
    assert (trace["status"], trace["metadata"]["project"], trace["has_unknown_calls"]) == ("completed", "shop", False)
    if agent is not gemini_cli:
        assert trace["metadata"] == {"project": "shop", "repository": "shop/api", "branch": "fix-7"}
    tools = store.rows(
        "SELECT duration_ms, error_type IS NOT NULL AS is_typed FROM calls WHERE kind = 'tool' AND is_error"
    )
    assert tools == [{"duration_ms": 1000, "is_typed": True}] * 5
    assert store.value("SELECT count(*) FROM findings WHERE rule = 'tool_loop'") == 1
    assert store.value("SELECT sum(usd) FROM cost_parts") == pytest.approx(trace["cost_usd"])
    calls = [turn for turn in read(store, "s") if turn["used"] and turn["is_call"]]
    assert [len(turn["tools"]) for turn in calls] == [1] * 5 + [0]
    assert "No such file" in calls[0]["tools"][0]["result"]["text"]


@pytest.mark.parametrize("agent", AGENTS)
def test_a_tail_gives_the_rows_of_a_load_and_never_more_on_the_way(store, tmp_path, agent):
    (folder := tmp_path / "live").mkdir()
    lines, tail, costs = agent("s", 3), Stepped(store, folder), []
    for start in range(0, len(lines), 2):
        write(folder / "a.jsonl", lines[start : start + 2], "a")
        tail.catch_up()
        costs.append(store.value("SELECT coalesce(sum(cost_usd), 0) FROM traces"))
    tail.ingester.renew_findings()
    tail.kill()
    (clean := TestStore(tmp_path / "clean")).load(folder)
    assert (figures(store), costs) == (figures(clean), sorted(costs))


@pytest.mark.parametrize("agent", AGENTS)
def test_the_end_of_a_file_joins_its_session(store, agent):
    lines = agent("s", 4)
    for part in (lines[-6:], lines, lines[-6:]):
        store.load_records(part)
    assert (store.one(TOTALS), store.value("SELECT trace_id FROM traces")) == (totals(4), "s")


def test_a_push_has_the_figures_and_no_content(store, tmp_path):
    for agent in AGENTS:
        lines = json.loads(json.dumps(agent(agent.__name__, 6, planted.CONTENT, f"No such file {planted.CONTENT}")))
        for line in lines:
            for part in (line.get("payload"), line.get("data"), line if "$set" not in line else None):
                if part is not None:
                    part[planted.CONTENT] = planted.CONTENT
        write(tmp_path / "in" / f"{agent.__name__}.jsonl", lines)
    child = [codex_header("child", 5, **spawned_by("codex")), *codex_turn(6, 1, words=planted.CONTENT)]
    write(tmp_path / "in" / "child.jsonl", child)
    store.load(tmp_path / "in")
    with QuickTeam(TestStore(tmp_path / "server")).serving() as team:
        assert team.send("laptop-2", tmp_path / "in").exit_code == 0
        eventually(
            lambda: team.store.value("SELECT count(DISTINCT rule) FROM findings") and not team.store.rows("FROM _queue")
        )
    assert figures(team.store) == figures(store)
    sent = repr(team.store.rows("SELECT raw FROM _records"))
    assert (planted.MARKERS.search(sent), "password" in sent, "/home/me" in sent) == (None, False, False)


def test_a_subscription_is_declared_by_the_agents_name(store):
    store.store.settings_path.write_text('[[subscription]]\nagent = "codex"\n')
    store.load_records([*codex("a", 1), *copilot_cli("b", 1)])
    query = "SELECT DISTINCT trace_id, is_subscription FROM spend ORDER BY 1"
    assert [tuple(row.values()) for row in store.rows(query)] == [("a", True), ("b", False)]


def fork(name, parent, copied_at, **more):
    """Of `codex(parent, 2)`, with one call of its own."""
    copies = [each | {"timestamp": copied_at(n, each)} for n, each in enumerate(codex(parent, 2))]
    return [codex_header(name, 100, forked_from_id=parent, **more), *copies, *codex_turn(200, 1, before=2)]


@pytest.mark.parametrize("is_parent_first", [True, False])
@pytest.mark.parametrize(
    "copied_at", [lambda n, _: stamp(100 + n), lambda _, line: line["timestamp"]], ids=["slow", "kept"]
)
def test_forks_count_only_their_own_calls_even_with_equal_totals(store, copied_at, is_parent_first):
    files = [codex("p", 2), fork("a", "p", copied_at), fork("b", "p", copied_at, **spawned_by("p"))]
    for lines in files if is_parent_first else reversed(files):
        store.load_records(lines)
    assert store.one(TOTALS) == totals(4)
    assert store.rows("SELECT trace_id, calls FROM traces ORDER BY 1") == [
        {"trace_id": "a", "calls": 1},
        {"trace_id": "p", "calls": 3},
    ]


def test_a_real_fork_alone_and_joined_to_its_parent(store, reference, tmp_path):
    parent, child = (reference / "coding-agents/codex" / f"fork-{name}.jsonl" for name in ("parent", "child"))
    store.load(child)
    assert store.value("SELECT total_tokens FROM traces") == 30_300
    (tmp_path / "joined").write_bytes(parent.read_bytes() + child.read_bytes())
    store.load(tmp_path / "joined")
    assert store.one("SELECT count(*) AS n, sum(total_tokens) AS tokens FROM traces") == {"n": 2, "tokens": 90_861}


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0)])
def test_subagents_join_their_session_and_may_inherit_its_total(store, order):
    def child(name, parent, depth):
        inherited = [token_count(50, 2), *codex_turn(51, 1, before=2)]
        return [codex_header(name, 50, **spawned_by(parent, depth)), *inherited]

    files = [codex("p", 2), child("a", "p", 1), child("b", "p", 1), child("deep", "a", 2)]
    for number in order:
        store.load_records(files[number])
    assert store.one(TOTALS) == totals(5)
    parents = {row["node_id"]: row["parent_id"] for row in store.rows("FROM nodes WHERE depth > 1")}
    assert parents == {"agent:a": "main", "agent:b": "main", "agent:deep": "agent:a"}


@pytest.mark.parametrize(
    ("ending", "status", "is_short"),
    [
        ([], "open", False),
        ([{"type": "turn_aborted"}], "stopped", False),
        ([{"type": "error", "message": "Quota exceeded"}, {"type": "task_complete"}], "failed", False),
        ([{"type": "token_count", "info": {"last_token_usage": {"input_tokens": 1, "audio_tokens": 5}}}], "open", True),
    ],
)
def test_how_a_rollout_ends(store, ending, status, is_short):
    store.load_records([*codex("s", 2)[:-3], *(rollout_line(20, "event_msg", **each) for each in ending)])
    assert store.one("SELECT status, is_lower_bound FROM traces") == {"status": status, "is_lower_bound": is_short}


def test_a_gemini_compaction_makes_the_cost_a_lower_bound_and_a_subagent_goes_by_its_folder(store, tmp_path):
    summary = [
        {"id": f"new-{kind}", "timestamp": stamp(40), "type": kind, "content": "…"} for kind in ("user", "gemini")
    ]
    write(tmp_path / "chats" / "main.jsonl", [*gemini_cli("s", 2), {"$set": {"messages": summary}}])
    write(tmp_path / "chats" / "s" / "child.jsonl", gemini_cli("child", 1, kind="subagent"))
    store.load(tmp_path / "chats")
    assert store.one(TOTALS) == totals(3, is_short=True)
    assert store.value("SELECT list(node_id ORDER BY position) FROM nodes") == ["root", "main", "agent:child"]
    assert store.value("SELECT cause FROM shortfalls") == "unrecorded_summary"


def test_messages_that_a_later_gemini_session_repeats_count_once(store):
    store.load_records([gemini_header("later", 60), *gemini_cli("s", 2)[1:]])
    store.load_records(gemini_cli("s", 2))
    assert (store.one(TOTALS), store.value("SELECT calls FROM traces WHERE trace_id = 's'")) == (totals(2), 2)


@pytest.mark.parametrize(("later_calls", "stated"), [(1, 3), (1, 1), (2, 2), (3, 3), (2, 4)])
def test_a_shutdown_after_a_resume_carries_on_or_starts_from_zero(store, later_calls, stated):
    later = [copilot_event("s", 50, "session.resume"), *copilot_turn("s", 51, later_calls), shutdown("s", 90, stated)]
    store.load_records([*copilot_cli("s", 2), *later])
    assert store.one(TOTALS) == totals(2 + later_calls)


def test_without_a_shutdown_copilots_input_is_missing_and_no_call_is_invented(store):
    store.load_records([*copilot_cli("s", 2), copilot_event("s", 50, "session.resume"), *copilot_turn("s", 51, 1)])
    assert store.one(TOTALS) == totals(2, is_short=True) | {"calls": 3, "output_tokens": 300}
    assert store.rows("SELECT DISTINCT input_tokens FROM calls WHERE kind = 'model'") == [{"input_tokens": None}]
    assert "only for the whole session" in store.value("SELECT price_notes::VARCHAR FROM traces")


@pytest.mark.parametrize("agent", AGENTS)
def test_values_of_the_wrong_kind_never_raise_the_cost_or_lose_the_trace(store, agent):
    def spoil(value, random):
        if isinstance(value, dict) and value:
            key = random.choice([each for each in value if each != "id"] or ["id"])  # another id is another call
            is_inner = isinstance(value[key], dict | list) and value[key] and random.random() < 0.8
            return value | {
                key: spoil(value[key], random) if is_inner else random.choice([None, [], {"a": 1}, "x", [1]])
            }
        return [spoil(value[0], random), *value[1:]] if isinstance(value, list) else None

    lines = []
    for seed in range(60):
        random, (header, *rest) = Random(seed), agent(f"s{seed}", 3)
        lines += [header, *(spoil(each, random) if random.random() < 0.2 else each for each in rest)]
    store.load_records(lines)
    assert store.rows("SELECT message FROM problems WHERE message LIKE 'Burnline could not%'") == []
    assert (
        store.rows("SELECT trace_id, total_tokens, gaps FROM traces WHERE is_unreadable OR total_tokens > 33300") == []
    )


@pytest.mark.parametrize("spoilt", [(0,), (1,), (2,), (3,), (0, 1), (2, 3)])
def test_a_codex_call_counts_once_though_its_running_total_cannot_be_read(store, spoilt):
    lines = codex("s", 3)
    counts = [each["payload"]["info"] for each in lines if "info" in each["payload"]]  # each but the last is repeated
    for number in spoilt:
        counts[number]["total_token_usage"]["cached_input_tokens"] = "x"
    store.load_records(lines)
    assert store.rows("SELECT calls, total_tokens FROM traces") == [{"calls": 3, "total_tokens": 33_300}]


def test_tokens_in_an_unknown_copilot_event_make_the_cost_a_lower_bound(store):
    lines = copilot_cli("s", 3)
    store.load_records([*lines[:3], copilot_event("s", 3, "novel.call", inputTokens=900), *lines[3:]])
    assert store.rows("SELECT total_tokens, is_lower_bound FROM traces") == [
        {"total_tokens": 33_300, "is_lower_bound": True}
    ]
