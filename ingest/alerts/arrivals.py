"""Which traces a batch shows to be live. A sender's clock may be wrong, so growth counts, whatever its times say."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from burnline.sql import Connection, Row, fetch_records, insert_rows, utc_now
from ingest.records.commit import Committed
from ingest.sources.piece import Piece

# Records that are older than this, and are no growth, are history.
RECENT = timedelta(minutes=10)
# What a file gained while nothing followed it is history too, once its last write is this old.
_LONGEST_OUTAGE = timedelta(days=1)
# A slow clock stays as far behind as it was. A backlog gains more than this on our clock, in less time than this.
_CATCHING_UP = timedelta(minutes=1)

_ARRIVED = """
    SELECT trace_id, source, min(seq) AS new_seq, max(occurred_at) AS last_at,
        trace_id IN (SELECT trace_id FROM _traces) AS is_known,
        trace_id IN (SELECT trace_id FROM _watched WHERE seen_at > $since) AS is_live
    FROM (SELECT trace_id, seq, occurred_at FROM _events WHERE seq > $last_seq)
    JOIN (SELECT position + $last_seq AS seq, source FROM new_keys) USING (seq)
    GROUP BY trace_id, source
"""
# What no rule has judged yet stays, in case this program is killed before one has.
_SUPERSEDED = "DELETE FROM _watched WHERE trace_id IN (SELECT unnest(?::VARCHAR[])) AND new_seq IS NULL"


class _Arrival(NamedTuple):
    trace_id: str
    source: str
    new_seq: int
    last_at: datetime | None
    is_known: bool
    is_live: bool


class _Lag(NamedTuple):
    noted_at: datetime
    length: timedelta
    is_shrinking: bool


class Arrivals:
    def __init__(self) -> None:
        self._followed: set[str] = set()  # the files that this program has read to their ends
        self._lags: dict[str, _Lag] = {}  # of the traces that exporters have sent with old times

    def note(self, db: Connection, pieces: list[Piece], committed: Committed, is_judged: bool) -> None:
        """In the transaction that stores the batch."""
        now, by_source = utc_now(), {piece.source: piece for piece in pieces}
        arrivals = fetch_records(db, _Arrival, _ARRIVED, {"last_seq": committed.after_seq, "since": now - RECENT})
        self._lags = {key: each for key, each in self._lags.items() if now - each.noted_at < _CATCHING_UP}
        exported = (each for each in arrivals if by_source[each.source].is_received and by_source[each.source].is_live)
        if backlog := {each.trace_id for each in exported if self._is_backlog(each, now)}:
            db.execute("DELETE FROM _watched WHERE trace_id IN ?", [list(backlog)])
        found = (
            self._row(each, by_source[each.source], committed.caught_up.get(each.source), now)
            for each in arrivals
            if each.trace_id not in backlog
        )
        if rows := [row if is_judged else row | {"new_seq": None} for row in found if row]:
            db.execute(_SUPERSEDED, [[row["trace_id"] for row in rows]])
            insert_rows(db, "_watched", rows)

    def committed(self, pieces: list[Piece]) -> None:
        self._followed -= {piece.source for piece in pieces if piece.is_first}
        self._followed |= {piece.source for piece in pieces if piece.has_position and piece.is_last}

    def _row(self, arrival: _Arrival, piece: Piece, caught_up_at: datetime | None, now: datetime) -> Row | None:
        is_appended, seen_at = piece.has_position and not piece.is_first, now
        if piece.saved_at and piece.source not in self._followed:  # it may have been written long before this start
            saved_at = datetime.fromtimestamp(piece.saved_at, UTC).replace(tzinfo=None)
            seen_at = min(now, max(saved_at, arrival.last_at or saved_at))
        if piece.has_position:
            has_grown = bool(caught_up_at) and (is_appended or arrival.is_known) and now - seen_at < _LONGEST_OUTAGE
            has_grown |= is_appended and piece.source in self._followed
        else:
            has_grown = arrival.is_known and (piece.is_live or (piece.kind == "push" and bool(caught_up_at)))
        if not (has_grown or arrival.is_live or (arrival.last_at and arrival.last_at > now - RECENT)):
            return None
        return arrival._asdict() | {
            "seen_at": seen_at,
            "written_after": caught_up_at if has_grown else None,
            "new_since": None if has_grown or arrival.is_live else now - RECENT,
        }

    def _is_backlog(self, arrival: _Arrival, now: datetime) -> bool:
        """An exporter does not say that it has one."""
        if arrival.last_at is None or (lag := now - arrival.last_at) < RECENT:
            return False
        if self._lags.setdefault(arrival.trace_id, _Lag(now, lag, False)).length - lag > _CATCHING_UP:
            self._lags[arrival.trace_id] = _Lag(now, lag, True)
        return self._lags[arrival.trace_id].is_shrinking
