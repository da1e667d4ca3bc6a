"""A period's review for finance: a document, and the spend rows behind it."""

from collections.abc import Iterable, Iterator

from burnline.export.document import document
from burnline.present.charts.review import period_chart, waterfall_chart
from burnline.present.review.page import ReviewPage
from burnline.present.review.plans import csv_shortfall, doubt
from burnline.present.review.results import CORRELATION
from burnline.present.review.spend import breakdown, run_table
from burnline.present.tables import csv_text, local
from burnline.pricing.book import PriceBook
from burnline.queries.review import filters, spend
from burnline.queries.review.burn import burn
from burnline.queries.review.scope import COLUMNS, Scope
from burnline.queries.review.summary import review
from burnline.settings import ReviewSettings
from burnline.sql import Connection
from burnline.store.database import Store

_MOST_ROWS = 15


def review_file(db: Connection, store: Store, scope: Scope, is_csv: bool) -> tuple[Iterable[str], list[str]]:
    """Its text, to be read while `db` is open, and the warnings that go with it."""
    warnings = [doubt(each) for each in filters.unmatched(db, scope.filters)]
    if is_csv and (shortfall := csv_shortfall(burn(db, scope, ReviewSettings([], [])))):
        warnings.append(shortfall)
    return spend_csv(db, scope) if is_csv else [html_review(db, store, scope)], warnings


def html_review(db: Connection, store: Store, scope: Scope) -> str:
    whole = review(db, scope, ReviewSettings.read(store.settings_path), PriceBook(store.settings_path))
    shown = [key for key in filters.keys(db) if key in (*COLUMNS, "team")]
    return document(
        "review_report.html",
        scope.zone,
        review=ReviewPage(whole),
        period_chart=period_chart(whole),
        waterfall_chart=waterfall_chart(whole),
        breakdowns=[breakdown(spend.groups(db, scope, key), scope, key) for key in shown],
        dearest=run_table(spend.dearest_runs(db, scope, 0, _MOST_ROWS)),
        correlation=CORRELATION,
    )


def spend_csv(db: Connection, scope: Scope) -> Iterator[str]:
    header, batches = spend.spend_rows(db, scope)
    at = header.index("spent_at")
    yield csv_text([*header, "time_zone"], [])
    for rows in batches:
        yield csv_text(None, ((*row[:at], local(row[at], scope.zone), *row[at + 1 :], scope.zone) for row in rows))
