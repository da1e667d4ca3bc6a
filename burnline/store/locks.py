"""Taking turns at one database file.

DuckDB's file lock belongs to a process, so it does not keep a process's own threads apart. Here, reading threads
share one read-only attachment, or that of the process's own writer. Overlapping readers would hold the file for ever,
so a writer that has to wait, in any process, keeps touching a file beside the store, and new readers hold back.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from burnline.sql import Connection

RETRY_SECONDS = 0.02
# A request that is older was left by a writer that died.
_REQUEST_SECONDS = 1
# How long readers leave the file free for a waiting writer, and then take it whether or not one waits.
_TURN_SECONDS = 0.1


class Locks:
    def __init__(self, path: Path) -> None:
        self._request = path.with_name(f"{path.name}.waiting")
        self._attachment = threading.Lock()
        self._changed = threading.Condition()
        self._readers = 0
        self._shared: Connection
        self._shared_at = 0.0
        self._detach = ExitStack()
        self._is_writing = self._is_admitting = False

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        while not self._attachment.acquire(timeout=RETRY_SECONDS):
            self.ask_for_turn()
        try:
            yield
        finally:
            self._attachment.release()
            with self._changed:
                self._changed.notify_all()

    @contextmanager
    def admitting(self, writer: Connection) -> Iterator[None]:
        """While a writer holds the store, readers share its attachment."""
        with writer.cursor() as cursor:
            with self._changed:
                self._shared, self._is_writing, self._is_admitting = cursor, True, True
                self._changed.notify_all()
            try:
                yield
            finally:
                with self.without_readers():
                    self._is_writing = False

    @contextmanager
    def without_readers(self) -> Iterator[None]:
        """For a writer: those that it admitted finish, and new ones wait."""
        with self._changed:
            self._is_admitting = False
            self._changed.wait_for(lambda: not self._readers)
            try:
                yield
            finally:
                self._is_admitting = True
                self._changed.notify_all()

    @contextmanager
    def shared(self, attach: Callable[[], AbstractContextManager[Connection]]) -> Iterator[Connection]:
        """A cursor on the attachment, which the first reader makes and the last one ends."""
        with self._changed:
            while not (self._may_join() if self._readers or self._is_writing else self._share(attach)):
                self._changed.wait(RETRY_SECONDS)
            self._readers += 1
        try:
            with self._shared.cursor() as cursor:
                yield cursor
        finally:
            with self._changed:
                self._readers -= 1
                if not self._readers:
                    self._changed.notify_all()
                    self._detach.close()

    def ask_for_turn(self) -> None:
        with suppress(OSError):
            self._request.touch(0o600)

    def stop_asking(self) -> None:
        with suppress(OSError):
            self._request.unlink()

    def _share(self, attach: Callable[[], AbstractContextManager[Connection]]) -> bool:
        deadline = time.monotonic() + _TURN_SECONDS
        while self._is_writer_waiting() and not self._attachment.locked() and time.monotonic() < deadline:
            time.sleep(RETRY_SECONDS / 4)
        if not self._attachment.acquire(blocking=False):
            return False
        with ExitStack() as stack:
            stack.callback(self._attachment.release)
            self._shared = stack.enter_context(attach())
            self._shared_at, self._detach = time.monotonic(), stack.pop_all()
        return True

    def _may_join(self) -> bool:
        if self._is_writing:
            return self._is_admitting
        return time.monotonic() - self._shared_at < _TURN_SECONDS or not self._is_writer_waiting()

    def _is_writer_waiting(self) -> bool:
        with suppress(OSError):
            return abs(time.time() - self._request.stat().st_mtime) < _REQUEST_SECONDS
        return False
