"""Pieces that have been read and not yet committed, and what the readers say about their sources."""

import threading
from collections import deque
from dataclasses import dataclass, replace
from typing import Literal

from ingest.sources.limits import BATCH_BYTES
from ingest.sources.piece import Piece, Position

_MOST_BYTES = 3 * BATCH_BYTES

State = Literal["following", "missing", "retrying", "failed", "deleted", "ended", "skipped"]


@dataclass(frozen=True)
class SourceState:
    kind: str
    state: State
    detail: str | None = None


class Inbox:
    """Reading goes on while the store is busy, so a file that is emptied meanwhile loses nothing."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._pieces: deque[Piece] = deque()
        self._size = 0
        self._rewinds: dict[str, Position] = {}
        self.states: dict[str, SourceState] = {}

    @property
    def is_full(self) -> bool:
        return self._size >= _MOST_BYTES

    @property
    def is_empty(self) -> bool:
        return not self._pieces

    def put(self, piece: Piece) -> None:
        with self._changed:
            if piece.start and piece.source in self._rewinds:
                return  # it follows on from a piece that was not kept
            self._rewinds.pop(piece.source, None)
            self._pieces.append(piece)
            self._size += len(piece.text)
            self._changed.notify()

    def take(self, wait_seconds: float = 0) -> list[Piece]:
        """The oldest pieces, joined into at most one of each source."""
        runs: dict[str, list[Piece]] = {}
        size = 0
        with self._changed:
            self._changed.wait_for(lambda: self._pieces, wait_seconds)
            while self._pieces and size < BATCH_BYTES:
                run = runs.setdefault(self._pieces[0].source, [])
                if run and not _continues(run[-1], self._pieces[0]):
                    break
                run.append(self._pieces.popleft())
                size += len(run[-1].text)
            self._size -= size
        return [_joined(run) for run in runs.values()]

    def rewind(self, source: str, position: Position) -> None:
        """A piece was not kept, so what follows on from it is void and its reader has to go back."""
        with self._changed:
            for piece in [piece for piece in self._pieces if piece.source == source]:
                if piece.start is None:
                    return
                self._pieces.remove(piece)
                self._size -= len(piece.text)
            self._rewinds[source] = position

    def take_rewind(self, source: str) -> Position | None:
        with self._changed:
            return self._rewinds.pop(source, None)


def _continues(earlier: Piece, later: Piece) -> bool:
    return later.kind == "session" or (
        later.start == earlier.end and later.line_numbers is earlier.line_numbers is None
    )


def _joined(run: list[Piece]) -> Piece:
    return replace(
        run[0],
        text="".join(piece.text for piece in run),
        end=run[-1].end,
        problems=[problem for piece in run for problem in piece.problems],
        feed_versions={feed: version for piece in run for feed, version in piece.feed_versions.items()},
        is_last=run[-1].is_last,
    )
