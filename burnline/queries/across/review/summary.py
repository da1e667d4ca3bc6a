"""What heads every part of a review, and the figures of its first page."""

from typing import NamedTuple

from burnline.queries.across.review import burn, change, filters, losses, savings, spend
from burnline.queries.across.review.bill import bill_days
from burnline.queries.across.review.scope import SPENT, Scope
from burnline.settings import ReviewSettings
from burnline.settings.tables import Discount
from burnline.sql import Connection

_CONTENTS = f"""{SPENT}
    SELECT count(DISTINCT trace_id), count(nullif(usd, 0)) > 0, count(CASE WHEN category = 'advisor' THEN 1 END) > 0,
        count(CASE WHEN trace_id IN (SELECT trace_id FROM items) THEN 1 END) > 0,
        count(CASE WHEN trace_id IN (SELECT trace_id FROM findings WHERE {losses.IS_LOSS}) THEN 1 END) > 0,
        count(agent) > 0 OR count(workflow) = 0, count(CASE WHEN certainty = 'assumed' THEN 1 END) > 0
    FROM spent
"""


class Outline(NamedTuple):
    scope: Scope
    discounts: list[Discount]
    unmatched: list[filters.Unmatched]
    has_plans: bool
    has_bill: bool
    runs: int
    has_prices: bool
    has_advisor: bool
    has_items: bool
    has_findings: bool
    has_agents: bool
    has_assumed: bool


class Review(NamedTuple):
    scope: Scope
    runs: int
    burn: burn.Burn
    plans: list[burn.Burn]
    lines: list[spend.Line]
    owners: list[tuple[spend.Group, spend.Group]]
    waterfall: change.Waterfall
    savings: list[savings.Saving]


def outline(db: Connection, scope: Scope, settings: ReviewSettings) -> Outline:
    return Outline(
        scope,
        [each for each in settings.discounts if each.percent and any(map(each.covers, scope.period.days))],
        filters.unmatched(db, scope.filters),
        bool(settings.plans_for(scope.period)),
        bool(bill_days(db, scope.period)),
        *scope.fetch(db, _CONTENTS)[0],
    )


def review(db: Connection, scope: Scope, settings: ReviewSettings) -> Review:
    lines, owners = spend.lines(db, scope, scope.bounds), spend.groups(db, scope, None)
    own, plans = burn.burns(db, scope, settings)
    return Review(
        scope,
        sum(group.runs for group, _ in owners),
        own,
        plans,
        lines,
        owners,
        change.waterfall(db, scope, any(line.is_short for line in lines)),
        savings.savings(db, scope),
    )
