"""Reading from ClickHouse through the calls that the queries make on DuckDB."""

import atexit
import logging
import os
import re
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self, cast

import clickhouse_connect
from clickhouse_connect.driver import Client
from clickhouse_connect.driver.exceptions import ClickHouseError, OperationalError

from burnline.clickhouse import dialect, replicas, versions
from burnline.clickhouse.address import Address
from burnline.clickhouse.schema import VIEWS, database_sql
from burnline.errors import BurnlineError
from burnline.sql import Connection
from burnline.store.database import Store, default_path
from burnline.store.versions import STAGES

_OLDEST_VERSION = (25, 8)
_PASSING = "TIMEOUT|NETWORK_ERROR|KEEPER|TOO_MANY|MEMORY_LIMIT|READ_ONLY|QUORUM|REPLICAS|CONNECTION|UNKNOWN_STATUS"
_COLUMNS = "SELECT table, groupArray(name) FROM system.columns WHERE database = currentDatabase() GROUP BY table"
_TEXT_COLUMNS = """
    SELECT substring(table, 2), name FROM system.columns WHERE database = currentDatabase() AND type LIKE '%String%'
"""
logging.getLogger("clickhouse_connect").setLevel(logging.CRITICAL)  # its errors are raised as well


class UnreachableError(BurnlineError):
    """Trying again later may help."""


class ClickHouseStore:
    def __init__(self, address: Address) -> None:
        self.address, self.name = address, address.text
        self.snapshot_seconds = 0.0  # how long a dashboard may reuse a snapshot while publishers write
        self._lock, self._client = threading.RLock(), cast(Client | None, None)
        self._columns: tuple[tuple[str, tuple[str, ...]], ...] = ()
        self._last: tuple[object, float, datetime] | None = None

    @staticmethod
    @cache
    def at(address: Address) -> "ClickHouseStore":
        store = ClickHouseStore(address)
        atexit.register(store.close)  # chdb can abort if it is still open when the interpreter ends
        return store

    @property
    def settings_path(self) -> Path:
        return Store(default_path()).settings_path

    @contextmanager
    def client(self, may_create: bool = False) -> Iterator[Client]:
        """Its errors come out as sentences."""
        try:
            with self._lock:
                self._client = self._client or self._connect(may_create)
            yield self._client
        except ClickHouseError as error:
            raise self._explained(error) from None

    def close(self) -> None:
        with self._lock:
            if self._client:
                self._client.close()
            self._client = None

    def stamp(self) -> object:
        with self.client() as client:
            return client.query("SELECT count(), max(logged_at) FROM _versions").result_rows

    @contextmanager
    def read(self) -> Iterator[Connection]:
        yield cast(Connection, self.reader())

    def reader(self) -> "Reader":
        """All its queries see the traces as they were at one moment."""
        with self._lock, self.client() as client:
            self._columns = self._columns or self._checked_columns(client)
            if not self._last or time.monotonic() - self._last[1] >= self.snapshot_seconds:
                stamp, last = self.stamp(), self._last
                taken_at = last[2] if last and last[0] == stamp else self._checked_moment(client)
                self._last = stamp, time.monotonic(), taken_at
            return Reader(self, self._columns, self._last[2])

    def _connect(self, may_create: bool) -> Client:
        at = self.address
        if at.folder:
            import chdb

            self._check_version(chdb.engine_version)  # the client cannot even connect to an old one
            if not (may_create or at.folder.is_dir()):
                raise self._unpublished()
            at.folder.mkdir(0o700, parents=True, exist_ok=True)
            client = clickhouse_connect.get_client(interface="chdb", path=str(at.folder))
        else:
            client = clickhouse_connect.get_client(
                host=at.host,
                port=at.port or (8443 if at.is_secure else 8123),
                secure=at.is_secure,
                username=at.user or "default",
                password=os.environ.get("CLICKHOUSE_PASSWORD", ""),
                autogenerate_session_id=False,  # so that threads can share it
            )
        try:
            self._check_version(client.server_version or "")
            if not client.query(
                "SELECT 1 FROM system.databases WHERE name = {name:String}", {"name": at.database}
            ).row_count:
                if not may_create:
                    raise self._unpublished()
                client.command(database_sql(at))
        except BaseException:
            client.close()
            raise
        client.database = at.database
        return client

    def _check_version(self, version: str) -> None:
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_VERSION:
            oldest = ".".join(map(str, _OLDEST_VERSION))
            raise BurnlineError(f"{self.name} is ClickHouse {version}, and Burnline needs {oldest} or later.")

    def _checked_columns(self, client: Client) -> tuple[tuple[str, tuple[str, ...]], ...]:
        tables = dict(cast(list[tuple[str, list[str]]], client.query(_COLUMNS).result_rows))
        if not (version := "_schema" in tables and client.query("SELECT max(version) FROM _schema").result_rows[0][0]):
            raise self._unpublished()
        if version < STAGES["views"]:
            raise BurnlineError(
                f"The tables at {self.name} are from an earlier Burnline. `burnline publish` migrates them."
            )
        return tuple((view, tuple(name for name in tables[f"_{view}"] if not name.startswith("_"))) for view in VIEWS)

    def _checked_moment(self, client: Client) -> datetime:
        micros = client.query("SELECT toUnixTimestamp64Micro(now64(6))").result_rows[0][0]
        if not replicas.has_caught_up(client, taken_at := datetime(1970, 1, 1) + timedelta(microseconds=micros)):
            raise UnreachableError(
                f"{self.name} does not hold the rows that were published, so its figures would be wrong. "
                "If a replica is behind, try again once it has caught up."
            )
        return taken_at

    def _unpublished(self) -> BurnlineError:
        return BurnlineError(
            f"Nothing has been published to {self.name}. `burnline publish` sends a store's traces there."
        )

    def _explained(self, error: ClickHouseError) -> BurnlineError:
        text = " ".join(str(error).split())
        text = text.replace(password, "[hidden]") if (password := os.environ.get("CLICKHOUSE_PASSWORD")) else text
        if re.search("AUTHENTICATION_FAILED|REQUIRED_PASSWORD|Authentication failed", text):
            return BurnlineError(f"{self.name} refused the user or the password in CLICKHOUSE_PASSWORD.")
        if "Cannot lock file" in text:
            return UnreachableError(f"{self.name} is open in another program, and a chdb folder serves one at a time.")
        if re.search(r"Setting \w+ is readonly|\(READONLY\)", text):
            return BurnlineError(
                f"{self.name} was reached, but its user is read-only. To read, the user needs `readonly = 2`, "
                "which lets a query carry settings. To publish, the user needs `readonly = 0`."
            )
        if status := re.search(
            r"received HTTP status (\d+)", text
        ):  # from a proxy, since it has no code of ClickHouse's
            may_pass = status[1] in ("408", "429") or status[1].startswith("5")
            if "DB::Exception" not in text:
                return (UnreachableError if may_pass else BurnlineError)(
                    f"{self.name} answered with HTTP status {status[1]}."
                )
        cause = re.split(r"\.? (?:In scope|Stack trace|\(version )", text.rpartition("DB::Exception: ")[2])[0]
        cause = cause[:400].rstrip(".")
        if isinstance(error, OperationalError) and "DB::Exception" not in text:
            return UnreachableError(f"{self.name} cannot be reached: {cause}.")
        is_passing = isinstance(error, OperationalError) or re.search(_PASSING, text)
        return (UnreachableError if is_passing else BurnlineError)(f"{self.name} answered with an error: {cause}.")


class Reader:
    def __init__(
        self, store: ClickHouseStore, columns: tuple[tuple[str, tuple[str, ...]], ...], taken_at: datetime
    ) -> None:
        self._store, self._reading = store, dialect.Reading(columns, versions.TAKEN_AT)
        self._taken_at = taken_at
        self._query: tuple[str, dict[str, object]] = "", {}
        self._rows: Iterator[tuple[Any, ...]] | None = None
        self._names: Sequence[str] = ()
        self.limits: dict[str, Any] = {}  # more of ClickHouse's settings

    @contextmanager
    def without_content(self) -> Iterator[None]:
        """Usually none was published, and then every column stays as it is."""
        shown = self._reading
        if self.execute("SELECT 1 FROM events WHERE raw IS NOT NULL LIMIT 1").fetchall():
            with self._store.client() as client:
                self._reading = shown._replace(hidden=frozenset(map(tuple, client.query(_TEXT_COLUMNS).result_rows)))
        try:
            yield
        finally:
            self._reading = shown

    def execute(self, query: str, parameters: Mapping[str, object] | None = None) -> Self:
        """A session's variables only choose between names, and those were chosen when the rows were published."""
        if not query.startswith("SET VARIABLE"):
            values = parameters or {}
            self._query, self._rows = (
                (dialect.translated(query, dialect.kinds_of(values), self._reading), dict(values)),
                None,
            )
        return self

    def select(self, query: str, values: Mapping[str, object]) -> Self:
        """In ClickHouse's own dialect, with `{counting}` for the condition on the rows of `_recordings`."""
        self._query, self._rows = (
            (query.replace("{counting}", versions.counting_sql("recordings", versions.TAKEN_AT)), dict(values)),
            None,
        )
        return self

    @property
    def description(self) -> list[tuple[str]]:
        self._rows = self._rows or iter(self.fetchall())
        if not self._names:  # an answer with no rows names no columns
            query, values, settings = self._arguments()
            with self._store.client() as client:
                self._names = [row[0] for row in client.query(f"DESCRIBE ({query})", values, settings).result_rows]
        return [(name,) for name in self._names]

    def fetchall(self) -> list[tuple[Any, ...]]:
        if self._rows is not None:
            return list(self._rows)
        with self._store.client() as client:
            result = client.query(*self._arguments())
            self._names = result.column_names
            return list(map(tuple, result.result_rows))

    def fetchmany(self, size: int) -> list[tuple[Any, ...]]:
        """The first call starts a stream, so that an export holds only a block at a time."""
        self._rows = self._rows or self._streamed(*self._arguments())
        return list(islice(self._rows, size))

    def _streamed(self, query: str, values: dict[str, object], settings: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
        with self._store.client() as client, client.query_row_block_stream(query, values, settings) as blocks:
            yield from map(tuple, chain.from_iterable(blocks))

    def _arguments(self) -> tuple[str, dict[str, object], dict[str, Any]]:
        return (
            self._query[0],
            dialect.bound(self._query[1] | {"_taken_at": self._taken_at}),
            dialect.SETTINGS | self.limits,
        )
