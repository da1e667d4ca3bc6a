"""What a sender has is on the server once, or the server says that it lacks something."""

import gzip
import shutil
from datetime import UTC, datetime

import pytest

from burnline.model.period import Period
from burnline.queries.across.review.gaps import gaps
from burnline.queries.across.review.scope import Scope
from burnline.settings.tables import Retention
from ingest.edits.forget import forget
from ingest.edits.retention import apply_retention
from ingest.push import outbox
from ingest.sources import files
from tests.support import spans
from tests.support.events import MILLION, at, call, line, said, session, snapshot, stamp, tokens
from tests.support.pushing import HAIKU, QuickTeam, command, spent, write
from tests.support.tails import Stepped

DAY = 86_400
START, END = line("draft", "node_start"), line("run", "run_end", 99)


@pytest.fixture
def team(store):
    with QuickTeam(store).serving() as running:
        yield running


def put_back(copy, folder):
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(copy, folder)


def lacks_something(team):
    now = datetime(2026, 12, 10)
    with team.store.store.read() as db:
        return "skipped" in [each.code for each in gaps(db, Scope(Period.named("2026-11", now.date()), UTC, now))]


def total(store):
    return store.value("SELECT sum(usd) FROM spend_slots")


def test_a_folder_that_is_put_back_loses_no_job(team, tmp_path):
    log = tmp_path / "run.jsonl"
    team.send("laptop-1", write(log, [spent(1, 1, "first")]))
    put_back(team.folder("laptop-1"), tmp_path / "cache")
    for run_id, costs in (("second", [2, 2]), ("third", [4, 4]), ("fourth", [6, 6, 6, 6, 6])):
        put_back(tmp_path / "cache", team.folder("laptop-1"))
        write(log, [spent(usd, seconds, run_id) for seconds, usd in enumerate(costs)])
        assert team.send("laptop-1", log).exit_code == 0
    assert team.costs() == {"first": (1, False), "second": (4, False), "third": (8, False), "fourth": (30, False)}
    assert "Sent 0 new records" in team.send("laptop-1", log).stdout


def test_two_machines_with_one_folder_and_a_restored_server_lose_nothing(store, tmp_path):
    team, log = QuickTeam(store), tmp_path / "run.jsonl"
    with team.serving():
        team.send("laptop-1", write(log, [spent(1, 1, "both")]))
        put_back(team.folder("laptop-1"), team.folder("twin"))
        team.send("laptop-1", write(log, [spent(2, 1, "mine")]))
        store.store.back_up(tmp_path / "backup")
        team.send("laptop-1", write(log, [spent(4, 1, "twin")]), machine="twin")
        team.send("laptop-1", write(log, [spent(8, 1, "later")]))
    shutil.copy(tmp_path / "backup", store.path)
    with team.serving():
        write(log, [spent(16, 1, "last")])
        assert "Sent 2 new records" in team.send("laptop-1", log).stdout, "it goes on from what the backup has"
        team.send("laptop-1", log, machine="twin")
        shutil.rmtree(team.folder("twin"))
        team.send("laptop-1", log, machine="twin")
    assert total(store) == 1 + 2 + 4 + 8 + 16


def test_runs_of_one_name_both_count_and_a_copy_counts_once(team, tmp_path):
    dear = [START, spent(20, 1, prompt="Hashed with each sender's own secret"), spent(30, 2)]
    assert team.send("laptop-1", write(tmp_path / "cheap.jsonl", [START, spent(1, 1)])).exit_code == 0
    first = team.store.rows("FROM traces")
    team.send("laptop-2", write(tmp_path / "dear.jsonl", dear[:1]))
    assert team.send("laptop-2", write(tmp_path / "dear.jsonl", dear)).exit_code == 0
    assert team.send("admin", tmp_path / "dear.jsonl").exit_code == 0
    assert {key: usd for key, (usd, _) in team.costs().items()} == {"run-1": 1, "run-1@laptop-2": 50}
    assert team.store.rows("FROM traces WHERE trace_id = 'run-1'") == first
    assert not lacks_something(team)


def test_a_longer_copy_alters_nothing_and_is_listed_until_the_original_catches_up(team, tmp_path):
    whole = write(tmp_path / "whole.jsonl", [spent(1, 1), spent(2, 2)])
    team.send("laptop-1", part := write(tmp_path / "part.jsonl", [spent(1, 1)]))
    for sent in ("Sent 1 new record ", "Sent 0 new records"):
        pushed = team.send("laptop-2", whole)
        assert (pushed.exit_code, sent in pushed.stdout, "someone else sent first" in pushed.stderr) == (1, True, True)
    assert (team.costs(), lacks_something(team)) == ({"run-1": (1, False)}, True)
    team.send("laptop-1", write(part, [spent(2, 2)], "a"))
    assert (team.costs(), lacks_something(team)) == ({"run-1": (3, False)}, False)
    assert team.send("laptop-2", whole).exit_code == 0


def test_spans_numbered_alike_are_no_copy(team, tmp_path):
    for name, usd in (("laptop-1", 1), ("laptop-2", 50)):
        span = {"ts": stamp(1), "trace_id": "job", "span_id": "1", "kind": "model_call", "model": HAIKU}
        team.send(name, write(tmp_path / f"{name}.jsonl", [span | {"usage": tokens(usd * MILLION)}]))
    assert total(team.store) == 51


def test_a_copy_of_what_the_server_loaded_itself_counts_once(team, tmp_path):
    log = write(tmp_path / "run.jsonl", [spent(5, 1)])
    team.store.load(log)
    assert (team.send("laptop-1", log).exit_code, team.costs()) == (0, {"run-1": (5, False)})


def test_telemetry_counts_once_for_each_span_and_what_is_refused_is_listed(team):
    for name, number in (("laptop-1", 1), ("laptop-2", 2), ("admin", 1)):
        body = spans.traces(spans.chat(number, None, number * MILLION, 0))
        assert team.request("POST", "/v1/traces", name, json=body).json() == {}
    assert (team.store.value("SELECT sum(total_tokens) FROM traces"), lacks_something(team)) == (3 * MILLION, False)
    assert team.request("POST", "/v1/traces", "laptop-1", json=[]).status_code == 400
    assert team.store.value("SELECT cause FROM skipped") == "refused_telemetry"


def test_a_file_that_cannot_be_read_fails_every_push_until_it_is_mended(team, tmp_path):
    logs = write(tmp_path / "logs" / "run.jsonl", [spent(1, 1)]).parent
    (logs / "README.md").write_text("No trace, and no loss.")
    (logs / "SECRET.jsonl.gz").write_bytes(b"\x1f\x8b damaged")
    assert "SECRET.jsonl.gz" in team.send("laptop-1", logs).stderr
    assert team.send("laptop-1", logs).exit_code == team.send("laptop-1", logs / "run.jsonl").exit_code == 1
    assert (team.store.value("SELECT cause FROM skipped"), lacks_something(team)) == ("unreadable_file", True)
    assert b"SECRET" not in team.store.path.read_bytes()
    (logs / "SECRET.jsonl.gz").write_bytes(gzip.compress(write(tmp_path / "b", [spent(2, 1, "b")]).read_bytes()))
    assert (team.send("laptop-1", logs).exit_code, total(team.store), lacks_something(team)) == (0, 3, False)


def test_a_record_too_large_to_send_is_listed_until_its_usage_comes(team, tmp_path, monkeypatch):
    monkeypatch.setattr(outbox, "_MOST_RECORD_BYTES", 5000)
    ended = line("draft", "node_end", 3, model=HAIKU, usage=tokens(3 * MILLION))
    log = write(tmp_path / "run.jsonl", [START, spent(1, 1), spent(2, 2, prompt="x" * 5000), ended])
    for sent in ("Sent 3 new records", "Sent 0 new records"):
        pushed = team.send("laptop-1", log, "--with-content")
        assert (pushed.exit_code, sent in pushed.stdout) == (1, True)
    assert (team.costs(), lacks_something(team)) == ({"run-1": (3, True)}, True)
    assert team.send("laptop-1", log).exit_code == team.send("laptop-1", log, "--with-content").exit_code == 0
    assert (team.costs(), lacks_something(team)) == ({"run-1": (3, False)}, False)


def test_what_is_dismissed_stays_so_and_its_trace_stays_a_lower_bound(team, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_RECORD_BYTES", 5000)
    monkeypatch.setattr(files, "BATCH_BYTES", 1000)
    log = write(tmp_path / "run.jsonl", [spent(1, 1), spent(2, 2, prompt="x" * 9000)])
    assert team.send("laptop-1", log).exit_code == 1
    assert command("forget", "--skipped", "laptop-1", "--db", team.store.path).exit_code == 0
    assert team.send("laptop-1", log).exit_code == 0
    assert (team.costs(), lacks_something(team)) == ({"run-1": (1, True)}, False)
    assert team.send("laptop-1", write(log, [spent(2, 3, prompt="x" * 9000)], "a")).exit_code == 1


def test_a_line_that_the_server_refuses_is_not_counted_and_is_tried_again(team, tmp_path, monkeypatch):
    log = write(
        tmp_path / "run.jsonl",
        [spent(1, 1), spent(2, 2) | {"event": "model_call", "node": "check"}, spent(4, 1, "other")],
    )
    text = outbox.PushRequest.text.fget
    with monkeypatch.context() as patch:  # as if the server did not know the format
        unknown = '"event":"model_call"', '"deed":"model_call"'
        patch.setattr(outbox.PushRequest, "text", property(lambda batch: text(batch).replace(*unknown)))
        pushed = team.send("laptop-1", log)
        assert (pushed.exit_code, "Sent 2 new records" in pushed.stdout) == (1, True)
        assert team.send("laptop-1", log).exit_code == 1
    assert team.costs() == {"run-1": (1, True), "other": (4, False)}
    assert team.send("laptop-1", log).exit_code == 0
    assert team.costs() == {"run-1": (3, False), "other": (4, False)}


def test_a_refused_request_is_listed_until_a_push_gets_through(team, tmp_path):
    log = write(tmp_path / "run.jsonl", [spent(1, 1)])
    assert team.push("laptop-1", log, "--tag", "job=" + "x" * 2000).returncode == 1
    assert lacks_something(team)
    assert (team.send("laptop-1", log, "--tag", "job=7").exit_code, lacks_something(team)) == (0, False)


def test_a_forgotten_run_does_not_return_and_its_rest_is_a_lower_bound(team, tmp_path):
    log = write(tmp_path / "run.jsonl", [START, spent(10, 1)])
    team.send("laptop-1", log)
    forget(team.store.store, ["run-1"])
    shutil.rmtree(team.folder("laptop-1"))
    assert team.send("laptop-1", log).exit_code == team.send("laptop-2", log).exit_code == 0
    assert team.store.value("SELECT count(*) FROM _records") == 0
    team.send("admin", write(tmp_path / "other.jsonl", [spent(7, 5)]))
    team.send("laptop-1", write(log, [spent(1, 2), END], "a"))
    assert team.costs() == {"run-1": (1, True), "run-1@admin": (7, False)}


@pytest.mark.parametrize("has_hashes", [True, False])
def test_an_expired_run_counts_once_whoever_sends_it_again(team, tmp_path, has_hashes):
    log = write(tmp_path / "run.jsonl", [spent(10, 1)])
    team.send("laptop-1", log)
    apply_retention(team.store.store, Retention(trace_days=10), at(20 * DAY))
    if not has_hashes:  # as in a store that an earlier release made
        with team.store.store.write() as db:
            db.execute("DELETE FROM _removed_ids; DELETE FROM _removed_records")
    team.send("laptop-2", log)
    team.send("laptop-1", write(log, [spent(1, 2), END], "a"))
    assert (team.costs(), total(team.store)) == ({"run-1": (1, True)}, 11)
    shutil.rmtree(team.folder("laptop-1"))
    team.send("laptop-1", log)
    assert (team.costs(), total(team.store)) == ({"run-1": (11, False)}, 11)


GOING_ON = {  # $9, and then $3 more
    "run": (
        [START, spent(9, 1)],
        [spent(3, DAY), line("draft", "node_end", DAY + 1, model=HAIKU, usage=tokens(12 * MILLION))],
    ),
    "transcript": ([said(1, tokens(3 * MILLION))], [said(DAY, tokens(MILLION), "msg_2")]),
    "session": ([session(), *call(1, 3 * MILLION)], [session(seconds=DAY), *call(DAY, MILLION)]),
    "total": ([session(), *call(1, 3 * MILLION)], [session(seconds=DAY), *call(DAY, MILLION), snapshot(DAY + 1, 1200)]),
}


@pytest.mark.parametrize("has_expired", [False, True])
@pytest.mark.parametrize("kind", GOING_ON)
def test_a_followed_trace_that_goes_on_is_a_lower_bound_until_it_is_loaded_whole(store, tmp_path, kind, has_expired):
    earlier, later = GOING_ON[kind]
    tail = Stepped(store, log := write(tmp_path / "log.jsonl", earlier))
    tail.catch_up()
    if has_expired:
        apply_retention(store.store, Retention(trace_days=10), at(20 * DAY))
    else:
        forget(store.store, [store.value("SELECT trace_id FROM traces")])
    write(log, later, "a")
    tail.catch_up()
    assert store.value("SELECT is_lower_bound FROM traces")
    assert total(store) == 12 if has_expired else 3 <= total(store) <= 12
    log.touch()
    store.load(log)
    assert (store.value("SELECT is_lower_bound FROM traces"), total(store)) == (False, 12)
