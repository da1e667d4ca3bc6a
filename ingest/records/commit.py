"""Committing a staged batch: its records and events, its problems and its sources' read positions, together."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import datetime

from burnline.model.formats import ADDITIONS
from burnline.sql import Connection, Row, fetch_rows, fetch_value, insert_rows, sql_literal, utc_now
from burnline.store.queue import queue_records, queue_traces
from burnline.store.schema import set_meta
from ingest.formats import FORMATS
from ingest.formats.base import Link
from ingest.records.copies import drop_copied_traces
from ingest.records.events import Marks, store_events
from ingest.records.merge import merge_traces, shared_links
from ingest.records.scripts import filled, run, script
from ingest.records.senders import claim_traces, keep_labels
from ingest.records.skipped import list_skipped, receipts
from ingest.records.stage import Staged
from ingest.records.tags import add_tags, ensure_tags
from ingest.sources.piece import Piece, Position, Receipt

_STORED_SOURCES = """
    SELECT *, source IN (SELECT source FROM _problems UNION ALL SELECT source FROM _unread_lines) AS is_flawed
    FROM _sources WHERE source IN (SELECT unnest(?::VARCHAR[]))
"""


@dataclass(frozen=True)
class Committed:
    new_records: int
    first_seen: set[str]  # sources that are new to the store
    overtaken: dict[str, Position]  # sources whose piece was dropped, and where the store has them
    receipts: dict[str, Receipt]  # by source
    caught_up: dict[str, datetime]  # the sources that had been read to their ends before this batch, and when
    after_seq: int  # the new records are those after it


def position_of(stored: Row) -> Position:
    return Position(stored["read_offset"], stored["lines"], stored["fingerprint"], stored["stamp"])


def store_batch(db: Connection, staged: Staged, tags: Mapping[str, str]) -> Committed:
    stored = {row["source"]: row for row in fetch_rows(db, _STORED_SOURCES, [[p.source for p in staged.pieces]])}
    pieces = [piece for piece in staged.pieces if _follows_on(piece, stored.get(piece.source))]
    sources = {piece.source for piece in pieces}
    left_out = ", ".join(map(sql_literal, ["", *(staged.records.keys() - sources)]))
    run(db, "tables.commit", staging=staged.staging.name, left_out=left_out)
    insert_rows(db, "new_pieces", map(_piece_row, pieces))
    was_flawed = any(row["is_flawed"] for row in stored.values())
    # A source that was forgotten can have left rows behind, so every first piece clears them.
    if is_restart := any(piece.is_first for piece in pieces):
        run(db, "commit.restart")
    if was_flawed or is_restart:
        run(db, "commit.old_problems")
    if stored:
        db.execute("DELETE FROM _sources WHERE source IN (SELECT source FROM new_pieces)")
    insert_rows(db, "_sources", (_source_row(piece, staged, stored) for piece in pieces))
    insert_rows(db, "_problems", ({"source": p.source, **asdict(each)} for p in pieces for each in p.problems))

    links = _find_keys(db, staged)
    if has_senders := any(piece.sender for piece in pieces):
        if fetch_value(db, "SELECT 1 FROM _removed_ids LIMIT 1"):
            run(db, "removed", staging=staged.staging.name)
        claim_traces(db)
        list_skipped(db, pieces)
        links += keep_labels(db, pieces)
    _note_keys(db, staged)
    if tags:
        ensure_tags(db, "SELECT trace_id FROM new_keys", tags)
    _drop_copies(db, staged)
    marks = Marks.of(db)
    new_records = _keep_records(db, staged, marks)
    drop_copied_traces(db)
    if was_flawed or is_restart or any(piece.problems for piece in pieces):
        _count_unread_lines(db)
    if ADDITIONS in staged.formats:
        run(db, "additions")
    if staged.tags:
        kept = set(fetch_value(db, "SELECT list(DISTINCT trace_id) FROM new_keys WHERE is_kept") or ())
        add_tags(db, [row for row in staged.tags if row["trace_id"] in kept])
    merge_traces(db, links + shared_links(db))
    _keep_feed_versions(db, pieces)
    overtaken = {p.source for p in staged.pieces} - sources
    positions = {source: position_of(stored[source]) if source in stored else Position() for source in overtaken}
    told = receipts(db, pieces) if has_senders else {}
    caught_up = {source: row["caught_up_at"] for source, row in stored.items() if row["caught_up_at"]}
    return Committed(new_records, sources - set(stored), positions, told, caught_up, marks.last)


def _find_keys(db: Connection, staged: Staged) -> list[Link]:
    """Fill new_keys. Returns the ids that turned out to name one trace."""
    finders = [
        find for name in staged.formats if (find := FORMATS[name].links.name_traces) and "clue" in staged.columns
    ]
    owners = [owner for find in finders for owner in find(db)]
    insert_rows(db, "new_owners", map(asdict, owners))
    if any(owner.rank for owner in owners):
        run(db, "commit.provisional_ids")
    if "trace_id" in staged.columns:
        run(db, "commit.keys")
    if owners:
        run(db, "commit.owned_keys")
    if "digest" in staged.columns:
        run(db, "commit.numbered_ids")
    return [(owner.earlier_id, owner.trace_id) for owner in owners if owner.earlier_id]


def _note_keys(db: Connection, staged: Staged) -> None:
    if "alias" in staged.columns:
        run(db, "commit.aliases")
    run(db, "commit.source_traces")


def _drop_copies(db: Connection, staged: Staged) -> None:
    if fetch_value(db, script("commit.resumed")):
        run(db, "commit.rests", staging=staged.staging.name)
    if staged.may_repeat:
        run(db, "commit.repeats")
        run(db, "commit.uncount_repeats")
    if (first_seq := fetch_value(db, script("commit.first_stored"))) is not None and fetch_value(
        db, filled("tables.stored_copies", first_seq=first_seq)
    ):
        run(db, "commit.uncount_copies")
        run(db, "commit.copies")
        queue_records(db, "FROM stored_copies WHERE is_replaced")


def _keep_records(db: Connection, staged: Staged, marks: Marks) -> int:
    keys = f"SELECT *, position + {marks.last} AS seq FROM new_keys WHERE is_kept"
    run(db, "commit.records", staging=staged.staging.name, keys=keys)
    if not (queued := queue_records(db, keys)):
        return 0
    last_seq = max(last for last, _ in queued)
    set_meta(db, "last_seq", last_seq)
    if staged.has_events:
        if "file" in staged.columns:
            files = "(SELECT position, file FROM staged_records)"
            keys = f"SELECT * REPLACE (concat(source, file) AS source) FROM ({keys}) JOIN {files} USING (position)"
        store_events(db, f"FROM {staged.staging.name}.events", keys, "position")
        if marks.read == marks.last:
            set_meta(db, "read_seq", last_seq)
    return sum(records for _, records in queued)


def _count_unread_lines(db: Connection) -> None:
    flawed = "SELECT source FROM _problems UNION ALL SELECT source FROM _unread_lines"
    if fetch_value(db, f"SELECT 1 FROM new_pieces WHERE source IN ({flawed}) LIMIT 1"):
        run(db, "tables.unread")
        run(db, "unread.count")
        queue_traces(db, script("unread.changed"))
        run(db, "unread.keep")


def _piece_row(piece: Piece) -> Row:
    return {
        "source": piece.source,
        "is_first": piece.is_first,
        "first_line": piece.first_line if piece.has_position else None,
        "keeps_old_problems": piece.keeps_old_problems,
        "sender": piece.sender and piece.sender.name,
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
    old, is_refused = stored.get(piece.source, {}), piece.is_first and not staged.records[piece.source]
    earlier = 0 if is_refused else old.get("records", 0)
    is_greeting = piece.kind == "push" and piece.end.offset == old.get("read_offset")
    return {
        "source": piece.source,
        "kind": piece.kind,
        "stamp": piece.end.stamp,
        "read_offset": piece.end.offset,
        "lines": piece.end.lines,
        "fingerprint": piece.end.fingerprint,
        "records": earlier + staged.records[piece.source],
        "read_at": utc_now(),
        "caught_up_at": old.get("caught_up_at") if is_greeting else utc_now() if piece.is_last else None,
    }
