"""A period's spend, summed by what it was for, by whose it was, and by run."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple, TypeVar

from burnline.pricing.rates import RATE_NAMES
from burnline.queries.across.profile import Slice, slices
from burnline.queries.across.review.paid import terms_sql
from burnline.queries.across.review.scope import MATCHES, RUNS, SPENT, Scope, execute, value_sql
from burnline.queries.token_costs import TokenCosts
from burnline.settings import ReviewSettings
from burnline.sql import Connection, Row

Number = TypeVar("Number", int, Decimal)
_CLASSES = ("input", "output", "cache_read", "cache_write_5m", "cache_write_1h")
RUN_COLUMNS = "trace_id, name, status, started_at, cost_usd, is_lower_bound"


class Line(NamedTuple):
    category: str
    model: str | None
    certainty: str
    is_short: bool  # not all of its cost is known
    usd: Decimal | None
    total_tokens: int | None
    premium_usd: Decimal | None
    by_rate: dict[str, tuple[int, Decimal]]  # tokens and their cost


class Group(NamedTuple):
    value: str | None
    runs: int = 0
    priced_runs: int = 0
    total_tokens: int | None = None
    usd: Decimal | None = Decimal(0)
    is_short: bool = False
    has_unknown_tokens: bool = False
    is_workflow: bool = False  # none of its runs names an agent


class Run(NamedTuple):
    trace_id: str
    name: str
    status: str
    started_at: datetime | None
    cost_usd: Decimal | None
    is_lower_bound: bool
    usd: Decimal | None  # the part in question: spent in the period, wasted, or above a cap


def known_sum(values: Iterable[Number | None]) -> Number | None:
    known = [value for value in values if value is not None]
    return sum(known[1:], known[0]) if known else None


def total(parts: Iterable[Line | Group | Run]) -> Decimal:
    return Decimal(sum(part.usd or 0 for part in parts))


def lines(db: Connection, scope: Scope, bounds: Row) -> list[Line]:
    query = f"""{SPENT}
        SELECT category, model, certainty, bool_or(is_lower_bound), sum(usd), sum(total_tokens), sum(premium_usd),
            {", ".join(f"coalesce(sum({name}_tokens), 0), coalesce(sum({name}_usd), 0)" for name in _CLASSES)}
        FROM spent GROUP BY category, model, certainty ORDER BY category, model, certainty
    """
    return [
        Line._make([*row[:7], {name: row[7 + 2 * n : 9 + 2 * n] for n, name in enumerate(RATE_NAMES)}])
        for row in scope.fetch(db, query, **bounds)
    ]


def by_class(lines: list[Line]) -> TokenCosts:
    """The four classes, searches and running time, and a remainder, which together are the lines' total."""
    priced = [line for line in lines if line.certainty != "unpriced"]
    sums: Row = {}
    for name, rate in zip(_CLASSES, RATE_NAMES, strict=True):
        whole = "cache_write" if name.startswith("cache_write") else name
        for at, unit in enumerate(("tokens", "usd")):
            sums[f"{whole}_{unit}"] = sums.get(f"{whole}_{unit}", 0) + sum(line.by_rate[rate][at] for line in priced)
    return TokenCosts(
        total(lines),
        any(line.is_short for line in lines),
        other_usd=total(line for line in lines if line.category in ("web_search", "runtime")),
        unpriced_tokens=known_sum(line.total_tokens for line in lines if line.certainty == "unpriced"),
        **sums,
    )


def groups(db: Connection, scope: Scope, key: str | None) -> list[tuple[Group, Group]]:
    """Each value's spend now and in the period before, most expensive first. With no key, by agent or else workflow."""
    values: Row = {}
    query = f"""{SPENT}
        SELECT {value_sql(key, values) if key is not None else "coalesce(agent, workflow)"}, count(DISTINCT trace_id),
            count(DISTINCT CASE WHEN certainty <> 'unpriced' THEN trace_id END), sum(total_tokens), sum(usd),
            bool_or(is_lower_bound), bool_or(coalesce(has_unknown_tokens, is_lower_bound)), bool_and(agent IS NULL)
        FROM spent GROUP BY 1
    """
    now, before = (
        {row[0]: Group(*row) for row in scope.fetch(db, query, **values, **bounds)}
        for bounds in (scope.bounds, scope.earlier_bounds)
    )
    pairs = [(now.get(value, Group(value)), before.get(value, Group(value))) for value in now | before]
    return sorted(pairs, key=lambda pair: (pair[0].usd is None, -total(pair[:1]), pair[0].value or ""))


def cost_profile(db: Connection, scope: Scope) -> list[Slice]:
    """Of the runs that started in the period."""
    profiled = f"{RUNS}, profiled AS (SELECT trace_id, name, owner FROM runs WHERE is_new),"
    return slices(lambda query: scope.fetch(db, profiled + query))


def costliest_runs(db: Connection, scope: Scope, offset: int, limit: int) -> list[Run]:
    query = f"""{RUNS}
        SELECT {RUN_COLUMNS}, period_usd FROM runs
        ORDER BY period_usd DESC NULLS LAST, name, trace_id LIMIT $limit OFFSET $offset
    """
    return [Run(*row) for row in scope.fetch(db, query, limit=limit, offset=offset)]


class SpendRow(NamedTuple):
    trace_id: str
    node_id: str | None
    spent_at: datetime
    category: str
    model: str | None
    basis: str
    usd: Decimal
    note: str | None
    certainty: str
    agent: str | None
    title: str | None
    metadata: dict[str, str]
    input_tokens: int | None
    output_tokens: int | None
    cache_read_tokens: int | None
    cache_write_tokens: int | None
    provider: str
    terms: int  # as `terms_sql` gives them


def spend_rows(db: Connection, scope: Scope, settings: ReviewSettings) -> Iterator[list[SpendRow]]:
    """In batches."""
    values = dict(scope.bounds)
    query = f"""
        SELECT {", ".join(SpendRow._fields[:-1])}, {terms_sql(settings, "spent_at", values)}
        FROM (SELECT * FROM spend WHERE spent_at >= $start AND spent_at < $end) AS s JOIN all_traces USING (trace_id)
        WHERE {MATCHES} ORDER BY spent_at, trace_id, node_id, category, usd
    """
    result = execute(db, query, scope.filters, values)
    return iter(lambda: list(map(SpendRow._make, result.fetchmany(10_000))), [])
