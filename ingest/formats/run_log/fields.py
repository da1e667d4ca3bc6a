"""The usage and the verdicts in a run's lines and its state, under Burnline's own names for them."""

import re
from typing import Any

from burnline.model.content import ID, ITEM, NAME, TAG, WORD, ValueType
from ingest.formats.fields import (
    FLAG,
    NUMBER,
    TIME,
    Fields,
    Redactor,
    error,
    hashed,
    keyed,
    one_of,
    tags,
    verdict,
)
from ingest.formats.run_log.gates import objections_in
from ingest.formats.run_log.lines import ITEM_KEYS, KNOWN_EVENT, STATUS_WORDS
from ingest.formats.usage import RESPONSE, usage_among
from ingest.formats.values import flag
from ingest.formats.verdicts import ENDINGS, STATUS_KEYS

_KNOWN_EVENT = ValueType(f"(?i){KNOWN_EVENT}")


def _event(name: Any, out: Redactor) -> Any:
    """Any other is a logger's message. Its last word can still say that the run failed."""
    if not isinstance(name, str) or _KNOWN_EVENT.fits(name):
        return out.built(_KNOWN_EVENT, name)
    last = re.split("[_. ]", name)[-1]
    return f"{out.hidden(name.removesuffix(f' {last}'))} {last}" if last.lower() in ENDINGS else out.hidden(name)


def _objections(report: Any, out: Redactor) -> str:
    return " | ".join(verdict(each, out) for each in objections_in(report))


_WORK: Fields = RESPONSE | {
    **dict.fromkeys(STATUS_KEYS, one_of(STATUS_WORDS)),
    **dict.fromkeys(("ok", "success"), FLAG),
    **dict.fromkeys(("calls", "ms"), NUMBER),
    "error": error,
}
_LINE: Fields = _WORK | {
    **dict.fromkeys((*ITEM_KEYS, "category"), ITEM),
    **dict.fromkeys(("node", "parent"), NAME),
    **dict.fromkeys(("round", "exit_code"), NUMBER),
    "ts": TIME,
    "run_id": ID,
    "event": _event,
    "retrying": FLAG,
}
_LABELS: Fields = {"workflow": NAME, "version": TAG, "git_sha": TAG, "tags": tags}
_OWN: dict[str, Fields] = {
    "tool_call": {"tool": NAME, "name": NAME, "input": hashed, "result": hashed},
    "budget": {"usd": NUMBER},
    "vote_pick": {"winner": ITEM},
    "clamped": {"raw": hashed},
    "gate": {"pass": FLAG},
}
_STEP = _WORK | {"status": one_of((*STATUS_WORDS, "pending", "running"))}
_STATE: Fields = {
    "run_id": ID,
    "updated_at": TIME,
    **{key: _WORK[key] for key in (*STATUS_KEYS, "ok", "success", "error")},
    "nodes": keyed(NAME, lambda step, out: _with_counts(_STEP, step, out)),
    "tickets": keyed(ITEM, {"category": ITEM, "handler": ITEM, "gate_rounds": NUMBER, "status": WORD, "stop": WORD}),
}


def record(line: dict[str, Any], out: Redactor) -> Any:
    if (event := line.get("event")) is None:
        return out.built(_STATE, line)
    fields = _LINE | _OWN.get(str(event), {}) | ({} if event == "tool_call" else _LABELS)
    if event == "gate" and not flag(line.get("pass")):
        fields["report"] = _objections
    return _with_counts(fields, line, out)


def _with_counts(fields: Fields, line: Any, out: Redactor) -> Any:
    return usage_among(line, out) | out.built(fields, line) if isinstance(line, dict) else out.unfit(line)
