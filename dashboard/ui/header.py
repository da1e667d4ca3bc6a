"""The header that every page about one trace begins with."""

from dashboard.analysis import traces
from dashboard.ui import context
from dashboard.ui.panel import panel
from ingest.sql import Row


def trace_header() -> Row:
    with context.reading() as db:
        trace = traces.trace_summary(db, context.chosen_trace(db))
    panel("header.html", "header", trace=trace, headline=traces.headline(trace), trust=traces.trust(trace))
    return trace
