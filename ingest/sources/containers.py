"""Unwrapping the containers that records are saved in: arrays, page envelopes and a format's own documents."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

from ingest.sources.limits import TOO_DEEP, is_too_deep


def record_lines(document: Any) -> Iterator[str]:
    """Each record in a JSON value, as one line that DuckDB accepts."""
    for record in _records(document):
        if is_too_deep(record):
            raise RecursionError(TOO_DEEP)
        # A lone surrogate, as left by a string cut in half, has no UTF-8 form.
        yield json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode(errors="replace").decode()


def _records(document: Any) -> Iterator[Any]:
    if isinstance(document, list):
        for element in document:
            yield from _records(element)
    elif not isinstance(document, dict):
        yield document
    elif (records := _split(document)) is not None:
        yield from records
    elif isinstance(document.get("data"), list) and document.get("type") is None:
        yield from document["data"]
    else:
        yield document


def _split(document: dict[str, Any]) -> Iterable[Any] | None:
    return next((records for split in _splitters() if (records := split(document)) is not None), None)


@cache
def _splitters() -> list[Callable[[dict[str, Any]], Iterable[Any] | None]]:
    from ingest.formats import FORMATS  # a load that finds nothing new is spared this import

    return [each.split for each in FORMATS.values() if each.split]
