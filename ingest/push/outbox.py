"""What a push has to send. The files are loaded into a store of its own, so they are read just as `load` reads them."""

import hashlib
import hmac
import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path

from burnline.export.recording import redacted
from burnline.queries.records import records_where
from burnline.sql import Connection, fetch_rows, fetch_value
from burnline.store.database import Store
from burnline.store.schema import prepare, read_meta, set_meta
from ingest.formats import FORMATS
from ingest.push.protocol import MOST_LABELS, Heading
from ingest.push.workplace import note_workplaces
from ingest.sources.limits import MIB
from ingest.sources.piece import Labels

_BATCH_BYTES, _BATCH_RECORDS = 2 * MIB, 5000
_UNSENT = "SELECT seq FROM _records WHERE seq > ? AND format <> 'burnline'"  # those go as labels
_LABELS = """
    SELECT
        trace_id,
        coalesce((SELECT map(list(key), list(value)) FROM (
            SELECT key, arg_max(value, rowid) AS value FROM _tags WHERE trace_id = own.trace_id GROUP BY key
        )), MAP {}) AS tags,
        (SELECT coalesce(sum(lines), 0) FROM _unread_lines WHERE trace_id = own.trace_id) AS unread_lines,
        (SELECT min(model) FROM _assumptions WHERE trace_id = own.trace_id) AS model,
        (SELECT min(input_share)::DOUBLE FROM _assumptions WHERE trace_id = own.trace_id) AS input_share,
        (SELECT min(rank) FROM _provisional_ids WHERE trace_id = own.trace_id) AS rank,
        (SELECT coalesce(list(alias ORDER BY alias), []) FROM _aliases WHERE trace_id = own.trace_id) AS aliases
    FROM (SELECT unnest(?::VARCHAR[]) AS trace_id) AS own ORDER BY trace_id
"""


@dataclass(frozen=True)
class Batch:
    heading: Heading
    lines: list[str]

    @property
    def text(self) -> str:
        return "".join(f"{line}\n" for line in (self.heading.model_dump_json(exclude_defaults=True), *self.lines))


class Outbox:
    def __init__(self, own: Store, url: str, paths: list[Path], with_content: bool) -> None:
        folder, self._with_content = own.path.with_name("push"), with_content
        name = repr((url, sorted({os.path.realpath(path) for path in paths}), with_content)).encode(errors="replace")
        self.store = Store(folder / f"{hashlib.sha256(name).hexdigest()[:16]}.duckdb", settings=own.settings_path)
        prepare(self.store)
        self._secret = _secret_in(folder)
        with self.store.write() as db:
            meta = {"stream": os.urandom(8).hex(), "sent_seq": "0", "sent_at": str(datetime.min)} | read_meta(db)
            set_meta(db, "stream", meta["stream"])
        self._stream, self.position = meta["stream"], int(meta["sent_seq"])
        # A trace that has been derived since then may have other labels, though it has no new record.
        self._labelled_at = datetime.fromisoformat(meta["sent_at"])

    def has_news(self) -> bool:
        query = f"SELECT EXISTS (FROM _traces WHERE derived_at > ?) OR EXISTS ({_UNSENT})"
        with self.store.read() as db:
            return bool(fetch_value(db, query, [self._labelled_at, self.position]))

    def batches(self) -> Iterator[Batch]:
        """All that is new. Each follows on from `position`, which the caller moves."""
        with self.store.write() as db:
            query = "SELECT trace_id, derived_at FROM _traces WHERE derived_at > ?"
            changed = dict(db.execute(query, [self._labelled_at]).fetchall())
            note_workplaces(db, list(changed))
        unlabelled = set(changed)
        while True:
            with self.store.read() as db:
                until, lines, trace_ids = self._next_records(db)
                if not lines:
                    trace_ids = set(islice(unlabelled, MOST_LABELS))
                labels = {row.pop("trace_id"): Labels(**row) for row in fetch_rows(db, _LABELS, [sorted(trace_ids)])}
            if not trace_ids:
                break
            unlabelled -= trace_ids
            yield Batch(Heading(stream=self._stream, after=self.position, until=until, traces=labels), lines)
        self._labelled_at = max(changed.values(), default=self._labelled_at)

    def greeting(self) -> Batch:
        """With nothing new, the server still hears from the sender, and says if it lacks something."""
        return Batch(Heading(stream=self._stream, after=self.position, until=self.position), [])

    def start_again(self, position: int) -> None:
        self.position, self._labelled_at = position, datetime.min

    def remember(self) -> None:
        with self.store.write() as db:
            set_meta(db, "sent_seq", self.position)
            set_meta(db, "sent_at", self._labelled_at)

    def _next_records(self, db: Connection) -> tuple[int, list[str], set[str]]:
        query = f"SELECT max(seq) FROM ({_UNSENT} ORDER BY seq LIMIT ?)"
        bounds = {"after": self.position, "last": fetch_value(db, query, [self.position, _BATCH_RECORDS])}
        until, lines, trace_ids, size = self.position, list[str](), set[str](), 0
        for record in records_where(db, "seq > $after AND seq <= $last", bounds):
            text = record.text if self._with_content else redacted(record, FORMATS, self._secret, is_usage_only=True)
            file = hmac.digest(self._secret, record.source.encode(), "sha256").hex()[:8]
            line = FORMATS[record.format].wrapped_line(record.trace_id, record.feed, record.record_id, text, file=file)
            if lines and (size + len(line) > _BATCH_BYTES or len(trace_ids) == MOST_LABELS):
                break
            until, size = record.seq, size + len(line)
            lines.append(line)
            trace_ids.add(record.trace_id)
        return until, lines, trace_ids


def _secret_in(folder: Path) -> bytes:
    """One for all of a machine's pushes, so that equal content has equal placeholders whenever it is sent."""
    path, draft = folder / "secret", folder / f".{os.urandom(6).hex()}"
    if not path.exists():
        draft.touch(0o600)
        draft.write_bytes(os.urandom(16))
        draft.replace(path)
    return path.read_bytes()
