"""Tables on a page: sorted over all their rows, and drawn a page at a time."""

from dataclasses import replace
from math import ceil

import streamlit as st

from burnline.present.tables import Table
from burnline.sql import Row
from dashboard.components.panel import Action, panel

PAGE_ROWS = 50

# A node with more children than this starts folded.
_MOST_UNFOLDED = 30


def show_table(
    table: Table, key: str, is_sortable: bool = False, page_rows: int = PAGE_ROWS, selected: Row | None = None
) -> None:
    sort: tuple[str, bool] = st.session_state.get(f"{key}_sort", ("", False))

    def sort_by(action: Action) -> None:
        column = next(column for column in table.columns if column.key == action["sort"])
        is_descending = not sort[1] if sort[0] == column.key else column.is_numeric or column.kind == "time"
        st.session_state[f"{key}_sort"] = (column.key, is_descending)
        st.session_state.pop(f"{key}_page", None)

    rows = table.sorted_by(*sort).rows if sort[0] else table.rows
    start = page_start(key, page_rows, len(rows))
    shown = replace(table, rows=rows[start : start + page_rows])
    panel("table.html", key, sort_by, table=shown, sort=sort if is_sortable else None, selected=selected)
    pager(key, page_rows, len(rows))


def page_start(key: str, page_rows: int, total: int | None = None) -> int:
    page = int(st.session_state.get(f"{key}_page", 1))
    if total is not None and (page - 1) * page_rows >= total:
        st.session_state.pop(f"{key}_page", None)
        return 0
    return (page - 1) * page_rows


def turn_to(key: str, page_rows: int, index: int) -> None:
    st.session_state[f"{key}_page"] = index // page_rows + 1


def pager(key: str, page_rows: int, total: int) -> None:
    page = page_start(key, page_rows, total) // page_rows + 1
    widget = f"{key}_pager_{page}"

    def turn() -> None:
        st.session_state[f"{key}_page"] = st.session_state[widget]

    if total > page_rows:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.pagination(ceil(total / page_rows), default=page, key=widget, on_change=turn, width=420)
            st.caption(f"{total:,} rows")


def show_tree(tree: Table, key: str, selected: Row) -> None:
    """Folds are remembered for the session. The way to the selected row starts unfolded."""
    folds: dict[str, bool] = st.session_state.setdefault(f"{key}_folds", {})
    children: dict[str, int] = {}
    for row in tree.rows:
        children[row["parent_id"]] = children.get(row["parent_id"], 0) + 1
    is_new_selection = st.session_state.get(f"{key}_selected") != selected["node_id"]
    if is_new_selection:
        parents = {row["node_id"]: row["parent_id"] for row in tree.rows}
        ancestor = selected["parent_id"]
        while ancestor:
            folds[ancestor], ancestor = True, parents[ancestor]

    visible: list[Row] = []
    folded_at: int | None = None
    for row in tree.rows:
        if folded_at is not None and row["depth"] > folded_at:
            continue
        count = children.get(row["node_id"], 0)
        row["is_open"] = folds.get(row["node_id"], count <= _MOST_UNFOLDED or row["depth"] < 2) if count else None
        folded_at = row["depth"] if row["is_open"] is False else None
        visible.append(row)

    if is_new_selection:
        st.session_state[f"{key}_selected"] = selected["node_id"]
        turn_to(key, PAGE_ROWS, visible.index(selected))

    def fold(action: Action) -> None:
        folds[action["fold"]] = not any(row["is_open"] for row in visible if row["node_id"] == action["fold"])

    start = page_start(key, PAGE_ROWS, len(visible))
    shown = replace(tree, rows=visible[start : start + PAGE_ROWS])
    panel("table.html", key, fold, table=shown, sort=None, selected=selected)
    pager(key, PAGE_ROWS, len(visible))
