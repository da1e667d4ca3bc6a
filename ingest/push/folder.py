"""The `push` folder beside a store: a secret, and a store for each server and set of paths that is pushed."""

import hashlib
import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from burnline.errors import BurnlineError
from burnline.queries.across.lookup import find_trace
from burnline.sql import sql_literal
from burnline.store.database import Store
from burnline.store.files import put_unless_there
from burnline.store.schema import get_meta, prepare, set_meta
from ingest.catch_up import bring_up_to_date
from ingest.edits.forget import ended_before
from ingest.push.content import redact_stored

# In `_meta`: `content` or `usage`. A store that does not say may hold content that nobody asked it to keep.
_HOLDS = "holds"


class PushFolder:
    def __init__(self, own: Store) -> None:
        self._own, self._path = own, own.path.with_name("push")

    @property
    def secret(self) -> bytes:
        """One for all of a machine's pushes, so that equal content has equal placeholders whenever it is sent."""
        path, draft = self._path / "secret", self._path / f".{os.urandom(6).hex()}"
        if not path.exists():
            draft.touch(0o600)
            draft.write_bytes(os.urandom(16))
            put_unless_there(draft, path)
        return path.read_bytes()

    def open(self, url: str, paths: list[Path], has_content: bool) -> Store:
        name = repr((url, sorted({os.path.realpath(path) for path in paths}), has_content)).encode(errors="replace")
        store = self._store(self._path / f"{hashlib.sha256(name).hexdigest()[:16]}.duckdb")
        is_new = not store.path.exists()
        prepare(store)
        with store.write() as db:
            if has_content and get_meta(db, _HOLDS) == "usage":  # so the files are read again, and win
                db.execute("UPDATE _records SET quality = quality - 1; DELETE FROM _sources")
            if has_content or is_new:
                set_meta(db, _HOLDS, "content" if has_content else "usage")
        if not has_content:
            self._clean(store)
            for other in self._stores():
                with suppress(BurnlineError):  # a damaged one must not hold this push back
                    self._clean(other)
        return store

    def traces(self, name: str | None, before: datetime | None) -> list[str]:
        """Those of that name, or that ended before then."""
        found = []
        for store in self._stores():
            bring_up_to_date(store)
            with store.read() as db, suppress(BurnlineError):
                found += ended_before(db, before) if before else [find_trace(db, name or "")]
        if name and len(found := [name] if name in found else sorted(set(found))) > 1:
            raise BurnlineError(f"{name} fits {len(found)} traces, such as {found[0]} and {found[1]}.")
        return found

    def drop_content(self, trace_ids: list[str]) -> list[str]:
        """Returns those that are here. Their usage stays, so that the server's totals come out right."""
        found = set[str]()
        for store in self._stores():
            self._clean(store)
            with store.read() as db:
                query = "SELECT DISTINCT trace_id FROM _records WHERE trace_id IN ?::VARCHAR[]"
                held = [trace_id for (trace_id,) in db.execute(query, [trace_ids]).fetchall()]
                has_content = get_meta(db, _HOLDS) == "content"
            if held and has_content:
                redact_stored(store, self.secret, held)
                store.compact()
            found.update(held)
        return sorted(found)

    def _clean(self, store: Store) -> None:
        with store.read() as db:
            if get_meta(db, _HOLDS):
                return
        redact_stored(store, self.secret)
        store.compact(f"INSERT INTO copy._meta VALUES ({sql_literal(_HOLDS)}, 'usage')")

    def _stores(self) -> list[Store]:
        return [self._store(path) for path in sorted(self._path.glob(f"{'[0-9a-f]' * 16}.duckdb"))]

    def _store(self, path: Path) -> Store:
        return Store(path, settings=self._own.settings_path)
