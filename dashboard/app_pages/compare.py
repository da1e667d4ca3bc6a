import streamlit as st

from burnline.present import compare
from burnline.present.trace_list import menu_label
from burnline.queries.compare import item_changes, node_changes
from burnline.queries.lookup import find_trace
from burnline.queries.summary import trace_summary
from burnline.queries.trace_list import likely_twins
from dashboard.components import context
from dashboard.components.choose import choose
from dashboard.components.header import trace_header
from dashboard.components.panel import facts, panel
from dashboard.components.tables import show_table

trace = trace_header()
with context.reading() as db:
    names = {twin.trace_id: menu_label(twin) for twin in likely_twins(db, trace.trace_id)}
    if named := st.query_params.get("with"):
        st.query_params["with"] = named = find_trace(db, named)
        names.setdefault(named, named)
if not names:
    st.info("There is no other trace to compare this one with. Load a second one on the Traces page.")
    st.stop()

other_id = choose("Compared with", "with", names, width=560) or ""
with context.reading() as db:
    other = trace_summary(db, other_id)
    nodes, items = node_changes(db, trace, other), item_changes(db, trace, other)
panel("sentence.html", "summary", text=compare.summary(nodes, items))
facts(compare.total_facts(trace, other), "changes")
st.header("By agent and step")
st.caption(
    "Each figure is this trace less the other. A thread counts its own work; a step or phase, all that is in it. "
    "The largest change comes first, taking all four columns as shares of the traces' totals."
)
show_table(compare.node_table(nodes), "node_changes", page_rows=20)
st.header("By item")
show_table(compare.item_table(items), "item_changes", page_rows=20)
