"""Deriving goes on beside reading, and beside other programs' use of the store."""

import json
from decimal import Decimal
from random import Random

import pytest

from ingest import ingester, writer
from ingest.catch_up import bring_up_to_date, keeping_up
from ingest.derive import deriver, engine
from ingest.edits.assumptions import Assumption
from ingest.edits.tags import tag
from ingest.load import batches
from ingest.sources.piece import Piece
from tests.support import damage
from tests.support.events import MILLION, OPUS, call, session
from tests.support.stores import TestStore
from tests.support.tails import Stepped

COST = "SELECT cost_usd FROM traces"


def append(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)


def received_call(seconds):
    lines = (json.dumps({"session_id": "sesn_01", "event": each}) + "\n" for each in call(seconds, MILLION))
    return Piece("receiver", "".join(lines), is_received=True)


@pytest.fixture
def tailed(store, tmp_path):
    """A session that has cost $3, and a way to add a call of $3."""
    append(log := tmp_path / "logs" / "log.jsonl", [session(), *call(1, MILLION)])
    tail = Stepped(store, log)
    tail.catch_up()

    def add_call(seconds):
        append(log, call(seconds, MILLION))
        tail.look()
        tail.commit()

    yield tail, add_call
    tail.kill()


def test_another_program_reads_while_a_live_batch_is_derived(store, tailed, burnline_process, monkeypatch):
    seen, derive = [], engine.derive_batch

    def read_and_derive(*arguments):
        seen.append(
            burnline_process("sql", "SELECT cost_usd::INTEGER FROM traces", "--format", "csv").stdout.split()[-1]
        )
        derive(*arguments)

    monkeypatch.setattr(engine, "derive_batch", read_and_derive)
    tailed[1](2)
    assert (seen, store.value(COST)) == (["3"], 6)  # the reader left the new call to the tail
    assert [each.name for each in store.folder.iterdir()] == ["test.duckdb"]


def test_a_tail_goes_on_reading_though_another_ingester_keeps_the_queue_full(store, tailed, monkeypatch):
    derive, others = engine.derive_batch, []

    def derive_beside_another(*arguments):
        if len(others) < 5:
            others.append(session(id=f"sesn_other_{len(others)}"))
            with writer.Writer(store.store) as other:
                other.commit(other.stage([Piece(others[-1]["id"], json.dumps(others[-1]))]))
        derive(*arguments)

    monkeypatch.setattr(engine, "derive_batch", derive_beside_another)
    tailed[1](2)
    assert (store.value(COST), store.value("SELECT list(trace_id) FROM _queue")) == (6, ["sesn_other_0"])


def test_a_large_batch_is_derived_while_the_next_is_parsed_and_only_then_answered(store, tailed, monkeypatch):
    monkeypatch.setattr(ingester, "_LARGE_BYTES", 1)
    monkeypatch.setattr(ingester, "BATCH_BYTES", 1)
    tail, seen = tailed[0], []
    answers = [tail.ingester.inbox.put(received_call(seconds)) for seconds in (2, 3, 4)]
    for _ in range(4):
        tail.commit()
        seen.append((store.value(COST), sum(each.done() for each in answers)))
    assert seen == [(3, 0), (6, 1), (9, 2), (12, 3)]


def test_a_reader_finishes_the_batch_of_an_ingester_that_was_killed(store):
    store.load_records([session(), *call(1, MILLION)])
    with writer.Writer(store.store) as killed:
        killed.commit(killed.stage([received_call(2)]))
    store.path.with_name("test.duckdb.deriving").touch()  # a kill leaves the file, and ends its lock
    assert store.value(COST) == 3
    bring_up_to_date(store.store)
    assert store.value(COST) == 6


def test_an_edit_shows_at_once_though_an_ingester_is_at_work(store):
    store.load_records([session()])
    with keeping_up(store.store):
        tag(store.store, "sesn_01", {"team": "search"})
    assert store.value("SELECT value FROM trace_tags WHERE key = 'team'") == "search"


@pytest.mark.parametrize("simulate", [damage.session, damage.run, damage.spans, damage.transcripts, damage.telemetry])
def test_deriving_while_reading_gives_the_rows_of_deriving_afterwards(store, tmp_path, monkeypatch, simulate):
    folder, options = tmp_path / "input", {"assumption": Assumption(OPUS, Decimal("0.5")), "tags": {"job": "7"}}
    for seed in range(3):
        for name, records in simulate(seed, Random(seed))[0].items():
            append(folder / str(seed) / name, records)
    (afterwards := TestStore(tmp_path / "afterwards")).load(folder, **options)

    started, start = [], deriver.Deriver.start_ahead

    def start_and_finish(self, *arguments):
        start(self, *arguments)
        started.append(self.is_busy)
        self.wait()  # so that the rows are swapped in at the next commit, on any machine

    monkeypatch.setattr(batches, "BATCH_BYTES", 1)
    monkeypatch.setattr(writer, "LEAST_AHEAD", 1)
    monkeypatch.setattr(deriver.Deriver, "start_ahead", start_and_finish)
    store.load(folder, **options)
    assert any(started)
    assert store.contents() == afterwards.contents()
