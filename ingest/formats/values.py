"""Taking values out of JSON that nobody has validated. What is missing or makes no sense is None."""

import json
from datetime import datetime
from decimal import Decimal
from typing import Any

from burnline.model.content import PLACEHOLDER
from ingest.sources.limits import MAX_COUNT


def parsed(record: str) -> dict[str, Any]:
    try:
        return mapping(json.loads(record))
    except json.JSONDecodeError:
        return {}
    except ValueError:  # Python limits an integer's digits, and DuckDB does not
        return mapping(json.loads(record, parse_int=lambda digits: int(digits) if len(digits) < 99 else None))


def mapping(value: Any, *path: str) -> dict[str, Any]:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def mappings(value: Any) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def text(value: Any) -> str | None:
    if isinstance(value, str):
        return value or None
    return str(value) if type(value) in (int, float) else None


def amount(value: Any) -> Decimal | None:
    try:
        number = Decimal(str(value))
        return number if 0 <= number <= MAX_COUNT else None
    except ArithmeticError:
        return None


def count(value: Any) -> int | None:
    if type(value) is int:
        return value if 0 <= value <= MAX_COUNT else None
    number = None if value is None else amount(value)
    return int(number) if number is not None and number == int(number) else None


def ordinal(value: Any) -> int | None:
    """A round or an iteration."""
    number = count(value)
    return number if number is not None and number < 1_000_000 else None


def milliseconds(value: Any) -> float | None:
    number = amount(value)
    return None if number is None else float(number)


def flag(value: Any) -> bool | None:
    return {"true": True, "1": True, "false": False, "0": False}.get(str(value).lower())


def moment(value: Any) -> datetime | None:
    """The value under one of a format's `time_keys`."""
    return value if isinstance(value, datetime) else None


def as_json(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


def size_of(value: Any) -> int | None:
    """In characters, as it was before it was redacted."""
    if value is None:
        return None
    words = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return int(hidden[1]) if (hidden := PLACEHOLDER.fullmatch(words)) else len(words)


def block_text(content: Any) -> str:
    """The words in a message's or a tool result's content blocks."""
    if not isinstance(content, list):
        return "" if content is None else as_json(content)
    return "\n\n".join(
        text(block.get("text")) or f"[{text(block.get('type')) or 'block'}]" for block in mappings(content)
    )
