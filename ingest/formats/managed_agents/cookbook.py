"""The cookbook's export: a session, its threads and their events in one document."""

from collections.abc import Iterator
from typing import Any


def split_export(document: dict[str, Any]) -> Iterator[Any] | None:
    return _records(document) if document.get("log_format") == "managed_agents_export" else None


def _records(export: dict[str, Any]) -> Iterator[Any]:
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
