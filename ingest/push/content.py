"""Keeping content out of the `push` folder."""

import json
import re
from contextlib import suppress
from itertools import islice

from burnline.export.recording import redacted
from burnline.queries.trace.records import Record, records_where
from burnline.sql import insert_rows
from burnline.store.database import Store
from ingest.formats import FORMATS
from ingest.formats.values import parsed
from ingest.records.events import read_again
from ingest.records.stage import Staged, stage_events
from ingest.sources.piece import Problem
from ingest.writer import Writer

_BATCH = 20_000
_MAY_BE_WORK = re.compile(r'(?i)token|usage|"node"')
_NEW_TEXTS = "CREATE TEMP TABLE IF NOT EXISTS usage_texts (seq BIGINT, text VARCHAR)"
_STAGED = """
    SELECT position, coalesce(trace_id, ''), format, feed, coalesce(record_id, digest), source,
        coalesce(restated, raw) AS text, json(text), unread IS NOT NULL
    FROM records LEFT JOIN (SELECT seq AS position, restated, unread FROM events) USING (position)
    WHERE format <> 'burnline'
"""


def redact_batch(staged: Staged, secret: bytes) -> None:
    """While it is still in memory, so that no block of the store's file ever holds its content."""
    db = staged.staging.db
    records = map(Record._make, db.execute(_STAGED).fetchall())
    db.execute(_NEW_TEXTS)
    insert_rows(db, "usage_texts", ({"seq": each.seq, "text": _usage_of(each, secret)} for each in records))
    db.execute("UPDATE records SET raw = text FROM usage_texts WHERE position = seq")
    db.execute("TRUNCATE usage_texts; TRUNCATE events")
    stage_events(staged)
    trace_ids = {trace_id for (trace_id,) in db.execute("SELECT DISTINCT trace_id FROM records").fetchall()}
    for piece in staged.pieces:
        piece.problems = [Problem(each.line, each.message, _outline(each.raw, trace_ids)) for each in piece.problems]


def redact_stored(store: Store, secret: bytes, trace_ids: list[str] | None = None) -> None:
    """Those traces, or all. Their text is in the file's free blocks until it is compacted."""
    with Writer(store) as writer:
        writer.derive()
        with writer.transaction() as db:
            if trace_ids is None:
                trace_ids = [each for (each,) in db.execute("SELECT DISTINCT trace_id FROM _records").fetchall()]
            db.execute(_NEW_TEXTS)
            with db.cursor() as cursor:
                records = records_where(cursor.execute("USE store"), "trace_id IN $ids::VARCHAR[]", {"ids": trace_ids})
                while some := list(islice(records, _BATCH)):
                    insert_rows(db, "usage_texts", ({"seq": r.seq, "text": _usage_of(r, secret)} for r in some))
            db.execute("UPDATE _records SET raw = text FROM usage_texts WHERE _records.seq = usage_texts.seq")
            db.execute("UPDATE _problems SET raw = NULL")
            read_again(db, "SELECT seq FROM usage_texts")
        writer.derive()


def _usage_of(record: Record, secret: bytes) -> str:
    return redacted(record, FORMATS, secret, is_usage_only=True)


def _outline(line: str | None, trace_ids: set[str]) -> str | None:
    """As much of a bad line as records/unread.sql goes by: that it is only a logger's, or which traces it names."""
    if not line:
        return None
    with suppress(RecursionError):
        if {"level", "levelname"} & parsed(line).keys() and not _MAY_BE_WORK.search(line):
            return '{"level": null}'
    return json.dumps(sorted(trace_ids.intersection(line.split('"'))), ensure_ascii=False)
