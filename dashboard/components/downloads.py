"""Buttons whose file is made only when it is asked for."""

from collections.abc import Callable

import streamlit as st

from burnline.sql import Connection
from dashboard.components import context


def report_button(label: str, file_name: str, make: Callable[[Connection], str | bytes]) -> None:
    store = context.current()  # the file is made on another thread, which has no session

    def content() -> str | bytes:
        with store.read() as db:
            return make(db)

    st.download_button(label, content, f"burnline-{file_name}", on_click="ignore", icon=":material/download:")
