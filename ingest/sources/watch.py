"""Hearing from the operating system which paths have changed."""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue

import watchfiles

_STEP_MS = 8  # a change is reported one or two steps after it is made
_QUIET_MS = 100


@contextmanager
def watching(paths: Iterable[Path]) -> Iterator[SimpleQueue[set[Path]]]:
    """Which of these paths and of their direct entries have changed: perhaps none, at least every 100 ms.

    The first answer means that the watch is in place. Folders are watched one by one, since a recursive watch would
    go into tool folders and follow links.
    """
    named = {Path(os.path.realpath(path)): path for path in paths}
    answers, done = SimpleQueue[set[Path]](), threading.Event()

    def listen() -> None:
        with suppress(OSError, RuntimeError, UnicodeError):  # too many watches, or a name that is not UTF-8
            for batch in watchfiles.watch(
                *named,
                watch_filter=_is_news,
                recursive=False,
                step=_STEP_MS,
                debounce=1,
                rust_timeout=_QUIET_MS,
                yield_on_timeout=True,
                stop_event=done,
                force_polling=False,
                ignore_permission_denied=True,
            ):
                changed = {Path(path) for _, path in batch}
                answers.put({named.get(path) or named.get(path.parent, path.parent) / path.name for path in changed})
        while not done.wait(_QUIET_MS / 1000):
            answers.put(set())

    thread = threading.Thread(target=listen)
    thread.start()
    try:
        yield answers
    finally:
        done.set()
        thread.join()


def _is_news(change: watchfiles.Change, path: str) -> bool:
    """Some systems report a folder as modified along with every file in it."""
    return change != watchfiles.Change.modified or not os.path.isdir(path)  # noqa: PTH112 (Path may raise)
