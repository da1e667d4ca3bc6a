"""Every query of the Review page, on one store."""

import time
from datetime import UTC, date, datetime
from decimal import Decimal

from burnline.model.period import Period
from burnline.present.review import headline, scope, trials
from burnline.present.review.page import review
from burnline.present.review.settings import Plan, ReviewSettings
from burnline.pricing.book import PriceBook
from burnline.store.database import Store


def review_seconds(store: Store) -> float:
    november = scope.Scope(Period.around(date(2026, 11, 1), "month"), UTC, datetime(2026, 12, 20))
    scopes = (frozenset(), frozenset({("team", "payments")}), frozenset({("agent", "bug-fixer")}))
    settings, prices = ReviewSettings([Plan("month", Decimal(9000), each, False) for each in scopes], []), PriceBook()
    prices.models()

    def once() -> float:
        began = time.perf_counter()
        with store.read() as db:
            scope.days_with_spend(db, UTC)
            scope.filter_choices(db)
        with store.read() as db:
            scope.keys(db)
            review(db, november, settings, prices)
            headline.breakdown(db, november, "team")
            headline.run_table(db, 0, 8)
            trials.trial_cap(db, november, "bug-fixer", Decimal(1))
            trials.on_model(db, prices, "agent", "claude-haiku-4-5", november.period.last)
            trials.with_fewer_rounds(db, 1)
        return time.perf_counter() - began

    return sorted(once() for _ in range(5))[2]
