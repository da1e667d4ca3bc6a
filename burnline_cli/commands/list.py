"""`burnline list`."""

from contextlib import nullcontext
from typing import Annotated

import typer

from burnline.clickhouse.connect import store_named
from burnline.model.zones import zone_named
from burnline.present.across.trace_list import terminal_table
from burnline.present.data import json_text, trace_data
from burnline.present.phrases import plural
from burnline.queries.across.trace_list import trace_count, trace_list
from burnline.queries.names import with_content
from burnline.store.classes import without_content
from burnline.store.database import Store
from burnline_cli.options import Db, Form, Format, Zone
from burnline_cli.reading import reading
from burnline_cli.terminal import print_table, warn

_MOST_PUBLISHED = 1000


def run(
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Only the newest. On ClickHouse, 1,000.")
    ] = None,
    form: Format = Form.table,
    tz: Zone = "UTC",
    db: Db = None,
) -> None:
    store = store_named(db)
    limit = limit or (None if isinstance(store, Store) else _MOST_PUBLISHED)
    with reading(store) as connection, without_content(connection) if form == Form.json else nullcontext():
        listed = trace_list(with_content(connection, form == Form.table), limit=limit)
        more = trace_count(connection) - len(listed) if len(listed) == limit else 0
    if form == Form.json:
        print(json_text([trace_data(each, each.title) | {"tags": each.metadata} for each in listed]), end="")
    else:
        print_table(terminal_table(listed, store.name), zone_named(tz))
    if more:
        warn(f"Left out: {plural(more, 'older trace')}. --limit N lists more.")
