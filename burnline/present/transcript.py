"""Events in words."""

import json

from burnline.model.formats import Content, Formats
from burnline.present.tables import event_link
from burnline.queries.events import Entry, Event
from burnline.sql import Row

LISTED_CHARACTERS = 1200


def transcript(entries: list[Entry], formats: Formats, most: int = LISTED_CHARACTERS, around: str = "") -> list[Row]:
    """Long text is clipped, near `around` if it holds that."""

    def part(event: Event) -> Row:
        content, link = _content(event, formats), event_link(event.trace_id, event.event_id)
        return event._asdict() | {"title": content.title, "link": link} | _clipped(content.text, most, around)

    return [part(event) | {"result": result and part(result)} for event, result in entries]


def indented(raw: str) -> str:
    try:
        return json.dumps(json.loads(raw), indent=2, ensure_ascii=False)
    except (ValueError, RecursionError):
        return raw


def _content(event: Event, formats: Formats) -> Content:
    try:
        return formats[event.format].describe(json.loads(event.raw))
    except (ValueError, RecursionError):
        return Content("Event", event.raw)


def _clipped(text: str, most: int, around: str) -> Row:
    if len(text) <= most:
        return {"text": text, "hidden": 0}
    start = max(text.lower().find(around.lower()) - most // 4, 0) if around else 0
    return {"text": ("…" if start else "") + text[start : start + most], "hidden": len(text) - most}
