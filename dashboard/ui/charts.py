"""Putting a Plotly figure on a page."""

import streamlit as st
from plotly.graph_objects import Figure


def show_chart(figure: Figure, key: str) -> None:
    st.plotly_chart(figure, key=key, config={"displaylogo": False, "modeBarButtonsToRemove": ["select2d", "lasso2d"]})
