"""Moving between pages without losing the trace, the selected node or the zone."""

from collections.abc import Mapping
from typing import Any

import streamlit as st
from streamlit.navigation.page import Page

from burnline.present.tables import Link


def follow_link(pages: Mapping[str, Page]) -> None:
    # The top bar's links drop every parameter, so the session remembers the zone.
    zone = st.session_state["zone"] = st.query_params.get("tz") or st.session_state.get("zone")
    link: Link | None = st.session_state.pop("requested_link", None)
    if link is None:
        if zone and "tz" not in st.query_params:
            st.query_params["tz"] = zone
        return
    st.session_state["followed_link"] = link
    is_same_trace = link.params.get("trace", "") == st.session_state.get("last_trace")
    kept = {"node": st.session_state.get("last_node") if is_same_trace else None, "tz": zone}
    wanted: dict[str, Any] = kept | link.params
    params = {name: value for name, value in wanted.items() if value not in (None, "")}
    if link.page != st.session_state["page"]:
        st.switch_page(pages[link.page], query_params=params)
    st.query_params.from_dict(params)


def select_node(node_id: str | None) -> None:
    st.session_state["last_node"] = node_id
    if node_id:
        st.query_params["node"] = node_id
    else:
        st.query_params.pop("node", None)
