"""The tables in memory that one batch is parsed into, and the connection that fills them."""

import json
import re
from itertools import count

from burnline.sql import Connection, run_script, sql_beside
from burnline.store import schema
from ingest import formats
from ingest.records.scripts import run
from ingest.sources.limits import BATCH_BYTES, MIB
from ingest.sources.piece import Piece

_NUMBERS = count()
_SMALL_BYTES = MIB
_FROM_RECORD = "trace_id, format, event_id, source, feed"

# One text for all pieces, since DuckDB splits a constant several times as fast as a column.
_ADD_LINES = """
    INSERT INTO lines
    FROM (
        SELECT source, parse_path(source)[-5:], is_checked, unnest(coalesce(numbers, range(first, first + lines)))
        FROM (SELECT unnest(entry) FROM (SELECT unnest(from_json($pieces, '[{
            "source": "VARCHAR", "is_checked": "BOOLEAN", "numbers": ["BIGINT"], "first": "BIGINT", "lines": "BIGINT"
        }]')) AS entry))
    )
    POSITIONAL JOIN (SELECT unnest(string_split($text, chr(10))))
"""


def define_macros(db: Connection) -> None:
    run_script(db, sql_beside(formats.__file__, "macros.sql"))
    for macros in filter(None, (each.macros_sql for each in formats.FORMATS.values())):
        run_script(db, macros)


class Staging:
    """Planning the formats' SQL takes ten times as long as running it on a few lines, so small batches share plans.

    DuckDB keeps a plan only if it was made without the optimizer, and only while no table is made anew.
    """

    def __init__(self, engine: Connection) -> None:
        self.name = f"staging_{next(_NUMBERS)}"
        self.db = engine.cursor()
        self.db.execute(f"ATTACH ':memory:' AS {self.name}; USE {self.name}")
        define_macros(self.db)
        self._is_small = True
        self._make_tables()

    def start(self, size: int) -> None:
        """Before a batch of this many characters."""
        self._is_small = size < _SMALL_BYTES
        self._used += max(size, 4096)
        self.db.execute("PRAGMA disable_optimizer" if self._is_small else "PRAGMA enable_optimizer")

    def clear(self) -> None:
        if self._used > BATCH_BYTES or not self._is_small:
            self._make_tables()  # deleted rows keep their memory
        else:
            run_script(self.db, "DELETE FROM records; DELETE FROM events")

    def match(self, pieces: list[Piece], match_sql: str) -> None:
        """Add the pieces' lines to `records`."""
        if not (pieces := [piece for piece in pieces if piece.text]):
            return
        described = [
            {"source": p.source, "is_checked": p.is_checked, "numbers": p.line_numbers, "first": p.first_line}
            | {"lines": p.text.count("\n") + 1}
            for p in pieces
        ]
        self.db.execute(_ADD_LINES, {"pieces": json.dumps(described), "text": "\n".join(p.text for p in pieces)})
        self.execute(match_sql)
        self.db.execute("DELETE FROM lines")

    def renumber(self) -> None:
        """Put the records that were added later among the others."""
        numbered = "SELECT rowid AS id, row_number() OVER (ORDER BY source, line, position) AS number FROM records"
        self.db.execute(f"UPDATE records SET position = number FROM ({numbered}) WHERE rowid = id")

    def execute(self, statement: str) -> Connection:
        if not self._is_small:
            return self.db.execute(statement)
        if statement not in self._plans:
            self.db.execute(f"PREPARE plan_{len(self._plans)} AS {statement}")
            self._plans[statement] = len(self._plans)
        return self.db.execute(f"EXECUTE plan_{self._plans[statement]}")

    def _make_tables(self) -> None:
        run(self.db, "tables.staging")
        stored = re.findall(r"CREATE [A-Z ]+ _events \(.*?\n\);", sql_beside(schema.__file__, "derived.sql"), re.DOTALL)
        run_script(self.db, stored[0])
        run_script(self.db, f"CREATE OR REPLACE TABLE events AS SELECT * EXCLUDE ({_FROM_RECORD}) FROM _events")
        self._plans: dict[str, int] = {}
        self._used = 0
