"""A run's lines in words. Fields that users add are shown as they are."""

from typing import Any

from burnline.model.formats import Content
from ingest.formats.run_log.lines import ITEM_KEYS, item_of
from ingest.formats.values import as_json

_SHOWN_ELSEWHERE = ("ts", "run_id", "node", "event", *ITEM_KEYS)


def describe(line: dict[str, Any]) -> list[Content]:
    title = str(line.get("event")).replace("_", " ").capitalize()
    item = item_of(line)
    fields = [f"{key}: {as_json(value)}" for key, value in line.items() if key not in _SHOWN_ELSEWHERE]
    return [Content(f"{title}: {item}" if item else title, "\n".join(fields))]
