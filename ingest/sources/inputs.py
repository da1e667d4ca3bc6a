"""What a load is given to read: a file, or the bytes of an upload."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from stat import S_ISREG
from typing import BinaryIO

from ingest.sources.files import source_name, stamp_of


@dataclass(frozen=True)
class Input:
    """A file to read. One that the user did not name, but that lay in a folder, may be anything."""

    source: str
    open: Callable[[], BinaryIO]
    size: int
    stamp: str | None
    is_named: bool = True
    saved_at: float | None = None

    @classmethod
    def of_path(cls, path: Path, is_named: bool) -> "Input":
        status = path.stat()
        if not S_ISREG(status.st_mode):  # a pipe cannot be read twice
            return cls.of_bytes(source_name(path), path.read_bytes())
        return cls(
            source_name(path), lambda: path.open("rb"), status.st_size, stamp_of(status), is_named, status.st_mtime
        )

    @classmethod
    def of_bytes(cls, source: str, content: bytes) -> "Input":
        return cls(source, lambda: io.BytesIO(content), len(content), None)
