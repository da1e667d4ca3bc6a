"""The store that the dashboard opens on while the user's own is empty. It lives in the cache folder."""

import hashlib
import threading
from importlib.resources import files
from pathlib import Path

from platformdirs import user_cache_path

from ingest.store.current import bring_up_to_date
from ingest.store.lease import Store

SAMPLE_FOLDERS = [Path(str(files("sample_traces"))) / name for name in ("sessions", "runs")]

_BUILDING = threading.Lock()


def sample_store() -> Store:
    sizes = [(path.name, path.stat().st_size) for folder in SAMPLE_FOLDERS for path in sorted(folder.rglob("*.json*"))]
    version = hashlib.sha256(repr(sizes).encode()).hexdigest()[:8]
    store = Store.at(user_cache_path("burnline") / f"samples-{version}.duckdb")
    finished = store.path.with_suffix(".done")
    with _BUILDING:
        if not (finished.exists() and store.path.exists()):
            from ingest.load import load_paths

            load_paths(store, SAMPLE_FOLDERS)
            finished.touch()
    bring_up_to_date(store)
    return store
