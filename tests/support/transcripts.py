"""A stored trace's transcript, as the page gets it."""

from burnline.export.search import hits
from burnline.present.trace.transcript import transcript
from burnline.queries.trace.search import Search
from burnline.queries.trace.summary import trace_summary
from burnline.queries.trace.turns import Filter, page_of_turns, turns
from ingest.formats import FORMATS


def read(store, trace_id="sesn_01", at=None, search="", **wanted):
    with store.store.read() as db:
        trace = trace_summary(db, trace_id)
        found = hits(db, Search(search), trace, FORMATS) if search else None
        page = page_of_turns(db, trace, Filter(hits=found, **wanted), at=at)
        return transcript(turns(db, page.turns), FORMATS, around=search, at=at)
