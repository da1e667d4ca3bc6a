import streamlit as st

from burnline.present.trace import nodes
from burnline.queries.trace.nodes import GROUPINGS, node_figures, tool_figures
from dashboard.components import context
from dashboard.components.downloads import file_name
from dashboard.components.header import trace_header
from dashboard.components.tables import show_table

trace = trace_header()
trace_id = trace.trace_id

# page.css holds the download back while the page is drawn again, which for a live trace is too often.
key = None if trace.status == "open" else "node_choices"
controls = st.container(horizontal=True, vertical_alignment="bottom", key=key)
grouping = controls.segmented_control(
    "One row per", GROUPINGS, default=GROUPINGS[0], required=True, key="by", bind="query-params"
)
is_whole = controls.toggle("All columns", key="all", bind="query-params", width="stretch")
with context.store().read(trace_id) as db:
    table = nodes.node_table(trace_id, node_figures(db, trace_id, grouping), grouping)
    tools = nodes.tool_table(tool_figures(db, trace_id))
name = file_name(trace_id, f"{grouping}s", "with-content", ending=".csv")  # a name may quote a prompt
controls.download_button("Download CSV", table.as_csv, name, "text/csv", on_click="ignore")
show_table(nodes.without_empty_columns(table if is_whole else nodes.usual_columns(table)), "nodes", is_sortable=True)

if tools.rows:
    st.subheader("Tools", anchor=False)
    show_table(tools, "tools", is_sortable=True)
