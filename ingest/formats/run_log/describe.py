"""A run's lines in words. Fields that users add are shown as they are."""

from typing import Any

from burnline.model.formats import Content
from ingest.formats.run_log.lines import ITEM_KEYS, item_of
from ingest.formats.values import as_json, milliseconds, text

_SHOWN_ELSEWHERE = ("ts", "run_id", "node", "event", *ITEM_KEYS)
_LOGGERS = ("timestamp", "time", "asctime", "runId", "level", "levelname", "pid", "hostname", "record")


def describe(line: dict[str, Any]) -> list[Content]:
    title = str(line.get("event")).replace("_", " ").capitalize()
    item = item_of(line)
    if line.get("event") == "tool_call":
        name, failure = text(line.get("tool")) or text(line.get("name")) or "tool", line.get("error")
        result = as_json(line.get("result", failure) or "")
        call = Content(name, as_json(line.get("input") or ""), "call", name)
        return [call, Content("Tool result", result, "result", name, bool(failure), milliseconds(line.get("ms")))]
    hidden = (*_SHOWN_ELSEWHERE, *_LOGGERS, *(["text"] if "record" in line else []))
    fields = [
        f"{key}: {as_json(value)}" for key, value in line.items() if key not in hidden and value != line.get("event")
    ]
    return [Content(f"{title}: {item}" if item else title, "\n".join(fields))]
