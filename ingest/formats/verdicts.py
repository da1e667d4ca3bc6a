"""Statuses, from a log's own words and from what its gates decided."""

from typing import Any

from burnline.model.trace import Item, Status
from burnline.present.phrases import listing, plural

_FAILED = ("error", "errored", "fail", "failed", "failure", "crash", "crashed", "exception", "timeout", "timed_out")
_STOPPED = ("aborted", "canceled", "cancelled", "interrupted", "killed", "stopped", "terminated")


def stated_status(line: dict[str, Any]) -> Status | None:
    """`failed` or `stopped`, where the line says so."""
    words = {str(line.get(key)).lower() for key in ("status", "outcome", "verdict", "state", "result")}
    if words.intersection(_FAILED) or line.get("error") or any(line.get(key) is False for key in ("ok", "success")):
        return "failed"
    return "stopped" if words.intersection(_STOPPED) else None


def verdict_of(items: list[Item]) -> tuple[Status, str]:
    def named(status: str) -> list[str]:
        return [item.called for item in items if item.status == status]

    total = plural(len(items), "item")
    if stuck := named("needs_human"):
        return "needs_human", f"{len(stuck)} of {total} did not pass: {listing(stuck)}"
    if unjudged := named("drafted"):
        return "stopped", f"Stopped with no verdict on {len(unjudged)} of {total}"
    return "completed", "Passed its gate" if len(items) == 1 else f"All {total} passed"
