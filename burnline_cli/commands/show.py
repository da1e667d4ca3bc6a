"""`burnline show`."""

import sys
from dataclasses import replace
from typing import Annotated

import typer

from burnline.clickhouse.connect import store_named
from burnline.export.outline import outline
from burnline.export.unpriced import price_advice
from burnline.model.zones import zone_named
from burnline.present.local_times import zone_sentences
from burnline.present.phrases import plural
from burnline.queries.names import with_content
from burnline.queries.trace.local_times import settled_zones
from burnline_cli.options import Db, Form, Format, TraceName, Zone
from burnline_cli.reading import reading_trace
from burnline_cli.shorten import worst_and_costliest
from burnline_cli.terminal import advise, print_table, say

_MOST_ROWS = 60


def run(
    trace: TraceName,
    is_all: Annotated[bool, typer.Option("--all", help=f"Print every row, and not {_MOST_ROWS} a table.")] = False,
    form: Format = Form.table,
    tz: Zone = "UTC",
    db: Db = None,
) -> None:
    zone = zone_named(tz)
    with reading_trace(db, trace) as (connection, trace_id):
        if form == Form.json:
            from burnline.export.post_mortem import json_report

            print(json_report(connection, trace_id, zone), end="")
            return
        heading, findings, tables = outline(with_content(connection), trace_id, zone)
        heading += zone_sentences(settled_zones(connection, trace_id))
        unpriced = price_advice(connection, store_named(db).settings_path, [trace_id])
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
        rows = worst_and_costliest(table.rows, most, "own_usd" if title == "Nodes" else "cost_usd")
        print_table(replace(table, rows=rows), zone, title)
        if left_out := len(table.rows) - len(rows):
            say(
                f"Left out: {left_out:,} of {len(table.rows):,} rows, keeping the worst and the most expensive. "
                "Totals cover them all, and --all prints them."
            )
    advise(unpriced)
