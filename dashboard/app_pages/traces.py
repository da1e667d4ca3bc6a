from datetime import timedelta

import streamlit as st

from burnline.model.trace import QUIET_AFTER
from burnline.present.across.alerts import names_by_trace, running_table
from burnline.present.across.trace_list import trace_table
from burnline.present.tables import Link
from burnline.queries.across.running import MOST_LIVE, alert_count, alerts, live_ids, standings
from burnline.queries.across.trace_list import (
    main_models,
    stored_among,
    trace_count,
    trace_list,
    version,
    worst_findings,
)
from burnline.sql import Connection, utc_now
from dashboard.components import context
from dashboard.components.alerts import show_alerts
from dashboard.components.refresh import refresh_on_change
from dashboard.components.tables import PAGE_ROWS, page_start, show_table, sort_of
from dashboard.components.trace_filters import trace_filters
from dashboard.components.upload import offer_to_load

picked: list[str] = st.session_state.setdefault("picked_traces", [])


def pick(trace_id: str) -> None:
    picked[:] = [each for each in picked if each != trace_id] if trace_id in picked else [*picked[-1:], trace_id]


def version_in_time(db: Connection) -> object:
    """With time alone, a run stops spending and then leaves those that are running."""
    return version(db), [live_ids(db, utc_now() - silence) for silence in (timedelta(minutes=1), QUIET_AFTER)]


def compare() -> None:
    context.request(Link("compare", {"trace": picked[0], "with": picked[1]}))
    picked.clear()


with context.store().read() as db:
    stored = stored_among(db, picked)  # a ticked trace may have been a sample, or have been forgotten since
picked[:] = [each for each in picked if each in stored]
with (heading := st.container(horizontal=True, vertical_alignment="center")):
    st.header("Traces", anchor=False, width="stretch")
    if picked:
        is_pair = len(picked) == 2
        label = "Compare these two" if is_pair else "Tick one more to compare"
        st.button(label, type="primary", disabled=not is_pair, on_click=compare, key="compare_picked")
with st.container(key="loading"):
    offer_to_load(heading)
with context.store().read() as db:
    now, shown, has_alerts = utc_now(), version_in_time(db), bool(alert_count(db))
    fired, live = alerts(db), standings(db, running := live_ids(db, now - QUIET_AFTER))
# It takes one place even when empty, so that the forms below keep theirs when a run starts.
with st.container(key="now") if live or has_alerts else st.empty():
    if live:
        show_table(running_table(live, fired, now), "running", page_rows=8)
    if len(live) == MOST_LIVE:
        st.caption(f"These are the {MOST_LIVE} running traces that have cost most. Alert rules also watch the rest.")
    if has_alerts:
        show_alerts(fired, most=4, with_links=True)

wanted = trace_filters()
with context.store().read() as db:
    total = trace_count(db, **wanted)
    listed = trace_list(db, sort_of("traces"), page_start("traces", PAGE_ROWS, total), PAGE_ROWS, **wanted)
    ids = [each.trace_id for each in listed]
    table = trace_table(listed, worst_findings(db, ids), main_models(db, ids), picked, names_by_trace(fired), running)
refresh_on_change(version_in_time, shown, ages=bool(live))
show_table(table, "traces", is_sortable=True, on_pick=pick, total=total)
