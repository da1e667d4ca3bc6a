"""Dropping the content of stored records, which keep their usage."""

import os
from itertools import islice

from burnline.export.recording import redacted
from burnline.queries.trace.records import records_where
from burnline.sql import Row, insert_rows, run_script, sql_beside
from burnline.store.database import Store
from ingest.edits.wiping import is_unfinished, mark_unfinished, wipe
from ingest.formats import FORMATS
from ingest.records.events import read_again
from ingest.writer import Writer

_BATCH = 20_000  # records to a transaction
_DUE_AGAIN = """
    SELECT trace_id, min(first_seq) - 1, min(_redacted.last_seq) FROM _redacted JOIN _extents USING (trace_id)
    WHERE is_due_again GROUP BY trace_id ORDER BY 2
"""


def clean_again(store: Store) -> None:
    """The records that an earlier version cleaned, whatever the settings say by now."""
    drop_content(store, _DUE_AGAIN, {})
    with store.write() as db:
        db.execute("UPDATE _redacted SET is_due_again = NULL")  # of those that make no trace
    with store.read() as db:
        must_wipe = is_unfinished(db)
    if must_wipe:
        wipe(store)


def drop_content(store: Store, due_sql: str, values: Row) -> int:
    with store.read() as db:
        due = db.execute(due_sql, values).fetchall()
    if due:
        with Writer(store) as writer:
            _redact(writer, list(due))
    return len(due)


def _redact(writer: Writer, waiting: list[tuple[str, int, int]]) -> None:
    """Each is a trace, and the `seq` after which and up to which its records are due."""
    secret = os.urandom(16)
    while waiting:
        with writer.transaction() as db:
            db.execute("CREATE OR REPLACE TEMP TABLE new_texts (seq BIGINT, trace_id VARCHAR, text VARCHAR)")
            size = 0
            while waiting and size < _BATCH:
                trace_id, after, last = waiting.pop(0)
                where = "trace_id = $trace AND seq > $after AND seq <= $last"
                with db.cursor() as cursor:
                    records = records_where(
                        cursor.execute("USE store"), where, {"trace": trace_id, "after": after, "last": last}
                    )
                    while some := list(islice(records, _BATCH)):
                        size += len(some)
                        rows = (
                            {"seq": r.seq, "trace_id": trace_id, "text": redacted(r, FORMATS, secret, True)}
                            for r in some
                        )
                        insert_rows(db, "new_texts", rows)
                db.execute("DELETE FROM _redacted WHERE trace_id = ?", [trace_id])
                db.execute("INSERT INTO _redacted (trace_id, last_seq) VALUES (?, ?)", [trace_id, last])
            run_script(db, sql_beside(__file__, "drop_content.sql"))
            read_again(db, "SELECT seq FROM new_texts")
            mark_unfinished(db)
        writer.derive()
