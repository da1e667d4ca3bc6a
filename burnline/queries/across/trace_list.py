"""Listing and choosing among the store's traces."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from burnline.errors import BurnlineError
from burnline.queries.shortfalls import IS_ASSUMED
from burnline.sql import Connection, Row, fetch_value

# The demo store's many made-up sessions would otherwise bury its samples.
_NEWEST_FIRST = "coalesce(metadata['synthetic'], '') = 'history', started_at DESC NULLS LAST, trace_id"

# A graph that stopped early has only its first steps as its workflow.
_TWINS = """
    CROSS JOIN (SELECT agent, workflow, metadata FROM traces WHERE trace_id = $trace) AS this
    WHERE trace_id <> $trace AND (
        traces.agent = this.agent
        OR starts_with(traces.workflow || ' → ', this.workflow || ' → ')
        OR starts_with(this.workflow || ' → ', traces.workflow || ' → ')
    )
"""

_CONDITIONS = {
    "search": """(contains(lower(concat_ws(' ', title, trace_id, agent, workflow)), lower($search))
        OR trace_id IN (SELECT trace_id FROM trace_tags WHERE contains(lower(value), lower($search))))""",
    "statuses": "list_contains($statuses, status)",
    "source": "source = $source",
    "agents": "list_contains($agents, coalesce(agent, workflow))",
    "rules": "trace_id IN (SELECT trace_id FROM findings WHERE list_contains($rules, rule))",
    "since": "last_event_at >= $since",
    "until": "started_at < $until",
    "least_waste": """trace_id IN (
        SELECT trace_id FROM findings WHERE is_waste AND usd > 0 GROUP BY trace_id HAVING sum(usd) >= $least_waste
    )""",
    # Tags with one key are alternatives, as in the review.
    "tags": """trace_id IN (
        SELECT trace_id FROM trace_tags WHERE list_contains($tags, key || '=' || value)
        GROUP BY trace_id HAVING count(*) >= $tag_keys
    )""",
}


# A trace's worst finding is the one that its overview lists first.
_WORST = """
    SELECT trace_id AS worst_id, rule, severity, message, found,
        CASE WHEN wasted > 0 OR unpriced = 0 THEN wasted END AS waste
    FROM (
        SELECT trace_id, rule, severity, message, count(*) OVER whole AS found,
            coalesce(sum(CASE WHEN is_waste THEN usd END) OVER whole, 0) AS wasted,
            sum(CASE WHEN is_waste AND usd IS NULL THEN 1 ELSE 0 END) OVER whole AS unpriced,
            row_number() OVER (
                PARTITION BY trace_id
                ORDER BY severity <> 'error', severity <> 'warning', usd DESC NULLS LAST, duration_ms DESC,
                    rule, message
            ) AS place
        FROM findings WHERE {} WINDOW whole AS (PARTITION BY trace_id)
    ) AS ranked
    WHERE place = 1
"""
_SORTS = {name: name for name in ("status", "cost_usd", "budget_usd", "started_at", "duration_ms", "calls")} | {
    "name": "coalesce(title, trace_id)",
    "advisor_usd": "nullif(advisor_usd, 0)",
    "finding": "worst.rule",
    "wasted_usd": "nullif(worst.waste, 0)",
}


class ListedTrace(NamedTuple):
    trace_id: str
    title: str | None
    agent: str | None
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
    has_unknown_tokens: bool
    has_unknown_calls: bool
    metadata: dict[str, str]
    is_assumed: bool


class Worst(NamedTuple):
    """A trace's worst finding, with the number and the waste of them all."""

    rule: str
    severity: str
    message: str
    findings: int
    wasted_usd: Decimal | None  # None if what it wasted has no price


def _listed(db: Connection, clauses: str, values: Row) -> list[ListedTrace]:
    columns = ", ".join(f"traces.{name}" for name in ListedTrace._fields[:-1])
    query = f"SELECT {columns}, traces.{IS_ASSUMED} FROM traces {clauses}"
    return [ListedTrace(*row) for row in db.execute(query, values).fetchall()]


def _fitting(
    search: str = "",
    statuses: Sequence[str] = (),
    source: str | None = None,
    *,
    agents: Sequence[str] = (),
    tags: Sequence[str] = (),
    rules: Sequence[str] = (),
    since: datetime | None = None,
    until: datetime | None = None,
    least_waste: Decimal | None = None,
) -> tuple[str, Row]:
    """`agents` may name workflows, and `tags` are KEY=VALUE. A trace fits the times if any of it lies between them."""
    given: Row = {"search": search.strip(), "source": source, "since": since, "until": until}
    given |= {"statuses": list(statuses), "agents": list(agents), "tags": list(tags), "rules": list(rules)}
    values = {name: value for name, value in given.items() if value}
    values |= {} if least_waste is None else {"least_waste": least_waste}
    wanted = " AND ".join(_CONDITIONS[name] for name in values) or "true"
    return wanted, values | ({"tag_keys": len({each.partition("=")[0] for each in tags})} if tags else {})


def trace_list(
    db: Connection, sort: tuple[str, bool] = ("", False), offset: int = 0, limit: int | None = None, **filters: Any
) -> list[ListedTrace]:
    """`sort` is a column of the list, and whether it descends. The filters are those of `_fitting`."""
    wanted, values = _fitting(**filters)
    order = f"{_SORTS[sort[0]]} {'DESC' if sort[1] else 'ASC'} NULLS LAST, " if sort[0] in _SORTS else ""
    worst = f"LEFT JOIN ({_WORST.format('true')}) AS worst ON worst_id = trace_id" if "worst." in order else ""
    page = f"LIMIT {limit:d} OFFSET {offset:d}" if limit else ""
    return _listed(db, f"{worst} WHERE {wanted} ORDER BY {order}{_NEWEST_FIRST} {page}", values)


def trace_count(db: Connection, **filters: Any) -> int:
    wanted, values = _fitting(**filters)
    return int(fetch_value(db, f"SELECT count(*) FROM traces WHERE {wanted}", values))


def worst_findings(db: Connection, trace_ids: list[str]) -> dict[str, Worst]:
    """By trace, for those that have any."""
    rows = db.execute(_WORST.format("list_contains($traces, trace_id)"), {"traces": trace_ids}).fetchall()
    return {trace_id: Worst(*rest) for trace_id, *rest in rows}


def main_models(db: Connection, trace_ids: list[str]) -> dict[str, list[str]]:
    """Each trace's models, the one that it spent most on first."""
    query = """
        SELECT trace_id, model FROM spend_slots WHERE list_contains($traces, trace_id) AND model IS NOT NULL
        GROUP BY trace_id, model ORDER BY coalesce(sum(usd), 0) DESC, sum(total_tokens) DESC NULLS LAST, model
    """
    models: dict[str, list[str]] = {}
    for trace_id, model in db.execute(query, {"traces": trace_ids}).fetchall():
        models.setdefault(trace_id, []).append(model)
    return models


def stored_among(db: Connection, trace_ids: list[str]) -> set[str]:
    query = "SELECT trace_id FROM traces WHERE list_contains($traces, trace_id)"
    return {trace_id for (trace_id,) in db.execute(query, {"traces": trace_ids}).fetchall()} if trace_ids else set()


def likely_twins(db: Connection, trace_id: str) -> list[ListedTrace]:
    """The other runs of its agent or workflow. Those that passed the same item come first, then the good ones."""
    same_items = """
        SELECT trace_id FROM items
        WHERE status = 'pass' AND task IN (SELECT task FROM items WHERE trace_id = $trace AND {})
    """
    order = f"""
        trace_id IN ({same_items.format("status <> 'pass'")}) DESC, trace_id IN ({same_items.format("true")}) DESC,
        status = 'completed' DESC, status = 'needs_human' DESC,
        traces.workflow IS NOT DISTINCT FROM this.workflow DESC,
        traces.metadata['project'] IS NOT DISTINCT FROM this.metadata['project'] DESC,
        is_lower_bound, started_at DESC, trace_id
    """
    return _listed(db, f"{_TWINS} ORDER BY {order} LIMIT 500", {"trace": trace_id})


def has_twin(db: Connection, trace_id: str) -> bool:
    return bool(fetch_value(db, f"SELECT 1 FROM traces {_TWINS} LIMIT 1", {"trace": trace_id}))


def listed_trace(db: Connection, trace_id: str) -> ListedTrace:
    return _listed(db, "WHERE trace_id = $trace", {"trace": trace_id})[0]


def newest_trace(db: Connection, preferred: str) -> str:
    query = f"SELECT trace_id FROM traces ORDER BY trace_id = $preferred DESC, {_NEWEST_FIRST} LIMIT 1"
    trace_id: str | None = fetch_value(db, query, {"preferred": preferred})
    if trace_id is None:
        raise BurnlineError("The store holds no trace to open. Its spend and its bill are in the review.")
    return trace_id


def choices(db: Connection, of: Literal["status", "source", "agent", "rule"]) -> list[str]:
    column, view = "coalesce(agent, workflow)" if of == "agent" else of, "findings" if of == "rule" else "traces"
    query = f"SELECT DISTINCT {column} FROM {view} WHERE {column} IS NOT NULL ORDER BY 1"
    return [value for (value,) in db.execute(query).fetchall()]


def tag_choices(db: Connection) -> list[str]:
    """The commonest, as KEY=VALUE."""
    query = "SELECT key || '=' || value FROM trace_tags GROUP BY key, value ORDER BY count(*) DESC, 1 LIMIT 500"
    return sorted(pair for (pair,) in db.execute(query).fetchall())


def has_traces(db: Connection) -> bool:
    """Or a bill, which is worth showing by itself."""
    return bool(
        fetch_value(db, "SELECT 1 FROM all_traces LIMIT 1") or fetch_value(db, "SELECT 1 FROM bill_days LIMIT 1")
    )


def version(db: Connection, trace_id: str | None = None) -> object:
    """Differs once the trace or its alerts, or with none any trace or alert, have changed."""
    own = "WHERE trace_id = $trace" if trace_id else ""
    query = f"""
        SELECT * FROM (SELECT count(*), max(derived_at) FROM trace_versions {own}) AS figures CROSS JOIN (
            SELECT count(*), count(cleared_at), count(acknowledged_at), count(delivery_error), count(delivered_at)
            FROM alerts {own}
        ) AS fired {"" if trace_id else "CROSS JOIN (SELECT count(*), max(as_of) FROM bill_days) AS billed"}
    """
    return db.execute(query, {"trace": trace_id} if trace_id else None).fetchall()
