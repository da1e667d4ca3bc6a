"""The platform's running totals, and the cap as it moved."""

from datetime import datetime
from decimal import Decimal
from typing import Any

from burnline.model.trace import Cap, Event, Snapshot, Trace
from burnline.present.phrases import clip
from ingest.formats.values import amount, as_json, mapping, moment


def read_budget(trace: Trace, events: list[Event], versions: list[Event]) -> None:
    """`versions` are the session's objects, oldest first."""
    dated = [(event.at, event) for event in events if event.type in ("session.usage", "session.updated")]
    dated += [(moment(version.data.get("updated_at")), version) for version in versions]
    latest = max((event.at for event in events if event.at), default=None)
    timeline = sorted(((at, event) for given, event in dated if (at := given or latest)), key=lambda pair: pair[0])

    for at, event in timeline:
        usage = mapping(event.data, "usage")
        tokens, cost = event.usage, dollars(mapping(usage, "list_cost"))
        for key, given in (("list_cost", usage), ("max_list_cost", mapping(event.data, "budget"))):
            if given.get(key) is not None and dollars(mapping(given, key)) is None:
                trace.faults[event.seq] = f"{key} {clip(as_json(given[key]), 80)} is no amount in USD, and is not used"
        seconds = amount(usage.get("active_seconds"))
        if tokens or cost is not None or seconds:
            trace.snapshots.append(Snapshot(at, event.seq, tokens, cost, seconds))
    _read_caps(trace, timeline)


def dollars(money: dict[str, Any]) -> Decimal | None:
    """Whole cents, except in the earliest recordings, where a decimal point marks dollars."""
    value = amount(money.get("amount"))
    if value is None or str(money.get("currency") or "USD").upper() != "USD":
        return None
    return value if "." in str(money["amount"]) else value / 100


def _cap(event: Event) -> Decimal | None:
    return dollars(mapping(event.data, "budget", "max_list_cost"))


def _read_caps(trace: Trace, timeline: list[tuple[datetime, Event]]) -> None:
    for index, (at, event) in enumerate(timeline):
        cap, current = _cap(event), trace.caps[-1].usd if trace.caps else None
        if cap == current or "budget" not in event.data:
            continue
        is_update = event.type == "session.updated"
        if cap is None and is_update and not _removes_the_cap(event, timeline[index + 1 :]):
            continue
        # A cap can only be set at creation, so one that is first seen in a report was there from the start.
        trace.caps.append(Cap(at if trace.caps or is_update else None, cap))


def _removes_the_cap(update: Event, later: list[tuple[datetime, Event]]) -> bool:
    """`budget: null` means removed, but a Python dump also writes it for an update of something else."""
    for _, event in later:
        if event.type != "session.updated" or _cap(event) is not None:
            return _cap(event) is None
    return not any(update.data.get(key) for key in ("agent", "metadata", "title"))
