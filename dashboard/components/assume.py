"""Offering to name the model of a recording that names none."""

from decimal import Decimal

import streamlit as st

from burnline.pricing.book import PriceBook
from burnline.sql import Row, fetch_rows
from dashboard.components import context
from ingest.edits.assumptions import DEFAULT_INPUT_SHARE, Assumption, assume


def offer_to_assume(trace: Row) -> None:
    with context.reading() as db:
        (needs,) = fetch_rows(
            db,
            """
            SELECT bool_or(basis = 'assumed') AS is_assumed,
                bool_or(basis = 'unpriced' AND (model IS NULL OR input_tokens IS NULL)) AS is_needed,
                bool_or(input_tokens IS NULL) AS has_bare_totals
            FROM _rows_of(_usage, ?) WHERE category <> 'advisor' AND total_tokens > 0
            """,
            [trace["trace_id"]],
        )
    if needs["is_assumed"] and st.button("Stop assuming a model", icon=":material/undo:"):
        assume(context.store(), trace["trace_id"], None)
        st.rerun()
    if not needs["is_needed"]:
        return
    with st.form("assume"):
        st.markdown("**Some of these tokens have no price.** Name the model, and the cost is marked as assumed.")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            models = PriceBook(context.store().settings_path).models()
            model = st.selectbox("Model", models, index=None, placeholder="Choose a model", width=280)
            share = int(DEFAULT_INPUT_SHARE * 100)
            if needs["has_bare_totals"]:
                share = st.number_input("Share of tokens that are input, in %", 0, 100, share, step=5, width=260)
            if st.form_submit_button("Price it", type="primary") and model:
                assume(context.store(), trace["trace_id"], Assumption(model, Decimal(share) / 100))
                st.rerun()
