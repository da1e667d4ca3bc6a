"""Events that come with their batch are those that the stored records give, however the batch was planned."""

import json
from dataclasses import replace

import pytest

from ingest.formats import FORMATS
from ingest.records.events import events_sql
from ingest.writer import rebuild
from sample_traces.simulator import TranscriptPlan, simulate_transcripts
from tests.support.checkout import REPOSITORY
from tests.support.coding_agents import AGENTS
from tests.support.events import MILLION, call, event, idle, session
from tests.support.spans import simulated_spans
from tests.support.tails import Stepped

SAMPLES = REPOSITORY / "sample_traces"


@pytest.fixture
def fussy_format(monkeypatch):
    """Its SQL fails on a record that says "poison"."""
    sound = FORMATS["managed_agents"]
    checked = "FROM new_records WHERE CASE WHEN contains(raw, 'poison') THEN error('poisoned') ELSE true END"
    monkeypatch.setitem(
        FORMATS, sound.name, replace(sound, events_sql=sound.events_sql.replace("FROM new_records", checked))
    )
    events_sql.cache_clear()
    yield
    events_sql.cache_clear()


@pytest.mark.parametrize("small_bytes", [0, 2**30], ids=["planned afresh", "kept plans"])
def test_reading_the_records_again_gives_the_same_events(store, tmp_path, monkeypatch, small_bytes):
    monkeypatch.setattr("ingest.records.staging._SMALL_BYTES", small_bytes)
    simulate_transcripts(TranscriptPlan(calls=5), 1).write(tmp_path / "project")
    store.load_records(simulated_spans(1)[0])
    for agent in AGENTS:
        store.load_records(agent(agent.__name__, 3))
    store.load(SAMPLES / "sessions", SAMPLES / "runs", tmp_path / "project")
    staged = store.rows("FROM _events ORDER BY seq")
    with store.store.write() as db:
        db.execute("UPDATE _events SET type = 'out of date'")

    rebuild(store.store)

    assert {row["format"] for row in staged} == set(FORMATS) - {"burnline"}
    assert store.rows("FROM _events ORDER BY seq") == staged


def test_a_record_that_breaks_its_formats_sql_blocks_no_other(store, tmp_path, fussy_format):
    log = tmp_path / "session.jsonl"
    log.touch()
    tail = Stepped(store, log)
    first, later = [session(), *call(1, MILLION)], [*call(5, MILLION), idle(9)]
    for records in ([*first, event("agent.message", 3, content="poison")], later):
        with log.open("a") as file:
            file.writelines(json.dumps(record) + "\n" for record in records)
        tail.catch_up()
    tail.kill()

    assert store.value("SELECT calls FROM traces") == 2
    assert store.value("SELECT count(*) FROM _events") == len(first) + 1 + len(later)
    assert "poisoned" in store.value("SELECT fault FROM _events WHERE kind = 'unread'")
