"""What the money bought: accepted items, rework, objections and waste."""

from decimal import Decimal
from typing import NamedTuple

from burnline.queries.across.review.scope import RUNS, Scope
from burnline.queries.across.review.spend import RUN_COLUMNS, Run
from burnline.sql import Connection

_MOST_LISTED = 8
_IN_PERIOD = "coalesce(checked_at, last_event_at) >= $start AND coalesce(checked_at, last_event_at) < $end"
_ROUNDS = f"""{RUNS},
    rounds AS (SELECT gate_rounds.* FROM gate_rounds JOIN runs USING (trace_id) WHERE {_IN_PERIOD})
"""
_RESULTS = f"""{_ROUNDS},
    last_checks AS (SELECT trace_id, item, max(g.checked_at) AS checked_at FROM gate_rounds AS g GROUP BY 1, 2),
    ended AS (
        SELECT items.status = 'pass' AS is_accepted, items.status <> 'drafted' AS is_judged, has_advisor
        FROM items JOIN runs USING (trace_id) LEFT JOIN last_checks USING (trace_id, item) WHERE {_IN_PERIOD}
    ),
    -- Several gates may check one draft.
    drafts AS (
        SELECT bool_and(passed) AS is_good FROM rounds WHERE round = 0 AND passed IS NOT NULL GROUP BY trace_id, item
    )
    SELECT * FROM (
        SELECT count(*) AS items, count(CASE WHEN is_judged THEN 1 END) AS judged,
            count(CASE WHEN is_accepted THEN 1 END) AS accepted,
            count(CASE WHEN has_advisor AND is_judged THEN 1 END) AS judged_with_advisor,
            count(CASE WHEN has_advisor AND is_accepted THEN 1 END) AS accepted_with_advisor
        FROM ended
    ) AS a
    CROSS JOIN (SELECT count(*) AS first_drafts, count(CASE WHEN is_good THEN 1 END) AS good_drafts FROM drafts) AS b
    CROSS JOIN (
        SELECT sum(usd) AS gated_usd, bool_or(is_lower_bound) AS is_short
        FROM spent WHERE trace_id IN (SELECT trace_id FROM items)
    ) AS c
    CROSS JOIN (
        SELECT count(*) AS consultations FROM nodes
        WHERE kind = 'advisor' AND ended_at >= $start AND ended_at < $end
            AND trace_id IN (SELECT trace_id FROM spent WHERE category = 'advisor')
    ) AS d
"""


class Results(NamedTuple):
    items: int
    judged: int
    accepted: int
    judged_with_advisor: int
    accepted_with_advisor: int
    first_drafts: int
    good_drafts: int
    gated_usd: Decimal | None  # of the runs that have a gate
    is_short: bool
    consultations: int

    @property
    def usd_per_accepted(self) -> Decimal | None:
        return self.gated_usd / self.accepted if self.accepted and self.gated_usd is not None else None


class Rework(NamedTuple):
    rewrites: int
    total_tokens: int | None
    usd: Decimal | None
    is_short: bool
    has_unknown_tokens: bool | None


class Objection(NamedTuple):
    name: str
    checks: int
    items: int
    trace_id: str  # one that has it


class GatedRun(NamedTuple):
    trace_id: str
    name: str
    items: int
    accepted: int
    usd: Decimal | None
    is_lower_bound: bool


class Waste(NamedTuple):
    runs: int
    usd: Decimal
    worst: list[tuple[Run, str]]  # each with the rule of its most expensive finding


def results(db: Connection, scope: Scope) -> Results:
    return Results(*scope.fetch(db, _RESULTS)[0])


def rework(db: Connection, scope: Scope) -> Rework:
    """The period's rounds after each item's first."""
    query = f"""{_ROUNDS}
        SELECT count(DISTINCT (trace_id, item, round)),
            sum(total_tokens), sum(cost_usd), bool_or(is_lower_bound), bool_or(has_unknown_tokens)
        FROM rounds WHERE round > 0
    """
    return Rework(*scope.fetch(db, query)[0])


def objections(db: Connection, scope: Scope) -> list[Objection]:
    query = f"""{_ROUNDS}
        SELECT name, count(*), count(DISTINCT (trace_id, item)), max(trace_id)
        FROM (SELECT unnest(objections) AS name, trace_id, item FROM rounds) AS raised
        GROUP BY name ORDER BY count(*) DESC, name LIMIT {_MOST_LISTED}
    """
    return [Objection(*row) for row in scope.fetch(db, query)]


def gated_runs(db: Connection, scope: Scope) -> list[GatedRun]:
    """The most expensive of the runs that the cost of an accepted item is made from."""
    query = f"""{RUNS}
        SELECT trace_id, name, count(*), count(CASE WHEN items.status = 'pass' THEN 1 END), period_usd, is_lower_bound
        FROM items JOIN runs USING (trace_id) GROUP BY trace_id, name, period_usd, is_lower_bound
        ORDER BY period_usd DESC NULLS LAST, name, trace_id LIMIT {_MOST_LISTED}
    """
    return [GatedRun(*row) for row in scope.fetch(db, query)]


def waste(db: Connection, scope: Scope, offset: int = 0, limit: int = _MOST_LISTED) -> Waste:
    """A finding has no one moment, so it counts in the period in which its run started."""
    query = f"""{RUNS},
        wasted AS (
            SELECT trace_id, sum(usd) AS wasted_usd, arg_max(rule, usd) AS cause
            FROM findings WHERE is_waste AND usd > 0 GROUP BY trace_id
        )
        SELECT count(*) OVER (), sum(wasted_usd) OVER (), cause, {RUN_COLUMNS}, wasted_usd
        FROM wasted JOIN runs USING (trace_id) WHERE is_new
        ORDER BY wasted_usd DESC, name, trace_id LIMIT $limit OFFSET $offset
    """
    rows = scope.fetch(db, query, limit=limit, offset=offset)
    runs, usd = rows[0][:2] if rows else (0, Decimal(0))
    return Waste(runs, usd, [(Run(*row[3:]), row[2]) for row in rows])
