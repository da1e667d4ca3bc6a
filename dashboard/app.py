"""Navigation. `streamlit run dashboard/app.py` starts here."""

import streamlit as st

from dashboard.ui import context
from dashboard.ui.panel import add_styles
from ingest.errors import BurnlineError

st.set_page_config(page_title="Burnline", page_icon="🔥", layout="wide")

PAGES = {
    name: st.Page(f"app_pages/{name}.py", title=name.capitalize(), url_path=name, default=name == "traces")
    for name in ("traces", "threads", "nodes", "gates", "budget")
}
page = st.navigation(list(PAGES.values()), position="top")

if link := st.session_state.pop("requested_link", None):
    if PAGES[link.page].title != page.title:
        st.switch_page(PAGES[link.page], query_params=link.params)
    st.query_params.from_dict(link.params)

add_styles()
try:
    with st.spinner("Bringing the store up to date"):
        context.choose_store()
    page.run()
except BurnlineError as error:
    st.error(context.plain(str(error)))
    st.button("Try again")
