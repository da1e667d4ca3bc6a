import streamlit as st

from burnline.present.nodes import call_table, tree_table
from burnline.present.transcript import transcript
from burnline.queries import events, nodes
from burnline.queries.calls import page_of_calls
from dashboard.components import context
from dashboard.components.header import trace_header
from dashboard.components.panel import panel
from dashboard.components.tables import page_start, pager, show_table, show_tree
from ingest.formats import FORMATS

PAGE_ROWS = 25

trace = trace_header()
trace_id = trace.trace_id
with context.reading() as db:
    all_nodes = nodes.tree(db, trace_id)
tree = tree_table(trace_id, all_nodes)
node = next((row for row in tree.rows if row["node_id"] == st.query_params.get("node")), tree.rows[0])
with st.container(height=430 if len(tree.rows) > 12 else "content", border=False, key="tree"):
    show_tree(tree, context.key_for("tree", trace_id), node)

panel("node.html", "node", node=node)
calls_key, messages_key = (context.key_for(name, trace_id, node["node_id"]) for name in ("calls", "messages"))
with context.reading() as db:
    below = nodes.subtree_ids(all_nodes, node["node_id"])
    calls, call_count = page_of_calls(db, trace_id, below, page_start(calls_key, PAGE_ROWS), PAGE_ROWS)
    seqs = events.matching(db, trace, events.Filter(node["node_id"], without_calls=True))
    start = page_start(messages_key, PAGE_ROWS, len(seqs))
    said = events.entries(db, seqs[start : start + PAGE_ROWS])

calls_tab, messages_tab = st.tabs(["Calls", "Messages"])
with calls_tab:
    show_table(call_table(trace_id, calls), "calls")
    pager(calls_key, PAGE_ROWS, call_count)
with messages_tab:
    panel("transcript.html", "messages", entries=transcript(said, FORMATS), selected=None)
    pager(messages_key, PAGE_ROWS, len(seqs))
