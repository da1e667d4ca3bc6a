"""Each file and session that the store reads from, and how it stands."""

from burnline.present.tables import Column, Link, Table
from burnline.present.traces import QUIET_AFTER
from burnline.sql import Connection, fetch_rows, fetch_value, sql_beside, utc_now


def version(db: Connection) -> object:
    return fetch_value(db, "SELECT ((SELECT max(seen_at) FROM _source_states), (SELECT max(read_at) FROM _sources))")


def source_table(db: Connection) -> Table:
    rows = fetch_rows(db, sql_beside(__file__, "sources.sql"), {"now": utc_now(), "quiet": QUIET_AFTER})
    for row in rows:
        folder, _, name = row["source"].removeprefix("api:").rpartition("/")
        row |= {"name": name, "note": row["detail"] or folder, "what": row.pop("kind")}
        row["link"] = Link("sources", {"source": row["source"]})
    columns = (
        Column("name", "Source", "name"),
        Column("what", "Kind"),
        Column("state", "State", "status"),
        Column("last_event_at", "Last event", "time"),
        Column("lag_ms", "Lag", "duration"),
        Column("records", "Records", "count"),
        Column("traces", "Traces", "count"),
        Column("problems", "Problems", "count"),
    )
    return Table(columns, rows, "Nothing has been read yet. Try `burnline tail FOLDER`, or drop a file on Traces.")


def problem_table(db: Connection, source: str | None, offset: int, limit: int) -> tuple[Table, int]:
    rows = fetch_rows(
        db,
        """
        SELECT parse_filename(source) AS name, line, message, left(raw, 160) AS raw, count(*) OVER () AS total
        FROM problems WHERE coalesce(source IN ($source, $source || ' (before it was emptied)'), true)
        ORDER BY source, line LIMIT $limit OFFSET $offset
        """,
        {"source": source, "limit": limit, "offset": offset},
    )
    columns = (
        Column("name", "Source", "name"),
        Column("line", "Line", "count"),
        Column("message", "Cause"),
        Column("raw", "It began with"),
    )
    return Table(columns, rows, "Every line was understood."), rows[0]["total"] if rows else 0
