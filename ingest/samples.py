"""The demo store, which the dashboard opens on while the user's own is empty. It lives in the cache folder."""

import hashlib
import shutil
import threading
from datetime import UTC, datetime
from decimal import Decimal
from importlib.resources import files
from pathlib import Path

from platformdirs import user_cache_path

from burnline.store.database import Store
from ingest.catch_up import bring_up_to_date
from sample_traces import history
from sample_traces.simulator import Billed, json_lines

SAMPLE_FOLDERS = [Path(str(files("sample_traces"))) / name for name in ("sessions", "runs")]
_BUILDING = threading.Lock()


def sample_store() -> Store:
    """Made on first use, and again once the history that it should show has moved on."""
    store = _place()
    with _BUILDING:
        if not is_made():
            _fill(store)
    bring_up_to_date(store)
    return store


def is_made() -> bool:
    return _place().path.exists() and _place().path.with_name("done").exists()


def _place() -> Store:
    sizes = [(path.name, path.stat().st_size) for folder in SAMPLE_FOLDERS for path in sorted(folder.rglob("*.json*"))]
    version = hashlib.sha256(repr((sizes, "with a bill")).encode()).hexdigest()[:8]
    folder = user_cache_path("burnline") / f"demo-{history.last_day_shown(datetime.now(UTC).date())}-{version}"
    return Store(folder.resolve() / "demo.duckdb", settings=folder / "burnline.toml")


def _fill(store: Store) -> None:
    from ingest.load.paths import load_paths

    folder = store.path.parent
    for outdated in set(folder.parent.glob("demo-*")) - {folder}:
        shutil.rmtree(outdated, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    store.settings_path.write_text(history.SETTINGS, encoding="utf-8")
    recording = folder / "synthetic-history.jsonl"
    sessions = list(history.history(now := datetime.now(UTC)))
    recording.write_text("".join(json_lines(each.recording()) for each in sessions), encoding="utf-8")
    load_paths(store, [*SAMPLE_FOLDERS, recording])
    _add_bill(store, history.bill(sessions, now), now.replace(tzinfo=None))
    (folder / "done").touch()


def _add_bill(store: Store, billed: list[Billed], now: datetime) -> None:
    from ingest.bills.report import Line, Report, item_of
    from ingest.bills.revisions import store_reports

    paid = 1 - Decimal(history.DISCOUNT_PERCENT) / 100
    lines = [
        Line(
            each.day,
            *item_of(each.model, each.cost_type),
            each.list_usd * paid,
            each.list_usd,
            trace_id=each.session_id,
        )
        for each in billed
    ]
    days = history.first_day_shown(now.date()), max(line.day for line in lines)
    store_reports(store, [Report("analytics", "a synthetic bill", "", *days, now, now, lines)])
