"""Opening a store for reading. It is cheap to import, and does the writer's work only if nobody else is doing it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from burnline.progress import Progress, no_progress
from burnline.sql import fetch_value
from burnline.store.database import Store
from burnline.store.schema import BILL_IS_PRICED, IS_DUE_AGAIN, get_meta, prepare

# A trace that is queued with no new records was edited or has other prices, which a reader expects to see at once.
_HAS_EDITS = f"SELECT EXISTS (SELECT 1 FROM _queue GROUP BY trace_id HAVING count(first_seq) = 0) OR {IS_DUE_AGAIN}"


@contextmanager
def keeping_up(store: Store) -> Iterator[bool]:
    """Tell readers in any process that new records are being derived. Gives False if another has told them first."""
    from filelock import FileLock, Timeout

    path, is_first = store.path.with_name(f"{store.path.name}.deriving"), True
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(path, mode=0o600, blocking=False))
            stack.callback(_remove, path)
        except OSError as error:
            is_first = not isinstance(error, Timeout)
        yield is_first


def _remove(path: Path) -> None:
    with suppress(OSError):  # Windows removes no open file, and there the lock removes its own
        path.unlink()


def bring_up_to_date(store: Store, progress: Progress = no_progress) -> None:
    """Finish what an upgrade, a change of prices or an interrupted load left to do."""
    _, is_waiting = prepare(store)
    if is_waiting and _is_left_to_readers(store):
        from ingest.writer import Writer

        with Writer(store) as writer:
            writer.derive(progress)
        with store.read() as db:
            is_due_again = fetch_value(db, f"SELECT {IS_DUE_AGAIN}")
        if is_due_again:
            from ingest.edits.content import clean_again

            clean_again(store)


def _is_left_to_readers(store: Store) -> bool:
    with store.read() as db:
        with keeping_up(store) as is_first:
            has_records = is_first and fetch_value(db, "SELECT 1 FROM _queue LIMIT 1")
        return bool(has_records or fetch_value(db, _HAS_EDITS) or not get_meta(db, BILL_IS_PRICED))
