"""Choosing the next traces to derive, and reading their records into the trace model."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from ingest.formats import FORMATS
from ingest.limits import BATCH_RECORDS
from ingest.model import Activity, Event, Trace
from ingest.sql import Connection, fetch_rows, fetch_value, insert_rows, run_script, sql_beside
from ingest.store.schema import derived_tables


@dataclass
class Derived:
    """A trace on its way to the store, with what is known of its events."""

    trace_id: str
    format: str
    events: int = 0
    first_seq: int = 2**62
    last_seq: int = 0
    activity: dict[str, Activity] = field(default_factory=dict)
    trace: Trace = field(init=False)


def waiting_records(db: Connection) -> int:
    """Counted as batches count them, so that taking every batch leaves 0."""
    query = "SELECT sum(records) FROM (SELECT greatest(sum(records), 1) AS records FROM _pending GROUP BY trace_id)"
    return int(fetch_value(db, query) or 0)


def start_batch(db: Connection, skip: int = 0, size: int = BATCH_RECORDS) -> int:
    """Take traces off the queue, read their new records, and clear their rows. Returns the records taken."""
    db.execute(sql_beside(__file__, "batch.sql"), {"skip": skip, "size": size})
    (bounds,) = fetch_rows(
        db,
        """
        SELECT sum(records) AS records, min(first_seq) AS first_new, max(last_seq) AS last_new,
            min(least(first_seq, first_old)) AS first, max(greatest(last_seq, last_old)) AS last
        FROM work_batch
        """,
    )
    if not bounds["records"]:
        return 0
    # Constant bounds let DuckDB skip the row groups that hold other traces.
    new_range = f"seq BETWEEN {bounds['first_new'] or 0} AND {bounds['last_new'] or 0}"
    in_batch = "trace_id IN (SELECT trace_id FROM work_batch)"
    db.execute(
        f"""
        DELETE FROM _pending WHERE {in_batch};
        DELETE FROM _events AS e USING work_batch AS b
        WHERE {new_range} AND e.trace_id = b.trace_id AND seq BETWEEN b.first_seq AND b.last_seq;
        CREATE OR REPLACE TEMP VIEW work_new_records AS
        SELECT r.* FROM _records AS r
        SEMI JOIN work_batch AS b ON r.trace_id = b.trace_id AND seq BETWEEN b.first_seq AND b.last_seq
        WHERE {new_range};
        CREATE OR REPLACE TEMP VIEW work_all_events AS
        FROM _events WHERE seq BETWEEN {bounds["first"] or 0} AND {bounds["last"] or 0} AND {in_batch};
        """
    )
    for (name,) in db.execute("SELECT DISTINCT format FROM work_new_records").fetchall():
        run_script(
            db,
            f"""
            CREATE OR REPLACE TEMP VIEW work_records AS FROM work_new_records WHERE format = '{name}';
            INSERT INTO _events BY NAME SELECT '{name}' AS format, * FROM ({FORMATS[name].events_sql})
            """,
        )
    if db.execute("FROM work_batch WHERE first_old IS NOT NULL LIMIT 1").fetchall():
        run_script(
            db,
            ";".join(
                f"DELETE FROM {name} WHERE {in_batch}"
                for name in derived_tables()
                if name not in ("_events", "_findings")
            ),
        )
    work_tables = re.findall(r"TABLE (\w+)", sql_beside(__file__, "work.sql"))
    db.execute(";".join(f"DROP TABLE IF EXISTS {name}" for name in work_tables))
    run_script(db, sql_beside(__file__, "work.sql"))
    return int(bounds["records"])


def read_traces(db: Connection) -> list[Derived]:
    batch = _activity(db)
    extents = ({"trace_id": d.trace_id, "first_seq": d.first_seq, "last_seq": d.last_seq} for d in batch.values())
    insert_rows(db, "_extents", extents)
    for name in {each.format for each in batch.values()}:
        if calls_sql := FORMATS[name].calls_sql:
            db.execute(f"CREATE OR REPLACE TEMP VIEW work_events AS FROM work_all_events WHERE format = '{name}'")
            run_script(db, calls_sql)

    handed: defaultdict[str, list[Event]] = defaultdict(list)
    rows = db.execute(
        """
        SELECT trace_id, format, seq, event_id, feed, node_key, occurred_at, type, detail
        FROM (FROM work_all_events WHERE detail IS NOT NULL UNION ALL BY NAME FROM work_details) ORDER BY seq, type DESC
        """
    ).fetchall()
    for trace_id, name, seq, event_id, feed, node_key, at, kind, detail in rows:
        if name in (None, batch[trace_id].format):
            handed[trace_id].append(Event(seq, event_id, feed, node_key, at, kind, _parsed(detail)))
    return [each for each in batch.values() if _read(each, _in_time_order(handed[each.trace_id]))]


def _activity(db: Connection) -> dict[str, Derived]:
    batch: dict[str, Derived] = {}
    for row in fetch_rows(db, sql_beside(__file__, "activity.sql")):
        each = batch.setdefault(row["trace_id"], Derived(row["trace_id"], row["format"]))
        each.events += row["events"]
        each.first_seq, each.last_seq = min(each.first_seq, row["first_seq"]), max(each.last_seq, row["last_seq"])
        each.activity[row["node_key"]] = Activity(
            row["first_at"], row["last_at"], row["has_own_feed"], row["model_calls"]
        )
    return batch


def _parsed(detail: str) -> dict[str, Any]:
    try:
        parsed: dict[str, Any] = json.loads(detail)
    except (ValueError, RecursionError):
        return {}
    return parsed


def _in_time_order(events: list[Event]) -> list[Event]:
    """An event with no time stays behind the one that arrived before it."""
    keyed, latest = [], datetime.min
    for event in events:
        latest = event.at or latest
        keyed.append((latest, event.seq, event))
    return [event for _, _, event in sorted(keyed, key=lambda each: each[:2])]


def _read(derived: Derived, events: list[Event]) -> bool:
    if trace := FORMATS[derived.format].read(derived.trace_id, events, derived.activity):
        derived.trace = trace
    return trace is not None
