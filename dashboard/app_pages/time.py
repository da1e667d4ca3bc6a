import streamlit as st

from burnline.present.phrases import digits_for
from burnline.present.trace import time_use
from burnline.queries.trace.nodes import tree
from burnline.queries.trace.stretch import stretch
from burnline.queries.trace.time_use import within
from dashboard.components import context
from dashboard.components.header import trace_header
from dashboard.components.panel import panel
from dashboard.components.time_use import spans_and_path
from dashboard.components.timeline import chosen_stretch, show_timeline

trace = trace_header()
_, path = spans_and_path(trace)
if not path or not trace.started_at:
    st.info("This trace records no times, so there is no timeline to draw.")
    st.stop()

chosen = chosen_stretch(trace)
edges = chosen or (0, trace.wall_ms)
with context.store().read(trace.trace_id) as db:
    nodes, shown = tree(db, trace.trace_id), stretch(db, trace, *edges)
path = within(path, *chosen) if chosen else path
causes, names = time_use.cause_table(path), {node.node_id: node.name for node in nodes}

panel(
    "trace/stretch.html",
    "stretch",
    stretch=shown,
    is_chosen=bool(chosen),
    edges=time_use.edge_times(trace.started_at, shown, context.zone()),
    digits=digits_for([shown.spent.cost_usd]),
    rule=time_use.counting_rule(shown) if chosen else "Drag over a stretch of the timeline to see what it cost.",
    causes=causes,
)
show_timeline(trace, nodes)
tables = {
    "Along the critical path": causes,
    "Longest parts of the critical path": time_use.longest_table(trace.trace_id, path, names),
    "What the stretch cost" if chosen else "Cost by node": time_use.share_table(trace.trace_id, shown, names),
}
panel("trace/stretch_tables.html", "causes", tables=tables)
