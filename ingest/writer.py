"""The one way records get into a store. Loading, tailing and the API all write through it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from types import TracebackType
from typing import Self

from burnline.errors import is_a_traces_fault
from burnline.pricing.book import PriceBook
from burnline.progress import Progress, no_progress
from burnline.sql import Connection, fetch_value
from burnline.store.database import Store
from burnline.store.queue import queue_traces
from burnline.store.schema import BILL_IS_PRICED, get_meta, prepare, read_all_again, read_meta
from burnline.store.versions import OutOfDateError, changed, current_versions
from ingest import formats
from ingest.bills.tokens import price_tokens
from ingest.derive.batch import Queued
from ingest.derive.deriver import LEAST_AHEAD, Deriver
from ingest.derive.queue.waiting import waiting
from ingest.records.commit import Committed, store_batch
from ingest.records.events import Marks, read_events, set_aside_record
from ingest.records.merge import merge_traces
from ingest.records.stage import Amend, Staged, stage
from ingest.records.staging import macros_sql
from ingest.records.zones import Zones
from ingest.sources.limits import BATCH_RECORDS
from ingest.sources.piece import Piece
from ingest.workshop import Workshop


class Writer:
    def __init__(self, store: Store, tags: Mapping[str, str] | None = None, amend: Amend | None = None) -> None:
        """`tags` go on every trace that it adds to."""
        self._versions, _ = prepare(store)
        self._tags, self._amend = tags or {}, amend
        self.store, self._zones = store, Zones()
        # The traces whose findings it has left out of date, the longest ago first, each with its number of events.
        self.old_findings: dict[str, int] = {}
        self._zones.follow(store.settings_path)
        self._workshop = Workshop.take(macros_sql(store.settings_path))
        self._db, self._is_open = self._workshop.connection(), True
        self.deriver, self._is_holding, self._read_size = Deriver(self._workshop.engine), False, BATCH_RECORDS
        self._due: dict[str, datetime | None] | None = None  # by trace, when it was last derived

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close(is_sound=error is None)

    def close(self, is_sound: bool = True) -> None:
        if self._is_open:
            self._is_open = False
            self.deriver.close()
            self._db.close()
            self._workshop.give_back(is_sound)

    @cached_property
    def prices(self) -> PriceBook:
        return PriceBook(self.store.settings_path)

    def stage(self, pieces: list[Piece]) -> Staged:
        staged = stage(self._workshop.staging(), pieces, self._zones)
        if self._amend:
            self._amend(staged)
        return staged

    def reload_settings(self) -> None:
        self.prices = PriceBook(self.store.settings_path)
        self._versions, _ = prepare(self.store)
        self._define_macros()

    def _define_macros(self) -> None:
        self._zones.follow(self.store.settings_path)
        self._workshop.redefine(macros_sql(self.store.settings_path))
        self._db.execute(self._workshop.macros)

    def use_one_core(self, is_on: bool) -> None:
        """A small batch is quicker without the hand-offs between threads, and leaves a core to the dashboard."""
        self._db.execute("SET threads = 1" if is_on else "RESET threads")

    @contextmanager
    def holding(self) -> Iterator[Connection]:
        """Keeps the store open for all the work within, since closing it costs as much as a small commit.

        Refused once another program has moved the store on to code or prices that this one lacks.
        """
        if self._is_holding:
            yield self._db
            return
        with self.store.hold(self._db):
            stored = read_meta(self._db)
            if changed(self._versions, stored):
                versions = current_versions(self.store.settings_path, {})
                if changed(versions, stored):
                    raise OutOfDateError
                self._versions, self.prices = versions, PriceBook(self.store.settings_path)
                self._define_macros()
            try:
                self._is_holding = True
                yield self._db
            finally:
                self._is_holding = False

    @contextmanager
    def transaction(self, waits_for_readers: bool = True) -> Iterator[Connection]:
        with self.holding() as db, self.store.transaction(db, waits_for_readers):
            yield db

    def commit(self, staged: Staged, linked: Callable[[Connection, Committed], None] | None = None) -> Committed:
        """Keep a batch's records and queue their traces. `linked` runs in that transaction, once they are linked."""
        try:
            with self.transaction(waits_for_readers=False) as db:
                committed = store_batch(db, staged, self._tags)
                if linked:
                    while read_events(db):
                        pass
                    linked(db, committed)
        except Exception as error:
            if not (linked and is_a_traces_fault(error)):
                raise
            return self.commit(staged)  # linking them is tried again later, which closes in on the record at fault
        self._workshop.release(staged.staging)
        self._due = None
        return committed

    def renew_findings(self, trace_ids: list[str] | None = None) -> None:
        """Of those traces, or of all whose findings are out of date."""
        with self.transaction() as db:
            query = "SELECT trace_id FROM _traces WHERE has_old_findings AND coalesce(trace_id IN $1::VARCHAR[], true)"
            queue_traces(db, query, [trace_ids])
        for trace_id in trace_ids or list(self.old_findings):
            self.old_findings.pop(trace_id, None)
        self.derive()

    def link_neighbours(self, sources: list[str]) -> None:
        finders = [each.links.link_neighbours for each in formats.FORMATS.values() if each.links.link_neighbours]
        with self.transaction() as db:
            merge_traces(db, [link for find in finders for link in find(db, sources)])

    def derive(
        self,
        progress: Progress = no_progress,
        is_live: bool = False,
        with_findings: bool = True,
        swapped: Callable[[], None] = lambda: None,
    ) -> None:
        """Bring the queued traces up to date. The store is held only to fetch each batch, and to swap its rows in."""
        deriver, has_work = self.deriver, True
        deriver.events_done, self._due = 0, self._due if is_live else None
        while has_work:
            deriver.wait()
            with self.holding() as db:
                if self.swap():
                    swapped()
                    has_work = bool(fetch_value(db, "SELECT 1 FROM _queue LIMIT 1"))
                has_work = (has_work and self.start_deriving(is_live, with_findings)) or deriver.is_busy
            if done := deriver.events_done:
                progress("Working out figures", done, done + deriver.events_left * has_work)

    def swap(self) -> bool:
        """Store what has been derived. Returns whether any batch had finished."""
        if not self.deriver.has_finished:
            return False
        with self.transaction() as db:
            swapped = self.deriver.swap(db, self.prices)
        self.deriver.clear()
        for each in swapped:
            if each.has_old_findings:
                self.old_findings[each.trace_id] = each.events
            else:
                self.old_findings.pop(each.trace_id, None)
        return True

    def start_deriving(self, is_live: bool, with_findings: bool) -> bool:
        """Returns whether anything waits, without waiting for it to be derived."""
        with self.holding() as db:
            if not self._link(db):
                return True
            self.deriver.start(db, queued := self._still_due(waiting(db)), self.prices, is_live, with_findings)
        return bool(queued)

    def _still_due(self, queued: list[Queued]) -> list[Queued]:
        """Those that waited at the first look, until anyone derives them. Other ingesters may keep the queue full."""
        now = {each.trace_id: each.derived_at for each in queued}
        self._due = now if self._due is None else dict(self._due.items() & now.items())
        return [each for each in queued if each.trace_id in self._due]

    def derive_ahead(self, after_seq: int) -> None:
        """While a load reads on: the new traces that have had no record after that one, and so are likely whole."""

        def ended(db: Connection) -> list[Queued]:
            return [each for each in waiting(db) if not each.has_rows and 0 < (each.last_seq or 0) <= after_seq]

        with self.holding() as db:
            self.swap()
            if not self.deriver.is_busy and sum(each.size for each in ended(db)) >= LEAST_AHEAD and self._link(db):
                self.deriver.start_ahead(db, ended(db), self.prices)  # linking may have changed them

    def _link(self, db: Connection) -> bool:
        """Read and link some new records. False until all are, as a trace can depend on another's events."""
        if (marks := Marks.of(db)).linked >= marks.last and get_meta(db, BILL_IS_PRICED):
            return True
        if self.deriver.is_busy:  # linking goes by the stored rows, which those batches are about to change
            return False
        try:
            with self.transaction(waits_for_readers=False):
                price_tokens(db, self.prices)
                left = read_events(db, self._read_size)
        except Exception as error:
            if not is_a_traces_fault(error):
                raise
            if self._read_size == 1:
                with self.transaction():
                    set_aside_record(db, error)
            self._read_size = max(self._read_size // 16, 1)  # smaller batches close in on the record at fault
            return False
        self._read_size = min(self._read_size * 2, BATCH_RECORDS) if left else BATCH_RECORDS
        return not left


def rebuild(store: Store, progress: Progress = no_progress) -> None:
    """Derive everything again from the raw records."""
    with Writer(store) as writer:
        with store.write() as db:
            read_all_again(db)
        writer.derive(progress)
