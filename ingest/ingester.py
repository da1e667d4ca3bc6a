"""Committing what the readers have put in the inbox. It waits for a busy store for as long as it takes."""

import math
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import asdict, replace
from functools import partial
from itertools import accumulate
from typing import TypeVar

from burnline.errors import BurnlineError, StoreBusyError
from burnline.present.local_times import zone_sentences
from burnline.progress import no_progress
from burnline.sql import Row, fetch_rows, fetch_value, insert_rows, utc_now
from burnline.store.database import Store
from ingest.alerts.alerting import Alerting
from ingest.catch_up import keeping_up
from ingest.records.commit import Committed
from ingest.records.refusal import as_refused, refusal_of
from ingest.records.stage import Amend, Staged
from ingest.records.tags import ensure_tags
from ingest.sources.files import is_lost_work
from ingest.sources.inbox import Inbox, NotCommittedError, SourceState
from ingest.sources.limits import BATCH_BYTES, MIB
from ingest.sources.piece import Piece, Position
from ingest.writer import Writer

HEARTBEAT_SECONDS = 30
_LEAST_STATE_INTERVAL = 2
# Findings read a trace whole, so they get only this share of the time, in steps of about so many events.
_FINDINGS_SHARE, _FINDINGS_EVENTS, _LONGEST_WAIT = 0.1, 5000, 120
# A lock that is taken again at once would keep the dashboard and other ingesters out.
_PAUSE_BETWEEN_COMMITS = 0.02
_LARGE_BYTES = 2 * MIB

Reader = Callable[[threading.Event], None]
Result = TypeVar("Result")


class Stopped(BurnlineError):
    """Told to stop while the store was busy. What was not committed is read again at the next start."""


class Ingester:
    def __init__(
        self,
        store: Store,
        warn: Callable[[str], None],
        stop: threading.Event | None = None,
        tags: Mapping[str, str] | None = None,
        with_alerts: bool = True,
        amend: Amend | None = None,
    ) -> None:
        self.inbox = Inbox()
        self.stop = stop or threading.Event()
        self.new_records = 0
        self.store = replace(store, patience_seconds=2)
        self._warn = warn
        self._writer = self._patiently(partial(Writer, self.store, tags, amend))
        self._tags = tags or {}
        self._writer.prices  # noqa: B018 (slow to load, so not left to the first live batch)
        self._settings_stamp = self._settings_now()
        self._lags_ms: dict[str, float] = {}
        self._told: dict[str, Row] = {}
        self._told_at = self._beat_at = -float(HEARTBEAT_SECONDS)
        self._zones_said: set[str] = set()
        self._has_new_files = False
        self._is_behind = False
        self._keeping_up, self._is_deriving = ExitStack(), False
        self._findings_due_at = 0.0
        self._alerting = Alerting(self.store, self._writer, warn, with_alerts)
        self._report_settings(self._alerting.problems)
        self.renew_findings()

    def query(self, sql: str, parameters: object = None) -> list[Row]:
        def ask() -> list[Row]:
            with self.store.read() as db:
                return fetch_rows(db, sql, parameters)

        return self._patiently(ask)

    def stored_sources(self) -> dict[str, Row]:
        return {row["source"]: row for row in self.query("FROM _sources WHERE kind = 'file'")}

    def tag_stored(self, sources: list[str]) -> None:
        """What these sources gave earlier gets the tags too, though they may have nothing new."""

        def tag() -> None:
            with self._writer.transaction() as db:
                ensure_tags(db, "SELECT trace_id FROM _source_traces WHERE source IN ?", self._tags, sources)
            self._writer.derive()

        if self._tags and sources:
            self._patiently(tag)

    def run(self, readers: Sequence[Reader]) -> None:
        """Until `stop` is set, or every reader has returned. A reader's failure stops the others."""
        with ThreadPoolExecutor(len(readers)) as pool, self._writer, self._keeping_up:
            running = [pool.submit(reader, self.stop) for reader in readers]
            try:
                while not (all(each.done() for each in running) and self.inbox.is_empty):
                    if any(each.done() and each.exception() for each in running):
                        self.stop.set()
                    if self.step(wait_seconds=0.25):
                        time.sleep(_PAUSE_BETWEEN_COMMITS)
                self.step()  # with nothing left to commit, it links files that lie side by side
                if self._writer.old_findings:
                    self.renew_findings()
                self._patiently(self._alerting.finish)
                self._tell_states(is_leaving=True)
            except Stopped as error:
                self._warn(str(error))
            except Exception as error:
                said = str(error) if isinstance(error, BurnlineError) else "Its terminal says why."
                self.inbox.failure = said.replace(f" {self.store.path}", "")
                raise
            finally:
                self.stop.set()
                self.inbox.close()
        for each in running:
            with suppress(NotCommittedError):  # why it stopped has been said
                each.result()

    def step(self, wait_seconds: float = 0) -> bool:
        """Commit one batch. Returns whether there was one."""
        pieces = self._take(wait_seconds)
        self._follow_settings()
        is_large, was_deriving = sum(len(piece.text) for piece in pieces) >= _LARGE_BYTES, self._is_deriving
        had_old_findings = bool(self._writer.old_findings)
        if pieces:
            self._is_behind |= was_deriving
            self._writer.use_one_core(not is_large)
            self._commit(self._without_other_files(self._writer.stage(pieces)))
        # While more is coming, a large batch is left to be derived as the next one is parsed.
        if self._is_deriving and not (is_large and (was_deriving or not self.inbox.is_empty)):
            self._finish_deriving()
        if pieces:
            self._is_behind = not self.inbox.is_empty
        self._see_to_findings(had_old_findings, is_idle=not pieces)
        if self._has_new_files and self.inbox.is_empty and not self._is_deriving:
            self._has_new_files = False
            files = [source for source, each in list(self.inbox.states.items()) if each.kind == "file"]
            if len(files) > 1:
                self._patiently(partial(self._writer.link_neighbours, files))
                self._patiently(self._writer.derive)
        self._patiently(partial(self._alerting.tick, is_behind=not self.inbox.is_empty))
        self._tell_states()
        return bool(pieces)

    def _take(self, wait_seconds: float) -> list[Piece]:
        """Senders wait for their answers, so a second batch can be parsed only if the first leaves some for it."""
        inbox, deriver = self.inbox, self._writer.deriver
        if not self._is_deriving:
            is_shared = inbox.size >= 2 * _LARGE_BYTES
            return inbox.take(wait_seconds, min(inbox.size // 2, BATCH_BYTES) if is_shared else BATCH_BYTES)
        while inbox.size < _LARGE_BYTES and deriver.is_busy and not deriver.has_finished:
            time.sleep(_PAUSE_BETWEEN_COMMITS)
        return inbox.take(0, BATCH_BYTES)

    def renew_findings(self) -> None:
        self._patiently(self._writer.renew_findings)

    def _see_to_findings(self, were_any_old: bool, is_idle: bool) -> None:
        old, began = self._writer.old_findings, time.monotonic()
        if old and not were_any_old:
            wait = min(max(old.values()) // _FINDINGS_EVENTS, _LONGEST_WAIT)
            self._findings_due_at = max(self._findings_due_at, began + wait)
        if not old or began < self._findings_due_at + (0 if is_idle else HEARTBEAT_SECONDS):
            return
        before = accumulate(old.values(), initial=0)
        oldest = [trace_id for trace_id, events in zip(old, before, strict=False) if events < _FINDINGS_EVENTS]
        self._patiently(partial(self._writer.renew_findings, oldest))
        self._findings_due_at = began + min((time.monotonic() - began) / _FINDINGS_SHARE, _LONGEST_WAIT)

    def close(self) -> None:
        self.inbox.close()
        self._writer.close()
        self._keeping_up.close()

    def _commit(self, staged: Staged) -> None:
        if not self._is_deriving:
            self._keeping_up.enter_context(keeping_up(self.store))
            self._is_deriving = True
        self._writer.deriver.wait(for_all=True)
        committed = self._patiently(partial(self._swap_commit_and_fetch, staged))
        self._alerting.committed(staged.pieces)
        self.new_records += committed.new_records
        for sentence in zone_sentences(staged.zones - self._zones_said):
            self._warn(sentence)
        self._zones_said |= staged.zones
        for source, position in committed.overtaken.items():
            self.inbox.rewind(source, position)
        for piece in staged.pieces:
            # Rounded, because each change of it is a write to the store.
            self._lags_ms[piece.source] = math.ceil(time.monotonic() - piece.read_at) * 1000.0
            self._has_new_files |= piece.is_first and piece.source in committed.first_seen
        self.inbox.committed(committed.receipts)

    def _swap_commit_and_fetch(self, staged: Staged) -> Committed:
        with self._writer.holding() as db:
            if self._writer.swap():  # first, since new records would put the last batch's rows out of date
                self._alerting.judge()
            if not fetch_value(db, "SELECT 1 FROM _queue LIMIT 1"):
                self.inbox.answer()
            committed = self._writer.commit(staged, partial(self._alerting.note, pieces=staged.pieces))
            # While records come faster than they are committed, figures go first and findings wait.
            self._writer.start_deriving(is_live=True, with_findings=not self._is_behind)
        return committed

    def _finish_deriving(self) -> None:
        self._patiently(partial(self._writer.derive, no_progress, True, not self._is_behind, self._alerting.judge))
        self._keeping_up.close()
        self._is_deriving = False
        self.inbox.answer()

    def _without_other_files(self, staged: Staged) -> Staged:
        kept: list[Piece] = []
        for piece in staged.pieces:
            if cause := refusal_of(piece, staged):
                self.inbox.states[piece.source] = SourceState("file", "skipped", cause)
                self.inbox.rewind(piece.source, Position(stamp=piece.end.stamp))
                kept += [as_refused(piece, cause)] * is_lost_work(piece.source, cause)
            else:
                kept.append(piece)
        return replace(staged, pieces=kept)

    def _tell_states(self, is_leaving: bool = False) -> None:
        now = time.monotonic()
        if now - self._told_at < _LEAST_STATE_INTERVAL and not is_leaving:
            return
        self._told_at = now
        rows = {
            source: {"source": source, **asdict(state), "lag_ms": self._lags_ms.get(source)}
            for source, state in list(self.inbox.states.items())
        }
        if is_leaving:
            rows |= {key: row | {"state": "ended"} for key, row in rows.items() if row["state"] == "following"}
        if now - self._beat_at >= HEARTBEAT_SECONDS:
            self._beat_at, self._told = now, {}
        if changed := [row for source, row in rows.items() if self._told.get(source) != row]:
            self._patiently(partial(self._store_states, changed))
            self._told = rows

    def _store_states(self, rows: list[Row]) -> None:
        with self._writer.transaction() as db:
            sources = [row["source"] for row in rows]
            db.execute("DELETE FROM _source_states WHERE source IN (SELECT unnest(?))", [sources])
            insert_rows(db, "_source_states", (row | {"seen_at": utc_now()} for row in rows))

    def _settings_now(self) -> int | None:
        path = self.store.settings_path
        return path.stat().st_mtime_ns if path.exists() else None

    def _follow_settings(self) -> None:
        if (stamp := self._settings_now()) != self._settings_stamp:
            self._settings_stamp = stamp
            try:
                self._patiently(self._writer.reload_settings)
                self._alerting.reload()
                self._report_settings(self._alerting.problems)
            except Stopped:
                raise
            except BurnlineError as error:
                self._warn(said := f"{error} The earlier settings stay in use.")
                self._report_settings([said])

    def _report_settings(self, problems: list[str]) -> None:
        """The file has a row on Sources only once something has been wrong with it."""
        if problems or str(self.store.settings_path) in self.inbox.states:
            state = SourceState("settings", "failed" if problems else "following", " ".join(problems) or None)
            self.inbox.states[str(self.store.settings_path)] = state

    def _patiently(self, work: Callable[[], Result]) -> Result:
        has_warned = False
        while True:
            try:
                return work()
            except StoreBusyError as error:
                if self.stop.is_set():
                    raise Stopped(f"{error} What was not stored will be read at the next start.") from error
                if not has_warned:
                    self._warn(f"{error} Waiting; nothing is lost.")
                has_warned = True
