"""Stage versions and prices: what an upgrade makes again, and what a writer from before it may do."""

import hashlib
import json
from types import SimpleNamespace

import pytest

from burnline.errors import BurnlineError
from burnline.store import schema, versions
from ingest.catch_up import bring_up_to_date
from ingest.samples import SAMPLE_FOLDERS
from tests.support.events import MILLION, SONNET, call, line, session, tokens
from tests.support.tails import Stepped

PRICE = f'[[price]]\nmodel = "{SONNET}"\ninput = 30\noutput = 150\n'
# Each stage's version, and a digest of what that version makes of the samples.
KNOWN = {
    "views": (6, "bfcb7114957f"),
    "tables": (6, "b12f3530a051"),
    "events": (5, "4bf6e3a670f9"),
    "figures": (7, "595c4e44e8da"),
    "findings": (20, "a29ebd5e6c75"),
}


def append_call(log, seconds):
    with log.open("a") as file:
        record = line("draft", "worker_done", seconds, ticket=f"T-{seconds}", model=SONNET, usage=tokens(MILLION))
        file.write(json.dumps(record) + "\n")


@pytest.fixture
def log(tmp_path):
    append_call(tmp_path / "run.jsonl", 1)
    return tmp_path / "run.jsonl"


def test_a_stage_that_makes_other_rows_has_another_version(store):
    store.load(*SAMPLE_FOLDERS)
    kept = "COLUMNS(lambda name: name NOT IN ('seq', 'source', 'digest', 'call_id', 'tools'))"
    made = {
        "views": store.rows("SELECT sql FROM duckdb_views() WHERE NOT internal ORDER BY view_name"),
        "tables": store.rows(
            "SELECT sql FROM duckdb_tables() WHERE table_name IN ? ORDER BY 1", schema.derived_tables()
        ),
        "events": store.rows(f"SELECT {kept} FROM _events ORDER BY trace_id, event_id, feed"),
        "figures": store.contents() | {"events": None, "findings": None},
        "findings": store.contents()["findings"],
    }
    found = {
        name: (version, hashlib.sha256(repr(made[name]).encode()).hexdigest()[:12])
        for name, version in versions.STAGES.items()
    }
    assert found == KNOWN, "Raise the stage's number in burnline/store/versions.py, and note its digest here."


@pytest.mark.parametrize("stage", list(versions.STAGES))
def test_an_upgrade_keeps_the_views_filled_and_makes_its_stages_again(store, monkeypatch, stage):
    store.load_records([session(), *call(1, MILLION)])
    before = store.contents()
    with store.store.write() as db:
        db.execute("UPDATE _traces SET title = 'old'; UPDATE _events SET fault = 'old'")
    monkeypatch.setitem(versions.STAGES, stage, versions.STAGES[stage] + 1)

    schema.prepare(store.store)
    assert {view: len(rows) for view, rows in store.contents().items()} == {k: len(v) for k, v in before.items()}
    assert store.value("SELECT cost_usd FROM traces") == 3

    bring_up_to_date(store.store)
    assert store.value("SELECT title IS NOT DISTINCT FROM 'old' FROM traces") == (stage == "views")
    assert store.value("SELECT count(fault) FROM _events") == (3 if stage in ("views", "figures", "findings") else 0)


@pytest.mark.parametrize("stage", list(versions.STAGES))
def test_a_writer_from_before_an_upgrade_stops_and_loses_nothing(store, log, monkeypatch, stage):
    tail = Stepped(store, log)
    tail.catch_up()
    with monkeypatch.context() as newer:
        newer.setitem(versions.STAGES, stage, versions.STAGES[stage] + 1)
        bring_up_to_date(store.store)
    append_call(log, 2)
    with pytest.raises(versions.OutOfDateError, match="start it again"):
        tail.catch_up()
    tail.kill()
    assert store.value("SELECT cost_usd FROM traces") == 3
    with pytest.raises(BurnlineError, match="newer version"):
        bring_up_to_date(store.store)

    monkeypatch.setitem(versions.STAGES, stage, versions.STAGES[stage] + 1)
    tail = Stepped(store, log)
    tail.catch_up()
    tail.kill()
    assert store.value("SELECT cost_usd FROM traces") == 6


def test_a_writer_stops_when_the_catalogue_under_it_is_replaced(store, log, tmp_path, monkeypatch):
    tail = Stepped(store, log)
    tail.catch_up()
    (tmp_path / "data.py").write_text("input = 30")
    monkeypatch.setattr(versions, "find_spec", lambda _: SimpleNamespace(origin=str(tmp_path / "__init__.py")))
    with monkeypatch.context() as started_since:
        started_since.setattr(versions, "_catalogue_at_start", versions._catalogue)
        assert schema.prepare(store.store)[1]
    append_call(log, 2)
    for write in (tail.catch_up, lambda: bring_up_to_date(store.store)):
        with pytest.raises(versions.OutOfDateError):
            write()
    tail.kill()


def test_a_writer_takes_up_prices_that_another_program_has_applied(store, log):
    tail = Stepped(store, log)
    tail.catch_up()
    store.store.settings_path.write_text(PRICE)
    bring_up_to_date(store.store)
    with store.store.write() as db:
        db.execute("UPDATE _traces SET has_old_findings = true")
    tail.ingester.renew_findings()
    tail.kill()
    assert store.value("SELECT cost_usd FROM traces") == 30


def test_a_change_to_the_settings_that_is_no_price_derives_nothing(store):
    store.store.settings_path.write_text(PRICE)
    store.load_records([session(), *call(1, MILLION)])
    store.store.settings_path.write_text(PRICE + "# agreed in November\n")
    assert not schema.prepare(store.store)[1]
    store.store.settings_path.unlink()
    bring_up_to_date(store.store)
    assert store.value("SELECT cost_usd FROM traces") == 3
