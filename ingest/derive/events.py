"""Reading each record into an event. It needs no other record, so each is read once."""

from functools import cache
from string import Template

from burnline.present.phrases import clip
from burnline.sql import Connection, fetch_value, run_script, sql_beside
from burnline.store.schema import get_meta, set_meta
from ingest.formats import FORMATS
from ingest.records.merge import apply_merges
from ingest.sources.limits import BATCH_RECORDS


def unread_records(db: Connection) -> int:
    """At most this many, since a record that was dropped has a number too."""
    return int(get_meta(db, "last_seq") or 0) - int(get_meta(db, "read_seq") or 0)


def read_events(db: Connection, size: int = BATCH_RECORDS) -> None:
    if not (size := min(size, unread_records(db))):
        return
    _take_records(db, size)
    for (name,) in db.execute("SELECT DISTINCT format FROM work_new_records").fetchall():
        run_script(db, _events_sql(name))
        if (merges_sql := FORMATS[name].merges_sql) and fetch_value(
            db, "SELECT 1 FROM _events WHERE link > '' LIMIT 1"
        ):
            run_script(db, merges_sql)
    apply_merges(db)
    if fetch_value(db, "SELECT 1 FROM _events WHERE call_id IS NOT NULL LIMIT 1"):
        queue_sharing(db, "SELECT trace_id FROM work_new_records")


def queue_sharing(db: Connection, traces_sql: str) -> None:
    """A call that several traces hold is counted in one, so a change to any of them can change the others."""
    db.execute(
        f"""
        INSERT INTO _pending
        WITH calls AS (SELECT DISTINCT trace_id, call_id FROM _events WHERE call_id IS NOT NULL)
        SELECT DISTINCT other.trace_id, NULL, NULL, 1
        FROM (FROM calls WHERE trace_id IN ({traces_sql})) AS own
        JOIN calls AS other ON other.call_id = own.call_id AND other.trace_id <> own.trace_id
        """
    )


def set_aside_record(db: Connection, error: Exception) -> None:
    _take_records(db, 1)
    db.execute(
        """
        INSERT INTO _events BY NAME
        SELECT seq, trace_id, format, source, record_id AS event_id, 'root' AS node_key, 'unread' AS type,
            'unread' AS kind, ? AS fault
        FROM work_new_records
        """,
        [f"Burnline could not read this record: {clip(repr(error), 300)}"],
    )


def _take_records(db: Connection, size: int) -> None:
    last = int(get_meta(db, "read_seq") or 0)
    # Constant bounds let DuckDB skip the other row groups.
    db.execute(
        f"CREATE OR REPLACE TEMP VIEW work_new_records AS FROM _records WHERE seq BETWEEN {last + 1} AND {last + size}"
    )
    set_meta(db, "read_seq", last + size)


@cache
def _events_sql(name: str) -> str:
    reading = Template(sql_beside(__file__, "events.sql")).substitute(format=name, events=FORMATS[name].events_sql)
    return f"CREATE OR REPLACE TEMP VIEW work_records AS FROM work_new_records WHERE format = '{name}'; {reading}"
