import streamlit as st

from burnline.present.trace import budget
from burnline.present.trace.burn_chart import burn_chart
from burnline.queries.across.running import alerts
from burnline.queries.trace import spend
from burnline.queries.trace.burn import STACKINGS, burn, pace
from dashboard.components import context
from dashboard.components.assume import offer_to_assume
from dashboard.components.charts import show_chart
from dashboard.components.header import trace_header
from dashboard.components.panel import facts
from dashboard.components.tables import show_table

trace = trace_header()
trace_id = trace.trace_id
offer_to_assume(trace_id)

with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
    st.subheader("Token burn" if trace.cost_usd is None else "Budget burn", anchor=False, width="content")
    stacking = st.segmented_control(
        "Stack by",
        STACKINGS,
        default=STACKINGS[0],
        required=True,
        label_visibility="collapsed",
        help="Stack by category or by thread",
        key="stack",
        bind="query-params",
    )
with context.store().read(trace_id) as db:
    burned, rate, fired = burn(db, trace, stacking), pace(db, trace), alerts(db, trace_id)
    categories, consultations = spend.by_category(db, trace), spend.consultations(db, trace_id)
    reconciliation, snapshots = spend.reconciliation(db, trace), spend.snapshots(db, trace_id)

if burned.series:
    show_chart(burn_chart(burned, context.zone(), trace_id, fired), "burn")
else:
    st.info("No usage is recorded in this trace yet.")
shown = [*budget.pace_facts(trace, rate), *budget.stop_facts(burned.stops)]
facts([*shown, *budget.advisor_facts(trace, consultations)], "budget_facts")

if burned.stops:
    st.subheader("Budget stops", anchor=False)
    show_table(budget.stop_table(trace_id, burned.stops), "pauses", page_rows=15)
if consultations:
    st.subheader("Advisor", anchor=False)
    show_table(budget.consultation_table(trace_id, consultations), "consultations", page_rows=15)
if categories:
    left, right = st.columns(2, gap="large")
    with left:
        st.subheader("Cost by category", anchor=False)
        show_table(budget.category_table(categories), "categories")
    with right:
        st.subheader("Reconciliation", anchor=False)
        show_table(budget.reconciliation_table(trace, reconciliation), "reconciliation")
if snapshots:
    st.subheader("The platform's snapshots", anchor=False)
    show_table(budget.snapshot_table(snapshots), "snapshots", page_rows=10)
