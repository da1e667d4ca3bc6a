"""Making an answer fit a model's context."""

import json
from collections.abc import Iterator
from typing import Any

from burnline.model.nested import objects_in
from burnline.present.data import json_value
from burnline.sql import Row

USUAL_TOKENS, MOST_TOKENS = 2000, 20_000
_BYTES_TO_A_TOKEN = 3  # ids and numbers take more tokens than prose does
_FEWEST_CHARACTERS = 80
_HOW = "Ask again with a larger max_tokens, with an offset, or with a narrower question."


def fitted(answer: Row, tokens: int, offset: int = 0) -> str:
    """As compact JSON. `offset` skips rows of its longest list. What is cut is named under `left_out`."""
    data, room = _lean(json_value(answer)), tokens * _BYTES_TO_A_TOKEN
    if offset and (own := [each for each in data.values() if isinstance(each, list) and isinstance(each[0], dict)]):
        del max(own, key=len)[:offset]
    cuts, longest = dict[str, int](), max(room // 8, _FEWEST_CHARACTERS)
    for holder, key, path in _lists(data):  # so that a huge list is not written out again and again
        _shorten(holder, key, room // 8, cuts, path)
    while True:
        shown, note = _clipped(data, longest), {"rows": cuts, "how_to_get_them": _HOW}
        text = _text(shown | ({"left_out": note} if cuts or shown != data else {}))
        if len(text.encode()) <= room:
            return text
        lists = [each for each in _lists(data) if len(each[0][each[1]]) > 1]
        if lists:
            holder, key, path = max(lists, key=lambda each: _weight(_clipped(each[0][each[1]], longest), each[2]))
            _shorten(holder, key, len(holder[key]) * 3 // 4, cuts, path)
        elif longest > _FEWEST_CHARACTERS:
            longest //= 2
        else:
            holder = max(objects_in(data), key=len)
            cuts["other fields"] = cuts.get("other fields", 0) + 1
            holder.popitem()


def _text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace").decode()


def _weight(rows: list[Any], path: str) -> float:
    """The evidence within a row goes before another row does."""
    return len(_text(rows)) * (10 if path.endswith("evidence") else 0.3 if path == "summary" else 1)


def _lean(value: Any) -> Any:
    """Without what says nothing, and with no more digits than matter."""
    if isinstance(value, dict):
        return {key: _lean(each) for key, each in value.items() if each not in (None, [], {}, "")}
    if isinstance(value, float):
        return float(f"{value:.7g}") if abs(value) < 1000 else round(value, 2)
    return list(map(_lean, value)) if isinstance(value, list) else value


def _clipped(value: Any, most: int) -> Any:
    if isinstance(value, dict):
        return {
            _clipped(key, most): each if key.endswith("link") and len(str(each)) < 400 else _clipped(each, most)
            for key, each in value.items()
        }
    if isinstance(value, str) and len(value) > most:
        return f"{value[:most]}… [{len(value) - most:,} more characters]"
    return [_clipped(each, most) for each in value] if isinstance(value, list) else value


def _lists(value: Any, path: str = "") -> Iterator[tuple[Row, str, str]]:
    for key, each in value.items() if isinstance(value, dict) else ():
        if isinstance(each, list) and key != "at_least":
            yield value, key, path + key
        for inner in each if isinstance(each, list) else [each]:
            yield from _lists(inner, f"{path}{key}.")


def _shorten(holder: Row, key: str, most: int, cuts: dict[str, int], path: str) -> None:
    if (extra := len(holder[key]) - max(most, 1)) > 0:
        cuts[path[:80]] = cuts.get(path[:80], 0) + extra
        del holder[key][-extra:]
