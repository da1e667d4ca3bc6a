"""What was said on a node, in words."""

import json

from ingest.formats import FORMATS
from ingest.formats.base import Content
from ingest.sql import Connection, Row, fetch_rows

_MOST_CHARACTERS = 1500


def content_of(format_name: str, raw: str) -> Content:
    try:
        return FORMATS[format_name].describe(json.loads(raw))
    except (ValueError, RecursionError):
        return Content("Event", raw)


def messages(db: Connection, trace: Row, node_id: str, offset: int, limit: int) -> tuple[list[Row], int]:
    """One page of a node's events, without the calls that are listed apart, and how many there are."""
    rows = fetch_rows(
        db,
        """
        SELECT seq, format, occurred_at, kind, is_error, count(*) OVER () AS total
        FROM (FROM _events WHERE trace_id = $trace AND seq BETWEEN $first AND $last)
        LEFT JOIN _placements USING (trace_id, node_key)
        WHERE coalesce(node_id, node_key) = $node
            AND kind NOT IN ('object', 'thinking', 'model_start', 'model_end', 'tool_use', 'tool_result')
        ORDER BY occurred_at, seq LIMIT $limit OFFSET $offset
        """,
        {
            "trace": trace["trace_id"],
            "first": trace["first_seq"],
            "last": trace["last_seq"],
            "node": node_id,
            "limit": limit,
            "offset": offset,
        },
    )
    seqs = ", ".join(str(row["seq"]) for row in rows) or "NULL"
    raws = dict(db.execute(f"SELECT seq, raw FROM _records WHERE seq IN ({seqs})").fetchall())
    for row in rows:
        content = content_of(row["format"], raws[row["seq"]])
        row |= {
            "title": content.title,
            "text": content.text[:_MOST_CHARACTERS],
            "is_clipped": len(content.text) > _MOST_CHARACTERS,
        }
    return rows, rows[0]["total"] if rows else 0
