"""Unwrapping the containers that records are saved in: arrays, page envelopes and the cookbook's export."""

import json
from collections.abc import Iterator
from typing import Any

from ingest.sources.limits import MAX_NESTING

TOO_DEEP = f"nested deeper than the limit of {MAX_NESTING} levels"


def record_lines(document: Any) -> Iterator[str]:
    """Each record in a JSON value, as one line that DuckDB accepts."""
    for record in _records(document):
        if _is_too_deep(record):
            raise RecursionError(TOO_DEEP)
        # A lone surrogate, as left by a string cut in half, has no UTF-8 form.
        yield json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode(errors="replace").decode()


def _is_too_deep(record: Any) -> bool:
    level = [record]
    for _ in range(MAX_NESTING):
        children = (
            each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)
        )
        level = [child for group in children for child in group if isinstance(child, dict | list)]
        if not level:
            return False
    return True


def _records(document: Any) -> Iterator[Any]:
    if isinstance(document, list):
        for element in document:
            yield from _records(element)
    elif not isinstance(document, dict):
        yield document
    elif document.get("log_format") == "managed_agents_export":
        yield from _cookbook_records(document)
    elif isinstance(document.get("data"), list) and document.get("type") is None:
        yield from document["data"]
    else:
        yield document


def _cookbook_records(export: dict[str, Any]) -> Iterator[Any]:
    session = export.get("session")
    session = dict(session) if isinstance(session, dict) else {"id": session}
    session_id = session.get("id")
    if session_id:
        yield {**session, "type": "session", "agent": session.get("agent") or export.get("agent")}
    threads = export.get("threads")
    for thread in threads if isinstance(threads, list) else []:
        if not isinstance(thread, dict):
            yield thread
            continue
        described = {key: value for key, value in thread.items() if key != "events"}
        # The export calls the primary thread "primary" when it did not learn its id.
        if thread.get("id") != "primary":
            yield {**described, "type": "session_thread", "session_id": session_id}
        feed = thread.get("id") if thread.get("parent_thread_id") else None
        events = thread.get("events")
        for event in events if isinstance(events, list) else []:
            yield {"session_id": session_id, "thread_id": feed, "event": event}
