"""A period's review for finance: a document, and the spend rows behind it."""

import json
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from operator import itemgetter
from pathlib import Path

from burnline.export.document import document
from burnline.export.named import for_review
from burnline.export.review_data import ReviewData
from burnline.present.across.profile import runs_flame, runs_sentence
from burnline.present.across.review import actions, bill, headline, plans, rates, results, spend, statements, trials
from burnline.present.across.review.charts import period_chart, waterfall_chart
from burnline.present.across.review.levers import levers_in, number_in
from burnline.present.across.review.page import FirstPage
from burnline.present.across.review.plans import csv_shortfall, doubt
from burnline.present.across.review.tabs import Place
from burnline.present.across.runs.figures import regression_notice
from burnline.present.data import json_text
from burnline.present.tables import csv_text, local
from burnline.present.token_costs import token_bar
from burnline.pricing.book import PriceBook
from burnline.queries.across.review import filters
from burnline.queries.across.review import rates as rates_of
from burnline.queries.across.review import results as results_of
from burnline.queries.across.review import spend as spend_of
from burnline.queries.across.review.bill import bill_days, bridge, unrecorded_sessions
from burnline.queries.across.review.burn import Burn, burn
from burnline.queries.across.review.caps import run_costs
from burnline.queries.across.review.closing import closing
from burnline.queries.across.review.paid import SUBSCRIPTION, cash
from burnline.queries.across.review.scope import COLUMNS, NOT_SET, Scope
from burnline.queries.across.review.statements import statement_keys
from burnline.queries.across.review.statements import statements as statements_of
from burnline.queries.across.review.summary import outline, review
from burnline.queries.across.review.trials import recordings, trial
from burnline.queries.across.runs.regression import regression
from burnline.settings import ReviewSettings
from burnline.sql import Connection, Row

_MOST_ROWS = 15
_CSV_COLUMNS = (
    "trace_id", "node_id", "spent_at", "category", "model", "basis", "usd", "note", "certainty", "time_zone", "agent",
    "title", "tags", "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "confirmation",
    "discounted_usd", "subscription_usd", "provider",
)  # fmt: skip


def review_file(
    db: Connection, settings_path: Path, scope: Scope, ending: str, key: str
) -> tuple[Iterable[str] | bytes, list[str]]:
    """Its content, to be read while `db` is open, and the warnings that go with it. `key` is the statements' tag."""
    settings = ReviewSettings.read(settings_path)
    warnings = [doubt(each) for each in filters.unmatched(db, scope.filters)]
    if closed := closing(db, scope, settings):
        warnings.append(statements.closing_sentence(closed))
    if ending == ".xlsx":
        from burnline.export.workbook import workbook

        return workbook(db, scope, settings, key), warnings + [bill.NO_BILL] * (not bill_days(db, scope.period))
    if ending in (".json", ".md"):
        with for_review(db, scope, settings):
            data = ReviewData(db, settings_path, scope, {"charge_by": key})
            return [json_text(data.whole()) if ending == ".json" else data.markdown()], warnings
    if ending == ".csv":
        return spend_csv(db, scope, settings), [*warnings, *filter(None, [csv_shortfall(burn(db, scope, settings))])]
    return [html_review(db, settings_path, scope, {"charge_by": key})], warnings


def html_review(db: Connection, settings_path: Path, scope: Scope, choices: Mapping[str, str] | None = None) -> str:
    """`choices` are the page's, as its address has them: the statements' key, a discount and the levers."""
    choices = choices or {}
    with for_review(db, scope, ReviewSettings.read(settings_path), choices.values()):
        return _html(db, settings_path, scope, choices)


def _html(db: Connection, settings_path: Path, scope: Scope, choices: Mapping[str, str]) -> str:
    settings, place, prices = ReviewSettings.read(settings_path), Place(scope), PriceBook(settings_path)
    keys, slices = statement_keys(db), spend_of.cost_profile(db, scope)
    closed, worse = closing(db, scope, settings), regression(db, scope)
    has, whole = outline(db, scope, settings), review(db, scope, settings)
    got, waste = results_of.results(db, scope), results_of.waste(db, scope)
    groups = {key: spend_of.groups(db, scope, key) for key in filters.keys(db) if key in (*COLUMNS, "team")}
    used = {key: pairs for key, pairs in groups.items() if any(now.value != NOT_SET for now, _ in pairs)}
    return document(
        "review_report.html",
        scope.zone,
        period=scope.period,
        basis=headline.basis(has),
        first=FirstPage(whole, place, closed, worse and regression_notice(worse)),
        closing=[statements.change_table(closed), statements.closing_table(closed)] if closed else [],
        bill=_bill_section(db, place, named if (named := choices.get("charge_by")) in keys else keys[0])
        if has.has_bill
        else None,
        period_chart=period_chart(whole.burn, scope.period),
        plans=plans.plan_table(whole.plans, place),
        waterfall_chart=waterfall_chart(whole.waterfall, scope) if whole.waterfall.is_known else None,
        by_class=token_bar(spend_of.by_class(whole.lines)),
        breakdowns=[spend.breakdown(pairs, key, place) for key, pairs in used.items()],
        costliest=spend.run_table(spend_of.costliest_runs(db, scope, 0, _MOST_ROWS)),
        results=results.result_facts(got, results_of.rework(db, scope)) if has.has_items else [],
        objections=results.objection_table(results_of.objections(db, scope)),
        savings=actions.saving_table(whole.savings[:_MOST_ROWS], place),
        tried=_tried(db, scope, choices, whole.burn, prices),
        profile=slices and (runs_sentence(slices, whole.burn.is_short), runs_flame(slices, False, "")),
        wasted=results.waste_sentence(waste),
        waste=results.waste_table(waste),
        advisor=results.advisor_facts(got, whole.lines),
        caveat=results.advisor_caveat(got),
        caps=trials.cap_table(run_costs(db, scope), place),
        cap_method=trials.CAP_METHOD,
        rates=rates.rate_table(rates_of.first_used(db, scope, prices)),
        unpriced=rates.unpriced_table(rates_of.unpriced(db)),
    )


def _tried(db: Connection, scope: Scope, choices: Mapping[str, str], spent: Burn, prices: PriceBook) -> list[str]:
    sentences, levers, owner = [], levers_in(choices), choices.get("runs_of")
    if levers.chosen:
        tried = trial(recordings(db, scope, owner, levers), levers, prices)
        sentences.append(
            f"{f'For {owner}. ' if owner else ''}{trials.trial_sentence(tried)} {trials.trial_caveats(tried)}"
        )
    if (discount := number_in(choices.get("discount", ""), 100)) is not None:
        fact = trials.at_discount(spent, Decimal(str(discount)))
        sentences.append(f"{fact.label}: {fact.detail} ({fact.value}).")
    return sentences


def _bill_section(db: Connection, place: Place, key: str) -> Row:
    period = place.scope.period
    whole, unrecorded = bridge(db, period), unrecorded_sessions(db, period)
    return {
        "facts": bill.bill_facts(whole),
        "answer": bill.answer(whole),
        "caveats": bill.caveats(whole, place.scope),
        "tables": [bill.bridge_table(whole, place), bill.unrecorded_table(unrecorded[:_MOST_ROWS])],
        "command": unrecorded and bill.pull_command(unrecorded),
        "statements": statements.statement_table(statements_of(db, period, key, whole.billed_usd), key, place),
        "rule": statements.RULE,
    }


def spend_csv(db: Connection, scope: Scope, settings: ReviewSettings) -> Iterator[str]:
    def cells(row: spend_of.SpendRow) -> Row:
        return row._asdict() | {
            "spent_at": local(row.spent_at, scope.zone),
            "time_zone": scope.zone,
            "tags": json.dumps(dict(sorted(row.metadata.items())), ensure_ascii=False) if row.metadata else None,
            "confirmation": "confirmed" if row.certainty == "confirmed" else "unconfirmed",
            "discounted_usd": cash(settings, row.terms, row.usd),
            "subscription_usd": row.usd if row.terms == SUBSCRIPTION else 0,
        }

    yield csv_text(_CSV_COLUMNS, [])
    with for_review(db, scope, settings):
        for rows in spend_of.spend_rows(db, scope, settings):
            yield csv_text(None, (itemgetter(*_CSV_COLUMNS)(cells(row)) for row in rows))
