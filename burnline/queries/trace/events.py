"""Events one by one: finding them, and each with its raw record."""

from datetime import datetime
from typing import NamedTuple

from burnline.queries.trace.summary import Summary
from burnline.sql import Connection, Row, fetch_records

IN_TRACE = "trace_id = $trace AND seq BETWEEN $first AND $last"


class Event(NamedTuple):
    trace_id: str
    trace: str  # its name
    seq: int
    event_id: str
    node_id: str
    node: str | None
    format: str
    type: str
    kind: str
    occurred_at: datetime | None
    is_error: bool | None
    raw: str
    restated: str | None


class TypeCount(NamedTuple):
    type: str
    format: str
    events: int
    timed: int
    tokens: int | None


def event_types(db: Connection, trace: Summary) -> list[str]:
    query = f"SELECT DISTINCT type FROM _events WHERE {IN_TRACE} AND kind <> 'object' ORDER BY 1"
    return [kind for (kind,) in db.execute(query, extent(trace)).fetchall()]


def type_counts(db: Connection, trace: Summary) -> list[TypeCount]:
    query = f"""
        SELECT type, format, count(*) AS events, count(occurred_at) AS timed, sum(total_tokens) AS tokens
        FROM (FROM _events WHERE {IN_TRACE})
        LEFT JOIN (SELECT seq, sum(total_tokens) AS total_tokens FROM _rows_of(_usage, $trace) GROUP BY seq) USING (seq)
        GROUP BY type, format ORDER BY min(seq)
    """
    return fetch_records(db, TypeCount, query, extent(trace))


def find_event(db: Connection, trace: Summary, event_id: str | None, seq: int | None) -> Event | None:
    """By its id, or by its place in the order of arrival."""
    query = f"SELECT seq FROM _events WHERE {IN_TRACE} AND (event_id = $id OR seq = $seq)"
    found = db.execute(query, extent(trace) | {"id": event_id, "seq": seq}).fetchone()
    return events_at(db, [found[0]])[found[0]] if found else None


def events_at(db: Connection, seqs: list[int]) -> dict[int, Event]:
    query = f"""
        WITH e AS (FROM _events WHERE {among(seqs)}), here AS (SELECT DISTINCT trace_id FROM e)
        SELECT trace_id, coalesce(title, trace_id) AS trace, seq, event_id, coalesce(p.node_id, node_key) AS node_id,
            n.name AS node, format, type, e.kind, occurred_at, is_error, raw, restated
        FROM e
        JOIN (SELECT seq, raw FROM _records WHERE {among(seqs)}) USING (seq)
        JOIN (SELECT trace_id, title FROM traces) USING (trace_id)
        LEFT JOIN (FROM _placements SEMI JOIN here USING (trace_id)) AS p USING (trace_id, node_key)
        LEFT JOIN (SELECT trace_id AS owner, node_id AS id, name FROM nodes SEMI JOIN here USING (trace_id)) AS n
            ON owner = e.trace_id AND id = coalesce(p.node_id, node_key)
    """
    return {event.seq: event for event in fetch_records(db, Event, query)}


def extent(trace: Summary) -> Row:
    return {"trace": trace.trace_id, "first": trace.first_seq, "last": trace.last_seq}


def among(seqs: list[int]) -> str:
    """The bounds let DuckDB skip the rest of the store."""
    return f"(seq BETWEEN {min(seqs)} AND {max(seqs)} AND seq IN ({', '.join(map(str, seqs))}))"
