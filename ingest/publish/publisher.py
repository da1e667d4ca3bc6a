"""Bringing ClickHouse up to date with one store. What was published is read from there, so no state is kept here."""

import hashlib
import os
import secrets
import time
from collections import Counter
from typing import Any

from clickhouse_connect.driver import Client

from burnline.clickhouse import schema
from burnline.clickhouse.store import ClickHouseStore
from burnline.clickhouse.versions import BEGUN, COMMITTED, REMOVED, latest_sql
from burnline.progress import Progress, no_progress
from burnline.store.database import Store
from burnline.store.schema import get_meta, set_meta
from burnline.store.versions import STAGES
from ingest.catch_up import bring_up_to_date
from ingest.publish import subjects
from ingest.publish.batches import Batch, read_batches
from ingest.publish.subjects import TRACE, Subject

# For this long a reader may still be using a version that has been replaced.
GRACE_SECONDS = 600
_LOG_COLUMNS = ("subject", "publisher", "version", "state", "fullness", "stamp", "begun_at")
_OWN = "publisher = {publisher:String}"
# The oldest first, so that a removal does not go before the version that it hides.
_REPLACED = f"""
    SELECT version FROM _versions
    LEFT JOIN ({latest_sql(_OWN, "now64(6) - toIntervalSecond({grace:UInt32})")}) AS settled USING (subject)
    WHERE _versions.{_OWN} AND (begun_at < latest_at OR version = latest.1 AND latest.2 = {REMOVED})
    GROUP BY version ORDER BY min(begun_at) LIMIT 5000
"""


class Publisher:
    def __init__(self, store: Store, target: ClickHouseStore, has_content: bool = False) -> None:
        self._store, self._target, self._has_content = store, target, has_content
        self._secret = None if has_content else os.urandom(16)
        self._published: dict[str, str] | None = None  # each subject's stamp
        self._sent_at: dict[str, float] = {}  # of open traces
        self.is_holding_back = False
        bring_up_to_date(store)
        with store.write() as db:
            set_meta(db, "store_id", own := get_meta(db, "store_id") or os.urandom(8).hex())
        # A copy of a store is another publisher, or each would remove what only the other has.
        self._name = hashlib.sha256(f"{own} {store.path}".encode(errors="replace")).hexdigest()[:16]

    def publish(self, least_seconds: float = 0, progress: Progress = no_progress) -> Counter[str]:
        """Returns how many traces were `sent` and `removed`. An open trace is sent at most every `least_seconds`."""
        bring_up_to_date(self._store)
        with self._target.client(may_create=True) as client:
            # After a failure it is not known what arrived, so it is asked for again.
            published, self._published = self._published if self._published is not None else self._start(client), None
            with self._store.read() as db:
                held, former = subjects.subjects(db, self._has_content), subjects.former_subjects(db)
            gone = published.keys() - held.keys()
            changed = [each for each in held.values() if published.get(each.name) != each.stamp]
            due = [each for each in changed if gone or not self._is_recent(each, least_seconds)]
            self.is_holding_back = len(due) < len(changed)
            done = Counter(removed=sum(name.startswith(TRACE) for name in gone))
            for batch in read_batches(self._store, due, self._secret):
                # A merged trace goes in the commit that brings what it became.
                merged = gone.intersection(name for each in batch.versions for name in former.get(each.name, ()))
                self._send(client, batch, merged)
                gone -= merged
                done["sent"] += sum(each.name.startswith(TRACE) for each in batch.versions)
                progress("Publishing", done["sent"], len(due))
            self._send(client, Batch({}, {}), gone)
            published = {name: stamp for name, stamp in published.items() if name in held}
            self._published = published | {each.name: each.stamp for each in due}
        return done

    def purge(self) -> None:
        """Delete the rows of the versions that this store has replaced."""
        address, values = self._target.address, {"publisher": self._name, "grace": GRACE_SECONDS}
        with self._target.client() as client:
            while replaced := [version for (version,) in client.query(_REPLACED, values).result_rows]:
                tables = [
                    f"{schema.stored_table(address, view)} WHERE _version" for view in (*schema.VIEWS, "recordings")
                ]
                # Last, since rows of a version that is not listed there would count.
                for table in (*tables, f"{schema.versions_table(address)} WHERE version"):
                    # The client binds these itself, or they would go in a URL that is too long for a proxy.
                    client.command(f"DELETE FROM {table} IN %(replaced)s", {"replaced": replaced})

    def _start(self, client: Client) -> dict[str, str]:
        exists = client.query("EXISTS TABLE _schema").result_rows[0][0]
        if not exists or client.query("SELECT max(version) FROM _schema").result_rows[0][0] < STAGES["views"]:
            with self._store.read() as db:
                columns = subjects.columns_of(db)
            for statement in schema.statements(self._target.address, columns):
                client.command(statement)
            client.insert("_schema", [[STAGES["views"]]], ["version"], settings=self._writing())
        query = f"SELECT subject, latest.4 FROM ({latest_sql(_OWN)}) WHERE latest.2 = {COMMITTED}"
        return {row[0]: row[1] for row in client.query(query, {"publisher": self._name}).result_rows}

    def _is_recent(self, subject: Subject, seconds: float) -> bool:
        return subject.is_open and time.monotonic() - self._sent_at.get(subject.name, -seconds) < seconds

    def _send(self, client: Client, batch: Batch, gone: set[str]) -> None:
        begun_at = client.query("SELECT toUnixTimestamp64Micro(now64(6))").result_rows[0][0]

        def log(state: int, removed: set[str]) -> None:
            entries = [(s.name, self._name, v, state, s.fullness, s.stamp, begun_at) for s, v in batch.versions.items()]
            entries += [(name, self._name, secrets.randbits(63), REMOVED, 0, "", begun_at) for name in removed]
            if entries:
                client.insert("_versions", entries, _LOG_COLUMNS, settings=self._writing())

        log(BEGUN, set())
        for view, table in batch.tables.items():
            if table.num_rows:
                client.insert_arrow(f"_{view}", table, settings=self._writing())
        log(COMMITTED, gone)
        self._sent_at |= {each.name: time.monotonic() for each in batch.versions if each.is_open}

    def _writing(self) -> dict[str, Any]:
        """An insert has to be stored by the time it returns, and once only if the client repeats it."""
        settings = {
            "async_insert": 0,
            "insert_deduplication_token": os.urandom(12).hex(),
            "max_partitions_per_insert_block": 0,
        }
        return settings | (
            {"distributed_foreground_insert": 1, "insert_quorum": "auto"} if self._target.address.cluster else {}
        )
