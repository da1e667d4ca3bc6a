"""What runs are grouped by, and the errors of their calls: alike in every format, and after redaction."""

import subprocess

import pytest

from burnline.export.recording import redacted
from burnline.model.failures import failure_type
from burnline.model.folders import project_in
from burnline.queries.trace.records import records_where
from ingest.formats import FORMATS
from tests.support import spans
from tests.support.events import SONNET, event, line, said, session, tokens
from tests.support.stores import TestStore

ERRORS = {
    "<tool_use_error>File does not exist.</tool_use_error>": "not_found",
    "Exit code 2\nno such file": "nonzero_exit",
    "The user doesn't want to proceed with this tool use.": "rejected",
    "httpx.ReadTimeout: after 5 s": "httpx.ReadTimeout",
    "upstream said 503": "unavailable",
    "order 4290 is odd": None,
}


def usage_only(store, folder):
    with store.store.read() as db:
        records = [(each, redacted(each, FORMATS, b"secret", True)) for each in records_where(db, "true", {})]
    (path := folder / "redacted.jsonl").write_text(
        "".join(FORMATS[r.format].wrapped_line(r.trace_id, r.feed, r.record_id, text) + "\n" for r, text in records)
    )
    (other := TestStore(folder / "other")).load(path)
    return other


def test_a_failed_tool_call_has_its_errors_type_and_its_results_place_in_every_format(store, tmp_path):
    records = [
        session(),
        spans.traces(spans.agent(1), *(spans.tool(n + 2, 1, f"t{n}", error=text) for n, text in enumerate(ERRORS))),
    ]
    for n, text in enumerate(ERRORS):
        use = said(2 * n, tokens(1), f"msg_{n}")
        use["message"]["content"] = [{"type": "tool_use", "id": f"u{n}", "name": f"t{n}", "input": {}}]
        result = {"type": "tool_result", "tool_use_id": f"u{n}", "is_error": True, "content": text}
        records += [
            use,
            use | {"type": "user", "uuid": f"result-{n}", "message": {"role": "user", "content": [result]}},
            event("agent.tool_use", n, id=f"use_{n}", name=f"t{n}", input={}),
            event(
                "agent.tool_result", n, tool_use_id=f"use_{n}", is_error=True, content=[{"type": "text", "text": text}]
            ),
            line("work", "tool_call", n, tool=f"t{n}", error=text),
            {"ts": n + 1.8e9, "trace_id": "s", "span_id": f"s{n}", "kind": "tool_call", "name": f"t{n}", "error": text},
        ]
    store.load_records(records)
    query = "SELECT list(error_type ORDER BY name) AS types FROM calls WHERE kind = 'tool' GROUP BY trace_id"
    for each in (store, usage_only(store, tmp_path)):
        assert [row["types"] for row in each.rows(query)] == [list(ERRORS.values())] * 5
    assert each.value("SELECT count(error_message) FROM calls") == 0
    assert store.value("SELECT count(*) FROM calls WHERE error_message = 'order 4290 is odd'") == 5
    results = (
        "SELECT count(*) FROM calls JOIN events ON events.seq = result_seq WHERE contains(raw, 'upstream said 503')"
    )
    assert store.value(results) == 5


def test_a_failed_model_call_has_the_type_that_its_record_states(store):
    failed = line("work", "model_call", 1, model=SONNET, error={"type": "overloaded_error", "message": "Try later"})
    store.load_records([failed, spans.traces(spans.agent(1), spans.chat(2, 1, error="No", error__type="429"))])
    assert store.value("SELECT list(error_type ORDER BY error_type) FROM calls") == ["429", "overloaded_error"]
    assert failure_type("timeout: [redacted:0123456789ab:429]") == "timeout"


def test_a_run_log_and_a_service_name_their_workflow_version_commit_and_tags(store, tmp_path):
    labels = {"workflow": "support desk", "version": 7, "gitSha": "abc123", "tags": {"team": "a", "list": [1]}}
    store.load_records(
        [
            line("work", "tool_call", 0, tool="pip", version="9.9"),
            line("work", "node_start", 1, **labels),
            line("work", "node_end", 2, version="8"),
            {"version": 1, "run_id": "run-1", "nodes": {}},
            spans.traces(spans.agent(1), **{"service.version": "7", "vcs.ref.head.revision": "abc123"}),
        ]
    )
    query = "SELECT workflow, agent_version, metadata FROM traces ORDER BY source DESC"
    assert (
        store.rows(query)
        == usage_only(store, tmp_path).rows(query)
        == [
            {"workflow": "support desk", "agent_version": "7", "metadata": {"git_sha": "abc123", "team": "a"}},
            {"workflow": None, "agent_version": "7", "metadata": {"git_sha": "abc123"}},
        ]
    )


def test_sessions_in_a_repositorys_worktrees_and_subfolders_have_one_repository(store, tmp_path):
    def git(*arguments):
        subprocess.run(
            ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments], check=True, capture_output=True
        )

    here = tmp_path / "shop"
    git("init", here)
    git("-C", here, "commit", "--allow-empty", "-m", "Start")
    git("-C", here, "worktree", "add", tmp_path / "elsewhere")
    (here / "api").mkdir()
    gone = (
        "/Users/a/shop",
        "/Users/a/shop/web/src",
        "/Users/a/shop/.claude/worktrees/102/.build/cwd",
        r"C:\code\shop.worktrees\456",
    )
    folders = [here / "api", tmp_path / "elsewhere", here / ".claude/worktrees/removed", *gone, "/Users/a"]
    store.load_records(
        said(n, tokens(1), f"msg_{n}", sessionId=f"s{n}", cwd=str(each), gitBranch="fix-7")
        for n, each in enumerate(folders)
    )
    query = "SELECT list(metadata['repository'] || ' ' || metadata['branch'] ORDER BY trace_id) FROM traces"
    assert store.value(query) == ["shop fix-7"] * 7 + ["a fix-7"]


@pytest.mark.parametrize(("folder", "project"), [("/home/a/.dotfiles/vim", "vim"), ("/srv/app/", "app"), ("/", "/")])
def test_a_hidden_folder_in_a_home_is_no_worktree(folder, project):
    assert project_in(folder) == project
