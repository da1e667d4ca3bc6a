"""The one custom component: a piece of shared markup whose links and buttons reach Python."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

from dashboard import markup
from dashboard.analysis.tables import Link
from dashboard.analysis.traces import Fact
from dashboard.ui import context

Action = dict[str, Any]


@st.cache_resource
def _component(runtime: int) -> Callable[..., Any]:
    """Components are registered with a runtime, and tests start several."""
    return st.components.v2.component(
        "burnline_panel", html='<div class="bl"></div>', js=_script(), isolate_styles=False
    )


@cache
def _script() -> str:
    return Path(__file__).with_name("panel.js").read_text(encoding="utf-8")


def add_styles() -> None:
    wide_page = '[data-testid="stMainBlockContainer"] { padding-inline: 2rem; }'
    st.html(f"<style>{markup.stylesheet()}{wide_page}</style>")


def panel(template: str, key: str, on_action: Callable[[Action], None] | None = None, **values: Any) -> None:
    def clicked() -> None:
        action = st.session_state[key].get("action") or {}
        if "link" in action:
            context.request(Link(**action["link"]))
        elif on_action:
            on_action(action)

    html = markup.render(template, context.zone(), **values)
    _component(id(st.runtime.get_instance()))(key=key, data={"html": html}, on_action_change=clicked)


def facts(shown: list[Fact], key: str) -> None:
    panel("facts.html", key, facts=shown)
