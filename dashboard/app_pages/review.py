import streamlit as st

from burnline.export.review import html_review, spend_csv
from burnline.present.charts.review import period_chart, waterfall_chart
from burnline.present.review.page import ReviewPage
from burnline.present.review.plans import csv_shortfall
from burnline.present.review.results import CORRELATION
from burnline.present.review.spend import breakdown, run_table
from burnline.pricing.book import PriceBook
from burnline.queries.review import filters, spend
from burnline.queries.review.summary import review
from burnline.queries.trace_list import version
from burnline.settings import ReviewSettings
from dashboard.components import context, trials
from dashboard.components.charts import show_chart
from dashboard.components.choose import choose
from dashboard.components.downloads import report_button
from dashboard.components.panel import facts, panel
from dashboard.components.refresh import refresh_on_change
from dashboard.components.scope import choose_scope
from dashboard.components.tables import page_start, pager, show_table

PAGE_ROWS = 8

if context.is_on_samples():
    st.caption("Your store is empty, so this is two months of synthetic sessions.")
scope, store = choose_scope(), context.store()
prices = PriceBook(store.settings_path)
runs_key = context.key_for("runs", scope.period.name, repr(sorted(scope.filters)))
with context.reading() as db:
    shown, dimensions = version(db), filters.keys(db)
    figures = review(db, scope, ReviewSettings.read(store.settings_path), prices)
    by = named if (named := st.query_params.get("by")) in dimensions else dimensions[0]
    groups, tried = spend.groups(db, scope, by), trials.run_trials(db, figures, prices)
    runs = spend.dearest_runs(db, scope, page_start(runs_key, PAGE_ROWS, figures.runs), PAGE_ROWS)
refresh_on_change(version, shown, least_seconds=15)
whole = ReviewPage(figures)

panel("review_headline.html", "headline", review=whole)
if not whole.burn.is_unknown:
    show_chart(period_chart(figures), "period_burn")
st.caption(context.plain(whole.method))
show_table(whole.plans, "plans")

st.header("Why it changed")
panel("sentence.html", "why", text=whole.why)
if whole.waterfall.is_known:
    show_chart(waterfall_chart(figures), "waterfall")

st.header("Who spent it")
choose("Break down by", "by", {key: key for key in dimensions}, width=240)
show_table(breakdown(groups, scope, by, trials.in_url()), "breakdown", page_rows=10)
st.caption("Click a row to narrow the whole page to it. These are the traces behind the figures:")
show_table(run_table(runs), "runs")
pager(runs_key, PAGE_ROWS, figures.runs)

st.header("What it bought")
facts(whole.results, "results")
left, right = st.columns([2, 3], gap="large")
with left:
    show_table(whole.objections, "objections")
with right:
    show_table(whole.waste, "waste")

st.header("Advisor")
facts(whole.advisor, "advisor")
st.caption(CORRELATION if whole.advisor else "No advisor was consulted in this period.")

st.header("Caps")
left, right = st.columns(2, gap="large")
with left:
    show_table(whole.caps, "caps", page_rows=10)
if tried.stopped:
    with right:
        with st.container(horizontal=True):
            choose("Agent", "cap_agent", {row["name"]: row["name"] for row in whole.caps.rows}, width=240)
            trials.number_in_url("Trial cap, in list dollars", "cap", float(tried.cap), 1e9, 0.25)
        panel("sentence.html", "cap_sentence", text=tried.cap_sentence)
        show_table(tried.stopped, "stopped", page_rows=5)

st.header("What if")
with st.container(horizontal=True):
    models = {model: model for model in prices.models()}
    choose("Agents on", "agent_on", models, nothing="Their own models", width=260)
    choose("The advisor on", "advisor_on", models, nothing="Its own model", width=260)
    trials.number_in_url("Rewrites allowed", "rewrites", trials.rewrites(), 100, 1)
facts(tried.estimates, "estimates")
st.caption("These are estimates, and change nothing that is stored. Another model would not use the same tokens.")

st.header("Prices")
show_table(whole.rates, "rates")
show_table(whole.unpriced, "unpriced")
st.caption(context.plain(f"Plans, discounts and price overrides are read from {store.settings_path}."))

st.header("For finance")
with st.container(horizontal=True):
    report_button("Download the review", f"{scope.period.name}.html", lambda db: html_review(db, store, scope))
    report_button("Spend rows as CSV", f"{scope.period.name}.csv", lambda db: "".join(spend_csv(db, scope)))
if shortfall := csv_shortfall(whole.burn):
    st.caption(shortfall)
