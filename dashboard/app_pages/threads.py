import streamlit as st

from burnline.present import nodes, transcript
from dashboard.components import context
from dashboard.components.header import trace_header
from dashboard.components.panel import panel
from dashboard.components.tables import page_start, pager, show_table, show_tree

PAGE_ROWS = 25

trace = trace_header()
trace_id = trace["trace_id"]
with context.reading() as db:
    tree = nodes.tree(db, trace_id)
node = next((row for row in tree.rows if row["node_id"] == st.query_params.get("node")), tree.rows[0])
with st.container(height=430 if len(tree.rows) > 12 else "content", border=False, key="tree"):
    show_tree(tree, context.key_for("tree", trace_id), node)

panel("node.html", "node", node=node)
calls_key, messages_key = (context.key_for(name, trace_id, node["node_id"]) for name in ("calls", "messages"))
with context.reading() as db:
    below = nodes.subtree_ids(tree.rows, node)
    calls, call_count = nodes.call_table(db, trace_id, below, page_start(calls_key, PAGE_ROWS), PAGE_ROWS)
    seqs = transcript.matching(db, trace, transcript.Filter(node["node_id"], without_calls=True))
    start = page_start(messages_key, PAGE_ROWS, len(seqs))
    said = transcript.entries(db, seqs[start : start + PAGE_ROWS])

calls_tab, messages_tab = st.tabs(["Calls", "Messages"])
with calls_tab:
    show_table(calls, "calls")
    pager(calls_key, PAGE_ROWS, call_count)
with messages_tab:
    panel("transcript.html", "messages", entries=said, selected=None)
    pager(messages_key, PAGE_ROWS, len(seqs))
