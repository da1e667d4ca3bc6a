"""What is kept of a trace: its raw records, and what was added to them."""

from collections.abc import Iterator

from burnline.queries.labels import own_tags
from burnline.sql import Connection, Row, fetch_rows, fetch_value


def raw_records(db: Connection, trace_id: str) -> Iterator[tuple[str, str | None, str, str, str]]:
    """Each one's format, feed and id, its text, and the same as strict JSON. The text needs no settings to be read."""
    query = """
        SELECT format, feed, record_id, coalesce(restated, raw) AS text, json(text)
        FROM (FROM _records WHERE trace_id = $trace AND format <> 'burnline')
        LEFT JOIN (SELECT seq, restated FROM _events WHERE trace_id = $trace) USING (seq)
        ORDER BY seq
    """
    result = db.execute(query, {"trace": trace_id})
    while rows := result.fetchmany(1000):
        yield from rows


def additions(db: Connection, trace_id: str) -> Row:
    query = (
        "SELECT model, input_share::DOUBLE AS input_share FROM _assumptions WHERE trace_id = ? ORDER BY model LIMIT 1"
    )
    added = next(iter(fetch_rows(db, query, [trace_id])), {})
    tags = own_tags(db, trace_id)
    if unread := fetch_value(db, "SELECT sum(lines) FROM _unread_lines WHERE trace_id = ?", [trace_id]):
        added["unread_lines"] = unread
    return added | ({"tags": tags} if tags else {})
