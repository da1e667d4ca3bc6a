"""Taking prompts, messages and tool payloads out of a record, and leaving what the figures come from."""

import hmac
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

# Ids, kinds, times, counts and names, as every format spells them.
_STRUCTURE = re.compile(
    r"(^|_)(ids?|type|at|tokens|calls|ms|seconds|requests|status|model|name|title|speed|geo|service_tier|provider|stop_reason|ts|timestamp)$"
    r"|[a-z](Id|At|Ms|Time|Tokens)$"
)
_PAYLOADS = frozenset({"prompt", "messages", "input", "output", "arguments", "payload", "response"})


@dataclass(frozen=True)
class Redaction:
    """Text goes unless its key is known to be structure, so a field that nobody foresaw cannot leak."""

    kept: frozenset[str] = frozenset()  # with all that is under them
    payloads: frozenset[str] = frozenset()  # their keys and numbers go too
    kept_in_payloads: frozenset[str] = frozenset()
    shortened: Mapping[str, Callable[[str], str | None]] = field(default_factory=dict)

    def applied(self, value: Any, secret: bytes, key: str = "", parent: str = "") -> Any:
        """Equal content gets equal placeholders, so loops still show. Without `secret` none can be guessed."""
        if key in self.kept or value is None or isinstance(value, bool):
            return value
        if key in self.payloads | _PAYLOADS and parent != "tokens":
            inside = value if isinstance(value, dict) and key in self.payloads else {}
            kept = {name: each for name, each in inside.items() if name in self.kept_in_payloads}
            return kept | {"redacted": _placeholder(value, secret)}
        if isinstance(value, dict):
            return {name: self.applied(each, secret, name, key) for name, each in value.items()}
        if isinstance(value, list):
            return [self.applied(each, secret, key, parent) for each in value]
        if not isinstance(value, str) or not value or _STRUCTURE.search(key) or parent == "tokens":
            return value
        return (self.shortened[key](value) if key in self.shortened else None) or _placeholder(value, secret)


def _placeholder(value: Any, secret: bytes) -> str:
    return f"[redacted {hmac.digest(secret, json.dumps(value, sort_keys=True).encode(), 'sha256').hex()[:12]}]"
