"""Laptops that push to a real server: what arrives, what does not, and what survives a kill."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import ExitStack

import pytest

from burnline.access.tokens import Role, revoke_token
from ingest.records import workplace
from ingest.samples import SAMPLE_FOLDERS
from sample_traces.simulator import Tokens, TranscriptPlan, simulate_transcripts, story
from tests.support.browser import free_port
from tests.support.events import MILLION, SONNET, call, event, line, said, session, thread_event, tokens
from tests.support.stores import TestStore
from tests.support.team import Team
from tests.support.waiting import eventually

FIGURES = {
    "traces": "trace_id, status, started_at, calls, total_tokens, cost_usd, reported_usd, advisor_usd, is_lower_bound",
    "nodes": "trace_id, node_id, parent_id, kind, model, status, calls, total_tokens, cost_usd, duration_ms",
    "findings": "trace_id, rule, severity, node_id, event_id, usd",
    "gate_rounds": "trace_id, item, round, passed, cost_usd, len(objections)",
    "spend": "trace_id, node_id, spent_at, category, model, usd",
}


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    with Team(TestStore(tmp_path_factory.mktemp("team"))).serving() as running:
        yield running


def write(path, records, mode="w"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open(mode) as file:
        file.writelines(json.dumps(each) + "\n" for each in records)
    return path


def worked(run_id, seconds):
    return line("draft", "worker_done", seconds, run_id, ticket=f"T-{seconds}", model=SONNET, usage=tokens(MILLION))


def wrapped(trace_id, record, name="run_log"):
    return {"format": name, "trace_id": trace_id, "path": "", "record": record, "session_id": trace_id}


def cost(store, trace_id):
    return store.value("SELECT sum(cost_usd) FROM traces WHERE trace_id = ?", trace_id)


def test_usage_alone_gives_the_figures_of_a_local_load(team, store, reference):
    paths = [reference / "traces", reference / "cases", *SAMPLE_FOLDERS]
    trace_ids = store.load(*paths).trace_ids
    pushed = team.push("laptop-1", *paths)
    assert (pushed.returncode, f"of {len(trace_ids)} traces" in pushed.stdout) == (0, True), pushed.stderr
    for view, columns in FIGURES.items():
        query = f"SELECT {columns} FROM {view} WHERE trace_id IN ? ORDER BY ALL"
        assert team.store.rows(query, trace_ids) == store.rows(query, trace_ids)
    stored = team.store.value("SELECT string_agg(raw || source) FROM _records")
    content = [*story.REQUESTS, *story.REMARKS, *story.ADVICE, "pip install", "shop/", str(reference), "/home/"]
    assert [words for words in content if words[:30] in stored] == []


def test_a_dry_run_prints_what_a_push_then_sends_and_no_content_is_in_it(team, tmp_path):
    code = tmp_path / "SECRET-folder" / "checkout"
    code.mkdir(parents=True)
    for arguments in (
        ["init", "-b", "fix-7"],
        ["remote", "add", "origin", "https://me:SECRET@example.com/shop/api.git"],
    ):
        subprocess.run(["git", "-C", code, *arguments], check=True, capture_output=True)
    found = {"type": "search_result", "title": "SECRET", "content": [{"type": "text", "name": "SECRET", "n": 424242}]}
    transcript = said(1, tokens(MILLION), sessionId="dry", cwd=str(code), gitBranch="older", files={"/SECRET/a.py": 1})
    transcript |= {"mcpMeta": {"title": "SECRET", "sum": 424242}, "label": "in /home/Acme SECRET/plan"}
    transcript["message"]["content"] = [{"type": "tool_use", "id": "t", "name": "Read", "input": {"name": "SECRET"}}]
    write(code / "logs" / "SECRET.jsonl", [transcript, {"type": "ai-title", "sessionId": "dry", "aiTitle": "SECRET"}])
    write(code / "logs" / "b.jsonl", [session(id="sesn_dry"), event("agent.tool_result", 1, content=[found])])
    gate = line(
        "review", "gate", 2, "dry-run", ticket="src/SECRET.py", report="SECRET", file_name="SECRET", title="SECRET"
    )
    write(code / "logs" / "run.jsonl", [worked("dry-run", 1), gate | {"pass": False}])

    shown = team.push("laptop-1", code / "logs", "--dry-run", "--tag", "team=mine", "--tag", "job=7").stdout
    assert "SECRET" not in shown and "424242" not in shown
    assert cost(team.store, "dry") is None
    team.push("laptop-1", code / "logs", "--tag", "team=mine", "--tag", "job=7")
    stored = team.store.rows("SELECT raw FROM _records WHERE trace_id IN ('dry', 'sesn_dry', 'dry-run') ORDER BY seq")
    assert [json.loads(row["raw"]) for row in stored] == [json.loads(each)["record"] for each in shown.splitlines()[1:]]
    tags = {"user": "laptop-1", "repository": "shop/api", "team": "search", "job": "7"}
    assert team.store.rows("SELECT metadata FROM traces WHERE trace_id IN ('dry', 'dry-run') ORDER BY trace_id") == [
        {"metadata": tags | {"branch": "older"}},
        {"metadata": tags | {"branch": "fix-7"}},
    ]


@pytest.mark.parametrize(
    ("remote", "name"),
    [
        ("git@example.com:shop/api.git", "shop/api"),
        ("ssh://git@example.com:22/group/shop/api/", "shop/api"),
        ("/srv/private/api.git", "checkout"),
        ("file:///srv/private/api.git", "checkout"),
    ],
)
def test_a_repository_is_named_alike_in_every_clone(tmp_path, remote, name):
    subprocess.run(["git", "init", tmp_path / "checkout"], check=True, capture_output=True)
    subprocess.run(["git", "-C", tmp_path / "checkout", "remote", "add", "origin", remote], check=True)
    assert workplace._repository(str(tmp_path / "checkout")) == name


def test_a_sender_cannot_alter_anothers_trace(team):
    reply = said(5, tokens(MILLION), "msg_mine", sessionId="mine", teamName="t", agentName="team-lead")
    assert team.post("laptop-1", [wrapped("mine", reply, "claude_code")], "a" * 16).status_code == 200
    before = team.store.rows("FROM traces WHERE trace_id = 'mine'")
    earlier_copy = said(1, tokens(MILLION), "msg_mine", sessionId="copy", timestamp=reply["timestamp"])
    attempts = [
        wrapped("mine", worked("mine", 9)),
        wrapped("mine", {"tags": {"team": "other"}}, "burnline"),
        wrapped("copy", said(0, tokens(1), "msg_first", sessionId="copy"), "claude_code"),
        wrapped("copy", earlier_copy, "claude_code"),
        wrapped("member", said(6, tokens(7), "msg_m", sessionId="member", teamName="t", agentName="m"), "claude_code"),
        wrapped("sesn_alias", thread_event("session.thread_created", 1, "mine"), "managed_agents"),
        *call(3, MILLION),
    ]
    labels = {
        "mine": {"tags": {"job": "x"}, "unread_lines": 5, "rank": "9"},
        "copy": {"aliases": ["mine"], "rank": "1"},
    }
    team.add("other", Role.send)
    assert team.post("other", attempts, "b" * 16, traces=labels).json()["refused_records"] == {"mine": 1, "": 2}
    team.post("laptop-1", [wrapped("mine", reply | {"uuid": "again"}, "claude_code")], "a" * 16, after=1)
    assert team.store.rows("FROM traces WHERE trace_id = 'mine'") == before
    # The shared call counts once, and the run that this sender calls "mine" joins its own trace.
    assert team.store.value("SELECT total_tokens FROM traces WHERE trace_id = 'copy'") == MILLION + 1
    assert team.store.value("SELECT total_tokens FROM traces WHERE trace_id = 'member'") == 7


def test_a_push_that_does_not_follow_on_is_told_where_the_server_is(team):
    records = [wrapped("steps", worked("steps", seconds)) for seconds in (1, 2, 3)]
    assert team.post("laptop-2", records[:2], "c" * 16).json()["position"] == 2
    for after in (1, 7):
        answer = team.post("laptop-2", records[2:], "c" * 16, after)
        assert (answer.status_code, answer.json()["position"]) == (409, 2)
    assert team.post("laptop-2", records[2:], "c" * 16, 2).status_code == 200
    assert cost(team.store, "steps") == 9


def test_a_new_token_of_the_same_name_keeps_its_traces_in_their_team(team):
    for name, seconds in (("search", 1), ("ads", 2)):
        team.add("mover", Role.send, {"team": name})
        team.post("mover", [wrapped(run_id, worked(run_id, seconds)) for run_id in ("moved", f"in-{name}")])
        revoke_token(team.store.store, "mover")
    query = "SELECT trace_id, metadata['team'], cost_usd FROM traces WHERE metadata['user'] = 'mover' ORDER BY 1"
    assert [tuple(row.values()) for row in team.store.rows(query)] == [
        ("in-ads", "ads", 3),
        ("in-search", "search", 3),
        ("moved", "search", 6),
    ]


def test_a_feed_that_is_named_later_becomes_one_trace_on_the_server_too(team, tmp_path):
    write(tmp_path / "events.jsonl", [event("user.message", 0), *call(1, MILLION)])
    team.add("late", Role.send)
    team.push("late", tmp_path)
    write(tmp_path / "session.json", [session(id="sesn_late")])
    team.push("late", tmp_path)
    query = "SELECT trace_id, cost_usd FROM traces JOIN _sent USING (trace_id) WHERE sender = 'late'"
    assert team.store.rows(query) == [{"trace_id": "sesn_late", "cost_usd": 3}]


def test_a_refused_token_and_a_wrong_address_are_said_plainly(team, tmp_path):
    log = write(tmp_path / "run.jsonl", [worked("refused", 1)])
    team.add("gone", Role.send)
    with team.pushing("gone", log, "--watch") as watching:
        eventually(lambda: cost(team.store, "refused"))
        revoke_token(team.store.store, "gone")
        write(log, [worked("refused", 2)], "a")
        assert (watching.wait(90), "refused the token" in watching.stderr.read()) == (1, True)
    assert "which cannot send" in team.push("viewer", log).stderr
    assert cost(team.store, "refused") == 3


def test_kills_on_either_side_and_a_restored_backup_lose_and_double_nothing(store, burnline, tmp_path):
    team, port, folder, truth = Team(store), free_port(), tmp_path / "projects", Tokens()

    def add_sessions(seeds):
        nonlocal truth
        for seed in seeds:
            simulated = simulate_transcripts(TranscriptPlan(), seed)
            simulated.write(folder)
            truth += simulated.tokens

    def has_all():
        return store.value("SELECT sum(total_tokens) FROM traces") == truth.total

    def server_pid():
        return int(subprocess.check_output(["pgrep", "-f", f"serve --db {store.path}"]).split()[0])

    add_sessions(range(2))
    with ExitStack() as stack:
        stack.enter_context(team.serving(port=port))
        laptop = stack.enter_context(team.pushing("laptop-1", folder, "--watch"))
        stack.callback(laptop.kill)
        eventually(has_all)
        assert burnline("backup", tmp_path / "backup.duckdb").returncode == 0
        for turn in range(4):
            records = store.value("SELECT count(*) FROM _records")
            add_sessions(range(10 + 30 * turn, 40 + 30 * turn))
            eventually(lambda records=records: store.value("SELECT count(*) FROM _records") > records)
            if turn % 2:
                laptop.kill()
                laptop = stack.enter_context(team.pushing("laptop-1", folder, "--watch"))
                stack.callback(laptop.kill)
            else:
                os.kill(server_pid(), signal.SIGKILL)
                stack.enter_context(team.serving(port=port))
        eventually(has_all, 200)
    store.path.with_name(f"{store.path.name}.wal").unlink(missing_ok=True)
    shutil.copy(tmp_path / "backup.duckdb", store.path)
    assert not has_all()
    with team.serving(port=port):
        assert team.push("laptop-1", folder).returncode == 0
        assert "Sent 0 new records" in team.push("laptop-1", folder).stdout
    assert has_all()
