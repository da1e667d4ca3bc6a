"""Building the record that leaves a store, from the paths that its format declares. What is not declared stays home.

A declaration has the shape of the record: a dict names the keys of an object, a list holds the declaration of each
element, and a leaf is a type or a function. A value that does not fit is content, and leaves as a placeholder.
"""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any, TypeAlias

from burnline.model.content import PLACEHOLDER, TAG, WORD, ValueType
from burnline.model.failures import failure_type
from ingest.formats.values import block_text, mapping, parsed, text

Field: TypeAlias = "ValueType | dict[str, Field] | list[Field] | Callable[[Any, Redactor], Any]"
Fields: TypeAlias = dict[str, Field]

_ENCODER = json.JSONEncoder(sort_keys=True, ensure_ascii=False)


@dataclass(frozen=True)
class Redactor:
    secret: bytes
    keeps_verdicts: bool

    def built(self, field: Field, value: Any) -> Any:
        if not value:  # which says nothing
            return value
        if isinstance(field, ValueType):
            is_scalar = isinstance(value, str | int | float) and not isinstance(value, bool)
            return value if is_scalar and field.fits(str(value)) else self.unfit(value)
        if isinstance(field, dict):
            if not isinstance(value, dict):
                return self.unfit(value)
            return {key: self.built(field[key], each) for key, each in value.items() if key in field}
        if isinstance(field, list):
            return [self.built(field[0], each) for each in value] if isinstance(value, list) else self.unfit(value)
        return field(value, self)

    def hidden(self, value: Any) -> str:
        """Equal content gets equal placeholders, so loops still show. Without the secret none can be guessed."""
        if isinstance(value, str) and PLACEHOLDER.fullmatch(value):
            return value
        whole = value if isinstance(value, str) else f"\0{_ENCODER.encode(value)}"
        digest = blake2b(whole.encode(errors="replace"), digest_size=6, key=self.secret).hexdigest()
        return f"[redacted:{digest}:{len(whole)}]"

    def unfit(self, value: Any) -> Any:
        """It stays the sort of value that it was, so that a reader makes as little of it as before."""
        if isinstance(value, dict):
            return {"redacted": self.hidden(value["redacted"] if value.keys() == {"redacted"} else value)}
        if isinstance(value, list):
            return [self.hidden(value[0] if len(value) == 1 else value)]
        return value if isinstance(value, bool) else self.hidden(value)


def hashed(value: Any, out: Redactor) -> str:
    """Content that a figure depends on."""
    return out.hidden(value)


def verdict(value: Any, out: Redactor) -> Any:
    return value if out.keeps_verdicts and isinstance(value, str) else out.unfit(value)


def one_of(words: Iterable[str]) -> ValueType:
    return ValueType(f"(?i)({'|'.join(map(re.escape, words))})")


def keyed(kind: ValueType, field: Field) -> Field:
    """An object whose keys are values too, such as the names of steps."""

    def build(value: Any, out: Redactor) -> Any:
        if not isinstance(value, dict):
            return out.unfit(value)
        return {out.built(kind, key): out.built(field, each) for key, each in value.items()}

    return build


def either(scalar: Field, fields: Fields) -> Field:
    return lambda value, out: out.built(fields if isinstance(value, dict) else scalar, value)


def in_json(fields: Fields) -> Field:
    """An object that is held as JSON text."""
    return lambda value, out: json.dumps(out.built(fields, parsed(value) if isinstance(value, str) else mapping(value)))


def tags(value: Any, out: Redactor) -> Any:
    if not isinstance(value, dict):
        return out.unfit(value)
    return {out.built(TAG, key): out.built(TAG, each) for key, each in value.items() if text(each)}


def error(value: Any, out: Redactor) -> Any:
    """A program's own error, of which only the type is usage."""
    if isinstance(value, dict):
        return out.built({"type": WORD, "name": WORD, "message": error}, value) or out.unfit(value)
    if not isinstance(value, str):
        return out.unfit(value)
    if (kind := failure_type(value)) and value != kind:
        return f"{kind}: {out.hidden(value.removeprefix(f'{kind}: '))}"
    return value if kind or value in ("true", "false") else out.hidden(value)


def failed_result(result: dict[str, Any], out: Redactor) -> dict[str, Any]:
    """The type of a tool's error, which can no longer be told from its result once that is hidden."""
    content = result.get("content")
    first = block_text(content[:1] if isinstance(content, list) else content)
    kind = result.get("is_error") and (result.get("error_type") or failure_type(first))
    return {"error_type": out.built(WORD, kind)} if kind else {}


NUMBER = ValueType(r"\s*[-+]?[0-9]{0,30}\.?[0-9]{1,30}([eE][-+]?[0-9]{1,3})?\s*")
TIME = ValueType(r"[0-9][0-9 :.,TZtz+/-]{0,40}(UTC|GMT|[A-Z][a-z]+/[A-Za-z_]+)?")
FLAG = one_of(("true", "false", "1", "0", "t", "f", "yes", "no"))
STOP_DETAILS: Fields = {"category": WORD, "explanation": verdict}
FALLBACK: Fields = {"type": WORD, "trigger": {"category": WORD}}
