"""All the figures that a review shows before anything is chosen on its page."""

from datetime import date
from decimal import Decimal
from typing import NamedTuple

from burnline.pricing.book import PriceBook
from burnline.pricing.rates import Card
from burnline.queries.review import burn, change, filters, results, spend, trials
from burnline.queries.review.scope import SPENT, Scope
from burnline.settings import ReviewSettings
from burnline.sql import Connection


class Unpriced(NamedTuple):
    model: str | None
    runs: int
    calls: int
    total_tokens: int | None


class Review(NamedTuple):
    scope: Scope
    discounts: list[Decimal]  # percentages
    unmatched: list[filters.Unmatched]
    burn: burn.Burn
    plans: list[burn.Burn]
    runs: int
    lines: list[spend.Line]
    waterfall: change.Waterfall
    results: results.Results
    rework: results.Rework
    objections: list[results.Objection]
    waste: results.Waste
    run_costs: list[trials.RunCosts]
    first_used: dict[tuple[str, Card], date]  # a model whose price changed within the period has a card for each
    unpriced: list[Unpriced]  # in the whole store, since a missing price is worth knowing of in any period


def review(db: Connection, scope: Scope, settings: ReviewSettings, prices: PriceBook) -> Review:
    lines, owners = spend.lines(db, scope, scope.bounds), spend.groups(db, scope, None)
    plans = burn.plan_burns(db, scope, settings)
    own = next((each for each in plans if each.plan and each.plan.filters == scope.filters), None)
    unpriced = """
        SELECT model, count(DISTINCT trace_id), sum(calls), sum(total_tokens) FROM spend_slots
        WHERE certainty = 'unpriced' GROUP BY model ORDER BY sum(total_tokens) DESC NULLS LAST, model
    """
    return Review(
        scope,
        sorted({(1 - settings.share_paid(day)) * 100 for day in scope.period.days} - {0}),
        filters.unmatched(db, scope.filters),
        own or burn.burn(db, scope, settings),
        plans,
        sum(group.runs for group, _ in owners),
        lines,
        change.waterfall(spend.lines(db, scope, scope.earlier_bounds), lines, owners),
        results.results(db, scope),
        results.rework(db, scope),
        results.objections(db, scope),
        results.waste(db, scope),
        trials.run_costs(db, scope),
        _first_used(db, scope, prices),
        [Unpriced(*row) for row in scope.fetch(db, unpriced)],
    )


def _first_used(db: Connection, scope: Scope, prices: PriceBook) -> dict[tuple[str, Card], date]:
    query = f"""{SPENT}
        SELECT DISTINCT model, CAST(slot AS DATE) FROM spent
        WHERE model IS NOT NULL AND certainty <> 'unpriced' ORDER BY 1, 2
    """
    days: dict[tuple[str, Card], date] = {}
    for model, day in scope.fetch(db, query):
        if card := prices.card(model, day):
            days.setdefault((model, card), day)
    return days
