"""Reading files to their ends, and committing them a batch at a time."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

from burnline.progress import Progress
from ingest.records.refusal import refusal_of
from ingest.records.stage import Staged
from ingest.sources.files import NotATraceError, read_pieces
from ingest.sources.inputs import Input
from ingest.sources.limits import BATCH_BYTES
from ingest.sources.piece import Piece, Position, Problem
from ingest.writer import Writer


def commit_files(writer: Writer, inputs: list[Input], progress: Progress) -> tuple[int, dict[str, str]]:
    """How many records were new, and why each source that is no trace was refused."""
    refused: dict[str, str] = {}
    new_records, done, total = 0, 0, sum(each.size for each in inputs)
    for staged in _one_ahead(_staged_batches(writer, inputs, refused)):
        new_records += writer.commit(staged).new_records
        done += staged.size
        progress("Reading", min(done, total), total)
    return new_records, refused


def _one_ahead(batches: Iterator[Staged]) -> Iterator[Staged]:
    """Parse the next batch on a second core while this one is committed."""
    with ThreadPoolExecutor(1) as parser:
        upcoming = parser.submit(next, batches, None)
        while staged := upcoming.result():
            upcoming = parser.submit(next, batches, None)
            yield staged


def _staged_batches(writer: Writer, inputs: list[Input], refused: dict[str, str]) -> Iterator[Staged]:
    named = {each.source for each in inputs if each.is_named}
    batch: list[Piece] = []
    size = 0
    for file in inputs:
        for piece in _pieces(file):
            batch.append(piece)
            size += len(piece.text)
            # A piece that is not its file's last has to be committed before the next one.
            if size >= BATCH_BYTES or not piece.is_last:
                yield _refusing_other_files(writer.stage(batch), named, refused)
                batch, size = [], 0
            if file.source in refused:
                break
    if batch:
        yield _refusing_other_files(writer.stage(batch), named, refused)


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
        if cause := refusal_of(piece, staged):
            refused[piece.source] = cause
            if piece.source not in named:
                continue
            piece = replace(piece, end=Position(), problems=[Problem(None, f"not a trace: {cause}")])
        pieces.append(piece)
    return replace(staged, pieces=pieces)
