"""Creating the store, migrating it, and noticing when its derived rows are out of date."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import duckdb

from burnline.billing.accounting import billing_views
from burnline.errors import BurnlineError
from burnline.sql import Connection, fetch_value, sql_beside
from burnline.store.comments import add_comments
from burnline.store.database import Store
from burnline.store.files import put_unless_there
from burnline.store.queue import queue_records, queue_traces
from burnline.store.versions import Versions, changed, current_versions, is_newer

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))

# The tables whose rows go with a trace when it is merged.
KEPT_BY_TRACE = (
    "_records", "_events", "_source_traces", "_source_owners", "_aliases", "_queue", "_assumptions", "_feed_versions",
    "_notes", "_tags", "_unread_lines", "_alerts", "_deliveries", "_watched", "_redacted",
)  # fmt: skip

BILL_IS_PRICED = "bill_is_priced"  # in `_meta`: empty once the prices have changed
IS_DUE_AGAIN = "EXISTS (FROM _redacted WHERE is_due_again)"  # retention has cleaned it under an earlier rule


def get_meta(db: Connection, key: str) -> str | None:
    value: str | None = fetch_value(db, "SELECT value FROM _meta WHERE key = ?", [key])
    return value


def set_meta(db: Connection, key: str, value: object) -> None:
    if not fetch_value(db, "UPDATE _meta SET value = ? WHERE key = ?", [str(value), key]):
        db.execute("INSERT INTO _meta VALUES (?, ?)", [key, str(value)])


def read_meta(db: Connection) -> dict[str, str]:
    return dict(db.execute("FROM _meta").fetchall())


def prepare(store: Store) -> tuple[Versions, bool]:
    """Bring the schema up to date. Returns the versions that it now has, and whether any trace waits for work."""
    if not store.path.exists() or store.path.stat().st_size == 0:
        _create(store)
    with store.read() as db:
        stored = read_meta(db) if _version(db, store) == len(MIGRATIONS) else {}
        is_waiting = bool(stored and fetch_value(db, f"SELECT EXISTS (FROM _queue) OR {IS_DUE_AGAIN}"))
    versions = current_versions(store.settings_path, stored)
    if changed(versions, stored):
        with store.write() as db:
            _upgrade(db, store, versions)
        return versions, True
    if versions["settings"] != stored.get("settings"):
        with suppress(BurnlineError), replace(store, patience_seconds=0).write() as db:
            if not changed(versions, read_meta(db)):
                set_meta(db, "settings", versions["settings"])
    return versions, is_waiting


def _upgrade(db: Connection, store: Store, versions: Versions) -> None:
    """Queue what has to be made again. Until its turn, each trace keeps the rows that it has."""
    _migrate(db, store)
    stale = changed(versions, read_meta(db))
    if "tables_version" in stale:
        _reshape(db)
    if stale & {"tables_version", "views_version"}:
        db.execute(sql_beside(__file__, "views.sql"))
        for name, query in billing_views().items():
            db.execute(f"CREATE OR REPLACE VIEW {name} AS {query}")
        add_comments(db)
    if "names" in stale:  # lines that were not understood may be now
        db.execute("UPDATE _sources SET stamp = NULL WHERE source IN (SELECT source FROM _problems)")
    if stale & {"tables_version", "events_version", "names"}:
        read_all_again(db)
    elif stale - {"views_version"}:
        queue_traces(db, "SELECT trace_id FROM _traces")
    if stale & {"catalogue", "overrides"}:
        set_meta(db, BILL_IS_PRICED, "")
    for key, value in versions.items():
        set_meta(db, key, value)


def read_all_again(db: Connection) -> None:
    """Have every record read again, and every trace derived."""
    queue_records(db, "FROM _records")
    queue_traces(db, "SELECT trace_id FROM _extents")
    set_meta(db, "read_seq", 0)


def _reshape(db: Connection) -> None:
    """Make the derived tables as derived.sql has them, with the values of the columns that are as they were."""
    query = "SELECT table_name, list((column_name, data_type)) FROM duckdb_columns() WHERE table_name IN ? GROUP BY 1"
    names = [["_events", *derived_tables()]]
    old = dict(db.execute(query, names).fetchall())
    for name in old:
        db.execute(f"ALTER TABLE {name} RENAME TO old{name}")
    db.execute(sql_beside(__file__, "derived.sql"))
    for name, columns in db.execute(query, names).fetchall():
        if name in old:
            kept = ", ".join(f'"{column}"' for column, kind in columns if (column, kind) in old[name])
            db.execute(f"INSERT INTO {name} BY NAME SELECT {kept} FROM old{name}; DROP TABLE old{name}")


def _create(store: Store) -> None:
    """Build it under another name and then put it in place, so that nobody sees half a store."""
    draft = Store(store.path.with_name(f".{store.path.name}.{os.urandom(6).hex()}"))
    try:
        store.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with draft.write() as db:
            draft.path.chmod(0o600)  # traces hold prompts and tool output
            _upgrade(db, draft, current_versions(store.settings_path, {}))
        if store.path.exists() and store.path.stat().st_size == 0:
            draft.path.replace(store.path)
        else:
            put_unless_there(draft.path, store.path)
    except OSError as error:
        raise BurnlineError(f"The store {store.path} cannot be created: {error.strerror}.") from error
    finally:
        if draft.path.exists():
            draft.path.unlink()


def _version(db: Connection, store: Store) -> int:
    try:
        version = int(fetch_value(db, "SELECT count(*) FROM _migrations"))
    except duckdb.CatalogException:
        if db.execute("SHOW TABLES").fetchall():
            raise BurnlineError(f"{store.path} is a database, but not a Burnline store. Name another file.") from None
        return 0
    if version > len(MIGRATIONS) or (version and is_newer(read_meta(db))):
        raise BurnlineError(f"The store {store.path} is from a newer version of Burnline. Upgrade to open it.")
    return version


def _migrate(db: Connection, store: Store) -> None:
    db.execute("CREATE TABLE IF NOT EXISTS _migrations (name VARCHAR, applied_at TIMESTAMP)")
    for migration in MIGRATIONS[_version(db, store) :]:
        db.execute(migration.read_text(encoding="utf-8"))
        db.execute("INSERT INTO _migrations VALUES (?, now())", [migration.stem])


def derived_tables() -> list[str]:
    """Those that are made from a whole trace. _events is made record by record."""
    return [name for name in re.findall(r"TABLE (\w+)", sql_beside(__file__, "derived.sql")) if name != "_events"]
