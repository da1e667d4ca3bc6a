"""A scratch store, with short ways to fill it and ask it."""

import json
import shutil
from functools import cache
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from burnline.sql import fetch_rows
from burnline.store.database import Store
from burnline.store.schema import prepare
from ingest.load.paths import load_paths

RELEASED = Path(__file__).parents[1] / "released_stores"
VIEWS = (
    "traces",
    "nodes",
    "calls",
    "items",
    "gate_rounds",
    "spend",
    "events",
    "findings",
    "shortfalls",
    "errors",
    "cost_parts",
    "savings",
)


@cache
def _empty_store():
    """Creating one is a third of a small test's time."""
    with TemporaryDirectory() as folder:
        prepare(store := Store(Path(folder, "empty.duckdb"), settings=Path(folder, "none.toml")))
        return store.path.read_bytes()


class TestStore:
    __test__ = False

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.store = Store.at(folder / "test.duckdb")
        self.path = self.store.path
        self._numbers = count()

    def load(self, *paths, **options):
        if not self.path.exists():
            self.path.write_bytes(_empty_store())
        return load_paths(self.store, paths, **options)

    def load_records(self, records, name="records.jsonl", **options):
        """Each call writes to a folder of its own, so that nothing is merged for lying side by side."""
        path = self.folder / f"input-{next(self._numbers)}" / name
        path.parent.mkdir()
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        return self.load(path, **options)

    def copy_from(self, other):
        shutil.copy(other.path, self.folder / "copy").replace(self.path)

    def rows(self, query, *parameters):
        with self.store.read() as db:
            return fetch_rows(db, query, list(parameters))

    def one(self, query, *parameters):
        (row,) = self.rows(query, *parameters)
        return row

    def value(self, query, *parameters):
        (value,) = self.one(query, *parameters).values()
        return value

    def contents(self):
        """Every public row, less the order of arrival, to compare two stores."""
        with self.store.read() as db:
            found = {
                view: db.execute(
                    f"SELECT COLUMNS(lambda name: name NOT LIKE '%seq') FROM {view} ORDER BY ALL"
                ).fetchall()
                for view in VIEWS
            }
        found["events"] = [(*row[:-1], json.loads(row[-1])) for row in found["events"]]  # however it was spaced
        return found
