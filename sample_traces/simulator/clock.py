"""Simulated time. Parallel threads are generators that yield seconds to sleep or a Signal to wait for."""

import heapq
from collections.abc import Generator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count


@dataclass
class Signal:
    fired: bool = False
    waiting: list["Process"] = field(default_factory=list)


Process = Generator[float | Signal, None, None]


class Clock:
    def __init__(self, start: datetime) -> None:
        self.micros = 0
        self._start = start.astimezone(UTC)
        self._queue: list[tuple[int, int, Process]] = []
        self._order = count()

    @property
    def now(self) -> datetime:
        return self._start + timedelta(microseconds=self.micros)

    def stamp(self) -> str:
        """A time that no other event has, so sorting by time gives the order of writing."""
        self.micros += 1
        return self.now.isoformat(timespec="microseconds").replace("+00:00", "Z")

    def spawn(self, process: Process) -> Signal:
        """Start a process; the signal fires when it ends."""
        done = Signal()

        def watched() -> Process:
            yield from process
            self.fire(done)

        self._wake(watched())
        return done

    def fire(self, signal: Signal) -> None:
        signal.fired = True
        for process in signal.waiting:
            self._wake(process)
        signal.waiting.clear()

    def run(self) -> None:
        """Run until every process has ended or waits for something that will never come."""
        while self._queue:
            due, _, process = heapq.heappop(self._queue)
            self.micros = max(self.micros, due)
            wait = next(process, None)
            if isinstance(wait, Signal):
                if wait.fired:
                    self._wake(process)
                else:
                    wait.waiting.append(process)
            elif wait is not None:
                self._wake(process, wait)

    def _wake(self, process: Process, after: float = 0) -> None:
        heapq.heappush(self._queue, (self.micros + round(after * 1e6), next(self._order), process))
