"""What a team's store drops with age, what it keeps, and whose spend it lacks."""

from datetime import UTC, date, datetime, timedelta

import pytest

from burnline.errors import BurnlineError
from burnline.model.period import Period
from burnline.queries.across.lookup import find_trace
from burnline.queries.across.review import spend
from burnline.queries.across.review.burn import burn
from burnline.queries.across.review.gaps import silent_senders
from burnline.queries.across.review.scope import Scope
from burnline.settings import ReviewSettings
from burnline.settings.tables import Retention
from burnline.sql import insert_rows
from burnline.store.database import Store
from ingest.edits.retention import apply_retention
from ingest.ingester import Ingester
from ingest.samples import SAMPLE_FOLDERS
from ingest.sources.tail import Tail
from ingest.writer import Writer, rebuild
from sample_traces.simulator import story
from tests.support.events import MILLION, at, call, said, session, tokens
from tests.support.stores import TestStore

DAY = 86_400
YEARS = Scope(Period("custom", date(2026, 1, 1), date(2026, 12, 31)), UTC, datetime(2030, 1, 1))


def totals(store):
    with store.store.read() as db:
        own = burn(db, YEARS, ReviewSettings([], []))
        rows = sum(row.usd for batch in spend.spend_rows(db, YEARS, ReviewSettings([], [])) for row in batch)
        return own.daily, own.unpriced_calls, rows, [spend.groups(db, YEARS, key) for key in ("agent", "model", "team")]


def test_content_goes_first_then_the_traces_and_the_totals_stay(store):
    trace_ids = store.load(*SAMPLE_FOLDERS, tags={"team": "search"}).trace_ids
    before, figures = totals(store), "SELECT trace_id, node_id, status, total_tokens, cost_usd FROM nodes ORDER BY ALL"
    tree, findings = store.rows(figures), store.rows("SELECT rule, usd FROM findings ORDER BY ALL")

    def said_before():
        text = store.value("SELECT string_agg(concat(raw, detail, prompt)) FROM _records JOIN _events USING (seq)")
        return [words for words in (*story.REQUESTS, *story.REMARKS) if words[:30] in text]

    assert not +apply_retention(store.store, Retention(content_days=36_500), YEARS.now) and said_before()
    assert apply_retention(store.store, Retention(content_days=30), YEARS.now)["content"] == len(trace_ids)
    assert (said_before(), store.rows(figures), totals(store)) == ([], tree, before)
    assert store.rows("SELECT rule, usd FROM findings ORDER BY ALL") == findings

    assert +apply_retention(store.store, Retention(content_days=30, trace_days=90), YEARS.now) == {
        "traces": len(trace_ids)
    }
    rebuild(store.store)
    assert [store.value(f"SELECT count(*) FROM {each}") for each in ("traces", "nodes", "_records")] == [0, 0, 0]
    assert totals(store) == before
    with store.store.read() as db, pytest.raises(BurnlineError, match="passed the retention period"):
        find_trace(db, trace_ids[0])
    store.load(*SAMPLE_FOLDERS, tags={"team": "search"})
    assert totals(store) == before, "what is loaded again counts once"


def test_a_session_that_goes_on_or_was_forked_is_counted_once(store):
    def spent():
        return store.value("SELECT sum(usd) FROM spend_slots")

    def expire(day):
        return apply_retention(store.store, Retention(trace_days=10), at(day * DAY))["traces"]

    store.load_records([said(1, tokens(MILLION), sessionId="first")])
    store.load_records(
        [said(1, tokens(MILLION), sessionId="fork"), said(9 * DAY, tokens(MILLION), "msg_2", sessionId="fork")]
    )
    assert (expire(15), spent()) == (0, 6), "the fork would count the first one's call again"
    assert (expire(20), spent()) == (2, 6)
    store.load_records([said(30 * DAY, tokens(MILLION), "msg_3", sessionId="fork")])
    assert (spent(), expire(50), spent()) == (9, 1, 9)


def test_a_backup_beside_a_writer_holds_what_was_committed(store, tmp_path, burnline):
    store.load_records([session(), *call(1, MILLION)])
    assert burnline("backup", tmp_path / "test.duckdb").returncode == 0
    assert TestStore(tmp_path).contents() == store.contents()
    with pytest.raises(BurnlineError, match="no folder"):
        Store.at(store.path).back_up(tmp_path / "no folder" / "copy.duckdb")


def test_a_reader_does_not_wait_for_its_own_processs_batch_and_sees_none_of_it(store):
    store.load_records([session(title="Before")])
    with Writer(store.store) as writer, writer.transaction() as db:
        db.execute("UPDATE _traces SET title = 'After'")
        assert store.value("SELECT title FROM traces") == "Before"
    assert store.value("SELECT title FROM traces") == "After"


def test_a_tail_tags_what_it_reads_and_what_it_read_before(store):
    store.load_records([session(id="sesn_old")])
    (path,) = store.folder.glob("input-*/*.jsonl")
    store.load_records([session(id="sesn_new")])
    store.load_records([session(id="sesn_other")])
    ingester = Ingester(store.store, print, tags={"team": "search", "job": "7"})
    ingester.tag_stored([str(path)])
    tail = Tail([store.folder / "input-1"], ingester.inbox, {})
    tail.scan()
    ingester.step()
    tail.close()
    ingester.close()
    assert store.value("SELECT list(trace_id ORDER BY trace_id) FROM trace_tags WHERE key = 'job'") == [
        "sesn_new",
        "sesn_old",
    ]


def test_a_review_names_the_senders_whose_spend_is_absent(store):
    store.load_records([session(), *call(1, MILLION)])
    start, now = datetime(2026, 11, 1), datetime(2026, 12, 10)
    senders = {  # the day of November on which each was last heard, and that on which it was revoked
        "since": (32, None), "midway": (15, None), "never": (None, None), "left": (14, 15), "unused": (None, 2),
        "left_late": (5, 20), "ads": (15, None),
    }  # fmt: skip
    with store.store.write() as db:
        for name, days in senders.items():
            heard, revoked = (day and start + timedelta(days=day - 1) for day in days)
            token = {"name": name, "role": "send", "digest": name, "created_at": start, "revoked_at": revoked}
            insert_rows(db, "_tokens", [token | {"tags": {"team": "ads"} if name == "ads" else {}}])
            insert_rows(db, "_contacts", [{"sender": name, "seen_at": heard}] if heard else [])
    november = Scope(Period.named("2026-11", now.date()), UTC, now)
    with store.store.read() as db:
        assert [each.name for each in silent_senders(db, november)] == ["never", "ads", "midway", "left_late"]
        assert "ads" not in [each.name for each in silent_senders(db, november.only("team", "search"))]
        assert burn(db, november, ReviewSettings([], [])).is_short
