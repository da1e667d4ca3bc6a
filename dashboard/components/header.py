"""The header that every page about one trace begins with."""

from burnline.present.header import header
from burnline.queries.summary import Summary, trace_summary
from burnline.queries.trace_list import version
from dashboard.components import context
from dashboard.components.panel import panel
from dashboard.components.refresh import refresh_on_change


def trace_header() -> Summary:
    with context.reading() as db:
        trace = trace_summary(db, context.chosen_trace(db))
    refresh_on_change(lambda db: version(db, trace.trace_id), trace.derived_at, trace.status == "open")
    panel("header.html", "header", **header(trace))
    return trace
