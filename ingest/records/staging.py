"""The tables in memory that one batch is parsed into, and the connection that fills them."""

import json
import re
from collections.abc import Callable
from pathlib import Path

from burnline.model import failures
from burnline.sql import Connection, sql_beside
from burnline.store import schema
from ingest import formats
from ingest.formats import usage
from ingest.records.scripts import run
from ingest.scratch import Scratch
from ingest.sources.limits import MIB
from ingest.sources.piece import Piece

_SMALL_BYTES = 8 * MIB
_READ = "(SELECT position AS seq, format, trace_id, feed, record_id, raw FROM records)"
_GIVEN = """(SELECT unnest(entry) FROM (SELECT unnest(
    $1::STRUCT(seq BIGINT, format VARCHAR, trace_id VARCHAR, feed VARCHAR, record_id VARCHAR, raw VARCHAR)[]
) AS entry))"""


def macros_sql(settings_path: Path) -> str:
    own = [each.macros(settings_path) for each in formats.FORMATS.values() if each.macros]
    return "\n".join([usage.filled(sql_beside(formats.__file__, "macros.sql")), failures.macro_sql(), *own])


class Staging(Scratch):
    def __init__(self, instance: Connection, macros: str) -> None:
        super().__init__(instance, macros)
        self.macros, self.is_heavy = macros, False
        stored = re.findall(r"TABLE _events (\(.*?\n\));", sql_beside(schema.__file__, "derived.sql"), re.DOTALL)
        run(self.db, "tables.staging", event_columns=stored[0])

    def match(self, pieces: list[Piece], match_sql: str) -> None:
        """Add the pieces' lines to `records`."""
        if not (pieces := [piece for piece in pieces if piece.text]):
            return
        described = [
            {"source": p.source, "is_checked": p.is_checked, "numbers": p.line_numbers, "first": p.first_line}
            | {"lines": p.text.count("\n") + 1}
            for p in pieces
        ]
        text = "\n".join(piece.text for piece in pieces)
        self.filled.add("records")
        self.is_small &= len(text) < _SMALL_BYTES
        self.is_heavy = len(text) > MIB // 2
        # The lines may hold any character, so they are never written into a statement.
        self.db.execute("SET VARIABLE pieces = ?", [json.dumps(described)])
        self.db.execute("SET VARIABLE text = ?", [text])
        plan = self.plan(match_sql, reads_tables=False)
        self.db.execute(f"EXECUTE {plan}(getvariable('pieces'), getvariable('text')); RESET VARIABLE text")

    def add_events(self, events_of: Callable[[str], str]) -> None:
        """`events_of` makes a query from one for records. That takes longer to optimize than to run on a small batch,
        so there the records are its parameter, which lets DuckDB keep the optimized plan."""
        self.filled.add("events")
        if not self.is_small:
            self.db.execute(f"INSERT INTO events BY NAME {events_of(_READ)}")
            return
        plan = self.plan(f"INSERT INTO events BY NAME {events_of(_GIVEN)}", reads_tables=False)
        self.db.execute(f"SET VARIABLE records = (SELECT list(own ORDER BY seq) FROM {_READ} AS own)")
        self.db.execute(f"EXECUTE {plan}(getvariable('records')); RESET VARIABLE records")

    def renumber(self) -> None:
        """Put the records that were added later among the others."""
        numbered = "SELECT rowid AS id, row_number() OVER (ORDER BY source, line, position) AS number FROM records"
        self.db.execute(f"UPDATE records SET position = number FROM ({numbered}) WHERE rowid = id")
