"""Each file and session that the store reads from, and how it stands."""

from pathlib import PureWindowsPath

from burnline.present.tables import Column, Link, Table
from burnline.queries.sources import Problem, Source


def source_table(sources: list[Source]) -> Table:
    rows = [source._asdict() for source in sources]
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


def problem_table(problems: list[Problem]) -> Table:
    rows = [each._asdict() | {"name": PureWindowsPath(each.source).name} for each in problems]  # either slash
    columns = (
        Column("name", "Source", "name"),
        Column("line", "Line", "count"),
        Column("message", "Cause"),
        Column("raw", "It began with"),
    )
    return Table(columns, rows, "Every line was understood.")
