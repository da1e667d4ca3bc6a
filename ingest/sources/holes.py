"""Runs of NUL bytes. A log that is emptied under a writer that keeps its offset starts with one, of any size."""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import BinaryIO

from ingest.sources.limits import MIB
from ingest.sources.piece import Piece

HOLE = bytes(8)  # more than UTF-32 has in a row
_LONG_HOLE = re.compile(HOLE + b"+")
_BREAK = re.compile(r'\0{8,}|\0+(?=\{")')


class HoleReader:
    """Reads with every hole cut short, and knows where in the file it is."""

    def __init__(self, file: BinaryIO, offset: int = 0) -> None:
        self._file = file
        self.offset = self.line_start = offset

    def read(self, size: int) -> bytes:
        return self._gather(self._file.read, size, is_line=False)

    def readline(self, size: int) -> bytes:
        return self._gather(self._file.readline, size, is_line=True)

    def _gather(self, read: Callable[[int], bytes], size: int, is_line: bool) -> bytes:
        parts, is_in_hole = [], False
        while size > 0 and (part := read(MIB if is_in_hole else size)):
            if line_end := part.rfind(b"\n") + 1:
                self.line_start = self.offset + line_end
            self.offset += len(part)
            if part.startswith(HOLE) and part == bytes(len(part)):
                part, is_in_hole = b"" if is_in_hole else HOLE, True
                # Where the file system knows the end of the hole, it need not be read.
                with suppress(OSError, ValueError, AttributeError):
                    self.offset = self._file.seek(self.offset, os.SEEK_DATA)
            elif b"\0" in part:
                part, is_in_hole = _LONG_HOLE.sub(HOLE, part), part.endswith(HOLE)
            else:
                is_in_hole = False
            parts.append(part)
            size -= len(part)
            if is_line and line_end:
                break
        return b"".join(parts)


def encoding_of(head: bytes) -> str:
    """NUL bytes mean UTF-16 or UTF-32 only where they go on between the characters."""
    is_narrow = json.detect_encoding(head.lstrip(b"\0").partition(HOLE)[0]).startswith("utf-8")
    return "utf-8-sig" if is_narrow else json.detect_encoding(head)


def split_at_holes(piece: Piece, first_line: int) -> Piece:
    """A hole ends a record as a newline does, but the line keeps its number."""
    parts = [
        (number, part)
        for number, line in enumerate(piece.text.split("\n"), first_line)
        for part in (_BREAK.split(line.strip("\0\r")) if "\0" in line else [line])
        if part
    ]
    return replace(piece, text="\n".join(part for _, part in parts), line_numbers=[number for number, _ in parts])
