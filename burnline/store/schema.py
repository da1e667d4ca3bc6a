"""Creating the store, migrating it, and noticing when its derived rows are out of date."""

import hashlib
import os
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from burnline.errors import BurnlineError
from burnline.sql import Connection, fetch_value, sql_beside
from burnline.store.database import Store

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))

# The tables whose rows go with a trace when it is merged.
KEPT_BY_TRACE = (
    "_records", "_events", "_source_traces", "_source_owners", "_aliases", "_pending", "_assumptions", "_feed_versions",
    "_notes", "_tags", "_unread_lines",
)  # fmt: skip


def get_meta(db: Connection, key: str) -> str | None:
    value: str | None = fetch_value(db, "SELECT value FROM _meta WHERE key = ?", [key])
    return value


def set_meta(db: Connection, key: str, value: object) -> None:
    if not fetch_value(db, "UPDATE _meta SET value = ? WHERE key = ?", [str(value), key]):
        db.execute("INSERT INTO _meta VALUES (?, ?)", [key, str(value)])


def prepare(store: Store) -> bool:
    """Bring the schema up to date. Returns whether any trace is waiting to be derived."""
    if not store.path.exists() or store.path.stat().st_size == 0:
        _create(store)
    prices = _price_stamp(store)
    with store.read() as db:
        if _version(db, store) == len(MIGRATIONS) and _stamps(db) == (_code_stamp(), prices):
            return bool(fetch_value(db, "SELECT count(*) FROM _pending"))
    with store.write() as db:
        _migrate(db, store)
        stored_code, stored_prices = _stamps(db)
        if stored_code != _code_stamp():
            reset_derived(db)
        elif stored_prices != prices:
            db.execute("INSERT INTO _pending SELECT trace_id, NULL, NULL, events FROM _traces")
        set_meta(db, "prices", prices)
    return True


def reset_derived(db: Connection) -> None:
    """Empty the derived tables and queue every trace to be read again."""
    db.execute(sql_beside(__file__, "derived.sql"))
    db.execute(sql_beside(__file__, "views.sql"))
    db.execute("DELETE FROM _pending")
    db.execute("INSERT INTO _pending SELECT trace_id, min(seq), max(seq), count(*) FROM _records GROUP BY 1")
    set_meta(db, "read_seq", 0)
    set_meta(db, "code", _code_stamp())


def _create(store: Store) -> None:
    """Build it under another name and link it into place, so that nobody sees half a store."""
    draft = Store(store.path.with_name(f".{store.path.name}.{os.urandom(6).hex()}"))
    try:
        store.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with draft.write() as db:
            draft.path.chmod(0o600)  # traces hold prompts and tool output
            _migrate(db, draft)
            reset_derived(db)
            set_meta(db, "prices", _price_stamp(store))
        if store.path.exists() and store.path.stat().st_size == 0:
            draft.path.replace(store.path)
        else:
            store.path.hardlink_to(draft.path)
    except FileExistsError:
        pass  # another process was first
    except OSError as error:
        raise BurnlineError(f"The store {store.path} cannot be created: {error.strerror}.") from error
    finally:
        if draft.path.exists():
            draft.path.unlink()


def _version(db: Connection, store: Store) -> int:
    tables = {name for (name,) in db.execute("SHOW TABLES").fetchall()}
    if "_migrations" not in tables:
        if tables:
            raise BurnlineError(f"{store.path} is a database, but not a Burnline store. Name another file.")
        return 0
    version = int(fetch_value(db, "SELECT count(*) FROM _migrations"))
    if version > len(MIGRATIONS):
        raise BurnlineError(f"The store {store.path} is from a newer version of Burnline. Upgrade to open it.")
    return version


def _migrate(db: Connection, store: Store) -> None:
    version = _version(db, store)
    db.execute("CREATE TABLE IF NOT EXISTS _migrations (name VARCHAR, applied_at TIMESTAMP)")
    for migration in MIGRATIONS[version:]:
        db.execute(migration.read_text(encoding="utf-8"))
        db.execute("INSERT INTO _migrations VALUES (?, now())", [migration.stem])


def _stamps(db: Connection) -> tuple[str | None, str | None]:
    return get_meta(db, "code"), get_meta(db, "prices")


@cache
def _code_stamp() -> str:
    """A digest of the code that derives rows, so that a better reader corrects history by itself."""
    package = Path(__file__).parents[2] / "ingest"
    digest = hashlib.sha256()
    for path in sorted(package.rglob("*")):
        if path.suffix in (".py", ".sql", ".toml") and path.parent.name not in ("sources", "records", "api"):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def _price_stamp(store: Store) -> str:
    # Importing the catalogue takes longer than most commands do, so its file is read as bytes.
    catalogue = find_spec("genai_prices")
    content = Path(catalogue.origin).with_name("data.py").read_bytes() if catalogue and catalogue.origin else b""
    digest = hashlib.sha256(content).hexdigest()
    if not store.settings_path.exists():
        return f"{digest}:[]"
    from burnline.pricing.price_file import price_entries
    from burnline.settings import SettingsFile

    return f"{digest}:{price_entries(SettingsFile.read(store.settings_path))}"


def derived_tables() -> list[str]:
    """Those that are made from a whole trace. _events is made record by record."""
    return [name for name in re.findall(r"TABLE (\w+)", sql_beside(__file__, "derived.sql")) if name != "_events"]
