"""Reading files to their ends, and committing them a batch at a time."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

from burnline.progress import Progress
from ingest.edits.assumptions import Assumption, ensure_assumption
from ingest.records.refusal import as_refused, refusal_of
from ingest.records.stage import Staged
from ingest.sources.files import NotATraceError, is_lost_work, read_pieces
from ingest.sources.inputs import Input
from ingest.sources.limits import BATCH_BYTES
from ingest.sources.piece import Piece, Problem
from ingest.writer import Writer

_PARSERS = 2


def commit_files(
    writer: Writer, inputs: list[Input], assumption: Assumption | None, progress: Progress
) -> tuple[int, dict[str, str], set[str]]:
    """How many records were new, why each source that is no trace was refused, and the zones that were settled."""
    zones: set[str] = set()
    refused: dict[str, str] = {}
    named = {each.source for each in inputs if each.is_named}
    new_records, done, total = 0, 0, sum(each.size for each in inputs)
    for staged in _staged_ahead(writer, _batches(inputs, refused)):
        with writer.holding():
            committed = writer.commit(_refusing_other_files(staged, named, refused))
            if assumption:
                with writer.transaction() as db:
                    ensure_assumption(db, "SELECT trace_id FROM new_keys", assumption)
            writer.derive_ahead(committed.after_seq)
        new_records += committed.new_records
        zones |= staged.zones
        done += staged.size
        progress("Reading", min(done, total), total)
    return new_records, refused, zones


def _staged_ahead(writer: Writer, batches: Iterator[list[Piece]]) -> Iterator[Staged]:
    """A batch is parsed on one core, so the next ones are parsed on others while this one is committed."""
    with ThreadPoolExecutor(_PARSERS) as parsers:
        upcoming: deque[Future[Staged]] = deque()
        for batch in batches:
            upcoming.append(parsers.submit(writer.stage, batch))
            if len(upcoming) > _PARSERS:
                yield upcoming.popleft().result()
        while upcoming:
            yield upcoming.popleft().result()


def _batches(inputs: list[Input], refused: dict[str, str]) -> Iterator[list[Piece]]:
    batch: list[Piece] = []
    size = 0
    for file in inputs:
        for piece in _pieces(file):
            batch.append(piece)
            size += len(piece.text)
            # A piece that is not its file's last has to be committed before the next one.
            if size >= BATCH_BYTES or not piece.is_last:
                yield batch
                batch, size = [], 0
            if file.source in refused:
                break
    if batch:
        yield batch


def _pieces(file: Input) -> Iterator[Piece]:
    try:
        with closing(file.open()) as content:
            yield from read_pieces(content, file.source, file.stamp)
    except NotATraceError as error:
        yield Piece(file.source, "", problems=[Problem(None, str(error))])
    except OSError as error:
        yield Piece(file.source, "", problems=[Problem(None, f"it cannot be read: {error.strerror}")])


def _refusing_other_files(staged: Staged, named: set[str], refused: dict[str, str]) -> Staged:
    pieces = []
    for piece in staged.pieces:
        if piece.source in refused:  # it was read ahead
            continue
        if cause := refusal_of(piece, staged):
            refused[piece.source] = cause
            if piece.source not in named and not is_lost_work(piece.source, cause):
                continue
            piece = as_refused(piece, cause)
        pieces.append(piece)
    return replace(staged, pieces=pieces)
