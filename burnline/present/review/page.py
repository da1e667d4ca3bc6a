"""A whole review, as the page and the report both show it."""

from dataclasses import dataclass

from burnline.present.review import burn, change, headline, rates, results, trials
from burnline.present.review.scope import WITHIN_A_RUN, Scope, select_spend, unmatched
from burnline.present.review.settings import ReviewSettings
from burnline.present.tables import Table
from burnline.present.traces import Fact
from burnline.pricing.book import PriceBook
from burnline.sql import Connection


@dataclass(frozen=True)
class Review:
    scope: Scope
    basis: str
    burn: burn.Burn
    method: str
    headline: list[Fact]
    certainty: list[Fact]
    plans: Table
    waterfall: change.Waterfall
    results: list[Fact]
    objections: Table
    waste: Table
    advisor: list[Fact]
    caps: Table
    rates: Table
    unpriced: Table


def review(db: Connection, scope: Scope, settings: ReviewSettings, prices: PriceBook) -> Review:
    """Breakdowns and trials can be asked of `db` afterwards, under the same lease."""
    select_spend(db, scope)
    results.select_results(db, scope)
    burnt, waterfall = burn.burn(db, scope, settings), change.waterfall(db)
    return Review(
        scope,
        " ".join([_basis(scope, settings), *unmatched(db, scope.filters)]),
        burnt,
        burn.method(scope, burnt),
        headline.headline(db, scope, burnt, waterfall),
        headline.certainty(db, burnt),
        burn.plan_table(burn.plan_burns(db, scope, settings)),
        waterfall,
        results.result_facts(db, scope),
        results.objection_table(db),
        results.waste_table(db, scope),
        results.advisor_facts(db, scope),
        trials.cap_table(db, scope),
        rates.rate_table(db, prices),
        rates.unpriced_table(db),
    )


def _basis(scope: Scope, settings: ReviewSettings) -> str:
    period = scope.period
    discounts = sorted({(1 - settings.share_paid(day)) * 100 for day in period.days} - {0})
    discount = " or ".join(f"{percent.normalize():f}%" for percent in discounts)
    return (
        f"{period.first} to {period.last}, in {scope.zone}. List prices in US dollars"
        + (f", except where it says after discount ({discount})." if discounts else ".")
        + (f" Only {', '.join(f'{key} {value}' for key, value in sorted(scope.filters))}." if scope.filters else "")
        + (" Rework, waste and caps count whole runs." if WITHIN_A_RUN & dict(scope.filters).keys() else "")
    )
