"""A guess at the `[run_log]` settings for a log with names of its own. It is shown to the user, and never applied."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from burnline.model.run_log import BY_FILE, EVENTS

# For each field: what its key may be called, in lower case and with underscores, and what its values look like.
_TIME = r"\d{4}-\d\d-\d\d[T ]\d\d:.*|1\d{9}(\d{3})?(\.\d+)?"
_WORD, _COUNT = r".{1,200}", r"\d+"
_FIELDS = {
    "ts": (r".*", _TIME),
    "run_id": (r"(.*_)?(run|job|trace|session|execution|workflow|pipeline|flow|correlation)(_?(id|uuid|name))?", _WORD),
    "event": (r"(.*_)?(event|evt|type|kind|action|what|op|msg|message)(_(type|name))?", r"[\w.:/ -]{1,40}"),
    "node": (r"(.*_)?(node|step|stage|phase|agent|task|component|role)(_(name|id))?", _WORD),
    "item": (r"(.*_)?(item|ticket|doc|document|case)(_id)?", _WORD),
    "model": (r"(.*_)?(model|llm|engine)(_(name|id))?", r"\D.*"),
    "cache_read_input_tokens": (r".*(cache_?read|cached).*", _COUNT),
    "cache_creation_input_tokens": (r".*cache_?(creation|write).*", _COUNT),
    "input_tokens": (r"(.*_)?(input|prompt|in)(_tok(en)?s?(_count)?)?", _COUNT),
    "output_tokens": (r"(.*_)?(output|completion|out)(_tok(en)?s?(_count)?)?", _COUNT),
    "tokens": (r"(.*_)?tok(en)?s?(_(used|total|count))?", _COUNT),
    "ms": (r"(.*_)?(ms|millis|milliseconds)", r"[\d.]+"),
    "pass": (r"(.*_)?(pass|passed|approved|accepted)", "True|False"),
    "tool": (r"(.*_)?tool(_name)?", _WORD),
}
_NEEDED = {"ts": "the time", "run_id": "the run's id", "event": "what happened", "node": "the step's name"}
_ENDS = r"(end|stop|finish|done|complete|exit)"
_EVENTS = {
    "run_end": rf"(run|job|workflow|pipeline|flow|session).*{_ENDS}.*",
    "model_call": r".*(llm|model|completion|inference|api)(?!.*(start|begin|request$)).*",
    "tool_call": r".*tool(?!.*(start|begin)).*",
    "gate": r".*(gate|review|check|eval|verif|judge)(?!.*(start|begin)).*",
    "error": r"(.*_)?(error|exception)",
    "node_start": r"(?!run|job|workflow|pipeline|flow|session|llm|model|tool).*(start|begin|enter).*",
    "node_end": rf".*{_ENDS}.*",
}


def suggested_mapping(lines: list[dict[str, Any]]) -> str | None:
    """None if it would add nothing, or the lines are nothing like a run's."""
    values: dict[str, list[str]] = {}
    for key, value in (pair for line in lines for pair in _flat(line)):
        values.setdefault(key, []).append(value)
    guessed: dict[str, str] = {}
    for field, (name, shape) in _FIELDS.items():
        fitting = [
            key
            for key, seen in values.items()
            if key not in guessed.values()
            and re.fullmatch(name, _plain(key))
            and all(re.fullmatch(shape, v) for v in seen[:20])
        ]
        if fitting and not (field == "tokens" and "input_tokens" in guessed):
            guessed[field] = max(fitting, key=lambda key: (key == field, len(values[key]), -len(key)))
    if "event" not in guessed or not guessed.keys() & {"node", "model", "input_tokens", "tokens"}:
        return None
    guessed.setdefault("run_id", BY_FILE)
    fields = [f"{ours} = {_quoted(theirs)}" for ours, theirs in guessed.items() if theirs != ours]
    events = _events(Counter(values[guessed["event"]]))
    missing = {field: what for field, what in _NEEDED.items() if field not in guessed}
    if not guessed.keys() & {"input_tokens", "tokens"}:
        missing |= {"input_tokens": "a call's input tokens", "output_tokens": "its output tokens"}
    blanks = [f'# {field} = "..."  # the key that holds {what}' for field, what in missing.items()]
    if not (fields or events or blanks):
        return None
    return "\n".join(["[run_log]", *fields, *blanks, *(["", "[run_log.events]", *events] if events else [])])


def _events(seen: Counter[str]) -> list[str]:
    found: dict[str, list[str]] = {}
    for name, _ in seen.most_common(40):
        ours = next((ours for ours, pattern in _EVENTS.items() if re.fullmatch(pattern, _plain(name))), None)
        if ours and name not in (*EVENTS, "template_done"):
            found.setdefault(ours, []).append(name)
    return [
        f"{ours} = {_quoted(theirs if theirs[1:] else theirs[0])}" for ours, theirs in found.items() if ours not in seen
    ]


def _flat(value: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, each in value.items():
        if isinstance(each, dict) and prefix.count(".") < 4:
            yield from _flat(each, f"{prefix}{key}.")
        elif isinstance(each, str | int | float) and key.isprintable():
            yield f"{prefix}{key}", str(each)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)).lower().strip("_")


def _quoted(names: str | list[str]) -> str:
    return json.dumps(names, ensure_ascii=False)
