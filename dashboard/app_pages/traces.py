import streamlit as st

from burnline.present.trace_list import trace_table
from burnline.present.traces import in_words
from burnline.queries.trace_list import choices, trace_list, version
from dashboard.components import context
from dashboard.components.refresh import refresh_on_change
from dashboard.components.tables import show_table
from dashboard.components.upload import drop_zone

st.title("Traces")
if context.is_on_samples():
    st.info("Your store is empty, so these are synthetic samples. Drop a file below, or run `burnline load PATH`.")
drop_zone(page_to_open="budget")

with context.reading() as db:
    shown = version(db)
    statuses, sources = choices(db, "status"), choices(db, "source")
with st.container(horizontal=True):
    search = st.text_input("Search", placeholder="Title, id, agent or metadata", key="search", bind="query-params")
    chosen = st.multiselect("Status", statuses, format_func=in_words, key="status", bind="query-params")
    source = st.selectbox(
        "Source", sources, index=None, format_func=in_words, placeholder="All", key="source", bind="query-params"
    )
with context.reading() as db:
    table = trace_table(trace_list(db, search, chosen, source))
refresh_on_change(version, shown, ages=any(row["activity"] == "live" for row in table.rows))
show_table(table, "traces", is_sortable=True)
