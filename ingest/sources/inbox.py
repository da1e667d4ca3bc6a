"""Pieces that have been read and not yet committed, and what the readers say about their sources."""

import threading
from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Literal

from burnline.errors import BurnlineError
from ingest.sources.limits import BATCH_BYTES
from ingest.sources.piece import Piece, Position, Receipt

_MOST_BYTES = 3 * BATCH_BYTES

State = Literal["following", "missing", "retrying", "failed", "deleted", "ended", "skipped"]


class NotCommittedError(BurnlineError):
    """The piece was dropped, or the ingester stopped before it was known to be stored."""


@dataclass(frozen=True)
class SourceState:
    kind: str
    state: State
    detail: str | None = None


class Inbox:
    """Reading goes on while the store is busy, so a file that is emptied meanwhile loses nothing."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._pieces: deque[tuple[Piece, Future[Receipt]]] = deque()
        self._taken: dict[str, list[Future[Receipt]]] = {}  # by source
        self._unanswered: list[tuple[Future[Receipt], Receipt]] = []
        self._is_closed = False
        self._size = 0
        self._rewinds: dict[str, Position] = {}
        self.states: dict[str, SourceState] = {}
        self.failure: str | None = None  # why nothing more can be stored, in words for a sender

    @property
    def size(self) -> int:
        return self._size

    @property
    def is_full(self) -> bool:
        return self._size >= _MOST_BYTES

    @property
    def is_empty(self) -> bool:
        return not self._pieces

    @property
    def is_idle(self) -> bool:
        return not (self._pieces or self._taken or self._unanswered)

    def put(self, piece: Piece) -> Future[Receipt]:
        """The future is done once the piece is committed."""
        committed = Future[Receipt]()
        committed.set_running_or_notify_cancel()  # a producer that stops waiting does not take its piece back
        with self._changed:
            if self._is_closed or (piece.start and piece.source in self._rewinds):  # follows a piece that was not kept
                _fail(piece.source, committed)
                return committed
            self._rewinds.pop(piece.source, None)
            self._pieces.append((piece, committed))
            self._size += len(piece.text)
            self._changed.notify()
        return committed

    def take(self, wait_seconds: float = 0, most_bytes: int = BATCH_BYTES) -> list[Piece]:
        """The oldest pieces, joined into at most one of each source."""
        runs: dict[str, list[Piece]] = {}
        size = 0
        with self._changed:
            self._changed.wait_for(lambda: self._pieces, wait_seconds)
            while self._pieces and size < most_bytes:
                piece, committed = self._pieces[0]
                run = runs.setdefault(piece.source, [])
                if run and not _continues(run[-1], piece):
                    break
                self._pieces.popleft()
                run.append(piece)
                self._taken.setdefault(piece.source, []).append(committed)
                size += len(piece.text)
            self._size -= size
        return [_joined(run) for run in runs.values()]

    def committed(self, receipts: Mapping[str, Receipt]) -> None:
        """What was taken, and not rewound since, is stored."""
        with self._changed:
            for source, futures in self._taken.items():
                self._unanswered += [(each, receipts.get(source) or Receipt()) for each in futures]
            self._taken = {}

    def answer(self) -> None:
        """Once what was committed has its figures, since its sender may ask for them next."""
        with self._changed:
            unanswered, self._unanswered = self._unanswered, []
        for committed, receipt in unanswered:
            committed.set_result(receipt)

    def close(self) -> None:
        """Nothing more will be committed."""
        self.answer()
        with self._changed:
            self._is_closed = True
            for source, taken in self._taken.items():
                _fail(source, *taken)
            for piece, committed in self._pieces:
                _fail(piece.source, committed)
            self._taken, self._pieces, self._size = {}, deque(), 0

    def rewind(self, source: str, position: Position) -> None:
        """A piece was not kept, so what follows on from it is void and its reader has to go back."""
        with self._changed:
            _fail(source, *self._taken.pop(source, []))
            for piece, committed in [entry for entry in self._pieces if entry[0].source == source]:
                if piece.start is None:
                    return
                self._pieces.remove((piece, committed))
                self._size -= len(piece.text)
                _fail(source, committed)
            self._rewinds[source] = position

    def take_rewind(self, source: str) -> Position | None:
        with self._changed:
            return self._rewinds.pop(source, None)


def _fail(source: str, *futures: Future[Receipt]) -> None:
    for future in futures:
        future.set_exception(NotCommittedError(f"What was last read from {source} was not stored."))


def _continues(earlier: Piece, later: Piece) -> bool:
    if later.kind == "push":  # each is checked against the position that the store has
        return False
    return not later.has_position or (later.start == earlier.end and later.line_numbers is earlier.line_numbers is None)


def _joined(run: list[Piece]) -> Piece:
    return replace(
        run[0],
        text="".join(piece.text for piece in run),
        end=run[-1].end,
        problems=[problem for piece in run for problem in piece.problems],
        skipped=[each for piece in run for each in piece.skipped],
        feed_versions={feed: version for piece in run for feed, version in piece.feed_versions.items()},
        is_last=run[-1].is_last,
        is_live=any(piece.is_live for piece in run),
        sender=run[-1].sender,
        saved_at=run[-1].saved_at,
        ending=run[-1].ending,
    )
