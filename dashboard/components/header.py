"""The header that every page about one trace begins with."""

from burnline.present import traces
from burnline.queries.trace_list import version
from burnline.sql import Row
from dashboard.components import context
from dashboard.components.panel import panel
from dashboard.components.refresh import refresh_on_change


def trace_header() -> Row:
    with context.reading() as db:
        trace = traces.trace_summary(db, context.chosen_trace(db))
    refresh_on_change(lambda db: version(db, trace["trace_id"]), trace["derived_at"], trace["status"] == "open")
    panel("header.html", "header", trace=trace, headline=traces.headline(trace), trust=traces.trust(trace))
    return trace
