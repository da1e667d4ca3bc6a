"""When an ingester attends to alerts. With no settings file it only notes which traces are live."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from burnline.errors import is_a_traces_fault
from burnline.present.phrases import clip
from burnline.sql import Connection, utc_now
from burnline.store.database import Store
from ingest.alerts.arrivals import Arrivals
from ingest.alerts.removed import clear_removed, stored_names
from ingest.records.commit import Committed
from ingest.sources.piece import Piece
from ingest.writer import Writer

if TYPE_CHECKING:
    from ingest.alerts.watch import Watch

_TICK_SECONDS = 2
_BEHIND_TICK_SECONDS = 10
_LEAVING_SECONDS = 5


class Alerting:
    def __init__(self, store: Store, writer: Writer, warn: Callable[[str], None], is_on: bool) -> None:
        self._store, self._writer, self._warn, self._is_on = store, writer, warn, is_on
        self._watch: Watch | None = None
        self._arrivals, self._told_at = Arrivals(), -float("inf")
        self.reload()
        self._ticked_at = time.monotonic()  # so that files are caught up with before any silence is judged

    def reload(self) -> None:
        self._reloaded_at = time.monotonic() if self._is_on else math.inf
        if self._watch:
            self._watch.reload()
        elif self._is_on and self._store.settings_path.exists():
            from ingest.alerts.watch import Watch

            self._watch = Watch(self._store.settings_path, self._warn)

    @property
    def problems(self) -> list[str]:
        return self._watch.problems if self._watch else []

    def note(self, db: Connection, committed: Committed, pieces: list[Piece]) -> None:
        """One that judges nothing notes nothing, or another ingester would judge what it brought."""
        if self._is_on and committed.new_records:
            self._arrivals.note(db, pieces, committed, is_judged=bool(self._watch and self._watch.rules))

    def committed(self, pieces: list[Piece]) -> None:
        self._arrivals.committed(pieces)

    def judge(self) -> None:
        """Once a batch has its figures."""
        if not (watch := self._watch) or not watch.rules:
            return
        with self._never_stopping_the_records():
            with self._writer.transaction(waits_for_readers=False) as db:
                written = watch.after_commit(db)
            watch.committed(written)

    def tick(self, is_behind: bool = False) -> None:
        # Not at once, since an editor empties the file for a moment, and its alerts would all fire again.
        if time.monotonic() - self._reloaded_at >= _TICK_SECONDS:
            self._clear_removed()
        if not (watch := self._watch) or not watch.rules:
            return
        with self._never_stopping_the_records():
            has_work = False
            if time.monotonic() - self._ticked_at >= (_BEHIND_TICK_SECONDS if is_behind else _TICK_SECONDS):
                self._ticked_at = time.monotonic()
                with self._store.read() as db:
                    has_work = watch.has_work(db)
            if has_work or watch.outbox.has_news(utc_now()):
                with self._writer.transaction() as db:
                    written = watch.do_work(db) if has_work else watch.deliver(db)
                if has_work:
                    watch.plans_are_written()
                watch.committed(written)

    def _clear_removed(self) -> None:
        path, names = self._store.settings_path, {rule.name for rule in self._watch.rules} if self._watch else set()
        with self._store.read() as db:
            has_changed = stored_names(db, path) != names
        if has_changed:
            with self._writer.transaction() as db:
                clear_removed(db, path, names)
        self._reloaded_at = math.inf

    @contextmanager
    def _never_stopping_the_records(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not is_a_traces_fault(error):
                raise
            if time.monotonic() - self._told_at > 60:
                self._told_at = time.monotonic()
                self._warn(f"The alert rules could not be judged: {clip(repr(error), 200)}. Records are still stored.")

    def finish(self) -> None:
        """A session that has just ended gets its last judgement, and deliveries a moment to arrive."""
        if not (watch := self._watch) or not watch.rules:
            return
        self._ticked_at = -float("inf")
        self.tick()
        watch.outbox.finish(_LEAVING_SECONDS)
        with self._writer.transaction() as db:
            written = watch.deliver(db, is_leaving=True)
        watch.committed(written)
