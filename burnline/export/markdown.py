"""Markdown in which a trace's words stay text."""

import re
from datetime import UTC, tzinfo

from burnline.present.tables import Table


def as_text(text: str) -> str:
    line = " ".join("".join(each if each.isprintable() else " " for each in text).split())
    return re.sub(r"[\\`*\[\]<>|$~#&@!]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|:(?=//)", r"\\\g<0>", line)


def table_lines(table: Table, zone: tzinfo = UTC) -> list[str]:
    rows = [
        [column.label for column in table.text_columns],
        ["--:" if column.is_numeric else "---" for column in table.text_columns],
        *([as_text(cell) for cell in table.cells(row, zone)] for row in table.rows),
    ]
    return [f"| {' | '.join(row)} |" for row in rows] if table.rows else [table.empty]


def section(title: str, table: Table, zone: tzinfo) -> list[str]:
    return ["", f"## {title}", "", *table_lines(table, zone)]
