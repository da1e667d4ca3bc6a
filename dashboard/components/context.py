"""What a page is looking at: the store, the trace and the time zone. The URL is the source of the last two."""

import os
import re
from datetime import UTC, tzinfo
from zlib import crc32

import streamlit as st

from burnline.access.tokens import all_tokens
from burnline.clickhouse.connect import clickhouse_at
from burnline.errors import BurnlineError
from burnline.model.zones import zone_named
from burnline.present.tables import Link
from burnline.progress import Progress
from burnline.queries.across.lookup import find_trace
from burnline.queries.across.trace_list import has_traces, newest_trace
from burnline.sql import Connection
from burnline.store.database import Store, is_an_address
from dashboard.components.page_store import PageStore
from dashboard.server.viewer import HEADER, Viewer, viewer_in
from ingest import samples
from ingest.catch_up import bring_up_to_date

# Long enough to outwait an ingester's batch, and short enough to say soon who else holds the store.
_PATIENCE_SECONDS = 8
_SNAPSHOT_SECONDS = 5


def viewer() -> Viewer | None:
    """None where nobody has to sign in."""
    return viewer_in(st.context.headers.get(HEADER))


def may_configure() -> bool:
    """On one's own machine, or as an admin."""
    return (who := viewer()) is None or who.is_admin


def may_edit() -> bool:
    return may_configure() and not store().is_published


def choose_store() -> None:
    """Once in each run: the user's store, or the samples while that is empty."""
    if is_an_address(named := os.environ.get("BURNLINE_DB", "")):
        published = clickhouse_at(named)
        published.snapshot_seconds = _SNAPSHOT_SECONDS
        st.session_state["store"] = PageStore(published)
        return
    own = Store.at(patience_seconds=_PATIENCE_SECONDS)
    is_filled = False
    if own.path.exists():
        bring_up_to_date(own, _show_progress())
        with own.read() as db:
            is_filled = has_traces(db)
            if not viewer() and all_tokens(db):
                raise BurnlineError(
                    "This store has tokens, so it is shown only after a sign-in. Start it with `burnline serve`."
                )
        if is_filled and st.query_params.get("trace") == st.session_state.pop("sample_trace", ""):
            del st.query_params["trace"]
    if not (is_filled or samples.is_made()):
        with st.spinner("Making two months of synthetic sessions to look at. This takes a few seconds."):
            samples.sample_store()
    st.session_state["store"] = PageStore(own, None if is_filled else samples.sample_store())


def _show_progress() -> Progress:
    place = st.empty()

    def show(stage: str, done: int, total: int) -> None:
        if done < total:
            place.progress(done / total, stage)
        else:
            place.empty()

    return show


def store() -> PageStore:
    chosen: PageStore = st.session_state["store"]
    return chosen


def zone() -> tzinfo:
    try:
        return zone_named(st.query_params.get("tz") or st.context.timezone)
    except BurnlineError:
        return UTC


def chosen_trace(db: Connection) -> str:
    """The trace in the URL, else the one last looked at, else the newest."""
    if named := st.query_params.get("trace"):
        trace_id = find_trace(db, named)
    else:
        trace_id = newest_trace(db, st.session_state.get("last_trace", ""))
    if trace_id != st.session_state.get("last_trace"):
        for key in [key for key in st.session_state if str(key).endswith("_page")]:
            del st.session_state[key]  # page 3 of one trace's table means nothing in the next
    st.session_state.update(last_trace=trace_id, last_node=st.query_params.get("node"))
    if store().is_samples:
        st.session_state["sample_trace"] = trace_id  # to be dropped from the URL once the samples are
    if named != trace_id:
        st.query_params["trace"] = trace_id
    return trace_id


def request(link: Link) -> None:
    """Callbacks cannot switch pages, so app.py follows the link when the run begins."""
    st.session_state["requested_link"] = link


def set_widget(key: str, value: object) -> None:
    """Only if it differs. Otherwise a refresh would take back what the viewer is just choosing or typing."""
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value


def key_for(*parts: str) -> str:
    """A widget key for state that belongs to one trace or node, whatever characters their ids hold."""
    return f"{parts[0]}_{crc32(repr(parts).encode()):x}"


def plain(text: str) -> str:
    """For Streamlit elements that read Markdown."""
    # No escape keeps an address from becoming a link, but an invisible joiner inside it does.
    unlinked = re.sub(r"(?i)(?<=:)(?=//)|(?<=www)(?=\.)|(?=@)", "\u2060", " ".join(text.split()))
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", unlinked)
