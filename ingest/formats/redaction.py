"""Taking prompts, messages and tool payloads out of a record, and leaving what the figures come from."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import blake2b
from typing import Any

Hide = Callable[[Any], str]

# Ids, kinds, times, counts and names, as every format spells them.
_STRUCTURE = re.compile(
    r"(^|_)(ids?|type|at|tokens|calls|ms|seconds|requests|status|model|name|title|speed|geo|service_tier|provider|stop_reason|ts|timestamp)$"
    r"|[a-z](Id|At|Ms|Time|Tokens)$"
)
_OTHER_NAME = re.compile(r"(?<!agent)(?<!tool)(?<!server)(?<!model)(?<!workflow)_name$|_title$")
_PAYLOADS = frozenset(
    {"prompt", "messages", "input", "output", "arguments", "args", "payload", "response", "tool_input", "tool_output"}
)
_WITHIN_CONTENT = ("content", "title", "citations")  # a tool's result, or a document
_PATH = re.compile(r"(?<![^\s\"'(=])(?:(?:~|\.\.?|[A-Za-z]:|file:/)?[/\\]\S+|\S+[/\\]\S*\.[A-Za-z]{1,5}(?![\w.-]))")
_ENCODER = json.JSONEncoder(sort_keys=True)
_WORD = re.compile(r"[\w@:. -]{1,100}")


@dataclass(frozen=True, eq=False)
class Redaction:
    """Text goes unless its key is known to be structure, so a field that nobody foresaw cannot leak."""

    kept: frozenset[str] = frozenset()  # with all that is under them
    payloads: frozenset[str] = frozenset()  # their keys and numbers go too
    kept_in_payloads: Callable[[dict[str, Any], Hide], dict[str, Any]] = lambda payload, hide: {}
    shortened: Mapping[str, Callable[[str], str | None]] = field(default_factory=dict)
    # The only keys of a record itself whose objects and lists are read, if the format can list them.
    containers: frozenset[str] | None = None
    # What stands in for a field that a report shows, but that may quote the work, where only usage is wanted.
    quoting: Mapping[str, Callable[[Any, Hide], Any]] = field(default_factory=dict)

    def applied(self, value: Any, secret: bytes, is_usage_only: bool = False) -> Any:
        """Equal content gets equal placeholders, so loops still show. Without `secret` none can be guessed."""
        walk = _walk(self, secret, is_usage_only)
        if self.containers is not None and isinstance(value, dict):
            known = self.containers | self.payloads | self.kept
            value = {key: each for key, each in value.items() if key in known or not isinstance(each, dict | list)}
        return walk.redacted(value)


def words_among(payload: dict[str, Any], *keys: str) -> dict[str, Any]:
    """Another tool may use the same key for a whole text."""
    return {key: payload[key] for key in keys if key in payload and _WORD.fullmatch(str(payload[key]))}


class _Walk:
    def __init__(self, rules: Redaction, secret: bytes, is_usage_only: bool) -> None:
        self.rules, self.secret, self.is_usage_only = rules, secret, is_usage_only
        self._special = {*rules.kept, *rules.payloads, *_PAYLOADS, *rules.quoting, *_WITHIN_CONTENT}

    def redacted(self, value: Any, key: str = "", parent: str = "", is_in_content: bool = False) -> Any:
        rules, kind = self.rules, type(value)
        if key in self._special and value is not None and kind is not bool:
            if self.is_usage_only and key in rules.quoting:
                return rules.quoting[key](value, self._hide)
            if key in rules.kept:
                return self._without_paths(value)
            if (key in rules.payloads or key in _PAYLOADS) and parent != "tokens":
                kept = rules.kept_in_payloads(value, self._hide) if kind is dict and key in rules.payloads else {}
                return kept | {"redacted": self._hide(value)}
            if is_in_content and key in _WITHIN_CONTENT:
                return self._hide(value)
        if kind is str:
            if not value or parent == "tokens" or _is_structure(key, self.is_usage_only):
                return self._without_paths(value) if self.is_usage_only else value
            return (rules.shortened[key](value) if key in rules.shortened else None) or self._hide(value)
        if kind is dict:
            is_inside = is_in_content or key == "content"
            walked = {name: self.redacted(each, name, key, is_inside) for name, each in value.items()}
            return {self._without_paths(name): each for name, each in walked.items()} if self.is_usage_only else walked
        return [self.redacted(each, key, parent, is_in_content) for each in value] if kind is list else value

    def _without_paths(self, value: Any) -> Any:
        if not self.is_usage_only:
            return value
        if isinstance(value, dict):
            return {self._without_paths(key): self._without_paths(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(self._without_paths, value))
        if isinstance(value, str) and ("/" in value or "\\" in value):
            is_path = len(value) > 4096 or any(map(_PATH.search, value.split()))
            return self._hide(value) if is_path else value  # all of it, since a path can hold spaces
        return value

    def _hide(self, value: Any) -> str:
        text = value if isinstance(value, str) else f"\0{_ENCODER.encode(value)}"
        return f"[redacted {blake2b(text.encode(errors='replace'), digest_size=6, key=self.secret).hexdigest()}]"


_walk = lru_cache(maxsize=16)(_Walk)


@lru_cache(maxsize=4096)
def _is_structure(key: str, is_usage_only: bool) -> bool:
    return bool(_STRUCTURE.search(key)) and not (is_usage_only and _OTHER_NAME.search(key))
