"""A cost profile on a page."""

from collections.abc import Callable

import streamlit as st
from plotly.graph_objects import Figure

from burnline.present.flame import METHOD
from dashboard.components.charts import show_chart
from dashboard.components.panel import panel


def show_profile(sentence: str, draw: Callable[[bool], Figure], tree_name: str) -> None:
    """`draw` is told whether to go by the tree."""
    with st.container(horizontal=True, vertical_alignment="center"):
        panel("sentence.html", "profile_sentence", text=sentence)
        names = {"part": "By part", "tree": tree_name}
        by = st.segmented_control(
            "Split",
            list(names),
            default="part",
            required=True,
            format_func=names.__getitem__,
            key="split",
            bind="query-params",
            label_visibility="collapsed",
        )
    show_chart(draw(by == "tree"), "profile")
    st.caption(METHOD)
