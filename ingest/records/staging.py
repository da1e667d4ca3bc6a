"""The tables in memory that one batch is parsed into, and the connection that fills them."""

import re
from itertools import chain
from pathlib import Path

import numpy as np

from burnline.model import failures
from burnline.sql import Connection, insert_rows, sql_beside
from burnline.store import schema
from ingest import formats
from ingest.formats import usage
from ingest.records.scripts import run
from ingest.scratch import Columns, Scratch
from ingest.sources.limits import MIB
from ingest.sources.piece import Piece

_SMALL_BYTES = 8 * MIB


def macros_sql(settings_path: Path) -> str:
    own = [each.macros(settings_path) for each in formats.FORMATS.values() if each.macros]
    return "\n".join([usage.filled(sql_beside(formats.__file__, "macros.sql")), failures.macro_sql(), *own])


class Staging(Scratch):
    def __init__(self, instance: Connection, macros: str) -> None:
        super().__init__(instance, macros)
        self.macros = macros
        stored = re.findall(r"TABLE _events (\(.*?\n\));", sql_beside(schema.__file__, "derived.sql"), re.DOTALL)
        run(self.db, "tables.staging", event_columns=stored[0])

    def match(self, pieces: list[Piece], match_sql: str) -> None:
        """Add the pieces' lines to `records`."""
        if not (pieces := [piece for piece in pieces if piece.text]):
            return
        size = sum(len(piece.text) for piece in pieces)
        self.is_small &= size < _SMALL_BYTES
        self.is_heavy |= size > MIB // 2
        if "pieces" in self.filled:
            self.db.execute("TRUNCATE pieces; TRUNCATE lines")
        described = ({"piece": n, "source": p.source, "is_checked": p.is_checked} for n, p in enumerate(pieces, 1))
        insert_rows(self, "pieces", described)
        with self.filled_from("lines", _lines(pieces)):
            self.execute(match_sql)

    def renumber(self) -> None:
        """Put the records that were added later among the others."""
        numbered = "SELECT rowid AS id, row_number() OVER (ORDER BY source, line, position) AS number FROM records"
        self.db.execute(f"UPDATE records SET position = number FROM ({numbered}) WHERE rowid = id")


def _lines(pieces: list[Piece]) -> Columns:
    texts = [piece.text.split("\n") for piece in pieces]
    numbers = [
        piece.line_numbers or np.arange(len(lines)) + piece.first_line
        for piece, lines in zip(pieces, texts, strict=True)
    ]
    return {
        "piece": np.repeat(np.arange(len(pieces)) + 1, list(map(len, texts))),
        "line": np.concatenate(numbers),
        "text": np.array(list(chain.from_iterable(texts)), dtype=object),
    }
