import streamlit as st

from burnline.present import budget
from burnline.present.charts.burn import burn_chart
from dashboard.components import context
from dashboard.components.assume import offer_to_assume
from dashboard.components.charts import show_chart
from dashboard.components.header import trace_header
from dashboard.components.panel import facts
from dashboard.components.tables import show_table

trace = trace_header()
trace_id = trace["trace_id"]
offer_to_assume(trace)

with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
    st.header("Token burn" if trace["cost_usd"] is None else "Budget burn", width="content")
    stacking = st.segmented_control(
        "Stack by",
        budget.STACKINGS,
        default=budget.STACKINGS[0],
        required=True,
        label_visibility="collapsed",
        help="Stack by category or by thread",
        key="stack",
        bind="query-params",
    )
with context.reading() as db:
    burn, pace = budget.burn(db, trace, stacking), budget.pace_facts(db, trace)
    categories, consultations = budget.category_table(db, trace), budget.consultation_table(db, trace_id)
    reconciliation, snapshots = budget.reconciliation_table(db, trace), budget.snapshot_table(db, trace_id)

if burn.series:
    show_chart(burn_chart(burn, context.zone(), revision=trace_id), "burn")
else:
    st.info("No usage is recorded in this trace yet.")
facts([*pace, *budget.stop_facts(burn.pauses), *budget.advisor_facts(trace, consultations)], "budget_facts")

left, right = st.columns(2, gap="large")
with left:
    st.header("What it went on")
    show_table(categories, "categories")
with right:
    st.header("Reconciliation")
    show_table(reconciliation, "reconciliation")
if burn.pauses:
    st.header("Budget stops")
    show_table(budget.pause_table(burn.pauses), "pauses")
st.header("Advisor")
show_table(consultations, "consultations", page_rows=15)
if snapshots.rows:
    st.header("The platform's snapshots")
    show_table(snapshots, "snapshots", page_rows=10)
