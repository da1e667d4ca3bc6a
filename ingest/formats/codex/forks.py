"""Where a fork's own work begins. Its file opens with a copy of its parent's lines, which are stamped anew."""

import re
from collections.abc import Callable
from datetime import timedelta

from burnline.model.trace import Event

_UUID_7 = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7[0-9a-f]{3}-")  # which begins with its time, in milliseconds
_FASTEST_CALL = timedelta(milliseconds=500)


def copied_lines(header: Event, events: list[Event], in_parent: set[int]) -> tuple[int, bool]:
    """How many of the events are the copy, and whether that is certain."""

    def through(is_copy: Callable[[Event], bool]) -> int:
        return max((number for number, event in enumerate(events, 1) if is_copy(event)), default=0)

    matched = through(lambda event: event.seq in in_parent)
    turns = [(number, age) for number, event in enumerate(events) if (age := _is_older(event, header)) is not None]
    if any(is_older for _, is_older in turns):
        return max(matched, next((number for number, is_older in turns if not is_older), len(events))), True
    if matched or turns:
        return matched, True
    latest = header.at and header.at + _FASTEST_CALL
    copied = through(lambda event: event.type == "token_count" and bool(latest and event.at and event.at < latest))
    return copied, not any(event.type == "session_meta" and event is not header for event in events)


def _is_older(turn: Event, header: Event) -> bool | None:
    """Whether a turn began before this thread was made, where the turn says."""
    if turn.type not in ("task_started", "turn_context"):
        return None
    own, made = (_UUID_7.match(each or "") for each in (turn.data["turn_id"], header.data["id"]))
    if own and made:
        return own.groups() < made.groups()
    began, made_at = turn.data["started_at"], header.data["created_at"]
    return bool(began < int(made_at)) if began and made_at else None
