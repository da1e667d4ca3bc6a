"""The review's tabs. Only the open one asks the store anything."""

from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

import streamlit as st

from burnline.export.review import html_review, spend_csv
from burnline.present.across.profile import runs_flame, runs_sentence
from burnline.present.across.review import headline, losses, plans, rates, results, shortfalls, spend
from burnline.present.across.review.bill import NO_BILL
from burnline.present.across.review.charts import period_chart, waterfall_chart
from burnline.present.across.review.page import FirstPage
from burnline.present.across.review.tabs import Place
from burnline.present.across.runs.figures import regression_notice
from burnline.present.across.sources import sender_table
from burnline.present.tables import Table
from burnline.present.token_costs import token_bar
from burnline.pricing.book import PriceBook
from burnline.queries.across.review import rates as rates_of
from burnline.queries.across.review import results as results_of
from burnline.queries.across.review import spend as spend_of
from burnline.queries.across.review.burn import burn, burns
from burnline.queries.across.review.change import waterfall
from burnline.queries.across.review.closing import closing
from burnline.queries.across.review.filters import keys
from burnline.queries.across.review.gaps import silent_senders
from burnline.queries.across.review.losses import found_in
from burnline.queries.across.review.losses import losses as losses_of
from burnline.queries.across.review.scope import Scope
from burnline.queries.across.review.shortfalls import short_runs
from burnline.queries.across.review.summary import Outline, review
from burnline.queries.across.runs.regression import regression
from burnline.settings import ReviewSettings
from dashboard.components import context, trials
from dashboard.components.bill import show_bill, show_closing
from dashboard.components.charts import show_chart
from dashboard.components.choose import choose
from dashboard.components.downloads import report_button, review_name
from dashboard.components.meeting import offer_a_plan, offer_to_close
from dashboard.components.panel import facts, panel
from dashboard.components.profile import show_profile
from dashboard.components.tables import page_start, pager, show_table

PAGE_ROWS = 8
_MOST_KEYS = 10


class Tab(NamedTuple):
    scope: Scope
    settings: ReviewSettings
    has: Outline
    place: Place

    def key(self, *parts: str) -> str:
        """A table's page belongs to one period and one set of filters."""
        return context.key_for(*parts, self.scope.period.name, repr(sorted(self.scope.filters)))


def summary(tab: Tab) -> None:
    with context.store().read() as db:
        whole, closed = review(db, tab.scope, tab.settings), closing(db, tab.scope, tab.settings)
        worse = regression(db, tab.scope)
    first = FirstPage(whole, tab.place, closed, worse and regression_notice(worse), context.may_configure())
    panel("across/review/page.html", "headline", part="headline", first=first)
    left, right = st.columns([3, 2], gap="medium")
    with left, st.container(gap=None):
        panel("across/review/page.html", "burn", part="burn", first=first)
        if first.has_chart:
            height = 170 if first.other_plans else 190
            show_chart(period_chart(whole.burn, tab.scope.period, height, has_days=False), "running_total")
    with right:
        panel("across/review/page.html", "why", part="why", first=first)
    panel("across/review/page.html", "actions", part="actions", first=first)


def forecast(tab: Tab) -> None:
    with context.store().read() as db:
        own, planned = burns(db, tab.scope, tab.settings)
    offer_a_plan(tab.scope, tab.settings)
    if own.list_usd:
        show_chart(period_chart(own, tab.scope.period, 280), "period_burn")
    st.caption(context.plain(headline.method(tab.scope, own)))
    show_table(plans.plan_table(planned, tab.place), "plans", page_rows=10)


def change(tab: Tab) -> None:
    scope = tab.scope
    with context.store().read() as db:
        is_short = any(line.is_short for line in spend_of.lines(db, scope, scope.bounds))
        steps, owners = waterfall(db, scope, is_short), spend_of.groups(db, scope, None)
    panel("sentence.html", "change_sentence", text=spend.why_it_changed(steps))
    if steps.is_known:
        show_chart(waterfall_chart(steps, scope), "waterfall")
        owners.sort(key=lambda pair: -abs(steps.by_owner.get(pair[0].value, Decimal(0))))
        show_table(spend.breakdown(owners, None, tab.place, steps), "changes", page_rows=PAGE_ROWS)


def profile(tab: Tab) -> None:
    with context.store().read() as db:
        slices, lines = spend_of.cost_profile(db, tab.scope), spend_of.lines(db, tab.scope, tab.scope.bounds)
    if not slices:
        st.caption("No run that started in this period has a price.")
        return
    sentence = (
        f"These are the runs that started in this period. {runs_sentence(slices, any(line.is_short for line in lines))}"
    )
    show_profile(sentence, lambda is_by_tree: runs_flame(slices, is_by_tree, tab.key("profile")), "By agent")


def spending(tab: Tab) -> None:
    scope, key = tab.scope, tab.key("runs")
    with context.store().read() as db:
        dimensions = keys(db)
        by = (
            named
            if (named := st.query_params.get("by")) in dimensions
            else "agent"
            if tab.has.has_agents
            else "workflow"
        )
        groups, lines = spend_of.groups(db, scope, by), spend_of.lines(db, scope, scope.bounds)
        runs = spend_of.costliest_runs(db, scope, page_start(key, PAGE_ROWS, tab.has.runs), PAGE_ROWS)
    if bar := token_bar(spend_of.by_class(lines)):
        panel("token_costs.html", "classes", bar=bar)
    offered = {name: tab.place.link("spend", by=name) for name in dict.fromkeys([*dimensions[:_MOST_KEYS], by])}
    with st.container(horizontal=True, vertical_alignment="center"):
        panel("across/review/keys.html", "keys", links=offered, current=by)
        if len(dimensions) > _MOST_KEYS:
            choose("Any key", "by", {name: name for name in dimensions}, width=240)
    with st.container(key="breakdown"):
        show_table(spend.breakdown(groups, by, tab.place), tab.key("groups", by), page_rows=PAGE_ROWS)
    _paged(spend.run_table(runs), "runs", key, tab.has.runs)


def bought(tab: Tab) -> None:
    with context.store().read() as db:
        got, later = results_of.results(db, tab.scope), results_of.rework(db, tab.scope)
        runs, objections = results_of.gated_runs(db, tab.scope), results_of.objections(db, tab.scope)
    if runs:
        facts(results.result_facts(got, later), "results")
    show_table(results.gated_table(runs), "gated")
    if objections:
        show_table(results.objection_table(objections), "objections")


def waste(tab: Tab) -> None:
    scope, named = tab.scope, (st.query_params.get("cause", ""), st.query_params.get("owner", ""))
    key = tab.key("waste", *named)
    with context.store().read() as db:
        found = losses_of(db, scope)
        if chosen := next((each for each in found if (each.rule, each.owner) == named), None):
            sentence, count = losses.found_sentence(chosen), chosen.runs
            runs = losses.found_table(found_in(db, scope, chosen, page_start(key, PAGE_ROWS, count), PAGE_ROWS))
        else:
            wasted = results_of.waste(db, scope, page_start(key, PAGE_ROWS), PAGE_ROWS)
            sentence, runs, count = results.waste_sentence(wasted), results.waste_table(wasted), wasted.runs
    panel("sentence.html", "waste_sentence", text=sentence)
    _paged(runs, "waste", key, count)
    if found:
        table = losses.loss_table(found, tab.place)
        show_table(table, "losses", page_rows=PAGE_ROWS, selected=table.rows[found.index(chosen)] if chosen else None)


def advisor(tab: Tab) -> None:
    with context.store().read() as db:
        got, lines = results_of.results(db, tab.scope), spend_of.lines(db, tab.scope, tab.scope.bounds)
        runs = spend_of.costliest_runs(db, tab.scope.only("category", "advisor"), 0, PAGE_ROWS)
    if shown := results.advisor_facts(got, lines):
        facts(shown, "advisor")
        st.caption(results.advisor_caveat(got))
        show_table(spend.run_table(runs, "Runs that spent most on the advisor", "budget"), "consulted")
    else:
        st.caption("No advisor was consulted in this period.")


def finance(tab: Tab) -> None:
    scope, settings_path = tab.scope, context.store().settings_path
    with context.store().read() as db:
        own, lines = burn(db, scope, tab.settings), spend_of.lines(db, scope, scope.bounds)
        named = st.query_params.get(shortfalls.PARAMETER)
        lack = min(own.shortfalls, key=lambda each: each.cause != named, default=None)
        key = tab.key("short", lack.cause if lack else "")
        short = short_runs(db, scope, lack.cause, page_start(key, PAGE_ROWS, lack.traces), PAGE_ROWS) if lack else []
        silent, closed = silent_senders(db, scope), closing(db, scope, tab.settings)
        used, unpriced = rates_of.first_used(db, scope, PriceBook(settings_path)), rates_of.unpriced(db)
    with st.container(horizontal=True):
        report_button(
            "Download the review",
            review_name(scope, ending=".html"),
            lambda db: html_review(db, settings_path, scope, tab.place.kept),
        )
        report_button(
            "Spend rows as CSV",
            review_name(scope, ending=".csv"),
            lambda db: "".join(spend_csv(db, scope, tab.settings)),
        )
        offer_to_close(scope, closed)
    if shortfall := plans.csv_shortfall(own):
        st.caption(context.plain(shortfall))
    if not tab.has.has_bill:
        st.caption(NO_BILL)
    if closed:
        show_closing(closed)
    if lines:
        st.subheader("How certain the total is", anchor=False)
        panel("across/review/trust.html", "certainty", certainty=headline.certainty(own, lines))
        st.caption(headline.CERTAINTY_METHOD)
    if lack:
        causes = shortfalls.cause_table(own.shortfalls, tab.place)
        show_table(causes, "causes", selected=causes.rows[own.shortfalls.index(lack)])
        _paged(shortfalls.short_run_table(short), "short", key, lack.traces)
    if silent:
        show_table(sender_table(silent, scope.now, "Senders whose spend is absent"), "silent", page_rows=PAGE_ROWS)
    if used or unpriced:
        st.subheader("Prices", anchor=False)
    for name, table in (("rates", rates.rate_table(used)), ("unpriced", rates.unpriced_table(unpriced))):
        if table.rows:
            show_table(table, name, page_rows=20)
    if context.may_configure():
        st.caption(context.plain(f"Plans, discounts and price overrides are kept in {settings_path}."))


def _paged(table: Table, name: str, key: str, total: int) -> None:
    if table.rows:
        show_table(table, name)
        pager(key, PAGE_ROWS, total)


SHOW: dict[str, Callable[[Tab], None]] = {
    "summary": summary,
    "forecast": forecast,
    "change": change,
    "spend": spending,
    "profile": profile,
    "results": bought,
    "waste": waste,
    "advisor": advisor,
    "caps": lambda tab: trials.caps(tab.place),
    "what_if": lambda tab: trials.what_if(tab.place, tab.settings, tab.has),
    "bill": lambda tab: show_bill(tab.place, tab.settings),
    "finance": finance,
}
