import streamlit as st

from burnline.export.search import hits
from burnline.present.trace.transcript import transcript
from burnline.queries.trace import events
from burnline.queries.trace.nodes import audience, speakers, tree
from burnline.queries.trace.search import Search
from burnline.queries.trace.turns import Filter, Page, page_of_turns, turns
from dashboard.components import context
from dashboard.components.choose import choose
from dashboard.components.event import event_in_url, show_raw
from dashboard.components.header import open_trace, trace_header
from dashboard.components.navigation import select_node
from dashboard.components.panel import panel
from dashboard.components.tables import page_start, pager, turn_to
from ingest.formats import FORMATS

PAGE_ROWS = 40
MOST_EVERYWHERE = 400
NO_FILTERS = {"q": "", "type": [], "errors": False, "everywhere": False}


@st.cache_data(max_entries=16, show_spinner="Searching")
def found_by(search: Search, is_everywhere: bool, trace_id: str, version: object) -> list[int]:
    with context.store().read(trace_id) as db:
        return hits(db, search, None, FORMATS, MOST_EVERYWHERE) if is_everywhere else hits(db, search, trace, FORMATS)


trace = open_trace()
trace_id, event = trace.trace_id, event_in_url(trace)
with context.store().read(trace_id) as db:
    nodes, known_types = tree(db, trace_id), events.event_types(db, trace)
names = {node.node_id: node.name for node in nodes[1:]}

# An event is shown among its own thread's turns. It turns to its page once, so that the reader can page on.
followed = st.session_state.pop("followed_link", None)
is_led_here = bool(event and followed and followed.page == "events" and not followed.params.get("raw"))
is_new = is_led_here or st.session_state.get("opened_event") != (event and event.seq)
if is_led_here:
    st.session_state.update(NO_FILTERS)
st.session_state["opened_event"] = event and event.seq
if event and is_new and not (followed and followed.params.get("raw")):
    select_node(audience(nodes, event.node_id))
trace_header(trace)
if not event and (named := st.query_params.get("event")):
    st.warning(context.plain(f"This trace has no event {named}."))

with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="turn_filters"):
    node_id = choose("Thread", "node", names, nothing="All threads", width=210, has_label=False)
    search = st.text_input(
        "Search", placeholder="Search", key="q", bind="query-params", label_visibility="collapsed"
    ).strip()
    types = st.multiselect(
        "Type", known_types, placeholder="Any type", key="type", bind="query-params", label_visibility="collapsed"
    )
    errors_only = st.toggle("Errors only", key="errors", bind="query-params")
    with_statuses = st.toggle("Status events", key="statuses", bind="query-params")
    is_everywhere = st.toggle("In all traces", key="everywhere", bind="query-params")

is_everywhere = is_everywhere and bool(search or types or errors_only)
asked = Search(search, types, errors_only) if is_everywhere else Search(search)
found = found_by(asked, is_everywhere, trace_id, context.store().stamp()) if is_everywhere or search else None
wanted = Filter(speakers(nodes, node_id), types, errors_only, None, with_statuses)
key = context.key_for("events", trace_id, repr(wanted), search, str(is_everywhere))
start = page_start(key, PAGE_ROWS)
is_held = event and (is_new or st.session_state.get("opened_at") == (key, start))
with context.store().read(trace_id) as db:
    if is_everywhere and found is not None:
        page = Page([[seq] for seq in found[start : start + PAGE_ROWS]], start, len(found))
    else:
        at = event.seq if event and is_held else None
        page = page_of_turns(db, trace, wanted._replace(hits=found), start, PAGE_ROWS, at)
    shown = transcript(turns(db, page.turns), FORMATS, around=search, at=event.seq if event else None)
turn_to(key, PAGE_ROWS, page.start)
if is_new:
    st.session_state["opened_at"] = (key, page.start)

with st.container(key="turns"):
    panel("trace/transcript.html", "transcript", turns=shown, is_excerpt=is_everywhere)
pager(key, PAGE_ROWS, page.total, "newest matches" if is_everywhere and page.total == MOST_EVERYWHERE else "turns")
if event and (st.query_params.get("raw") or event.kind == "object"):
    show_raw(event)
