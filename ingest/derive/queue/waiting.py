"""The traces whose rows are out of date, in batches."""

from itertools import accumulate

from burnline.sql import Connection, fetch_records, sql_beside
from ingest.derive.batch import Queued


def waiting(db: Connection) -> list[Queued]:
    return fetch_records(db, Queued, sql_beside(__file__, "queue.sql"))


def first_batch(queued: list[Queued], size: int) -> list[Queued]:
    """A trace is never split, whatever its size."""
    before = accumulate((each.size for each in queued), initial=0)
    return [each for each, events in zip(queued, before, strict=False) if events < size]
