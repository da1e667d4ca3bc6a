import streamlit as st

from burnline.export.post_mortem import html_report, markdown_report
from burnline.present.overview import overview
from burnline.queries.overview import findings, take_off
from burnline.queries.spend import by_category
from dashboard.components import context
from dashboard.components.downloads import report_button
from dashboard.components.header import trace_header
from dashboard.components.notes import notes_on
from dashboard.components.panel import panel
from dashboard.components.time_use import spans_and_path
from ingest.formats import FORMATS

trace = trace_header()
trace_id, zone = trace.trace_id, context.zone()
with context.reading() as db:
    found, spent, peak = findings(db, trace), by_category(db, trace), take_off(db, trace)
panel("overview.html", "overview", **overview(trace, found, spent, spans_and_path(trace)[1], peak, zone))

st.header("Notes")
notes_on(trace_id)

st.header("Hand it over")
with st.container(horizontal=True, vertical_alignment="center"):
    content = FORMATS if st.session_state.get("with_content") else None
    report_button("Download the report", "post-mortem.html", lambda db: html_report(db, trace_id, zone, content))
    report_button("Summary for a ticket", "post-mortem.md", lambda db: markdown_report(db, trace_id, zone))
    st.checkbox("Put prompts, messages and tool payloads in the report", key="with_content")
