"""The databases in memory that a writer parses and derives in. They outlast it, as a small load is mostly planning."""

from burnline.sql import Connection
from burnline.store.database import open_engine
from ingest.derive.engine import Engine
from ingest.records.staging import Staging

_SPARE: list["Workshop"] = []
_MOST_SPARE = 2  # a process can have an ingester and an edit at work together


class Workshop:
    """One writer has it at a time. Its parts have connections of their own, so that several threads can work."""

    def __init__(self, macros: str) -> None:
        self.macros, self.instance = macros, open_engine()
        self._engines: list[Engine] = []
        self._idle: list[Staging] = []
        self._lent: set[Staging] = set()

    @classmethod
    def take(cls, macros: str) -> "Workshop":
        try:
            spare = _SPARE.pop()
        except IndexError:
            return cls(macros)
        return spare if spare.macros == macros else cls(macros)

    def give_back(self, is_sound: bool) -> None:
        if not is_sound or self._lent or len(_SPARE) >= _MOST_SPARE:
            self.instance.close()
            return
        for engine in self._engines:
            engine.clear()
        self.instance.execute("RESET threads")
        _SPARE.append(self)

    def redefine(self, macros: str) -> None:
        """Its plans hold the old macros."""
        if macros != self.macros:
            self.macros, self._engines, self._idle = macros, [], []

    def connection(self) -> Connection:
        """With the macros, and with no temporary table of an earlier writer's."""
        return self.instance.cursor().execute(f"SET enable_progress_bar = false; {self.macros}")

    def engine(self, number: int = 0) -> Engine:
        while len(self._engines) <= number:
            self._engines.append(Engine(self.instance, self.macros))
        return self._engines[number]

    def staging(self) -> Staging:
        try:
            staging = self._idle.pop()
        except IndexError:
            staging = Staging(self.instance, self.macros)
        self._lent.add(staging)
        return staging

    def release(self, staging: Staging) -> None:
        staging.clear()
        self._lent.discard(staging)
        if staging.macros == self.macros:
            self._idle.append(staging)
