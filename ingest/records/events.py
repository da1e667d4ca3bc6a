"""Reading stored records into events, where a commit has not brought them along, and linking traces by them."""

from dataclasses import dataclass
from functools import cache

from burnline.model.formats import UNREAD_KEY
from burnline.present.phrases import clip
from burnline.sql import Connection, fetch_value, sql_literal
from burnline.store.queue import queue_traces
from burnline.store.schema import set_meta
from ingest.formats import FORMATS
from ingest.formats.base import MAIN_FEED
from ingest.formats.usage import usage_sql
from ingest.records.merge import apply_merges
from ingest.records.scripts import filled, run
from ingest.records.tags import add_tags
from ingest.records.workplace import recorded_workplaces
from ingest.sources.limits import BATCH_RECORDS


@dataclass(frozen=True)
class Marks:
    """Up to which seq records are stored, have their events, and have been linked to other traces."""

    last: int
    read: int  # setting `read_seq` to 0 has every record read again
    linked: int

    @classmethod
    def of(cls, db: Connection) -> "Marks":
        meta = dict(db.execute("FROM _meta").fetchall())
        last, read, linked = (int(meta.get(f"{key}_seq", 0)) for key in ("last", "read", "linked"))
        return cls(last, read, min(read, linked))


def read_events(db: Connection, size: int = BATCH_RECORDS) -> int:
    """Take the next records. Returns how many are left."""
    marks = Marks.of(db)
    if (last := min(marks.linked + size, marks.last)) <= marks.linked:
        return 0
    if last > marks.read:
        _take_records(db, marks, last)
        _read_new_records(db)
    if fetch_value(db, "SELECT 1 FROM _events WHERE call_id IS NOT NULL OR link > '' OR passes > '' LIMIT 1"):
        run(db, "tables.new_records", first_seq=marks.linked + 1, last_seq=last)
        _link_traces(db)
    set_meta(db, "linked_seq", last)
    return marks.last - last


def read_again(db: Connection, seqs_sql: str) -> None:
    """Records whose text has been changed."""
    db.execute(f"CREATE OR REPLACE TEMP VIEW new_records AS FROM _records WHERE seq IN ({seqs_sql})")
    db.execute(f"DELETE FROM _events WHERE seq IN ({seqs_sql})")
    queue_traces(db, "SELECT trace_id FROM new_records")
    _read_new_records(db)
    _link_traces(db)


def _read_new_records(db: Connection) -> None:
    formats = [name for (name,) in db.execute("SELECT DISTINCT format FROM new_records").fetchall()]
    for name in formats:
        if FORMATS[name].events_sql:
            store_events(db, events_sql(name, "temp.new_records"), "FROM new_records", "seq")
    add_tags(db, recorded_workplaces(db, "FROM new_records ANTI JOIN _sent USING (trace_id)", "seq", formats))


def set_aside_record(db: Connection, error: Exception) -> None:
    """The next one, which `read_events` fails on."""
    marks = Marks.of(db)
    if marks.read == marks.linked:
        _take_records(db, marks, marks.read + 1)
        fault = sql_literal(f"Burnline could not read this record: {clip(repr(error), 300)}")
        unread = f"SELECT seq, 'root' AS node_key, 'unread' AS type, 'unread' AS kind, {fault} AS fault"
        store_events(db, f"{unread} FROM new_records", "FROM new_records", "seq")
    set_meta(db, "linked_seq", marks.linked + 1)


def store_events(db: Connection, events: str, records: str, number: str) -> None:
    """Add to each event what is known of its record only once that is stored. Its seq is the record's `number`."""
    db.execute(
        f"""
        INSERT INTO _events BY NAME
        SELECT record.seq, trace_id, format, record_id AS event_id, source, feed, event.* EXCLUDE (seq, node_key),
            coalesce(node_key, feed, '{MAIN_FEED}') AS node_key
        FROM ({events}) AS event JOIN ({records}) AS record ON record.{number} = event.seq
        """
    )


@cache
def events_sql(name: str, records: str) -> str:
    events = FORMATS[name].events_sql
    return filled("events", format=name, records=records, events=events, usages=usage_sql(), unread_key=UNREAD_KEY)


def queue_sharing(db: Connection, traces_sql: str) -> None:
    """A call that several traces hold is counted in one, so a change to any of them can change the others."""
    queue_traces(
        db,
        f"""
        SELECT other.trace_id
        FROM (SELECT DISTINCT trace_id, call_id FROM _events WHERE trace_id IN ({traces_sql})) AS own
        JOIN _events AS other ON other.call_id = own.call_id AND other.trace_id <> own.trace_id
        """,
    )


def _take_records(db: Connection, marks: Marks, last: int) -> None:
    run(db, "tables.new_records", first_seq=marks.read + 1, last_seq=last)
    db.execute(f"DELETE FROM _events WHERE seq BETWEEN {marks.read + 1} AND {last}")
    set_meta(db, "read_seq", last)


def _link_traces(db: Connection) -> None:
    formats = [FORMATS[name] for (name,) in db.execute("SELECT DISTINCT format FROM new_records").fetchall()]
    for relate in filter(None, (each.links.relate for each in formats)):
        relate(db)
    if fetch_value(db, "SELECT 1 FROM _events WHERE link > '' LIMIT 1"):
        run(db, "tables.merges")
        for find_merges in filter(None, (each.links.find_merges for each in formats)):
            find_merges(db)
        apply_merges(db)
    queue_sharing(db, "SELECT trace_id FROM new_records")
