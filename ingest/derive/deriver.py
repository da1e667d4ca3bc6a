"""Engines at work on threads of their own, so that the store is free meanwhile and reading can go on."""

from collections import deque
from collections.abc import Callable
from concurrent import futures
from typing import NamedTuple

from burnline.pricing.book import PriceBook
from burnline.sql import Connection
from ingest.derive.batch import Derived, Queued
from ingest.derive.engine import Engine
from ingest.derive.queue.waiting import first_batch, waiting
from ingest.sources.limits import BATCH_RECORDS

_ENGINES = 2
# Each batch is planned anew, so with fewer events than these another one would cost more than it gains.
_LEAST_SHARED, LEAST_AHEAD = BATCH_RECORDS // 8, BATCH_RECORDS // 3


class _Running(NamedTuple):
    engine: Engine
    batch: list[Queued]
    prices: PriceBook
    is_derived: futures.Future[bool]


class Deriver:
    """Its caller holds the store for `start` and `swap`, and lets go of it for `wait`."""

    def __init__(self, engine_of: Callable[[int], Engine]) -> None:
        self._engine_of, self._pool = engine_of, futures.ThreadPoolExecutor(_ENGINES)
        self._running: dict[int, _Running] = {}  # by the engine's number
        self._swapped: dict[int, Engine] = {}
        self._clearing: dict[int, futures.Future[None]] = {}
        self._halves = deque[list[Queued]]()  # of batches that failed, which close in on the trace at fault
        self.events_done = self.events_left = 0

    @property
    def is_busy(self) -> bool:
        return bool(self._running)

    @property
    def has_finished(self) -> bool:
        return any(each.is_derived.done() for each in self._running.values())

    def start(
        self, db: Connection, queued: list[Queued], prices: PriceBook, is_live: bool, with_findings: bool
    ) -> None:
        """Give each free engine some of those traces. Much of a batch runs on one core, so a long queue is shared."""
        self.events_left = sum(each.size for each in queued)
        # Of a live trace that has only grown, little more than the new records is read.
        work = sum(each.records if is_live and each.appended_seq else each.size for each in queued)
        share = min(BATCH_RECORDS, self.events_left // (_ENGINES if work > _LEAST_SHARED else 1) + 1)
        for number in set(range(_ENGINES)) - self._running.keys():
            taken = {each.trace_id for running in self._running.values() for each in running.batch}
            if batch := self._next_batch([each for each in queued if each.trace_id not in taken], share):
                self._start(db, number, batch, prices, is_live, with_findings)

    def start_ahead(self, db: Connection, queued: list[Queued], prices: PriceBook) -> None:
        """Beside reading, which has the other cores and most of the memory."""
        if queued:
            self._start(db, 0, first_batch(queued, BATCH_RECORDS), prices, is_live=False, with_findings=True)

    def _start(
        self, db: Connection, number: int, batch: list[Queued], prices: PriceBook, is_live: bool, with_findings: bool
    ) -> None:
        if clearing := self._clearing.pop(number, None):
            clearing.result()
        engine = self._engine_of(number)
        engine.fetch(db, batch, is_live)
        self._running[number] = _Running(engine, batch, prices, self._pool.submit(engine.derive, prices, with_findings))

    def _next_batch(self, queued: list[Queued], size: int) -> list[Queued]:
        while self._halves:
            suspects = {each.trace_id for each in self._halves.popleft()}
            if batch := [each for each in queued if each.trace_id in suspects]:
                return batch
        return first_batch(queued, size)

    def wait(self, for_all: bool = False) -> None:
        running = [each.is_derived for each in self._running.values()]
        futures.wait(running, return_when=futures.ALL_COMPLETED if for_all else futures.FIRST_COMPLETED)

    def swap(self, db: Connection, prices: PriceBook) -> list[Derived]:
        """Store the finished batches. A trace that was queued again meanwhile, or has other prices, stays queued."""
        swapped: list[Derived] = []
        for number, (engine, batch, its_prices, is_derived) in list(self._running.items()):
            if not is_derived.done():
                continue
            self._swapped[number] = self._running.pop(number).engine
            if not is_derived.result():
                self._halves += (batch[: len(batch) // 2], batch[len(batch) // 2 :])
            elif its_prices is prices:
                swapped += engine.swap(db, waiting(db))
        self.events_done += sum(each.queued.size for each in swapped)
        return swapped

    def clear(self) -> None:
        """Free the memory of the batches that were swapped, once that is committed."""
        self._clearing |= {number: self._pool.submit(engine.clear) for number, engine in self._swapped.items()}
        self._swapped = {}

    def close(self) -> None:
        self._pool.shutdown()
