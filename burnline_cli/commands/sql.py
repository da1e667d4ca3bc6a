"""`burnline sql`."""

import json
import sys
from decimal import Decimal
from enum import StrEnum
from typing import Annotated

import duckdb
import typer

from burnline.clickhouse.connect import store_named
from burnline.errors import BurnlineError
from burnline.present.data import json_value
from burnline.present.tables import csv_text
from burnline.sql import Connection
from burnline.store.comments import public_views
from burnline.store.database import Store
from burnline_cli.options import Db
from burnline_cli.reading import reading
from burnline_cli.terminal import print_grid, say


class Output(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"


def run(
    query: Annotated[str, typer.Argument(help=f"One SELECT over the views: {', '.join(public_views())}.")],
    output: Annotated[Output, typer.Option("--format")] = Output.table,
    db: Db = None,
) -> None:
    store = store_named(db)
    with reading(store, is_isolated=True) as connection:
        header, rows = (_run_here if isinstance(store, Store) else _answer)(connection, query)
    if output is Output.json:
        print(json.dumps([dict(zip(header, map(json_value, row), strict=True)) for row in rows]))
    elif output is Output.csv and sys.stdout.isatty():
        for line in csv_text(header, rows).removesuffix("\n").split("\n"):
            say(line)
    elif output is Output.csv:
        sys.stdout.buffer.write(csv_text(header, rows).encode())  # a file is UTF-8 in any locale
    else:
        is_numeric = [any(isinstance(row[n], int | float | Decimal) for row in rows) for n in range(len(header))]
        print_grid(header, [[_cell(value) for value in row] for row in rows], is_numeric)


def _answer(db: Connection, query: str) -> tuple[list[str], list[tuple[object, ...]]]:
    result = db.execute(query)
    return [column[0] for column in result.description], result.fetchall()


def _run_here(db: Connection, query: str) -> tuple[list[str], list[tuple[object, ...]]]:
    reads = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN)
    try:
        statements = db.extract_statements(query)
        if len(statements) != 1 or statements[0].type not in reads:
            raise BurnlineError("`sql` is read-only: it runs one SELECT, DESCRIBE or SHOW.")
        db.execute("SET enable_external_access = false")
        return _answer(db, query)
    except duckdb.Error as error:
        raise BurnlineError(str(error).split("\n\nLINE")[0]) from error


def _cell(value: object) -> str:
    if isinstance(value, Decimal):
        return f"{value.normalize():f}"
    return "NULL" if value is None else str(value)
