"""Deriving as a function from events to rows: fetch a batch from the store, derive it in memory, swap its rows in."""

from burnline.errors import is_a_traces_fault
from burnline.model.repairs import Repair
from burnline.present.wording import repair_words
from burnline.pricing import cost
from burnline.pricing.book import PriceBook
from burnline.pricing.rates import USD_PER_SEARCH
from burnline.sql import Connection, sql_beside, sql_literal
from burnline.store import schema
from ingest.derive.batch import Derived, Queued
from ingest.derive.pipeline import derive_batch
from ingest.derive.queue.fetch import Fetch
from ingest.derive.queue.set_aside import set_aside
from ingest.derive.queue.swap import swap
from ingest.formats import FORMATS
from ingest.scratch import Scratch

_REPAIRS = " ".join(f"WHEN '{each}' THEN {sql_literal(repair_words(each))}" for each in Repair)
_CONSTANTS = f"""
    CREATE OR REPLACE TEMP MACRO usd_per_search() AS {USD_PER_SEARCH};
    CREATE OR REPLACE TEMP MACRO repair_words(code) AS CASE WHEN code IS NOT NULL THEN CASE code {_REPAIRS} END END;
"""


class Engine:
    """It works on one batch at a time, in tables that are named as the store's are."""

    def __init__(self, instance: Connection, macros: str) -> None:
        self._scratch = Scratch(instance, macros + cost.MACROS + _CONSTANTS)
        db = self._scratch.db
        db.execute(sql_beside(schema.__file__, "derived.sql"))
        db.execute(sql_beside(__file__, "tables.sql"))
        for name in FORMATS:
            db.execute(f"CREATE VIEW {name}_events AS FROM batch_events WHERE format = '{name}'")
        self._batch: list[Derived] = []
        self._with_findings = True

    def fetch(self, db: Connection, queued: list[Queued], may_narrow: bool) -> None:
        """`db` holds the store."""
        self.clear()
        self._batch = Fetch(db, self._scratch, queued, may_narrow).copy()

    def derive(self, prices: PriceBook, with_findings: bool) -> bool:
        """It needs no store. False if one of several traces could not be derived, and so none was."""
        self._with_findings = with_findings
        try:
            derive_batch(self._scratch, self._batch, prices, with_findings)
        except Exception as error:
            if not is_a_traces_fault(error):
                raise
            if len(self._batch) > 1:
                return False
            (only,) = self._batch
            only.needs_whole, self._with_findings = only.window is not None, True
            set_aside(self._scratch, only.queued, error)
        return True

    def swap(self, db: Connection, current: list[Queued]) -> list[Derived]:
        """In a transaction on the store, whose queue is `current` by now."""
        still = {each.trace_id: each for each in current}
        batch = [each for each in self._batch if still.get(each.trace_id) == each.queued]
        swap(db, self._scratch, batch, self._with_findings)
        return batch

    def clear(self) -> None:
        if self._scratch.filled:
            self._scratch.clear()
        self._batch = []
