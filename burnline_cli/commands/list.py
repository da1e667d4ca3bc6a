"""`burnline list`."""

from burnline.model.zones import zone_named
from burnline.present.trace_list import terminal_table
from burnline.queries.labels import with_content
from burnline.queries.trace_list import trace_list
from burnline.store.database import Store
from burnline_cli.options import Db, Zone
from burnline_cli.reading import reading
from burnline_cli.terminal import print_table


def run(tz: Zone = "UTC", db: Db = None) -> None:
    with reading(db) as connection:
        listed = trace_list(with_content(connection))
    print_table(terminal_table(listed, Store.at(db).path), zone_named(tz))
