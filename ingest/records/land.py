"""Committing a staged batch: its records, its problems and its sources' read positions, together."""

from dataclasses import asdict, dataclass

from burnline.sql import Connection, Row, fetch_rows, fetch_value, insert_rows, run_script, sql_beside, utc_now
from ingest.formats import FORMATS
from ingest.records.merge import merge_traces, shared_links
from ingest.records.stage import Staged
from ingest.sources.piece import Piece, Position


@dataclass(frozen=True)
class Landed:
    new_records: int
    first_seen: set[str]  # sources that are new to the store
    overtaken: dict[str, Position]  # sources whose piece was dropped, and where the store has them


def stored_sources(db: Connection, sources: list[str]) -> dict[str, Row]:
    rows = fetch_rows(db, "FROM _sources WHERE source IN (SELECT unnest(?::VARCHAR[]))", [sources])
    return {row["source"]: row for row in rows}


def position_of(stored: Row) -> Position:
    return Position(stored["read_offset"], stored["lines"], stored["fingerprint"], stored["stamp"])


def land(db: Connection, staged: Staged) -> Landed:
    stored = stored_sources(db, [piece.source for piece in staged.pieces])
    pieces = [piece for piece in staged.pieces if _follows_on(piece, stored.get(piece.source))]
    db.execute("DELETE FROM work_pieces; DELETE FROM work_owners; DELETE FROM work_stand_ins")
    insert_rows(db, "work_pieces", map(_piece_row, pieces))
    db.execute(
        f"""
        CREATE OR REPLACE TEMP VIEW work_staged AS
        FROM {staged.table} WHERE format IS NOT NULL AND source IN (SELECT source FROM work_pieces)
        """
    )
    run_script(db, sql_beside(__file__, "start.sql"))
    insert_rows(db, "_sources", (_source_row(piece, staged, stored) for piece in pieces))
    insert_rows(db, "_problems", ({"source": p.source, **asdict(each)} for p in pieces for each in p.problems))

    links = [link for each in FORMATS.values() if each.name_traces for link in each.name_traces(db)]
    run_script(db, sql_beside(__file__, "owners.sql"))
    run_script(db, sql_beside(__file__, "keep.sql"))
    new_records = int(fetch_value(db, "SELECT count(*) FROM work_new"))
    flawed = "SELECT source FROM _problems UNION ALL SELECT source FROM _unread_lines"
    if fetch_value(db, f"SELECT 1 FROM work_pieces WHERE source IN ({flawed}) LIMIT 1"):
        run_script(db, sql_beside(__file__, "unread.sql"))
    for (name,) in db.execute("SELECT DISTINCT format FROM work_staged").fetchall():
        if landed_sql := FORMATS[name].landed_sql:
            run_script(db, landed_sql)
    merge_traces(db, links + shared_links(db))
    _keep_feed_versions(db, pieces)
    sources = {piece.source for piece in pieces}
    overtaken = {p.source for p in staged.pieces} - sources
    positions = {source: position_of(stored[source]) if source in stored else Position() for source in overtaken}
    return Landed(new_records, sources - set(stored), positions)


def _piece_row(piece: Piece) -> Row:
    return {
        "source": piece.source,
        "is_first": piece.is_first,
        "first_line": None if piece.session_id else piece.first_line,
        "keeps_old_problems": piece.keeps_old_problems,
    }


def _keep_feed_versions(db: Connection, pieces: list[Piece]) -> None:
    rows = [
        {"trace_id": piece.session_id, "feed": feed, "version": version}
        for piece in pieces
        for feed, version in piece.feed_versions.items()
    ]
    if rows:
        db.execute("DELETE FROM _feed_versions WHERE feed IN (SELECT unnest(?))", [[row["feed"] for row in rows]])
        insert_rows(db, "_feed_versions", rows)


def _follows_on(piece: Piece, stored: Row | None) -> bool:
    """False when another ingester has already read on from the same place."""
    return piece.start is None or (stored is not None and position_of(stored) == piece.start)


def _source_row(piece: Piece, staged: Staged, stored: dict[str, Row]) -> Row:
    earlier = stored[piece.source]["records"] if piece.source in stored and not piece.is_first else 0
    return {
        "source": piece.source,
        "kind": piece.kind,
        "stamp": piece.end.stamp,
        "read_offset": piece.end.offset,
        "lines": piece.end.lines,
        "fingerprint": piece.end.fingerprint,
        "records": earlier + staged.records[piece.source],
        "read_at": utc_now(),
    }
