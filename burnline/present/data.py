"""Figures as JSON. An object with figures has `is_exact`. Where that is false, `at_least` or `is_estimate` says why."""

import json
import math
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from burnline.present.tables import Link, Table, address
from burnline.sql import Row

_TRACE_MARKS = {"cost_usd": "is_lower_bound", "total_tokens": "has_unknown_tokens", "calls": "has_unknown_calls"}
_TRACE_KEYS = (
    "trace_id", "agent", "status", "started_at", "duration_ms", "calls", "total_tokens", "cost_usd", "is_lower_bound",
    "advisor_usd", "budget_usd",
)  # fmt: skip


def exactness(marks: Mapping[str, object], is_estimate: object = False) -> Row:
    """`marks` says of each figure whether it is only a lower bound."""
    short = [key for key, is_short in marks.items() if is_short]
    reasons: Row = ({"at_least": short} if short else {}) | ({"is_estimate": True} if is_estimate else {})
    return {"is_exact": not reasons} | reasons


def picked(record: Any, keys: str | Iterable[str]) -> Row:
    return {key: getattr(record, key) for key in (keys.split() if isinstance(keys, str) else keys)}


def trace_data(trace: Any, title: str | None) -> Row:
    """Of a listed trace or a summary."""
    marks = {key: getattr(trace, mark) for key, mark in _TRACE_MARKS.items()}
    link = Link("overview", {"trace": trace.trace_id})
    return picked(trace, _TRACE_KEYS) | {"title": title} | exactness(marks, trace.is_assumed) | {"link": link}


def table_data(table: Table, *more: str, is_short: bool = False) -> list[Row]:
    """Its cells as numbers, under their keys. `is_short` is for dollars that have no mark of their own."""

    def row_data(row: Row) -> Row:
        keys = [*(key for key in more if key in row), *(column.key for column in table.text_columns)]
        marks = {
            column.key: row.get(column.at_least) if column.at_least else is_short and column.kind == "usd"
            for column in table.columns
        }
        link = {"link": row["link"]} if row.get("link") else {}
        return {key: row.get(key) for key in keys} | exactness(marks, row.get("is_estimate")) | link

    return list(map(row_data, table.rows))


def json_value(value: object) -> Any:
    if isinstance(value, Decimal | float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, datetime):
        return (value if value.tzinfo else value.replace(tzinfo=UTC)).isoformat()
    if isinstance(value, Link):
        return address(value)
    if isinstance(value, list | tuple):
        return [json_value(each) for each in value]
    if isinstance(value, dict):
        return {str(key): json_value(each) for key, each in value.items()}
    return value if value is None or isinstance(value, str | int) else str(value)


def json_text(value: object) -> str:
    return json.dumps(json_value(value), indent=2) + "\n"
