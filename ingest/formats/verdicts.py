"""The status of a trace that ran to its end, from what its gates decided."""

from ingest.model import Item, Status
from ingest.phrases import listing, plural


def verdict_of(items: list[Item]) -> tuple[Status, str]:
    def named(status: str) -> list[str]:
        return [item.called for item in items if item.status == status]

    total = plural(len(items), "item")
    if stuck := named("needs_human"):
        return "needs_human", f"{len(stuck)} of {total} did not pass: {listing(stuck)}"
    if unjudged := named("drafted"):
        return "stopped", f"Stopped with no verdict on {len(unjudged)} of {total}"
    return "completed", "Passed its gate" if len(items) == 1 else f"All {total} passed"
