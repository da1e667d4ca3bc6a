"""Offering to name the model of a recording that names none."""

from decimal import Decimal

import streamlit as st

from burnline.pricing.book import PriceBook
from burnline.queries.spend import assumable
from dashboard.components import context
from ingest.edits.assumptions import DEFAULT_INPUT_SHARE, Assumption, assume


def offer_to_assume(trace_id: str) -> None:
    if not context.may_edit():
        return
    with context.reading() as db:
        state = assumable(db, trace_id)
    if state.is_assumed and st.button("Stop assuming a model", icon=":material/undo:"):
        assume(context.store(), trace_id, None)
        st.rerun()
    if not state.needs_model:
        return
    with st.form("assume"):
        st.markdown("**Some of these tokens have no price.** Name the model, and the cost is marked as assumed.")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            models = PriceBook(context.store().settings_path).models()
            model = st.selectbox("Model", models, index=None, placeholder="Choose a model", width=280)
            share = int(DEFAULT_INPUT_SHARE * 100)
            if state.has_bare_totals:
                share = st.number_input("Share of tokens that are input, in %", 0, 100, share, step=5, width=260)
            is_sent = st.form_submit_button("Price it", type="primary")
        if is_sent and model:
            assume(context.store(), trace_id, Assumption(model, Decimal(share) / 100))
            st.rerun()
        elif is_sent:
            st.warning("Choose a model first: its rates are what the tokens will be priced at.")
