"""A period's review for finance: a document, and the spend rows behind it."""

from collections.abc import Iterator

from burnline.export.document import document
from burnline.present.charts.review import period_chart, waterfall_chart
from burnline.present.phrases import plural
from burnline.present.review import headline, results
from burnline.present.review.burn import Burn
from burnline.present.review.page import review
from burnline.present.review.scope import Scope, filter_sql, keys
from burnline.present.review.settings import ReviewSettings
from burnline.present.tables import csv_text, local
from burnline.pricing.book import PriceBook
from burnline.sql import Connection, Row
from burnline.store.database import Store

_MOST_ROWS = 15


def html_review(db: Connection, store: Store, scope: Scope) -> str:
    whole = review(db, scope, ReviewSettings.read(store.settings_path), PriceBook(store.settings_path))
    shown = [key for key in keys(db) if key in ("agent", "version", "model", "category", "workflow", "team")]
    return document(
        "review_report.html",
        scope.zone,
        review=whole,
        period_chart=period_chart(whole),
        waterfall_chart=waterfall_chart(whole),
        breakdowns=[headline.breakdown(db, scope, key) for key in shown],
        dearest=headline.run_table(db, 0, _MOST_ROWS)[0],
        correlation=results.CORRELATION,
    )


def csv_shortfall(burn: Burn) -> str | None:
    calls = f": they leave out {plural(burn.unpriced_calls, 'call')} with no price" if burn.unpriced_calls else ""
    return " ".join([f"The spend rows fall short{calls}.", *burn.gaps]) if burn.is_short else None


def spend_csv(db: Connection, scope: Scope) -> Iterator[str]:
    values: Row = dict(scope.bounds)
    result = db.execute(
        f"""
        SELECT spend.* FROM spend JOIN _traces USING (trace_id)
        WHERE spent_at >= $start AND spent_at < $end AND {filter_sql(scope.filters, values)}
        ORDER BY spent_at, trace_id, node_id, category
        """,
        values,
    )
    header = [column[0] for column in result.description]
    at = header.index("spent_at")
    yield csv_text([*header, "time_zone"], [])
    while rows := result.fetchmany(10_000):
        yield csv_text(None, ((*row[:at], local(row[at], scope.zone), *row[at + 1 :], scope.zone) for row in rows))
