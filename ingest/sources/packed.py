"""A .gz file's content, within the limits on unpacked size."""

import gzip
import io
import zlib
from typing import Any, BinaryIO

from ingest.sources.limits import MAX_PACKING_RATIO, MAX_UNPACKED_BYTES, MIB

_ALWAYS_ALLOWED_BYTES = 128 * MIB


class Unpacker(io.RawIOBase):
    """Ends early at damage or a limit, so that what came before is kept. `fault` then says why."""

    def __init__(self, packed: BinaryIO) -> None:
        self._packed = packed
        self._content = gzip.GzipFile(fileobj=packed)
        self._size = 0
        self.fault: str | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self.fault:
            return 0
        try:
            data = self._content.read1(len(buffer))
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            self.fault = f"the .gz file is damaged ({error})"
            return 0
        self._size += len(data)
        by_ratio = max(self._packed.tell() * MAX_PACKING_RATIO, _ALWAYS_ALLOWED_BYTES)
        if self._size > min(by_ratio, MAX_UNPACKED_BYTES):
            self.fault = (
                f"it unpacks past the limit of {MAX_UNPACKED_BYTES // 1024 // MIB} GiB "
                f"or {MAX_PACKING_RATIO} times its size"
            )
        buffer[: len(data)] = data
        return len(data)
