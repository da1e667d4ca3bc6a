"""The baseline for pages: Streamlit with one table and one chart of 200 bars, behind a click."""

import pandas as pd
import plotly.graph_objects as go
import streamlit as st


def start() -> None:
    st.write("Start")


def chart() -> None:
    st.dataframe(pd.DataFrame({"call": range(200), "ms": range(200)}))
    st.plotly_chart(go.Figure(go.Bar(x=list(range(200)), y=list(range(200)))))


st.navigation([st.Page(start, title="Start"), st.Page(chart, title="Chart")], position="top").run()
