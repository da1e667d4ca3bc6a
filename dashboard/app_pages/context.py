import streamlit as st

from burnline.model.rules import RULES
from burnline.present.flame import profile_sentence
from burnline.present.token_costs import token_bar
from burnline.present.trace.context_chart import context_chart
from burnline.present.trace.overview import finding_row
from burnline.present.trace.profile import trace_flame
from burnline.queries.trace.calls import prompts, threads_with_calls
from burnline.queries.trace.nodes import tree
from burnline.queries.trace.overview import findings
from burnline.queries.trace.profile import cost_profile
from burnline.queries.trace.token_costs import token_costs
from dashboard.components import context
from dashboard.components.charts import show_chart
from dashboard.components.choose import choose
from dashboard.components.header import trace_header
from dashboard.components.panel import panel
from dashboard.components.profile import show_profile
from ingest.formats import FORMATS

CAUSES = [rule.name for rule in RULES.values() if rule.is_about_context]

trace = trace_header()
trace_id = trace.trace_id
with context.store().read(trace_id) as db:
    threads, found = threads_with_calls(db, trace_id), findings(db, trace)
if not threads:
    st.info("This trace does not record the size of its prompts, so there is no context to show.")
    st.stop()

with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
    node_id = choose("Thread", "node", threads, nothing="The whole trace", width=260, has_label=False)
    charted = node_id or next(iter(threads))
    with context.store().read(trace_id) as db:
        costs, calls = token_costs(db, trace_id, node_id), prompts(db, trace_id, charted)
        pieces, nodes = cost_profile(db, trace, node_id), tree(db, trace_id)
    if bar := token_bar(costs):
        panel("token_costs.html", "classes", bar=bar)
if pieces:
    sentence = profile_sentence(((each.part, each.usd) for each in pieces), costs.is_lower_bound)
    show_profile(sentence, lambda is_by_tree: trace_flame(trace_id, pieces, nodes, is_by_tree, FORMATS), "By thread")
if causes := [finding_row(trace_id, each) for each in found if each.rule in CAUSES]:
    panel("trace/findings.html", "causes", findings=causes)

which = "" if node_id or len(threads) == 1 else ", the most expensive thread"
st.subheader(f"Call by call: {context.plain(threads[charted])}{which}", anchor=False)
show_chart(context_chart(trace_id, calls, revision=trace_id + charted), "context_chart")
