"""Choosing the next traces to derive, and reading their events into the trace model."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from burnline.model.gaps import Gap, GapCode
from burnline.model.trace import Activity, Event, Trace
from burnline.sql import Connection, fetch_rows, fetch_value, insert_rows, run_script, sql_beside
from burnline.store.schema import derived_tables
from ingest.derive.guests import add_guest
from ingest.derive.usage_rows import metered, passes_in
from ingest.formats import FORMATS
from ingest.formats.values import parsed
from ingest.sources.limits import BATCH_RECORDS


@dataclass
class Derived:
    """A trace on its way to the store, with what is known of its events."""

    trace_id: str
    format: str = ""
    events: int = 0
    unread_lines: int = 0
    first_seq: int = 2**62
    last_seq: int = 0
    activity: dict[str, dict[str, Activity]] = field(default_factory=dict)  # by format and node key
    trace: Trace = field(init=False)


def waiting_records(db: Connection) -> int:
    """Counted as batches count them, so that taking every batch leaves 0."""
    query = "SELECT sum(records) FROM (SELECT greatest(sum(records), 1) AS records FROM _pending GROUP BY trace_id)"
    return int(fetch_value(db, query) or 0)


def start_batch(db: Connection, skip: int = 0, size: int = BATCH_RECORDS) -> int:
    """Take traces off the queue and clear their rows. Returns the records taken."""
    db.execute(sql_beside(__file__, "batch.sql"), {"skip": skip, "size": size})
    query = "SELECT sum(records), min(first_seq), max(last_seq), bool_or(has_rows) FROM work_batch"
    ((records, first, last, has_rows),) = db.execute(query).fetchall()
    if not records:
        return 0
    # Constant bounds let DuckDB skip the row groups that hold other traces.
    in_batch = "trace_id IN (SELECT trace_id FROM work_batch)"
    db.execute(
        f"""
        DELETE FROM _pending WHERE {in_batch};
        CREATE OR REPLACE TEMP VIEW work_all_events AS
        FROM _events WHERE seq BETWEEN {first or 0} AND {last or 0} AND {in_batch};
        """
    )
    if has_rows:
        tables = [name for name in derived_tables() if name != "_findings"]
        run_script(db, ";".join(f"DELETE FROM {name} WHERE {in_batch}" for name in tables))
    work_tables = re.findall(r"TABLE (\w+)", sql_beside(__file__, "work.sql"))
    db.execute(";".join(f"DROP TABLE IF EXISTS {name}" for name in work_tables))
    run_script(db, sql_beside(__file__, "work.sql"))
    return int(records)


def read_traces(db: Connection) -> list[Derived]:
    for (name,) in db.execute("SELECT DISTINCT format FROM work_all_events").fetchall():
        if calls_sql := FORMATS[name].calls_sql:
            db.execute(f"CREATE OR REPLACE TEMP VIEW work_events AS FROM work_all_events WHERE format = '{name}'")
            run_script(db, calls_sql)
    batch = _activity(db)
    extents = ({"trace_id": d.trace_id, "first_seq": d.first_seq, "last_seq": d.last_seq} for d in batch.values())
    insert_rows(db, "_extents", extents)

    handed: defaultdict[tuple[str, str], list[Event]] = defaultdict(list)
    rows = db.execute(
        """
        SELECT trace_id, format, seq, event_id, feed, node_key, occurred_at, type,
            json(detail), source, usage, passes  -- json() leaves out what only DuckDB accepts, such as a last comma
        FROM (FROM work_all_events WHERE detail IS NOT NULL UNION ALL BY NAME FROM work_details) ORDER BY seq, type DESC
        """
    ).fetchall()
    for trace_id, name, seq, event_id, feed, key, at, kind, detail, source, usage, passes in rows:
        event = Event(seq, event_id, feed, key, at, kind, parsed(detail), source, metered(usage), passes_in(passes))
        handed[trace_id, name].append(event)
    return [each for each in batch.values() if _read(each, handed)]


def _activity(db: Connection) -> dict[str, Derived]:
    batch: dict[str, Derived] = {}
    for row in fetch_rows(db, sql_beside(__file__, "activity.sql")):
        each = batch.setdefault(row["trace_id"], Derived(row["trace_id"]))
        each.events += row["events"]
        each.unread_lines += row["unread_records"]
        each.first_seq, each.last_seq = min(each.first_seq, row["first_seq"]), max(each.last_seq, row["last_seq"])
        seen = Activity(*(row[name] for name in Activity.__match_args__))
        each.activity.setdefault(row["format"], {})[row["node_key"]] = seen
    query = "SELECT trace_id, sum(lines) FROM _unread_lines SEMI JOIN work_all_events USING (trace_id) GROUP BY 1"
    for trace_id, lines in db.execute(query).fetchall():
        batch[trace_id].unread_lines += lines
    return batch


def _in_time_order(events: list[Event]) -> list[Event]:
    """An event with no time stays behind the one that arrived before it."""
    keyed, latest = [], datetime.min
    for event in events:
        latest = event.at or latest
        keyed.append((latest, event.seq, event))
    return [event for _, _, event in sorted(keyed, key=lambda each: each[:2])]


def _read(derived: Derived, handed: dict[tuple[str, str], list[Event]]) -> bool:
    """Each format's records are read by themselves. The one that the platform reports on, else the first, leads."""
    traces = {
        name: trace
        for name, seen in derived.activity.items()
        if (trace := FORMATS[name].read(derived.trace_id, _in_time_order(handed[derived.trace_id, name]), seen))
    }
    if not traces:
        return False
    derived.format = min(traces, key=lambda name: not traces[name].snapshots)
    derived.trace = traces.pop(derived.format)
    for name, guest in traces.items():
        add_guest(derived.trace, guest, name)
    if derived.unread_lines:
        derived.trace.gaps.append(Gap(GapCode.unread_lines, count=derived.unread_lines))
    return True
