import streamlit as st

from burnline.present.tables import Link, node_link
from burnline.present.trace.details import in_brief
from burnline.present.trace.graph import graph
from burnline.queries.trace.loops import loops
from burnline.queries.trace.nodes import tree
from dashboard.components import context
from dashboard.components.header import trace_header
from dashboard.components.panel import panel

trace_id, selected = trace_header().trace_id, st.query_params.get("node")
with context.store().read(trace_id) as db:
    nodes, backs = tree(db, trace_id), loops(db, trace_id)
node = next((each for each in nodes if each.node_id == selected), nodes[0])
links = {
    "Details in the tree": node_link(trace_id, node.node_id),
    "Turns in the transcript": Link("events", {"trace": trace_id, "node": node.node_id}),
}
panel(
    "trace/graph.html",
    "graph",
    node=node,
    figures=in_brief(node),
    links=links,
    **graph(trace_id, nodes, backs, selected),
)
