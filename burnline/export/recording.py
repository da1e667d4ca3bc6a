"""A trace's records as one file that `load` reads to the same figures."""

import json
import os
from collections.abc import Iterator

from burnline.sql import Connection, Row, fetch_rows, fetch_value
from ingest.formats import FORMATS
from ingest.formats.values import parsed


def recording_lines(db: Connection, trace_id: str, is_redacted: bool = False) -> Iterator[str]:
    secret = os.urandom(16)
    if added := _additions(db, trace_id):
        yield json.dumps({"format": "burnline", "trace_id": trace_id, "path": "", "record": added}) + "\n"
    query = """
        SELECT format, feed, record_id, raw, json(raw) FROM _records
        WHERE trace_id = ? AND format <> 'burnline' ORDER BY seq
    """
    result = db.execute(query, [trace_id])
    while rows := result.fetchmany(1000):
        for name, feed, record_id, raw, strict in rows:
            record = _redacted(name, strict, secret) if is_redacted else raw
            yield FORMATS[name].recording_line(trace_id, feed, record_id, record) + "\n"


def _redacted(format_name: str, raw: str, secret: bytes) -> str:
    return json.dumps(FORMATS[format_name].redaction.applied(parsed(raw), secret), ensure_ascii=False)


def _additions(db: Connection, trace_id: str) -> Row:
    query = (
        "SELECT model, input_share::DOUBLE AS input_share FROM _assumptions WHERE trace_id = ? ORDER BY model LIMIT 1"
    )
    added = next(iter(fetch_rows(db, query, [trace_id])), {})
    tags = dict(db.execute("SELECT key, value FROM _tags WHERE trace_id = ? ORDER BY ALL", [trace_id]).fetchall())
    if unread := fetch_value(db, "SELECT sum(lines) FROM _unread_lines WHERE trace_id = ?", [trace_id]):
        added["unread_lines"] = unread
    return added | ({"tags": tags} if tags else {})
