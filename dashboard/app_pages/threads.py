import streamlit as st

from burnline.present.tables import Link, seq_link
from burnline.present.trace.details import call_details, node_details
from burnline.present.trace.overview import finding_row
from burnline.present.trace.transcript import transcript
from burnline.queries.trace.calls import calls_around, latency
from burnline.queries.trace.nodes import speakers, subtree_ids, tree
from burnline.queries.trace.overview import findings, findings_about
from burnline.queries.trace.token_costs import token_costs
from burnline.queries.trace.turns import Filter, page_of_turns, turns
from dashboard.components import context
from dashboard.components.header import trace_header
from dashboard.components.panel import panel
from dashboard.components.tree import show_tree
from ingest.formats import FORMATS

TURNS_SHOWN = 12
CALLS_AROUND = 8

trace = trace_header()
trace_id, asked = trace.trace_id, st.query_params.get("call", "")
number = int(asked) if asked.isdecimal() and len(asked) < 10 else 0
with context.store().read(trace_id) as db:
    nodes, found = tree(db, trace_id), findings(db, trace)
    node = next((each for each in nodes if each.node_id == st.query_params.get("node")), nodes[0])
    calls, count = calls_around(db, trace_id, node.node_id, number, CALLS_AROUND) if number else ({}, 0)
    wanted = Filter(speakers(nodes, node.node_id))
    if call := calls.get(number):
        shown = turns(db, page_of_turns(db, trace, wanted, size=1, at=call.seq).turns if call.seq else [])
        found = findings_about(found, event_ids={event.event_id for turn in shown for event in turn.events})
        details, link = call_details(node, call), seq_link(trace_id, call.seq)
        words = "Open in the transcript"
    else:
        below, page = subtree_ids(nodes, node.node_id), page_of_turns(db, trace, wanted, size=TURNS_SHOWN)
        shown, found, calls = turns(db, page.turns), findings_about(found, node_ids=set(below)), {}
        details = node_details(trace, node, token_costs(db, trace_id, node.node_id), latency(db, trace_id, below))
        link = Link("events", {"trace": trace_id, "node": node.node_id}) if page.total > TURNS_SHOWN else None
        words = f"All {page.total:,} turns"

left, right = st.container(key="beside").columns(2)
with left:
    show_tree(trace_id, nodes, node, calls, count, number)
with right, st.container(key="details"):
    panel(
        "trace/details.html",
        "node",
        details=details,
        findings=[finding_row(trace_id, each) for each in found],
        turns=transcript(shown, FORMATS),
        more=link and (words, link),
        unfolded=bool(call),
    )
