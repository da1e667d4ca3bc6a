"""Taking the next traces off the queue."""

from dataclasses import dataclass, field

from burnline.model.trace import Activity, Trace
from burnline.sql import Connection, Row, fetch_rows, fetch_value, run_script, sql_beside


@dataclass
class Derived:
    """A trace on its way to the store, with what is known of its events."""

    trace_id: str
    records: int
    first_seq: int | None
    last_seq: int | None
    appended_seq: int | None
    has_rows: bool
    format: str = ""
    events: int = 0
    unread_lines: int = 0
    activity: dict[str, dict[str, Activity]] = field(default_factory=dict)  # by format and node key
    trace: Trace = field(init=False)
    # Where only its end is read: the events whose rows stay, and what is stored of the nodes that are read again.
    context: set[int] | None = None
    stored: dict[str, Row] = field(default_factory=dict)


def waiting_records(db: Connection) -> int:
    """Counted as batches count them, so that taking every batch leaves 0."""
    query = "SELECT sum(records) FROM (SELECT greatest(sum(records), 1) AS records FROM _queue GROUP BY trace_id)"
    return int(fetch_value(db, query) or 0)


def take_batch(db: Connection, skip: int, size: int) -> list[Derived]:
    run_script(db, sql_beside(__file__, "tables.sql"))
    batch = [Derived(**row) for row in fetch_rows(db, sql_beside(__file__, "queue.sql"), {"skip": skip, "size": size})]
    if batch:
        seqs = [seq for each in batch for seq in (each.first_seq, each.last_seq) if seq] or [0]
        ids = [each.trace_id for each in batch]
        for name, value in {
            "first_seq": min(seqs),
            "last_seq": max(seqs),
            "trace_ids": ids,
            "has_scope": False,
        }.items():
            set_variable(db, name, value)
        run_script(db, sql_beside(__file__, "views.sql"))
        db.execute("DELETE FROM _queue WHERE trace_id IN getvariable('trace_ids')")
    return batch


def set_variable(db: Connection, name: str, value: object) -> None:
    db.execute(f"SET VARIABLE {name} = ?", [value])
