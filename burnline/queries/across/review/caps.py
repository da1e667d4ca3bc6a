"""What each agent's runs cost, and the cap that follows from that."""

from decimal import ROUND_UP, Decimal
from typing import NamedTuple

from burnline.model.cents import CENT
from burnline.queries.across.review.scope import RUNS, Scope
from burnline.sql import Connection

LEAST_SUCCESSES = 5
_HEADROOM = Decimal("1.25")


class RunCosts(NamedTuple):
    name: str  # an agent or workflow
    runs: int
    unpriced: int
    median_usd: Decimal | None
    p95_usd: Decimal | None
    max_usd: Decimal | None
    is_short: bool  # among those with a cost
    is_any_short: bool
    successes: int  # whose cost is fully known
    spared_usd: Decimal | None  # the most expensive run that succeeded, or still may

    @property
    def cap_usd(self) -> Decimal | None:
        """A cap that would have stopped no successful run, once there are enough of them to go by."""
        if self.successes < LEAST_SUCCESSES or not self.spared_usd:
            return None
        return (self.spared_usd * _HEADROOM).quantize(CENT, ROUND_UP)

    @property
    def is_cap_useful(self) -> bool:
        return bool(self.cap_usd and self.max_usd and self.max_usd > self.cap_usd)


def run_costs(db: Connection, scope: Scope) -> list[RunCosts]:
    """A cap is on a whole session, so a run counts whole, in the period in which it started."""
    # By rank, since other engines' quantile functions only estimate.
    query = f"""{RUNS},
        ranked AS (
            SELECT owner, status, is_unsuccessful, cost_usd, is_lower_bound,
                count(cost_usd) OVER (PARTITION BY owner) AS priced,
                row_number() OVER (PARTITION BY owner ORDER BY cost_usd NULLS LAST) AS place
            FROM runs WHERE is_new
        )
        SELECT owner, count(*), count(*) - count(cost_usd),
            0.5 * (min(CASE WHEN 2 * place >= priced THEN cost_usd END)
                + min(CASE WHEN 2 * place > priced THEN cost_usd END)),
            min(CASE WHEN 100 * place >= 95 * priced THEN cost_usd END), max(cost_usd),
            bool_or(is_lower_bound AND cost_usd IS NOT NULL), bool_or(is_lower_bound),
            count(CASE WHEN status = 'completed' AND NOT is_lower_bound THEN cost_usd END),
            max(CASE WHEN NOT is_unsuccessful THEN cost_usd END)
        FROM ranked GROUP BY owner ORDER BY sum(cost_usd) DESC NULLS LAST, owner
    """
    return [RunCosts(*row) for row in scope.fetch(db, query)]
