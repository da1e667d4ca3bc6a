"""Tables as data, so that a page, a report, a terminal and a CSV file show the same cells."""

import csv
import io
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, tzinfo
from decimal import Decimal
from functools import cached_property
from operator import itemgetter
from typing import Any, Literal
from urllib.parse import urlencode

from burnline.present import phrases
from burnline.sql import Row

Kind = Literal[
    "text", "name", "status", "count", "tokens", "usd", "duration", "percent", "time", "bar", "change",
    "pick", "finding", "alert", "links"
]  # fmt: skip

_FORMATS: dict[Kind, Callable[[Any], str]] = {
    "count": phrases.number,
    "tokens": phrases.compact,
    "duration": phrases.duration,
    "percent": phrases.percent,
    "status": lambda status: str(status).replace("_", " "),
}


@dataclass(frozen=True)
class Link:
    page: str
    params: dict[str, Any] = field(default_factory=dict)


def href(link: Link) -> str:
    return f"{link.page}?{urlencode(link.params, doseq=True)}"


def address(link: Link) -> str:
    """For a reader outside the dashboard."""
    return f"{os.environ.get('BURNLINE_URL', 'http://localhost:8501').rstrip('/')}/{href(link)}"


def node_link(trace_id: str, node_id: str) -> Link:
    return Link("threads", {"trace": trace_id, "node": node_id})


def call_link(trace_id: str, node_id: str, number: int) -> Link:
    return Link("threads", {"trace": trace_id, "node": node_id, "call": str(number)})


def event_link(trace_id: str, event_id: str) -> Link:
    return Link("events", {"trace": trace_id, "event": event_id})


def seq_link(trace_id: str, seq: int | None) -> Link | None:
    """The transcript turns it into the event's lasting address."""
    return Link("events", {"trace": trace_id, "seq": str(seq)}) if seq else None


@dataclass(frozen=True)
class Column:
    key: str
    label: str
    kind: Kind = "text"
    at_least: str | None = None  # the key that says when the figure is a lower bound
    unknown: str = phrases.UNKNOWN
    detail: str | None = None  # the key of a second, smaller line

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("count", "tokens", "usd", "duration", "percent", "change")

    def show(self, row: Row, zone: tzinfo = UTC, digits: int = 2) -> str:
        value = row.get(self.key)
        if value is None:
            return self.unknown
        if self.kind == "usd":
            amount = phrases.money(value, bool(self.at_least and row.get(self.at_least)), digits=digits)
            return phrases.assumed(amount, bool(self.at_least and row.get("is_assumed")))
        if self.kind == "change" and isinstance(value, Decimal):
            return phrases.signed_money(value, digits)
        if self.kind == "time":
            return clock(value, zone)
        return phrases.marked(_FORMATS.get(self.kind, str)(value), bool(self.at_least and row.get(self.at_least)))


@dataclass(frozen=True)
class Table:
    """Besides its cells, a row may hold a `link`, a `depth` in a tree and a `note` on its name."""

    columns: Sequence[Column]
    rows: list[Row]
    empty: str = "Nothing to show."
    csv_only: Sequence[str] = ()  # more keys, which come after the columns in a CSV file
    has_cents_only: bool = False  # however small its amounts are

    @cached_property
    def digits(self) -> int:
        keys = [column.key for column in self.columns if column.kind == "usd"]
        return 2 if self.has_cents_only else phrases.digits_for(row.get(key) for row in self.rows for key in keys)

    @property
    def text_columns(self) -> list[Column]:
        """Those that a terminal or a file can show."""
        return [column for column in self.columns if column.kind not in ("bar", "links")]

    def cells(self, row: Row, zone: tzinfo = UTC) -> list[str]:
        return [column.show(row, zone, self.digits) for column in self.text_columns]

    def sorted_by(self, key: str, is_descending: bool) -> "Table":
        """Unknown values go last either way, and a tree is flattened."""
        known = sorted(
            (row for row in self.rows if row.get(key) is not None), key=itemgetter(key), reverse=is_descending
        )
        rows = known + [row for row in self.rows if row.get(key) is None]
        return replace(self, rows=[row | {"depth": 0} if row.get("depth") else row for row in rows])

    def without(self, key: str) -> "Table":
        return replace(self, columns=[column for column in self.columns if column.key != key])

    def as_csv(self) -> str:
        keys = [column.key for column in self.text_columns]
        keys += [column.at_least for column in self.columns if column.at_least and column.kind == "usd"]
        keys = list(dict.fromkeys([*keys, *self.csv_only, *filter(None, (each.at_least for each in self.columns))]))
        return csv_text(keys, ([row.get(key) for key in keys] for row in self.rows))


def cost_column(key: str = "cost_usd", label: str = "Cost") -> Column:
    return Column(key, label, "usd", at_least="is_lower_bound", unknown="unpriced")


def local(moment: datetime, zone: tzinfo) -> datetime:
    return moment.replace(tzinfo=UTC).astimezone(zone)


def clock(moment: datetime, zone: tzinfo) -> str:
    return f"{local(moment, zone):%Y-%m-%d %H:%M:%S %Z}"


def csv_text(header: Sequence[str] | None, rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if header:
        writer.writerow(map(csv_cell, header))
    writer.writerows(map(csv_cell, row) for row in rows)
    return text.getvalue()


def csv_cell(value: object) -> object:
    if isinstance(value, Decimal):
        return f"{value.normalize():f}"
    # A spreadsheet would run text that starts like a formula.
    if isinstance(value, str) and value.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r", "\n")):
        return f"'{value}"
    return value
