import streamlit as st

from burnline.present.transcript import transcript
from burnline.queries import events
from burnline.queries.nodes import tree
from dashboard.components import context
from dashboard.components.choose import choose
from dashboard.components.event import event_in_url, show_event
from dashboard.components.header import trace_header
from dashboard.components.panel import panel
from dashboard.components.tables import page_start, pager, turn_to
from ingest.formats import FORMATS

PAGE_ROWS = 25

trace = trace_header()
trace_id = trace.trace_id
if event := event_in_url(trace):
    show_event(trace, event)
    if st.session_state.get("opened_event") != event.seq:
        st.query_params["node"] = event.node_id

with context.reading() as db:
    names, known_types = {node.node_id: node.name for node in tree(db, trace_id)}, events.event_types(db, trace)
with st.container(horizontal=True, vertical_alignment="bottom"):
    node_id = choose("Thread", "node", names, nothing="All threads", width=230)
    types = st.multiselect("Type", known_types, placeholder="All", key="type", bind="query-params", width=280)
    search = st.text_input("Search", placeholder="Any text in an event", key="q", bind="query-params").strip()
    is_everywhere = st.toggle("In all traces", key="everywhere", bind="query-params")
    errors_only = st.toggle("Errors only", key="errors", bind="query-params")

wanted = events.Filter(node_id, tuple(types), errors_only, search)
key = context.key_for("events", trace_id, repr(wanted), str(is_everywhere))
with st.spinner("Searching"), context.reading() as db:
    if is_everywhere and search:
        seqs, count = events.search_everywhere(db, search, page_start(key, PAGE_ROWS), PAGE_ROWS)
    else:
        matches = events.matching(db, trace, wanted)
        if event and st.session_state.get("opened_event") != event.seq and event.shown_at in matches:
            turn_to(key, PAGE_ROWS, matches.index(event.shown_at))
        start, count = page_start(key, PAGE_ROWS, len(matches)), len(matches)
        seqs = matches[start : start + PAGE_ROWS]
    entries = transcript(events.entries(db, seqs), FORMATS, around=search)
st.session_state["opened_event"] = event and event.seq

pager(key, PAGE_ROWS, count)
panel("transcript.html", "transcript", entries=entries, selected=event and event.shown_at, show_trace=is_everywhere)
