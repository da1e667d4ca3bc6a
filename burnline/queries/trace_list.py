"""Listing and choosing among the store's traces."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import Literal, NamedTuple

from burnline.sql import Connection, Row, fetch_value

# The demo store's many made-up sessions would otherwise bury its samples.
_NEWEST_FIRST = "coalesce(metadata['synthetic'], '') = 'history', started_at DESC NULLS LAST, trace_id"


class ListedTrace(NamedTuple):
    trace_id: str
    title: str | None
    status: str
    started_at: datetime | None
    last_event_at: datetime | None
    duration_ms: float | None
    calls: int | None
    total_tokens: int | None
    cost_usd: Decimal | None
    is_lower_bound: bool
    advisor_usd: Decimal | None
    budget_usd: Decimal | None


def _listed(db: Connection, clauses: str, values: Row) -> list[ListedTrace]:
    query = f"SELECT {', '.join(ListedTrace._fields)} FROM traces {clauses}"
    return [ListedTrace(*row) for row in db.execute(query, values).fetchall()]


def trace_list(
    db: Connection, search: str = "", statuses: Sequence[str] = (), source: str | None = None
) -> list[ListedTrace]:
    conditions = {
        "search": """(contains(lower(concat_ws(' ', title, trace_id, agent, workflow)), lower($search))
            OR trace_id IN (SELECT trace_id FROM trace_tags WHERE contains(lower(value), lower($search))))""",
        "statuses": "list_contains($statuses, status)",
        "source": "source = $source",
    }
    given = zip(conditions, (search.strip(), list(statuses), source), strict=True)
    values = {name: value for name, value in given if value}
    wanted = " AND ".join(conditions[name] for name in values) or "true"
    return _listed(db, f"WHERE {wanted} ORDER BY {_NEWEST_FIRST}", values)


def likely_twins(db: Connection, trace_id: str) -> list[ListedTrace]:
    """The other traces, with the good runs of the same agent or workflow first."""
    clauses = """
        CROSS JOIN (SELECT agent, workflow, source FROM traces WHERE trace_id = $trace) AS this
        WHERE trace_id <> $trace
        ORDER BY (traces.agent IS NOT DISTINCT FROM this.agent AND traces.workflow IS NOT DISTINCT FROM this.workflow)
            DESC, traces.source = this.source DESC, status = 'completed' DESC, started_at DESC
        LIMIT 500
    """
    return _listed(db, clauses, {"trace": trace_id})


def newest_trace(db: Connection, preferred: str) -> str:
    query = f"SELECT trace_id FROM traces ORDER BY trace_id = $preferred DESC, {_NEWEST_FIRST} LIMIT 1"
    trace_id: str = fetch_value(db, query, {"preferred": preferred})
    return trace_id


def choices(db: Connection, column: Literal["status", "source"]) -> list[str]:
    return [value for (value,) in db.execute(f"SELECT DISTINCT {column} FROM traces ORDER BY 1").fetchall()]


def has_traces(db: Connection) -> bool:
    return bool(fetch_value(db, "SELECT count(*) FROM traces"))


def version(db: Connection, trace_id: str | None = None) -> object:
    """Differs once the trace, or with none any trace, has changed."""
    if trace_id:
        return fetch_value(db, "SELECT derived_at FROM trace_versions WHERE trace_id = $trace", {"trace": trace_id})
    return db.execute("SELECT count(*), max(derived_at) FROM trace_versions").fetchall()
