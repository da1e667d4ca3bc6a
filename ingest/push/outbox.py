"""What a push has to send. The files are loaded into a store of its own, so they are read just as `load` reads them."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from burnline.model.skipped import Cause
from burnline.queries.trace.records import Record, records_where
from burnline.sql import Connection, fetch_rows, fetch_value
from burnline.store.database import Store
from burnline.store.schema import get_meta, read_meta, set_meta
from ingest.formats import FORMATS
from ingest.push.content import redact_batch
from ingest.push.folder import PushFolder
from ingest.push.protocol import MOST_LABELS, Heading
from ingest.push.unread import Unread, file_key, partly_read, unread_files
from ingest.records.stage import Staged
from ingest.records.workplace import note_workplaces
from ingest.sources.limits import MAX_REQUEST_BYTES, MIB
from ingest.sources.piece import Labels, Skipped

_MOST_MARKS = 500  # a server that is further behind is sent everything
_MOST_RECORD_BYTES = MAX_REQUEST_BYTES - MIB  # which leaves room for the heading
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
class PushRequest:
    heading: Heading
    lines: list[str]
    counts: Counter[str] = field(default_factory=Counter)  # of the lines, by trace

    @property
    def text(self) -> str:
        return "".join(f"{line}\n" for line in (self.heading.model_dump_json(exclude_defaults=True), *self.lines))


class Outbox:
    def __init__(self, own: Store, url: str, paths: list[Path], with_content: bool) -> None:
        folder, self._paths, self._with_content = PushFolder(own), paths, with_content
        self.store, self._secret = folder.open(url, paths, with_content), folder.secret
        self.key = file_key(self._secret, self.store.path.name)  # stands for all that it has yet to send
        with self.store.read() as db:
            meta = read_meta(db)
        self._stream = meta.get("stream") or _random()
        self._mark = meta.get("sent_mark") or None
        # A number with no mark proves nothing about what the server has.
        self._position = int(meta["sent_seq"]) if self._mark else 0
        # A trace that has been derived since then may have other labels, though it has no new record.
        self._labelled_at = datetime.fromisoformat(meta["sent_at"]) if self._mark else datetime.min

    def amend(self, staged: Staged) -> None:
        """For whatever loads files into the store."""
        if not self._with_content:
            redact_batch(staged, self._secret)

    def has_news(self) -> bool:
        query = f"SELECT EXISTS (FROM _traces WHERE derived_at > ?) OR EXISTS ({_UNSENT})"
        with self.store.read() as db:
            return bool(fetch_value(db, query, [self._labelled_at, self._position]))

    def unread(self, refused: Mapping[str, str]) -> Unread:
        with self.store.read() as db:
            return unread_files(db, self._paths, refused, self._secret)

    def partly_read(self) -> dict[str, int]:
        with self.store.read() as db:
            return partly_read(db)

    def batches(self, is_reading: Callable[[], bool] = lambda: False) -> Iterator[PushRequest]:
        """All that is new. The caller says when each has been `sent`, and whether files are still being read."""
        with self.store.write() as db:
            if self._mark and self._mark not in _marks(db):  # the folder was put back while this program ran
                self._stream, self._position, self._mark, self._labelled_at = _random(), 0, None, datetime.min
            query = "SELECT trace_id, derived_at FROM _traces WHERE derived_at > ?"
            changed = dict(db.execute(query, [self._labelled_at]).fetchall())
            note_workplaces(db, list(changed))
        unlabelled = set(changed)
        while True:
            was_reading = is_reading()
            with self.store.read() as db:
                until, lines, counts, skipped = self._next_records(db)
                has_more = fetch_value(db, f"{_UNSENT} LIMIT 1", [until])
                trace_ids = set(counts or islice(unlabelled, MOST_LABELS))
                labels = _labels(db, trace_ids)
            if not trace_ids:
                break
            unlabelled -= trace_ids
            is_last = not (has_more or was_reading)
            heading = self._heading(until=until, mark=_random(), traces=labels, skipped=skipped, is_last=is_last)
            yield PushRequest(heading, lines, counts)
        self._labelled_at = max(changed.values(), default=self._labelled_at)

    def greeting(self, **parts: Any) -> PushRequest:
        """With nothing new, the server still hears from the sender, and says if it lacks something."""
        return PushRequest(self._heading(**parts), [])

    def second_tries(self, skipped: list[Skipped]) -> Iterator[PushRequest]:
        """The records that the server lists as lacking, which it may be able to take by now."""
        keys = [{"trace_id": each.trace_id, "record_id": each.key} for each in skipped if each.trace_id]
        query = "SELECT seq FROM _records WHERE {'trace_id': trace_id, 'record_id': record_id} IN ? AND seq <= ?"
        with self.store.read() as db:
            seqs = [seq for (seq,) in db.execute(query, [keys, self._position]).fetchall()] if keys else []
        while seqs:
            with self.store.read() as db:
                last, lines, counts, _ = self._filled(records_where(db, "seq IN $seqs", {"seqs": seqs}))
                labels = _labels(db, counts)
            seqs = [seq for seq in seqs if last and seq > last]
            if lines:
                yield PushRequest(self._heading(traces=labels), lines, counts)

    def note(self, heading: Heading) -> None:
        """Before it is sent, so that the mark is known even if the answer is lost."""
        if heading.mark != self._mark:
            with self.store.write() as db:
                set_meta(db, "marks", json.dumps([*_marks(db), heading.mark][-_MOST_MARKS:]))
                set_meta(db, "stream", self._stream)

    def sent(self, heading: Heading) -> None:
        self._position, self._mark = heading.until, heading.mark

    def start_again(self, position: int, mark: str | None) -> None:
        with self.store.read() as db:
            is_known = mark in _marks(db)
        if position and not is_known:  # a copy of this folder is sending too, and keeps the stream
            self._stream = _random()
        self._position, self._mark = (position, mark) if is_known else (0, None)
        self._labelled_at = datetime.min

    def remember(self) -> None:
        with self.store.write() as db:
            sent = {"sent_seq": self._position, "sent_mark": self._mark or "", "sent_at": self._labelled_at}
            for key, value in (sent | {"stream": self._stream}).items():
                set_meta(db, key, value)

    def _heading(self, **parts: Any) -> Heading:
        here: dict[str, Any] = {
            "after": self._position,
            "until": self._position,
            "after_mark": self._mark,
            "mark": self._mark,
        }
        return Heading.model_construct(**here | parts, stream=self._stream)

    def _next_records(self, db: Connection) -> tuple[int, list[str], Counter[str], list[Skipped]]:
        query = f"SELECT max(seq) FROM ({_UNSENT} ORDER BY seq LIMIT ?)"
        bounds = {"after": self._position, "last": fetch_value(db, query, [self._position, _BATCH_RECORDS])}
        last, lines, counts, skipped = self._filled(records_where(db, "seq > $after AND seq <= $last", bounds))
        return last or self._position, lines, counts, skipped

    def _filled(self, records: Iterator[Record]) -> tuple[int, list[str], Counter[str], list[Skipped]]:
        """As many as fit a batch: the last one's number, their lines and traces, and those that fit in none."""
        last, lines, counts, skipped, size = 0, list[str](), Counter[str](), list[Skipped](), 0
        for each in records:
            file = file_key(self._secret, each.source)
            line = FORMATS[each.format].wrapped_line(each.trace_id, each.feed, each.record_id, each.text, file=file)
            if last and (size + len(line) > _BATCH_BYTES or len(counts) == MOST_LABELS):
                break
            last, size = each.seq, size + len(line)
            is_too_large = len(line.encode(errors="replace")) > _MOST_RECORD_BYTES
            counts[each.trace_id] += not is_too_large
            if is_too_large:
                skipped.append(Skipped(each.record_id, Cause.too_large, each.trace_id))
            else:
                lines.append(line)
        return last, lines, counts, skipped


def _labels(db: Connection, trace_ids: Iterable[str]) -> dict[str, Labels]:
    return {row.pop("trace_id"): Labels(**row) for row in fetch_rows(db, _LABELS, [sorted(trace_ids)])}


def _marks(db: Connection) -> list[str]:
    return list(json.loads(get_meta(db, "marks") or "[]"))


def _random() -> str:
    return os.urandom(8).hex()
