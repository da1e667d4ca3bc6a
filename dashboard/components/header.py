"""The slim header over every view of a trace, and the way back to it from the other places."""

import streamlit as st

from burnline.export.post_mortem import html_report, markdown_report
from burnline.present.across.trace_list import menu_label
from burnline.present.phrases import money
from burnline.present.tables import Link
from burnline.present.trace import header
from burnline.present.traces import live_or_quiet
from burnline.queries.across.running import alerts
from burnline.queries.across.trace_list import has_twin, listed_trace, trace_count, trace_list, version
from burnline.queries.trace.summary import Summary, trace_summary
from burnline.queries.trace.views import contents
from burnline.sql import utc_now
from dashboard.components import context
from dashboard.components.alerts import show_alerts
from dashboard.components.downloads import file_name, report_button
from dashboard.components.labels import edit_labels
from dashboard.components.panel import panel
from dashboard.components.refresh import refresh_on_change
from ingest.formats import FORMATS

_MOST_OFFERED = 12


def open_trace() -> Summary:
    with context.store().read() as db:
        trace_id = context.chosen_trace(db)
        st.session_state["shown_version"] = version(db, trace_id)
    with context.store().read(trace_id) as db:
        return trace_summary(db, trace_id)


def trace_header(opened: Summary | None = None) -> Summary:
    trace, current, node_id = opened or open_trace(), st.session_state["page"], st.query_params.get("node")
    with context.store().read(trace.trace_id) as db:
        has = contents(db, trace.trace_id, node_id)
    with context.store().read() as db:
        params = {"trace": trace.trace_id} | ({"node": node_id} if has.node_name else {})
        fired, views = alerts(db, trace.trace_id), header.views(has, has_twin(db, trace.trace_id), current, params)
        published = listed_trace(db, trace.trace_id) if context.store().is_published else None
    st.session_state["last_view"] = (trace.name, Link(current, {"trace": trace.trace_id}))
    _refresh(trace)
    with st.container(key="trace_header", gap=None):
        place = {"views": views, "current": current, "node_name": has.node_name}
        panel("trace/trace_bar.html", "header", **header.header(trace), **place)
        with st.container(horizontal=True, key="trace_actions", width="content"):
            _switcher(trace, current)
            if context.may_edit():
                edit_labels(trace)
            _reports(trace)
        show_alerts(fired, most=2)
    if published and money(published.cost_usd) != money(trace.cost_usd):
        said = f"This trace was published at {money(published.cost_usd)}, which the review counts."
        st.warning(
            context.plain(
                f"{said} These pages price the trace again: check the prices in {context.store().settings_path}."
            )
        )
    return trace


def _refresh(trace: Summary) -> None:
    """For an open trace, also when the header would tell of another silence."""
    drawn_at = utc_now()

    def silence() -> str | None:
        return live_or_quiet(None if trace.silence is None else trace.silence + (utc_now() - drawn_at))

    shown = (st.session_state["shown_version"], live_or_quiet(trace.silence))
    refresh_on_change(lambda db: (version(db, trace.trace_id), silence()), shown, ages=trace.silence is not None)


def way_back() -> None:
    if last := st.session_state.get("last_view"):
        panel("way_back.html", "way_back", name=last[0], link=last[1])


def _switcher(trace: Summary, current: str) -> None:
    key = context.key_for("switch", trace.trace_id)  # so that it is shut once another trace is open
    with st.popover("Switch", icon=":material/swap_horiz:", type="tertiary", key=key, on_change="rerun") as menu:
        if not menu.open:
            return
        search = st.text_input("Find a trace", placeholder="Title, id, agent or tag", width=560)
        with context.store().read() as db:
            listed, total = trace_list(db, limit=_MOST_OFFERED + 1, search=search), trace_count(db, search=search)
        others = [each for each in listed if each.trace_id != trace.trace_id]
        offered, zone = others[:_MOST_OFFERED], context.zone()
        links = [(menu_label(each, zone), Link(current, {"trace": each.trace_id})) for each in offered]
        panel("menu.html", "switcher", links=links, more=total - len(listed) + len(others) - len(links))


def _reports(trace: Summary) -> None:
    trace_id, zone = trace.trace_id, context.zone()
    with st.popover("Report", icon=":material/download:", type="tertiary", key="reports", on_change="rerun") as menu:
        if not menu.open:
            return
        st.caption("One file that opens without Burnline or a network.")
        # The server would hear of a widget too late for a quick click. So each file has a button of its own, and
        # page.css shows the one that matches the box.
        with st.container(key="report_choice"):
            panel("content_box.html", "content_box")
            with st.container(key="report_without_content"):
                name = file_name(trace_id, "no-content", ending=".html")
                report_button("Download the report", name, lambda db: html_report(db, trace_id, zone, None), trace_id)
            with st.container(key="report_with_content"):
                name = file_name(trace_id, "with-content", ending=".html")
                report_button(
                    "Download the report with content",
                    name,
                    lambda db: html_report(db, trace_id, zone, FORMATS),
                    trace_id,
                )
        name = file_name(trace_id, "summary", "no-content", ending=".md")
        report_button("Summary for a ticket", name, lambda db: markdown_report(db, trace_id, zone), trace_id)
