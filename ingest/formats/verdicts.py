"""Statuses, from a log's own words and from what its gates decided."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from burnline.model.failures import failure
from burnline.model.trace import Item, Spend, Status, ToolCall
from burnline.present.phrases import plural
from burnline.present.quotes import called, said
from ingest.formats.values import mapping, text

_FAILED = ("error", "errored", "fail", "failed", "failure", "crash", "crashed", "exception", "timeout", "timed_out")
_STOPPED = ("aborted", "canceled", "cancelled", "interrupted", "killed", "stopped", "terminated")
ENDINGS = (*_FAILED, *_STOPPED)
STATUS_KEYS = ("status", "outcome", "verdict", "state", "result")


def stated_status(line: dict[str, Any]) -> Status | None:
    """`failed` or `stopped`, where the line says so."""
    words = {str(line.get(key)).lower() for key in STATUS_KEYS}
    if words.intersection(_FAILED) or line.get("error") or any(line.get(key) is False for key in ("ok", "success")):
        return "failed"
    return "stopped" if words.intersection(_STOPPED) else None


def note_error(call: Spend | ToolCall, error: object) -> None:
    """A log's `error` is a message, or an object with a type and a message."""
    if call.is_error:
        parts = mapping(error)
        message = error if isinstance(error, str) else text(parts.get("message"))
        call.error_type, call.error_message = failure(text(parts.get("type") or parts.get("name")), message)


def verdict_of(items: list[Item], unseen: Sequence[dict[str, Any]] = ()) -> tuple[Status, str]:
    """`unseen` has, for each status, how many more items have it and the first of their names."""
    counts = Counter(item.status for item in items) + Counter({each["status"]: each["items"] for each in unseen})
    total = plural(counts.total(), "item")
    if stuck := counts["needs_human"]:
        names = [called(item) for item in items if item.status == "needs_human"]
        names += [called(Item(name)) for each in unseen if each["status"] == "needs_human" for name in each["names"]]
        names = sorted(names, key=said)[:3]
        more = f" and {stuck - len(names):,} more" if stuck > len(names) else ""
        return "needs_human", f"{stuck} of {total} did not pass: {', '.join(names)}{more}"
    if counts["drafted"]:
        return "stopped", f"Stopped with no verdict on {counts['drafted']} of {total}"
    return "completed", "Passed its gate" if counts.total() == 1 else f"All {total} passed"
