"""One event in full: its words, its raw JSON and its notes."""

import streamlit as st

from burnline.present.transcript import indented, transcript
from burnline.queries.events import Found, entries, find_event
from burnline.queries.summary import Summary
from dashboard.components import context
from dashboard.components.notes import notes_on
from dashboard.components.panel import panel
from ingest.formats import FORMATS

_SHOWN_CHARACTERS = 20_000
# More than this would stall the browser, so the rest is a download.
_MOST_CHARACTERS = 1_000_000


def event_in_url(trace: Summary) -> Found | None:
    """Charts link by `seq`, which is then replaced by the id, since only that is the same in every store."""
    event_id, seq = st.query_params.get("event"), st.query_params.pop("seq", "")
    if not (event_id or seq):
        return None
    with context.reading() as db:
        event = find_event(db, trace, event_id, int(seq) if seq.isdecimal() and len(seq) < 18 else None)
    if event is None:
        st.warning(context.plain(f"This trace has no event {event_id or seq}."))
    elif seq:
        st.query_params["event"] = event.event_id
    return event


def show_event(trace: Summary, event: Found) -> None:
    key = context.key_for("whole", event.event_id)
    most = _MOST_CHARACTERS if st.session_state.get(key) else _SHOWN_CHARACTERS
    with context.reading() as db:
        (entry,) = transcript(entries(db, [event.seq]), FORMATS, most)
    raw = (entry if entry["seq"] == event.seq else entry["result"])["raw"]
    with st.container(border=True):
        words, source = st.columns(2)
        with words:
            panel("transcript.html", "event_words", entries=[entry], selected=event.shown_at)
        with source:
            text = indented(raw)
            panel("raw.html", "event_raw", text=text[:most] + ("…" if len(text) > most else ""))
            with st.container(horizontal=True, vertical_alignment="center"):
                if len(text) > _SHOWN_CHARACTERS:
                    st.toggle(f"Load more of its {len(text):,} characters", key=key)
                st.download_button("Download JSON", lambda: raw, "event.json", on_click="ignore", type="tertiary")
        notes_on(trace.trace_id, event.event_id)
