"""Navigation. `streamlit run dashboard/app.py` starts here."""

import os

import streamlit as st

from burnline.errors import BurnlineError, StoreBusyError
from burnline.present.tables import Link
from dashboard.components import context
from dashboard.components.panel import add_styles
from dashboard.components.refresh import try_again_soon

st.set_page_config(page_title="Burnline", page_icon="🔥", layout="wide")

PAGES = {
    name: st.Page(f"app_pages/{name}.py", title=name.capitalize(), url_path=name, default=name == "traces")
    for name in (
        "traces",
        "overview",
        "threads",
        "nodes",
        "gates",
        "budget",
        "time",
        "events",
        "compare",
        "review",
        "sources",
    )
}
page = st.navigation(list(PAGES.values()), position="top")

is_new_visit = "store" not in st.session_state
if is_new_visit and page.url_path == "" and (first_page := os.environ.get("BURNLINE_FIRST_PAGE")) in PAGES:
    context.request(Link(first_page))
if link := st.session_state.pop("requested_link", None):
    params = link.params | ({"tz": zone} if (zone := st.query_params.get("tz")) else {})
    if PAGES[link.page].title != page.title:
        st.switch_page(PAGES[link.page], query_params=params)
    st.query_params.from_dict(params)

add_styles()
try:
    context.choose_store()
    page.run()
except StoreBusyError as error:
    st.warning(context.plain(f"{error} This page tries again by itself, and ingesters wait and lose nothing."))
    try_again_soon()
except BurnlineError as error:
    st.error(context.plain(str(error)))
    st.button("Try again")
