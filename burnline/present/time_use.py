"""The causes that a trace's time is put down to."""

from burnline.present import palette
from burnline.present.tables import Column, Table
from burnline.queries.time_use import Span, time_by_cause

CAUSES = {
    "model": "Model",
    "tool": "Tools",
    "person": "Waiting for a person",
    "user": "Waiting for the next message",
    "retry": "Retries",
    "pause": "Budget pause",
    "idle": "Idle",
}


def cause_table(path: list[Span]) -> Table:
    totals = time_by_cause(path)
    whole = sum(totals.get(cause, 0) for cause in CAUSES)
    rows = [
        {"name": CAUSES[cause], "duration_ms": ms, "share": ms / whole, "bar": (0, ms / whole)}
        | {"colour": palette.TIME[cause]}
        for cause in CAUSES
        if (ms := totals.get(cause))
    ]
    columns = (
        Column("name", "Time went on", "name"),
        Column("duration_ms", "Time", "duration"),
        Column("share", "Share", "percent"),
        Column("bar", "", "bar"),
    )
    return Table(columns, rows, "This trace records no times.")
