"""Renaming and tagging a trace."""

import streamlit as st

from burnline.errors import BurnlineError
from burnline.model.trace import TITLE_TAG
from burnline.queries.labels import Labels, labels
from burnline.queries.summary import Summary
from burnline.queries.trace_list import tag_choices
from dashboard.components import context
from ingest.edits.tags import parse_pairs, tag


def edit_labels(trace: Summary) -> None:
    key = context.key_for("labels", trace.trace_id)
    with st.popover("Label", icon=":material/sell:", type="tertiary", key=key, on_change="rerun") as menu:
        if not menu.open:
            return
        with context.reading() as db:
            now, used = labels(db, trace.trace_id), tag_choices(db)
        own = [f"{name}={value}" for name, value in now.tags.items()]
        form = context.key_for("label_form", trace.trace_id, repr(now))
        with st.form(form, border=False, width=420):
            # Left empty, so that a title that quotes a prompt does not become the user's own, which reports show.
            st.text_input("Title", now.title or "", placeholder=None if now.title else trace.name, key=f"{form}_title")
            st.multiselect(
                "Tags",
                list(dict.fromkeys([*own, *used])),
                own,
                placeholder="Such as team=search",
                accept_new_options=True,
                select_all=False,
                key=f"{form}_tags",
            )
            if now.recorded:
                pairs = ", ".join(f"{name}={value}" for name, value in now.recorded.items())
                st.caption(context.plain(f"From the recording: {pairs}"))
            if problem := st.session_state.pop(f"{key}_problem", None):
                st.error(context.plain(problem))
            with st.container(horizontal=True, vertical_alignment="center"):
                st.form_submit_button("Save", type="primary", on_click=_save, args=(trace.trace_id, now, key, form))
                st.caption("An empty title brings back the recording's own.")


def _save(trace_id: str, before: Labels, menu: str, form: str) -> None:
    try:
        tags = dict(parse_pairs(st.session_state[f"{form}_tags"]))
        title = {TITLE_TAG: st.session_state[f"{form}_title"].strip()}
        tag(context.store(), trace_id, dict.fromkeys(before.tags, "") | title | tags)
        st.session_state[menu] = False
    except BurnlineError as error:
        st.session_state[f"{menu}_problem"] = str(error)
