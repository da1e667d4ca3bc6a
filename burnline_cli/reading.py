"""Opening the store for a command that reads it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from burnline.sql import Connection
from burnline.store.database import Store
from burnline_cli.terminal import progress_bar, warn
from ingest.catch_up import bring_up_to_date


@contextmanager
def reading(db: Store | Path | None, is_isolated: bool = False) -> Iterator[Connection]:
    store = db if isinstance(db, Store) else Store.at(db)
    if not store.path.exists():
        warn(f"There was no store at {store.path}, so an empty one is made there.")
    with progress_bar() as progress:
        bring_up_to_date(store, progress)
    with store.read_isolated() if is_isolated else store.read() as connection:
        yield connection


@contextmanager
def scratch_store(own: Store) -> Iterator[Store]:
    """With the settings of the user's own."""
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="burnline-") as folder:
        yield Store(Path(folder, "scratch.duckdb"), settings=own.settings_path)
