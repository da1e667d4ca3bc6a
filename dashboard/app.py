"""Navigation. `streamlit run dashboard/app.py` starts here."""

import os
from pathlib import Path

import streamlit as st

from burnline.errors import BurnlineError, StoreBusyError
from burnline.present.tables import Link
from burnline.present.trace.header import VIEWS
from dashboard.components import context, navigation
from dashboard.components.downloads import keep_downloads
from dashboard.components.header import way_back
from dashboard.components.panel import add_styles, mount, panel, script_beside
from dashboard.components.refresh import stop_refreshing, try_again_soon
from dashboard.server.viewer import stay_offline

HERE = Path(__file__).parent
PLACES = ("traces", "workflows", "review", "sources")

stay_offline()
stop_refreshing()
st.set_page_config(page_title="Burnline", page_icon=HERE / "mark.svg", layout="wide")
st.logo(HERE / "mark.svg")

# A trace's views are reached through its header, a comparison from Workflows, and the alerts from Traces.
PAGES = {
    name: st.Page(
        f"app_pages/{name}.py",
        title=VIEWS.get(name, name.capitalize()),
        url_path=name,
        default=name == "traces",
        visibility="visible" if name in PLACES else "hidden",
    )
    for name in (*PLACES, "alerts", "comparison", *VIEWS)
}
page = st.navigation(list(PAGES.values()), position="top")
st.session_state["page"] = page.url_path or "traces"

is_new_visit = "store" not in st.session_state
if is_new_visit and page.url_path == "" and (first_page := os.environ.get("BURNLINE_FIRST_PAGE")) in PAGES:
    context.request(Link(first_page))
navigation.follow_link(PAGES)

add_styles()
keep_downloads(id(st.runtime.get_instance()))
with (unseen := st.container(key="unseen")):
    mount("reconnect", script_beside("reconnect.js"), "reconnect", None)
try:
    context.choose_store()
    if st.session_state["page"] not in VIEWS:
        way_back()
    if viewer := context.viewer():
        panel("viewer.html", "viewer", viewer=viewer)
        with unseen:
            mount("signed_in", script_beside("signed_in.js"), "signed_in", None)
    page.run()
except StoreBusyError as error:
    st.warning(context.plain(f"{error} This page tries again by itself, and ingesters wait and lose nothing."))
    try_again_soon()
except BurnlineError as error:
    st.error(context.plain(str(error)))
    with st.container(horizontal=True):
        st.button("Try again")
        if st.query_params.keys() - {"tz"}:
            st.button("Open the page without these choices", on_click=st.query_params.clear)
