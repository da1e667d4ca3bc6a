"""What findings say was lost in a period, by rule and agent. No dollar is in two findings."""

from decimal import Decimal
from typing import NamedTuple

from burnline.queries.across.review.scope import RUNS, Scope
from burnline.sql import Connection

IS_LOSS = "is_waste AND usd > 0"
_FOUND = f"""{RUNS},
    found AS (
        SELECT trace_id, name, owner, cost_usd, is_lower_bound, rule, event_id, usd
        FROM (SELECT * FROM findings WHERE {IS_LOSS}) AS wasted JOIN runs USING (trace_id) WHERE is_new
    )
"""


class Loss(NamedTuple):
    rule: str
    owner: str
    runs: int
    usd: Decimal


class RunLoss(NamedTuple):
    trace_id: str
    name: str
    event_id: str | None
    usd: Decimal
    cost_usd: Decimal | None
    is_lower_bound: bool


def losses(db: Connection, scope: Scope) -> list[Loss]:
    """Largest first. Runs count whole, where they started."""
    query = f"""{_FOUND}
        SELECT rule, owner, count(DISTINCT trace_id), sum(usd) FROM found
        GROUP BY rule, owner ORDER BY 4 DESC, owner, rule LIMIT 200
    """
    return [Loss(*row) for row in scope.fetch(db, query)]


def found_in(db: Connection, scope: Scope, loss: Loss, offset: int, limit: int) -> list[RunLoss]:
    """The runs behind a loss, largest first."""
    query = f"""{_FOUND}
        SELECT trace_id, name, arg_max(event_id, usd), sum(usd), cost_usd, is_lower_bound FROM found
        WHERE rule = $rule AND owner = $owner GROUP BY trace_id, name, cost_usd, is_lower_bound
        ORDER BY 4 DESC, trace_id LIMIT $limit OFFSET $offset
    """
    rows = scope.fetch(db, query, rule=loss.rule, owner=loss.owner, limit=limit, offset=offset)
    return [RunLoss(*row) for row in rows]
