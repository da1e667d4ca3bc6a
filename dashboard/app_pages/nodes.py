import streamlit as st

from burnline.present import nodes
from burnline.queries.nodes import GROUPINGS, node_figures, tool_figures
from dashboard.components import context
from dashboard.components.header import trace_header
from dashboard.components.tables import show_table

trace_id = trace_header().trace_id

controls = st.container(horizontal=True, vertical_alignment="bottom", horizontal_alignment="distribute")
grouping = controls.segmented_control(
    "One row per", GROUPINGS, default=GROUPINGS[0], required=True, key="by", bind="query-params"
)
with context.reading() as db:
    table = nodes.node_table(trace_id, node_figures(db, trace_id, grouping), grouping)
    tools = nodes.tool_table(tool_figures(db, trace_id))
controls.download_button("Download CSV", table.as_csv, f"burnline-{grouping}s.csv", "text/csv", on_click="ignore")
show_table(nodes.without_empty_columns(table), "nodes", is_sortable=True)

if tools.rows:
    st.subheader("Tools", anchor=False)
    show_table(tools, "tools", is_sortable=True)
