import streamlit as st

from burnline.present.across.runs.listing import workflow_link
from burnline.present.across.trace_list import menu_label
from burnline.present.trace import compare
from burnline.queries.across.lookup import find_trace
from burnline.queries.across.trace_list import likely_twins, listed_trace
from burnline.queries.trace.compare import item_changes, node_changes
from burnline.queries.trace.summary import trace_summary
from dashboard.components import context
from dashboard.components.choose import choose
from dashboard.components.header import trace_header
from dashboard.components.panel import facts, panel
from dashboard.components.tables import show_table

trace = trace_header()
with context.store().read() as db:
    names = {twin.trace_id: menu_label(twin, context.zone()) for twin in likely_twins(db, trace.trace_id)}
    if named := st.query_params.get("with"):
        st.query_params["with"] = named = find_trace(db, named)
        is_alike = named in names
        names.setdefault(named, menu_label(listed_trace(db, named), context.zone()))
if not names:
    st.info("There is no other run of this agent or workflow. To compare it with any trace, tick both under Traces.")
    st.stop()

with st.container(horizontal=True, vertical_alignment="bottom"):
    other_id = choose("Compared with", "with", names, width=640) or ""
    if owner := trace.agent or trace.workflow:
        st.button("See all runs together", type="tertiary", on_click=context.request, args=(workflow_link(owner),))
if other_id == named and not is_alike:
    st.caption("These two traces are from different agents or workflows, so few of their parts will line up.")
with context.store().read(trace.trace_id, other_id) as db:
    trace = trace_summary(db, trace.trace_id)
    other = trace_summary(db, other_id)
    nodes, items = node_changes(db, trace, other), item_changes(db, trace, other)
panel("sentence.html", "summary", text=compare.summary(trace, other, nodes, items))
facts(compare.total_facts(trace, other), "changes")
st.subheader("By agent and step", anchor=False)
st.caption(
    "A plus means that this trace used more than the other one, and the largest change comes first. "
    "A thread's figures are its own work. A step's or a phase's include everything inside it."
)
show_table(compare.node_table(nodes), "node_changes", page_rows=20)
if items:
    st.subheader("By item", anchor=False)
    show_table(compare.item_table(items), "item_changes", page_rows=20)
