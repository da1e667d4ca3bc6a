"""Commands that read the store and print."""

import json
import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import duckdb
import typer

from burnline.errors import BurnlineError
from burnline.model.zones import zone_named
from burnline.present.phrases import plural
from burnline.present.tables import csv_text
from burnline.present.trace_list import terminal_table
from burnline.queries.lookup import find_trace
from burnline.queries.trace_list import trace_list
from burnline.sql import Connection
from burnline.store.database import Store
from burnline_cli.options import Db, TraceName, Zone
from burnline_cli.shorten import worst_and_dearest
from burnline_cli.terminal import print_grid, print_table, progress_bar, say, warn
from ingest.catch_up import bring_up_to_date

_MOST_ROWS = 60


class Output(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"


@contextmanager
def reading(db: Store | Path | None) -> Iterator[Connection]:
    store = db if isinstance(db, Store) else Store.at(db)
    if not store.path.exists():
        warn(f"There was no store at {store.path}, so an empty one is made there.")
    with progress_bar() as progress:
        bring_up_to_date(store, progress)
    with store.read() as connection:
        yield connection


def list_traces(tz: Zone = "UTC", db: Db = None) -> None:
    """List the traces in the store, newest first."""
    with reading(db) as connection:
        listed = trace_list(connection)
    print_table(terminal_table(listed, Store.at(db).path), zone_named(tz))


def show(
    trace: TraceName,
    is_all: Annotated[bool, typer.Option("--all", help=f"Every row. Else a table has {_MOST_ROWS} at most.")] = False,
    tz: Zone = "UTC",
    db: Db = None,
) -> None:
    """Print one trace's tree, node table, gates and spend."""
    from burnline.export.outline import outline

    zone = zone_named(tz)
    with reading(db) as connection:
        heading, findings, tables = outline(connection, find_trace(connection, trace), zone)
    for line in heading:
        say(line)
    most = sys.maxsize if is_all else _MOST_ROWS
    if findings:
        say()
        say("Findings")
    for finding in findings[:most]:
        say(finding)
    if len(findings) > most:
        say(f"Left out: {plural(len(findings) - most, 'lesser finding')}. --all prints them.")
    for title, table in tables.items():
        rows = worst_and_dearest(table.rows, most, "own_usd" if title == "Nodes" else "cost_usd")
        print_table(replace(table, rows=rows), zone, title)
        if left_out := len(table.rows) - len(rows):
            say(
                f"Left out: {left_out:,} of {len(table.rows):,} rows, keeping the worst and the dearest. "
                "Totals cover them all, and --all prints them."
            )


def sql(
    query: Annotated[str, typer.Argument(help="One SELECT over the public views.")],
    output: Annotated[Output, typer.Option("--format")] = Output.table,
    db: Db = None,
) -> None:
    """Run read-only SQL on the store."""
    with reading(db) as connection:
        header, rows = _run(connection, query)
    if output is Output.json:
        print(json.dumps([dict(zip(header, map(_json_value, row), strict=True)) for row in rows]))
    elif output is Output.csv and sys.stdout.isatty():
        for line in csv_text(header, rows).removesuffix("\n").split("\n"):
            say(line)
    elif output is Output.csv:
        sys.stdout.write(csv_text(header, rows))
    else:
        is_numeric = [any(isinstance(row[n], int | float | Decimal) for row in rows) for n in range(len(header))]
        print_grid(header, [[_cell(value) for value in row] for row in rows], is_numeric)


def _run(db: Connection, query: str) -> tuple[list[str], list[tuple[object, ...]]]:
    reads = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN)
    try:
        statements = db.extract_statements(query)
        if len(statements) != 1 or statements[0].type not in reads:
            raise BurnlineError("`sql` is read-only: it runs one SELECT, DESCRIBE or SHOW.")
        db.execute("SET enable_external_access = false")
        result = db.execute(query)
        return [column[0] for column in result.description], result.fetchall()
    except duckdb.Error as error:
        raise BurnlineError(str(error).split("\n\nLINE")[0]) from error


def _json_value(value: object) -> object:
    if isinstance(value, Decimal | float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, datetime):
        return (value if value.tzinfo else value.replace(tzinfo=UTC)).isoformat()
    if isinstance(value, list | tuple):
        return [_json_value(each) for each in value]
    if isinstance(value, dict):
        return {str(key): _json_value(each) for key, each in value.items()}
    return value if value is None or isinstance(value, int | str) else str(value)


def _cell(value: object) -> str:
    if isinstance(value, Decimal):
        return f"{value.normalize():f}"
    return "NULL" if value is None else str(value)
