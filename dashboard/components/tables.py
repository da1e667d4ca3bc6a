"""Tables on a page: sorted over all their rows, and drawn a page at a time."""

from collections.abc import Callable
from dataclasses import replace
from math import ceil

import streamlit as st

from burnline.present.tables import Table
from burnline.sql import Row
from dashboard.components.panel import Action, panel

PAGE_ROWS = 50


def show_table(
    table: Table,
    key: str,
    is_sortable: bool = False,
    page_rows: int = PAGE_ROWS,
    selected: Row | None = None,
    on_pick: Callable[[str], None] | None = None,
    total: int | None = None,
) -> None:
    """With a `total`, the table is one page of that many rows, and is sorted already."""
    sort = sort_of(key)

    def act(action: Action) -> None:
        if on_pick and "pick" in action:
            on_pick(action["pick"])
            return
        column = next(column for column in table.columns if column.key == action["sort"])
        is_descending = not sort[1] if sort[0] == column.key else column.is_numeric or column.kind == "time"
        st.session_state[f"{key}_sort"] = (column.key, is_descending)
        st.session_state.pop(f"{key}_page", None)

    shown = table
    if total is None:
        rows, total = table.sorted_by(*sort).rows if sort[0] else table.rows, len(table.rows)
        start = page_start(key, page_rows, total)
        shown = replace(table, rows=rows[start : start + page_rows])
    panel("table.html", key, act, table=shown, sort=sort if is_sortable else None, selected=selected)
    pager(key, page_rows, total)


def sort_of(key: str) -> tuple[str, bool]:
    """The column, and whether it descends."""
    sort: tuple[str, bool] = st.session_state.get(f"{key}_sort", ("", False))
    return sort


def page_start(key: str, page_rows: int, total: int | None = None) -> int:
    page = int(st.session_state.get(f"{key}_page", 1))
    if total is not None and (page - 1) * page_rows >= total:
        st.session_state.pop(f"{key}_page", None)
        return 0
    return (page - 1) * page_rows


def turn_to(key: str, page_rows: int, index: int) -> None:
    st.session_state[f"{key}_page"] = index // page_rows + 1


def pager(key: str, page_rows: int, total: int, noun: str = "rows") -> None:
    page = page_start(key, page_rows, total) // page_rows + 1
    widget = f"{key}_pager_{page}"

    def turn() -> None:
        st.session_state[f"{key}_page"] = st.session_state[widget]

    if total > page_rows:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.pagination(ceil(total / page_rows), default=page, key=widget, on_change=turn, width=420)
            st.caption(f"{total:,} {noun}")
