"""Short connections to the database file.

DuckDB lets one process hold a file for writing, or several for reading. So nobody keeps it open: each
piece of work attaches it, finishes and detaches, and whoever finds it locked waits and tries again.
"""

import os
import random
import re
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import duckdb

from burnline.errors import STORE_ERRORS, BurnlineError, StoreBusyError
from burnline.sql import Connection, fetch_value, sql_literal
from burnline.store.locks import RETRY_SECONDS, Locks

_LOCKS: dict[Path, Locks] = {}

# A small last row group is cheap to write again, which is what every small commit does. And with over
# three full groups in a batch, a checkpoint does not compress them all again to merge the part-filled ones.
_WRITING = "ROW_GROUP_SIZE 16384"
# So that people's own, older clients open the file. With an earlier version than this, it grows by 6%.
_STORAGE_VERSION = "v1.4.0"
_CREATING = f"{_WRITING}, STORAGE_VERSION '{_STORAGE_VERSION}'"

_CAUSES = {
    "No space left|File too large|quota": "has no room to grow. Free some disk space; what was stored before is safe",
    "Permission denied|Read-only file system": "is read-only, or not yours to open. Change that, or use --db",
    "Out of Memory": "needs more memory than there is. What was stored before is safe",
    "version number|newer version": "is from a newer version of DuckDB. Upgrade to open it",
    "not a valid DuckDB|Corrupt|checksum|Could not read enough|deserializ": (
        "is damaged, or is no store. It was left as it is: restore a copy, or move it away and load again"
    ),
}


def is_an_address(name: str) -> bool:
    return bool(re.match(r"\s*(clickhouses?|chdb):", name, re.IGNORECASE))


def default_path() -> Path:
    from platformdirs import user_data_path

    return user_data_path("burnline") / "burnline.duckdb"


def open_engine() -> Connection:
    """An in-memory DuckDB to which a store is attached for one piece of work."""
    engine = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "allocator_flush_threshold": "16MB",
            "allocator_bulk_deallocation_flush_threshold": "32MB",
        }
    )
    engine.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
    return engine


@lru_cache(maxsize=4)
def _reading_engine(path: Path) -> Connection:
    """Starting an engine takes ten times as long as attaching a store to it."""
    return open_engine()


@dataclass(frozen=True)
class Store:
    path: Path
    patience_seconds: float = 60
    settings: Path | None = None  # for a scratch store that is priced as another is

    @classmethod
    def at(cls, path: Path | str | None = None, patience_seconds: float = 60) -> "Store":
        if is_an_address(str(path := path or os.environ.get("BURNLINE_DB") or default_path())):
            raise BurnlineError(
                "This needs a DuckDB store, since Burnline only reads from ClickHouse. "
                "Run it on an ingester's store with --db FILE, and `burnline publish` sends the result."
            )
        return cls(Path(path).expanduser().resolve(), patience_seconds)

    @property
    def settings_path(self) -> Path:
        """Beside the store, so that every program that shares the store prices it the same way."""
        return self.settings or Path(os.environ.get("BURNLINE_SETTINGS") or self.path.with_name("burnline.toml"))

    @property
    def name(self) -> str:
        return str(self.path)

    def stamp(self) -> object:
        """Differs once something may have changed. It needs no lock."""
        return self.path.stat().st_mtime_ns if self.path.exists() else None

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Temporary tables are the connection's own. Global settings are shared with the process's other readers."""
        deadline = time.monotonic() + self.patience_seconds
        with (
            self._explaining(),
            self._locks.shared(lambda: self._attached(_reading_engine(self.path), "READ_ONLY", deadline)) as db,
        ):
            yield db.execute("USE store; SET enable_progress_bar = false")

    @contextmanager
    def read_isolated(self) -> Iterator[Connection]:
        """On an engine of its own, for a reader that changes global settings. This process's other threads wait."""
        with open_engine() as engine, self._alone(engine, "READ_ONLY"):
            yield engine

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction: all of it is committed, or none."""
        with open_engine() as engine, self._alone(engine, self._writing), self.transaction(engine):
            yield engine

    @contextmanager
    def hold(self, engine: Connection) -> Iterator[None]:
        """For several transactions on that connection. This process's readers see what is committed meanwhile."""
        with self._alone(engine, self._writing), self._locks.admitting(engine):
            yield

    @contextmanager
    def transaction(self, db: Connection, waits_for_readers: bool = True) -> Iterator[None]:
        """While the store is held. Waiting keeps a page from mixing figures from before and after the commit."""
        # DuckDB would make its log readable by everyone, and traces hold prompts and tool output.
        with suppress(OSError):
            self.path.with_name(f"{self.path.name}.wal").touch(0o600)
        db.begin()
        try:
            yield
        except BaseException:
            with suppress(duckdb.Error):
                db.rollback()
            raise
        with self._locks.without_readers() if waits_for_readers else nullcontext():
            db.commit()

    def has_other_storage_version(self) -> bool:
        """Than a new store would have. `compact` converts it."""
        query = "SELECT tags['storage_version'] FROM duckdb_databases() WHERE database_name = 'store'"
        with self.read() as db:
            return bool(fetch_value(db, query) != f"{_STORAGE_VERSION}+")

    def compact(self, last_change: str = "") -> None:
        """DuckDB reuses the space of deleted rows, but neither wipes it nor gives it back. A copy has none.

        `last_change` is a statement on the database `copy`, so it takes effect only if all of this does.
        """
        deadline = time.monotonic() + self.patience_seconds
        while not self._copy(self.path, _WRITING, last_change):
            if time.monotonic() >= deadline:
                raise StoreBusyError(f"The store {self.path} is in use, so it could not be written anew. Try again.")
            time.sleep(RETRY_SECONDS)

    def back_up(self, target: Path) -> None:
        """Readers go on meanwhile, and writers wait."""
        self._copy(target, "READ_ONLY")

    def _copy(self, target: Path, options: str, last_change: str = "") -> bool:
        """False if another program got to the store before its copy could replace it."""
        draft = target.with_name(f".{target.name}.{os.urandom(6).hex()}")
        try:
            with open_engine() as engine, self._alone(engine, options):
                if target == self.path:
                    engine.execute("CHECKPOINT")
                engine.execute(f"ATTACH {sql_literal(str(draft))} AS copy ({_CREATING})")
                draft.chmod(0o600)
                engine.execute(f"COPY FROM DATABASE store TO copy; {last_change}; CHECKPOINT copy; DETACH copy")
                try:
                    draft.replace(target)
                except PermissionError:
                    if target != self.path:
                        raise
                    return self._replace_once_closed(engine, draft)
            return True
        except OSError as error:
            raise BurnlineError(f"The store {target} could not be written anew: {error.strerror}.") from error
        finally:
            for leftover in (draft, draft.with_name(f"{draft.name}.wal")):
                leftover.unlink(missing_ok=True)

    def _replace_once_closed(self, engine: Connection, draft: Path) -> bool:
        """Windows replaces no file that is open. Closing it lets others in, whose writes the copy would lack."""
        copied = self.stamp()
        engine.execute("USE memory; DETACH store")
        with suppress(PermissionError):
            if self.stamp() == copied and not self.path.with_name(f"{self.path.name}.wal").exists():
                draft.replace(self.path)
                return True
        return False

    @property
    def _writing(self) -> str:
        return _WRITING if self.path.exists() else _CREATING

    @property
    def _locks(self) -> Locks:
        return _LOCKS.get(self.path) or _LOCKS.setdefault(self.path, Locks(self.path))

    @contextmanager
    def _alone(self, engine: Connection, options: str) -> Iterator[None]:
        deadline = time.monotonic() + self.patience_seconds
        with self._explaining(), self._locks.exclusive(), ExitStack() as stack:
            try:
                stack.enter_context(self._attached(engine, options, deadline))
            finally:
                self._locks.stop_asking()
            yield

    @contextmanager
    def _attached(self, engine: Connection, options: str, deadline: float) -> Iterator[Connection]:
        self._attach(engine, options, deadline)
        try:
            yield engine
        finally:
            with suppress(duckdb.Error):  # what was committed is in the write-ahead log already
                engine.execute("USE memory; DETACH store")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except STORE_ERRORS as error:
            raise self._explained(error) from error

    def _attach(self, engine: Connection, options: str, deadline: float) -> None:
        statement = f"ATTACH {sql_literal(str(self.path))} AS store (TYPE duckdb, {options}); USE store"
        while True:
            try:
                inode = self._inode()
                engine.execute(statement)
                if inode in (None, self._inode()):
                    return
                engine.execute("USE memory; DETACH store")  # compacted just now, so we may hold the old file
            except duckdb.Error as error:
                if not _is_lock_conflict(error, self.path):
                    raise self._explained(error) from error
                if time.monotonic() >= deadline:
                    raise StoreBusyError(self._busy_message(error)) from error
            if options != "READ_ONLY":
                self._locks.ask_for_turn()
            time.sleep(RETRY_SECONDS * random.uniform(0.25, 1.25))

    def _inode(self) -> int | None:
        with suppress(OSError):
            return self.path.stat().st_ino
        return None

    def _busy_message(self, error: duckdb.Error) -> str:
        holder = re.search(r"(?:held in|already open in)\s+(.+? \(PID \d+\))", str(error))
        return (
            f"The store {self.path} is held by {holder[1] if holder else 'another program'}. "
            "Close that program's connection to it."
        )

    def _explained(self, error: duckdb.Error) -> BurnlineError:
        known = (cause for pattern, cause in _CAUSES.items() if re.search(pattern, str(error), re.IGNORECASE))
        return BurnlineError(f"The store {self.path} {next(known, f'cannot be used: {str(error).splitlines()[0]}')}.")


def _is_lock_conflict(error: duckdb.Error, path: Path) -> bool:
    """By DuckDB's own words, since the system's are translated. On Windows a held file just cannot be opened."""
    is_unopened = sys.platform == "win32" and "Cannot open file" in str(error) and os.access(path, os.W_OK)
    return is_unopened or bool(re.search("Could not set lock|File is already open in", str(error)))
