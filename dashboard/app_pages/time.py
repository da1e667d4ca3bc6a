import streamlit as st

from burnline.present import time_use, timeline
from burnline.present.charts.timeline import context_chart, timeline_chart
from burnline.queries.calls import prompts, threads_with_calls
from burnline.queries.nodes import tree
from dashboard.components import context
from dashboard.components.charts import show_chart
from dashboard.components.choose import choose
from dashboard.components.header import trace_header
from dashboard.components.tables import page_start, pager, show_table
from dashboard.components.time_use import spans_and_path

PAGE_LANES = 40

trace = trace_header()
trace_id = trace.trace_id
spans, path = spans_and_path(trace)
with context.reading() as db:
    lanes, threads = [node for node in tree(db, trace_id) if node.started_at], threads_with_calls(db, trace_id)
if not path:
    st.info("This trace records no times, so there is no timeline to draw.")
    st.stop()

with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
    st.header("Timeline", width="content")
    is_folded = st.toggle("Fold away long idle gaps", value=True, key="fold", bind="query-params")
lanes_key, window_key = context.key_for("lanes", trace_id), context.key_for("window", trace_id)
start = page_start(lanes_key, PAGE_LANES, len(lanes))
shares = st.session_state.get(window_key, (0.0, 100.0))
window = (shares[0] * trace.wall_ms / 100, shares[1] * trace.wall_ms / 100)
drawn = timeline.timeline(trace, lanes[start : start + PAGE_LANES], spans, path, window, is_folded)
show_chart(timeline_chart(drawn, context.zone(), f"{trace_id} {is_folded} {shares}"), "timeline")
st.caption("Drag to zoom, double-click to zoom out, and click a bar to open its event.")
if drawn.uncounted:
    st.caption(
        "The log does not say when some work started, so how many worked at once is not known in the grey stretches. "
        "Add `ms` to each worker's line to measure it."
    )
if drawn.is_merged or shares != (0.0, 100.0):
    label = "There are too many calls to draw one by one. Narrow the stretch to see each"
    st.slider(label, 0.0, 100.0, (0.0, 100.0), step=0.1, format="%.1f%%", key=window_key)
pager(lanes_key, PAGE_LANES, len(lanes))

left, right = st.columns([2, 3], gap="large")
with left:
    st.header("Along the critical path")
    show_table(time_use.cause_table(path), "causes")
with right:
    st.header("Context and cost per call")
    if threads and (node_id := choose("Thread", "node", threads)):
        with context.reading() as db:
            calls = prompts(db, trace_id, node_id)
        show_chart(context_chart(trace_id, calls, f"{trace_id} {node_id}"), "context")
    else:
        st.caption("This trace records no single calls with their prompt sizes.")
