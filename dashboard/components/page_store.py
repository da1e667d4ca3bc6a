"""The store behind a page: the user's own file, the samples while that is empty, or ClickHouse."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import streamlit as st

from burnline.errors import BurnlineError
from burnline.queries.names import with_content
from burnline.sql import Connection
from burnline.store.database import Store

if TYPE_CHECKING:
    from burnline.clickhouse.store import ClickHouseStore


class PageStore:
    """Made once in each run of a page."""

    def __init__(self, own: "Store | ClickHouseStore", samples: Store | None = None) -> None:
        self.own, self._shown = own, samples or own
        self.is_published, self.is_samples = not isinstance(own, Store), samples is not None
        self.settings_path: Path = self._shown.settings_path
        self._fetched: dict[tuple[str, ...], Store] = {}

    @contextmanager
    def read(self, *trace_ids: str, is_for_screen: bool = True) -> Iterator[Connection]:
        """Name the traces to ask `queries.trace` about, or none for `queries.across`.

        Only on screen may a name quote a prompt.
        """
        with self._holding(trace_ids).read() as db:
            yield with_content(db) if is_for_screen else db

    def stamp(self) -> object:
        """Differs once something may have changed, or another store is shown."""
        return self._shown.name, self._shown.stamp()

    def to_edit(self) -> Store:
        """For notes, tags and the like, which go with the traces that are shown."""
        return _writable(self._shown)

    def to_load(self) -> Store:
        """For new records, which never go among the samples."""
        return _writable(self.own)

    def _holding(self, trace_ids: tuple[str, ...]) -> "Store | ClickHouseStore":
        if isinstance(self._shown, Store) or not trace_ids:
            return self._shown
        if trace_ids not in self._fetched:
            from ingest.publish.cache import cached_store

            with st.spinner("Fetching the recording"):
                self._fetched[trace_ids] = cached_store(self._shown, list(trace_ids))
        return self._fetched[trace_ids]


def _writable(store: "Store | ClickHouseStore") -> Store:
    if not isinstance(store, Store):
        raise BurnlineError(
            "What is read from ClickHouse cannot be changed here. Do it on the store that published it."
        )
    return store
