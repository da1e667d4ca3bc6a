"""Reading and writing notes."""

from math import inf
from time import monotonic

import streamlit as st

from burnline.queries.trace import overview
from dashboard.components import context
from dashboard.components.panel import Action, panel
from ingest.edits.notes import add_note, delete_note, restore_notes

_DOUBLE_CLICK_SECONDS = 3  # as the server sees them, with the first click's run between


def notes_on(trace_id: str, event_id: str | None = None) -> None:
    """With no event, shows every note of the trace."""
    key = context.key_for("note", trace_id, event_id or "")
    author = viewer.name if (viewer := context.viewer()) else None
    only_of = None if context.may_edit() else "" if context.store().is_published else author

    def save() -> None:
        text, (last, saved_at) = st.session_state[key].strip(), st.session_state.get(f"{key}_saved", ("", -inf))
        if text in ("", last) and monotonic() - saved_at < _DOUBLE_CLICK_SECONDS:
            return
        if text:
            add_note(context.store().to_edit(), trace_id, event_id, text, author)
            st.session_state[f"{key}_saved"] = (text, monotonic())
            st.session_state.pop(f"{key}_deleted", None)
        else:
            st.session_state[f"{key}_is_empty"] = True

    def delete(action: Action) -> None:
        if deleted := delete_note(context.store().to_edit(), action["delete"], only_of):
            st.session_state[f"{key}_deleted"] = deleted

    def undo() -> None:
        restore_notes(context.store().to_edit(), st.session_state.pop(f"{key}_deleted", []))

    with context.store().read(trace_id) as db:
        notes = [note for note in overview.notes(db, trace_id) if event_id in (None, note.event_id)]
    if notes:
        panel("trace/notes.html", "notes", delete, notes=notes, trace_id=trace_id, only_of=only_of)
    if f"{key}_deleted" in st.session_state:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption("The note was deleted.", width="content")
            st.button("Undo", type="tertiary", key=f"{key}_undo", on_click=undo)
    if context.store().is_published:
        st.caption("This is read from ClickHouse. Write notes and tags on the server that published the trace.")
        return
    with st.form(f"{key}_form", clear_on_submit=True, border=False), st.container(horizontal=True):
        about = f"Write a note on this {'event' if event_id else 'trace'}"
        st.text_input(about, placeholder=about, label_visibility="collapsed", max_chars=10_000, key=key)
        st.form_submit_button("Save note", on_click=save)
    if st.session_state.pop(f"{key}_is_empty", False):
        st.warning("The note is empty, so nothing was saved.")
