import streamlit as st

from burnline.export.post_mortem import html_report, markdown_report
from burnline.present import budget, overview, time_use
from dashboard.components import context
from dashboard.components.downloads import report_button
from dashboard.components.header import trace_header
from dashboard.components.notes import notes_on
from dashboard.components.panel import panel
from dashboard.components.time_use import spans_and_path

trace = trace_header()
trace_id, zone = trace["trace_id"], context.zone()
with context.reading() as db:
    findings, categories = overview.findings(db, trace), budget.category_table(db, trace)
    take_off = overview.take_off(db, trace, zone)
panel(
    "overview.html",
    "overview",
    findings=findings,
    waste=overview.waste_sentence(trace, findings),
    categories=categories.without("basis"),
    causes=time_use.cause_table(spans_and_path(trace)[1]),
    take_off=take_off,
)

st.header("Notes")
notes_on(trace_id)

st.header("Hand it over")
with st.container(horizontal=True, vertical_alignment="center"):
    with_content = st.session_state.get("with_content", False)
    report_button("Download the report", "post-mortem.html", lambda db: html_report(db, trace_id, zone, with_content))
    report_button("Summary for a ticket", "post-mortem.md", lambda db: markdown_report(db, trace_id, zone))
    st.checkbox("Put prompts, messages and tool payloads in the report", key="with_content")
