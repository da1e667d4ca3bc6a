"""A period's figures as they were when it was closed, beside today's, and what changed."""

from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from burnline.model.zones import zone_named
from burnline.queries.review.bill import bridge
from burnline.queries.review.burn import burn
from burnline.queries.review.scope import SPENT, Scope
from burnline.queries.review.statements import statements
from burnline.settings import ReviewSettings
from burnline.sql import Connection

Lines = dict[tuple[str, str], Decimal]  # by part and name, as in the view `closed_lines`

# What has no tokens, such as running time, has no price to correct, so it goes under a name of its own.
SPEND_BY_MODEL = f"""{SPENT},
    by_model AS (
        SELECT trace_id, CASE WHEN total_tokens > 0 THEN coalesce(model, '') ELSE '-' END AS name,
            coalesce(sum(total_tokens), 0) AS tokens, coalesce(sum(usd), 0) AS spent_usd
        FROM spent WHERE slot IS NOT NULL GROUP BY 1, 2
    )
"""
_CHANGES = f"""{SPEND_BY_MODEL},
    both_times AS (
        SELECT trace_id, name, tokens AS more_tokens, spent_usd AS more_usd, 0 AS was, 1 AS is_now FROM by_model
        UNION ALL
        SELECT trace_id, model, -tokens, -usd, 1, 0 FROM closed_spend WHERE period = $period
    ),
    by_trace AS (
        SELECT trace_id, sum(more_tokens) AS new_tokens, max(is_now) AS is_kept, max(was) AS was_there,
            sum(CASE WHEN name = '-' THEN 0 ELSE more_usd END) AS token_usd, sum(more_usd) AS all_usd
        FROM both_times GROUP BY trace_id
    ),
    changed AS (
        SELECT trace_id, all_usd, CASE
            WHEN is_kept = 0 OR new_tokens < 0 THEN 'removed'
            WHEN was_there = 1 AND new_tokens = 0 AND token_usd <> 0 THEN 'price' ELSE 'late'
        END AS cause
        FROM by_trace WHERE all_usd <> 0
    )
    SELECT cause, count(*), sum(all_usd), arg_max(trace_id, abs(all_usd)) FROM changed GROUP BY cause ORDER BY cause
"""


class Figures(NamedTuple):
    list_usd: Decimal
    cash_usd: Decimal
    is_lower_bound: bool
    billed_usd: Decimal | None
    lines: Lines


class Change(NamedTuple):
    cause: str  # late, price or removed
    traces: int
    usd: Decimal
    trace_id: str  # the one that changed most


@dataclass(frozen=True)
class Closing:
    closed_at: datetime
    zone: str
    statement_key: str
    then: Figures
    now: Figures
    changes: list[Change]


def figures(db: Connection, scope: Scope, settings: ReviewSettings, key: str) -> Figures:
    own, bridged = burn(db, scope, settings), bridge(db, scope.period)
    lines: Lines = {}
    if bridged.days:
        lines |= {("bill", str(day)): usd for day, usd in bridged.billed.items()}
        lines |= {("bridge", cause): usd for cause, usd in bridged.lines.items()}
        stated = statements(db, scope.period, key, bridged.billed_usd)
        lines |= {("statement", each.value): each.total.usd for each in stated}
    return Figures(own.list_usd, own.discounted_usd, own.is_short, bridged.billed_usd if bridged.days else None, lines)


def closing(db: Connection, scope: Scope, settings: ReviewSettings) -> Closing | None:
    """Of all the period's spend, in the zone in which it was closed."""
    period = {"period": scope.period.name}
    query = """
        SELECT closed_at, zone, statement_key, list_usd, cash_usd, is_lower_bound, billed_usd
        FROM closings WHERE period = $period
    """
    if not (found := db.execute(query, period).fetchall()):
        return None
    closed_at, zone, key, *totals = found[0]
    rows = db.execute("SELECT part, name, usd FROM closed_lines WHERE period = $period", period).fetchall()
    whole = replace(scope, zone=zone_named(zone), filters=frozenset())
    then = Figures._make([*totals, {(part, name): usd for part, name, usd in rows}])
    changes = [Change(*row) for row in whole.fetch(db, _CHANGES, **period)]
    return Closing(closed_at, zone, key, then, figures(db, whole, settings, key), changes)
