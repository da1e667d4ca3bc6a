"""Committing a staged batch: its records, its problems and its sources' read positions, together."""

from dataclasses import asdict
from datetime import UTC, datetime

from ingest.formats import FORMATS
from ingest.landing.merge import merge_traces, shared_links
from ingest.landing.stage import Staged
from ingest.sources.piece import Piece, Position
from ingest.sql import Connection, Row, fetch_rows, fetch_value, insert_rows, sql_beside


def stored_sources(db: Connection, sources: list[str]) -> dict[str, Row]:
    rows = fetch_rows(db, "FROM _sources WHERE source IN (SELECT unnest(?::VARCHAR[]))", [sources])
    return {row["source"]: row for row in rows}


def position_of(stored: Row) -> Position:
    return Position(stored["read_offset"], stored["lines"], stored["fingerprint"], stored["stamp"])


def land(db: Connection, staged: Staged) -> int:
    """Returns how many records were new."""
    stored = stored_sources(db, [piece.source for piece in staged.pieces])
    pieces = [piece for piece in staged.pieces if _follows_on(piece, stored.get(piece.source))]
    db.execute("DELETE FROM work_pieces; DELETE FROM work_owners; DELETE FROM work_stand_ins")
    insert_rows(
        db,
        "work_pieces",
        ({"source": p.source, "is_first": p.start is None, "first_line": p.first_line} for p in pieces),
    )
    db.execute(
        f"""
        CREATE OR REPLACE TEMP VIEW work_staged AS
        FROM {staged.table} WHERE format IS NOT NULL AND source IN (SELECT source FROM work_pieces)
        """
    )
    db.execute(sql_beside(__file__, "start.sql"))
    insert_rows(db, "_sources", (_source_row(piece, staged, stored) for piece in pieces))
    insert_rows(db, "_problems", ({"source": p.source, **asdict(each)} for p in pieces for each in p.problems))

    links = [link for each in FORMATS.values() if each.name_traces for link in each.name_traces(db)]
    db.execute(sql_beside(__file__, "owners.sql"))
    db.execute(sql_beside(__file__, "keep.sql"))
    new_records = int(fetch_value(db, "SELECT count(*) FROM work_new"))
    merge_traces(db, links + shared_links(db))
    return new_records


def _follows_on(piece: Piece, stored: Row | None) -> bool:
    """False when another ingester has already read on from the same place."""
    return piece.start is None or (stored is not None and position_of(stored) == piece.start)


def _source_row(piece: Piece, staged: Staged, stored: dict[str, Row]) -> Row:
    earlier = stored[piece.source]["records"] if piece.start else 0
    return {
        "source": piece.source,
        "kind": piece.kind,
        "stamp": piece.end.stamp,
        "read_offset": piece.end.offset,
        "lines": piece.end.lines,
        "fingerprint": piece.end.fingerprint,
        "records": earlier + staged.records[piece.source],
        "read_at": datetime.now(UTC).replace(tzinfo=None),
    }
