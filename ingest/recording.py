"""Writing a trace's records as one file that `load` reads to the same rows."""

from collections.abc import Iterator

from ingest.sql import Connection

_LINES = """
    SELECT CASE
        WHEN format <> 'managed_agents'
            THEN json_object('format', format, 'trace_id', trace_id, 'path', coalesce(feed, ''), 'record', raw::JSON)
        WHEN starts_with(record_id, 'object:') THEN raw::JSON
        ELSE json_object('session_id', trace_id, 'thread_id', feed, 'event', raw::JSON)
    END
    FROM _records WHERE trace_id = ? ORDER BY seq
"""


def recording_lines(db: Connection, trace_id: str) -> Iterator[str]:
    result = db.execute(_LINES, [trace_id])
    while rows := result.fetchmany(2000):
        yield from (f"{line}\n" for (line,) in rows)
