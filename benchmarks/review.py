"""The queries of all the review's tabs, on one store."""

import time
from datetime import UTC, date, datetime
from decimal import Decimal

from burnline.clickhouse.store import ClickHouseStore
from burnline.model.period import Period
from burnline.pricing.book import PriceBook
from burnline.queries.across.review import filters, rates, results, spend
from burnline.queries.across.review.scope import Scope
from burnline.queries.across.review.summary import outline, review
from burnline.queries.across.runs.regression import regression
from burnline.settings import ReviewSettings
from burnline.settings.tables import Plan
from burnline.store.database import Store


def review_seconds(store: Store | ClickHouseStore) -> float:
    november = Scope(Period.around(date(2026, 11, 1), "month"), UTC, datetime(2026, 12, 20))
    scopes = (frozenset(), frozenset({("team", "payments")}), frozenset({("agent", "bug-fixer")}))
    settings = ReviewSettings([Plan(period="month", usd=Decimal(9000), **dict(each)) for each in scopes], [])
    prices = PriceBook()

    def once() -> float:
        began = time.perf_counter()
        with store.read() as db:
            filters.days_with_spend(db, UTC)
            filters.filter_choices(db)
        with store.read() as db:
            filters.keys(db)
            outline(db, november, settings)
            review(db, november, settings)
            for query in (results.results, results.objections, results.gated_runs, results.waste):
                query(db, november)
            regression(db, november)
            rates.first_used(db, november, prices)
            rates.unpriced(db)
            spend.groups(db, november, "team")
            spend.costliest_runs(db, november, 0, 8)
            results.rework(db, november)
            spend.cost_profile(db, november)
        return time.perf_counter() - began

    return sorted(once() for _ in range(5))[2]
