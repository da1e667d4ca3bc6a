"""Opening the store for a command that reads it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from burnline.clickhouse.connect import store_named
from burnline.errors import BurnlineError
from burnline.queries.across.lookup import find_trace
from burnline.sql import Connection
from burnline.store.database import Store
from burnline_cli.terminal import progress_bar, warn
from ingest.catch_up import bring_up_to_date

if TYPE_CHECKING:
    from burnline.clickhouse.store import ClickHouseStore


@contextmanager
def reading(store: "Store | ClickHouseStore", is_isolated: bool = False) -> Iterator[Connection]:
    if not isinstance(store, Store):
        with store.read() as connection:
            yield connection
        return
    if not store.path.exists():
        warn(f"There was no store at {store.path}, so an empty one is made there.")
    with progress_bar() as progress:
        bring_up_to_date(store, progress)
    with store.read_isolated() if is_isolated else store.read() as connection:
        yield connection


@contextmanager
def reading_trace(db: str | None, name: str) -> Iterator[tuple[Connection, str]]:
    """A store that holds the trace, and its id."""
    store = store_named(db)
    if not isinstance(store, Store):
        from ingest.publish.cache import cached_store

        with store.read() as published:
            name = find_trace(published, name)
        store = cached_store(store, [name])
    with reading(store) as connection:
        yield connection, find_trace(connection, name)


@contextmanager
def scratch_store(own: "Store | ClickHouseStore") -> Iterator[Store]:
    """The settings still come from the user's own store."""
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="burnline-") as folder:
        yield Store(Path(folder, "scratch.duckdb"), settings=own.settings_path)


@contextmanager
def loaded_path(own: "Store | ClickHouseStore", path: Path) -> Iterator[tuple[Store, list[str]]]:
    """A scratch store with what is at the path, and the ids of its traces."""
    from ingest.load.paths import load_paths

    with scratch_store(own) as scratch:
        with progress_bar() as progress:
            loaded = load_paths(scratch, [path], progress=progress)
        if loaded.failures or not loaded.trace_ids:
            raise BurnlineError(" ".join([*loaded.failures, *loaded.warnings]))
        for sentence in loaded.problem_sentences():
            warn(sentence)
        yield scratch, loaded.trace_ids
