"""Loading files and folders, once."""

import io
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from stat import S_ISREG
from typing import BinaryIO

from ingest.assumptions import Assumption, record_assumption
from ingest.landing.land import stored_sources
from ingest.landing.refusal import refusal_of
from ingest.landing.stage import Staged
from ingest.limits import BATCH_BYTES
from ingest.phrases import listing, plural
from ingest.sources.files import NotATraceError, files_under, read_pieces, source_name, stamp_of
from ingest.sources.piece import Piece, Position, Problem
from ingest.sql import Connection, Row, fetch_rows
from ingest.store.lease import Store
from ingest.tags import record_tags
from ingest.writer import Progress, Writer, no_progress


@dataclass(frozen=True)
class Input:
    """A file to read. One that the user did not name, but that lay in a folder, may be anything."""

    source: str
    open: Callable[[], BinaryIO]
    size: int
    stamp: str | None
    is_named: bool = True

    @classmethod
    def of_path(cls, path: Path, is_named: bool) -> "Input":
        status = path.stat()
        if not S_ISREG(status.st_mode):  # a pipe cannot be read twice
            return cls.of_bytes(source_name(path), path.read_bytes())
        return cls(source_name(path), lambda: path.open("rb"), status.st_size, stamp_of(status), is_named)

    @classmethod
    def of_bytes(cls, source: str, content: bytes) -> "Input":
        return cls(source, lambda: io.BytesIO(content), len(content), None)


@dataclass
class Loaded:
    new_records: int = 0
    trace_ids: list[str] = field(default_factory=list)
    problems: list[Row] = field(default_factory=list)  # the first few
    problem_count: int = 0
    refused: dict[str, str] = field(default_factory=dict)  # source -> why it is no trace
    failures: list[str] = field(default_factory=list)  # a sentence for each named path that gave nothing
    warnings: list[str] = field(default_factory=list)


def load_paths(
    store: Store,
    paths: Iterable[Path],
    assumption: Assumption | None = None,
    progress: Progress = no_progress,
    tags: dict[str, str] | None = None,
) -> Loaded:
    inputs: dict[str, Input] = {}
    folders: dict[Path, list[str]] = {}
    failures = []
    for path in paths:
        try:
            found = [Input.of_path(file, is_named=file is path) for file in files_under(path)]
        except OSError as error:
            failures.append(f"{path} cannot be read: {error.strerror}.")
            continue
        inputs |= {each.source: each for each in found}
        if path.is_dir():
            folders[path] = [each.source for each in found]
    loaded = load_inputs(store, list(inputs.values()), assumption, progress, tags)
    loaded.failures += failures
    for folder, sources in folders.items():
        skipped = [os.path.relpath(source, folder) for source in sources if source in loaded.refused]
        if len(skipped) == len(sources):
            loaded.failures.append(f"{folder} holds no trace that Burnline can read.")
        elif skipped:
            loaded.warnings.append(f"Skipped {plural(len(skipped), 'other file')} in {folder}: {listing(skipped)}.")
    return loaded


def load_inputs(
    store: Store,
    inputs: list[Input],
    assumption: Assumption | None = None,
    progress: Progress = no_progress,
    tags: dict[str, str] | None = None,
) -> Loaded:
    loaded = Loaded()
    sources = [each.source for each in inputs]
    with Writer(store) as writer:
        if assumption:
            assumption.check(writer.prices)
        with store.read() as db:
            stored = stored_sources(db, sources)
        changed = [each for each in inputs if not _is_loaded(each, stored.get(each.source))]
        total, done = sum(each.size for each in changed), 0
        for staged in _one_ahead(_staged_batches(writer, changed, loaded)):
            loaded.new_records += writer.commit(staged).new_records
            done += staged.size
            progress("Reading", min(done, total), total)
        if len(sources) > 1:
            writer.link_neighbours(sources)
        if assumption:
            with store.write() as db:
                record_assumption(db, _traces_of(db, sources), assumption)
        if tags:
            with store.write() as db:
                record_tags(db, _traces_of(db, sources), tags)
        writer.derive(progress)
    _summarise(store, inputs, loaded)
    return loaded


def _is_loaded(file: Input, stored: Row | None) -> bool:
    return stored is not None and file.stamp is not None and stored["stamp"] == file.stamp and stored["records"] > 0


def _one_ahead(batches: Iterator[Staged]) -> Iterator[Staged]:
    """Parse the next batch on a second core while this one is committed."""
    with ThreadPoolExecutor(1) as parser:
        upcoming = parser.submit(next, batches, None)
        while staged := upcoming.result():
            upcoming = parser.submit(next, batches, None)
            yield staged


def _staged_batches(writer: Writer, inputs: list[Input], loaded: Loaded) -> Iterator[Staged]:
    named = {each.source for each in inputs if each.is_named}
    batch: list[Piece] = []
    size = 0
    for file in inputs:
        for piece in _pieces(file):
            batch.append(piece)
            size += len(piece.text)
            # A piece that is not its file's last has to be committed before the next one.
            if size >= BATCH_BYTES or not piece.is_last:
                yield _refusing_other_files(writer.stage(batch), named, loaded)
                batch, size = [], 0
            if file.source in loaded.refused:
                break
    if batch:
        yield _refusing_other_files(writer.stage(batch), named, loaded)


def _pieces(file: Input) -> Iterator[Piece]:
    try:
        with closing(file.open()) as content:
            yield from read_pieces(content, file.source, file.stamp)
    except NotATraceError as error:
        yield Piece(file.source, "", problems=[Problem(None, str(error))])
    except OSError as error:
        yield Piece(file.source, "", problems=[Problem(None, f"it cannot be read: {error.strerror}")])


def _refusing_other_files(staged: Staged, named: set[str], loaded: Loaded) -> Staged:
    pieces = []
    for piece in staged.pieces:
        if cause := refusal_of(piece, staged):
            loaded.refused[piece.source] = cause
            if piece.source not in named:
                continue
            piece = replace(piece, end=Position(), problems=[Problem(None, f"not a trace: {cause}")])
        pieces.append(piece)
    return replace(staged, pieces=pieces)


def _traces_of(db: Connection, sources: list[str]) -> list[str]:
    query = "SELECT DISTINCT trace_id FROM _source_traces WHERE source IN (SELECT unnest(?::VARCHAR[])) ORDER BY 1"
    return [trace_id for (trace_id,) in db.execute(query, [sources]).fetchall()]


def _summarise(store: Store, inputs: list[Input], loaded: Loaded) -> None:
    sources = [each.source for each in inputs if each.source not in loaded.refused]
    with store.read() as db:
        touched = _traces_of(db, sources)
        derived = {trace_id for (trace_id,) in db.execute("SELECT trace_id FROM _traces").fetchall()}
        loaded.problems = fetch_rows(
            db,
            """
            SELECT source, line, message, count(*) OVER () AS total FROM problems
            WHERE source IN (SELECT unnest(?::VARCHAR[])) ORDER BY source, line LIMIT 10
            """,
            [sources],
        )
    loaded.problem_count = loaded.problems[0]["total"] if loaded.problems else 0
    loaded.trace_ids = [trace_id for trace_id in touched if trace_id in derived]
    loaded.warnings += [
        f"Kept the state of {trace_id}, but none of its log is loaded, so it is not shown."
        for trace_id in touched
        if trace_id not in derived
    ]
    loaded.failures += [
        f"{each.source} is not a trace that Burnline can read: {loaded.refused[each.source]}."
        for each in inputs
        if each.is_named and each.source in loaded.refused
    ]
