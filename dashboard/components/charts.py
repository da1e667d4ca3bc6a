"""Putting a Plotly figure on a page.

`st.plotly_chart` builds a new chart whenever its figure changes, which loses the zoom on a live page.
This component updates the chart that is there.
"""

import streamlit as st
from plotly.graph_objects import Figure
from streamlit.components.v1 import declare_component

from burnline.present import markup
from dashboard.components.panel import mount, script_beside


def show_chart(figure: Figure, key: str) -> None:
    # Only to have Streamlit serve the plotly.js that the Python package ships.
    library = declare_component("plotly", path=markup.PLOTLY_JS.parent)
    base = f"/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/")
    data = {
        "figure": figure.to_json(),
        "height": figure.layout.height,
        "plotly": f"{base}/component/{library.name}/{markup.PLOTLY_JS.name}",
    }
    mount("bl-chart", markup.chart_script() + script_beside("chart_component.js"), key, data)
