"""Writing to a terminal. Results go to standard output; progress and warnings to standard error."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, tzinfo
from io import TextIOWrapper
from time import monotonic
from typing import Any

from rich.cells import cell_len

from burnline.present.tables import Table
from burnline.progress import Progress

# Escape sequences and direction overrides in a trace's text must not reach the terminal.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MOST_INDENT = 20


def printable(text: str) -> str:
    return _CONTROL.sub(lambda found: " " if found[0] in "\n\r\t" else ascii(found[0])[1:-1], text)


def escape_what_cannot_be_encoded() -> None:
    """Such as a Korean title, where Windows writes cp1252."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def say(text: str = "") -> None:
    print(printable(text))


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def advise(advice: tuple[str, str] | None) -> None:
    """A sentence, and settings to paste."""
    if advice:
        for line in (advice[0], "", *advice[1].split("\n"), ""):
            warn(line)


def print_grid(header: Sequence[str], rows: Sequence[Sequence[str]], is_numeric: Sequence[bool]) -> None:
    """Plain aligned text that is never wrapped or cut, so that it can be searched and piped."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(cell_len(line[column]) for line in lines) for column in range(len(header))]
    for line in lines:
        cells = zip(line, widths, is_numeric, strict=True)
        padded = (" " * (w - cell_len(c)) + c if right else c + " " * (w - cell_len(c)) for c, w, right in cells)
        print("  ".join(padded).rstrip())


def print_table(table: Table, zone: tzinfo = UTC, title: str | None = None) -> None:
    if title:
        say()
        say(title)
    if not table.rows:
        say(table.empty)
        return
    columns = table.text_columns
    rows = [table.cells(row, zone) for row in table.rows]
    for cells, row in zip(rows, table.rows, strict=True):
        cells[0] = "  " * min(row.get("depth", 0), _MOST_INDENT) + cells[0]
    print_grid([column.label for column in columns], rows, [column.is_numeric for column in columns])


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Shows only on a terminal, and only once the work has taken a moment."""
    began = monotonic()
    with ExitStack() as stack:
        bars: list[Any] = []

        def report(stage: str, done: int, total: int) -> None:
            if not sys.stderr.isatty() or monotonic() - began < 0.5:
                return
            if not bars:
                from rich.console import Console
                from rich.progress import Progress as Bar

                bars.append(stack.enter_context(Bar(console=Console(stderr=True), transient=True)))
                bars[0].add_task(stage)
            bars[0].update(bars[0].task_ids[0], description=stage, completed=done, total=total)

        yield report


@contextmanager
def working(what: str) -> Iterator[None]:
    """For work that cannot say how far it has come."""
    with ExitStack() as stack:
        if sys.stderr.isatty():
            from rich.console import Console

            stack.enter_context(Console(stderr=True).status(what))
        yield
