"""A period's review for finance: a document, and the spend rows behind it."""

from collections.abc import Iterable, Iterator

from burnline.export.document import document
from burnline.present.charts.review import period_chart, waterfall_chart
from burnline.present.review import actions, headline, plans, rates, results, spend, trials
from burnline.present.review.page import FirstPage
from burnline.present.review.plans import csv_shortfall, doubt
from burnline.present.review.tabs import Place
from burnline.present.tables import csv_text, local
from burnline.present.token_costs import token_bar
from burnline.pricing.book import PriceBook
from burnline.queries.review import filters
from burnline.queries.review import rates as rates_of
from burnline.queries.review import results as results_of
from burnline.queries.review import spend as spend_of
from burnline.queries.review.burn import burn
from burnline.queries.review.scope import COLUMNS, NOT_SET, Scope
from burnline.queries.review.summary import outline, review
from burnline.queries.review.trials import run_costs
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
    settings, place = ReviewSettings.read(store.settings_path), Place(scope)
    has, whole = outline(db, scope, settings), review(db, scope, settings)
    got, waste = results_of.results(db, scope), results_of.waste(db, scope)
    groups = {key: spend_of.groups(db, scope, key) for key in filters.keys(db) if key in (*COLUMNS, "team")}
    used = {key: pairs for key, pairs in groups.items() if any(now.value != NOT_SET for now, _ in pairs)}
    return document(
        "review_report.html",
        scope.zone,
        period=scope.period,
        basis=headline.basis(has),
        first=FirstPage(whole, place),
        period_chart=period_chart(whole.burn, scope.period),
        plans=plans.plan_table(whole.plans, place),
        waterfall_chart=waterfall_chart(whole.waterfall, scope) if whole.waterfall.is_known else None,
        by_class=token_bar(spend_of.by_class(whole.lines)),
        breakdowns=[spend.breakdown(pairs, key, place) for key, pairs in used.items()],
        dearest=spend.run_table(spend_of.dearest_runs(db, scope, 0, _MOST_ROWS)),
        results=results.result_facts(got, results_of.rework(db, scope)) if has.has_items else [],
        objections=results.objection_table(results_of.objections(db, scope)),
        savings=actions.saving_table(whole.savings[:_MOST_ROWS], place),
        wasted=results.waste_sentence(waste),
        waste=results.waste_table(waste),
        advisor=results.advisor_facts(got, whole.lines),
        caveat=results.advisor_caveat(got),
        caps=trials.cap_table(run_costs(db, scope), place),
        cap_method=trials.CAP_METHOD,
        rates=rates.rate_table(rates_of.first_used(db, scope, PriceBook(store.settings_path))),
        unpriced=rates.unpriced_table(rates_of.unpriced(db)),
    )


def spend_csv(db: Connection, scope: Scope) -> Iterator[str]:
    header, batches = spend_of.spend_rows(db, scope)
    at = header.index("spent_at")
    yield csv_text([*header, "time_zone"], [])
    for rows in batches:
        yield csv_text(None, ((*row[:at], local(row[at], scope.zone), *row[at + 1 :], scope.zone) for row in rows))
