"""What the library needs from a format. The formats are a floor above it, so callers pass them in."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol


@dataclass(frozen=True)
class Content:
    """An event in words, for a transcript."""

    title: str
    text: str = ""


class Redaction(Protocol):
    def applied(self, value: Any, secret: bytes) -> Any: ...


class Format(Protocol):
    @property
    def describe(self) -> Callable[[dict[str, Any]], Content]: ...
    @property
    def redaction(self) -> Redaction: ...
    def recording_line(self, trace_id: str, feed: str | None, record_id: str, record: str) -> str: ...


Formats = Mapping[str, Format]  # by name
