"""What each lever would have saved each agent in a period: net, over all its runs."""

from decimal import Decimal
from typing import NamedTuple

from burnline.model.levers import Levers, levers_named
from burnline.pricing.book import PriceBook
from burnline.queries.across.review.caps import run_costs
from burnline.queries.across.review.scope import NOT_SET, RUNS, Scope
from burnline.queries.across.review.trials import recordings, trial
from burnline.sql import Connection

Platform = str  # a trace's `source`, which decides what settings there are
_MOST_CAPS = 3
_UNNAMED = (NOT_SET, "agent")  # runs that share only a default name need not do like work
_OWNERS = f"""{RUNS}
    SELECT owner, CASE WHEN bool_and(agent IS NULL) THEN 'workflow' ELSE 'agent' END,
        CASE WHEN owner = 'claude-code' THEN 'claude_code' ELSE min(source) END,
        count(*), coalesce(sum(cost_usd), 0)
    FROM runs WHERE is_new GROUP BY owner
"""
_SAVINGS = f"""{RUNS}
    SELECT owner, lever, sum(usd), count(CASE WHEN usd > 0 THEN 1 END), count(CASE WHEN usd < 0 THEN 1 END),
        sum(lost_passes)
    FROM (SELECT * FROM savings WHERE usd <> 0) AS replayed JOIN runs USING (trace_id) WHERE is_new
    GROUP BY owner, lever HAVING abs(sum(usd)) >= 0.005 ORDER BY 3 DESC, 1, 2 LIMIT 1000
"""


class Owner(NamedTuple):
    name: str
    key: str  # of a filter for it
    platform: Platform
    runs: int
    usd: Decimal


class Saving(NamedTuple):
    owner: Owner
    levers: Levers  # just one
    usd: Decimal
    cheaper: int  # runs
    costlier: int
    lost_passes: int = 0


def savings(db: Connection, scope: Scope) -> list[Saving]:
    """Largest first. Each lever is replayed alone, so two of one agent do not add up."""
    owners = {row[0]: Owner(*row) for row in scope.fetch(db, _OWNERS)}
    rows = scope.fetch(db, _SAVINGS)
    found = [
        Saving(owners[name], levers, *figures) for name, lever, *figures in rows if (levers := levers_named(lever))
    ]
    # A cap goes by all of an agent's runs, so no trace can store what it saves.
    capped = [each for each in run_costs(db, scope) if each.name not in _UNNAMED and each.is_cap_useful]
    for each in capped[:_MOST_CAPS]:
        levers = Levers(cap=float(each.cap_usd or 0))
        if (tried := trial(recordings(db, scope, each.name, levers, each.cap_usd), levers, PriceBook())).usd:
            found.append(Saving(owners[each.name], levers, tried.usd, tried.cheaper, 0))
    return sorted(found, key=lambda each: -each.usd)
