"""The tokens that let senders and viewers in."""

import hashlib
import os
import re
import secrets
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from burnline.errors import BurnlineError
from burnline.sql import Connection, fetch_records, fetch_value, insert_rows, utc_now
from burnline.store.database import Store
from burnline.store.schema import prepare


class Role(StrEnum):
    send = "send"
    view = "view"
    admin = "admin"


class Token(NamedTuple):
    name: str
    role: str
    tags: dict[str, str]
    created_at: datetime
    revoked_at: datetime | None
    digest: str


def all_tokens(db: Connection) -> list[Token]:
    return fetch_records(db, Token, "FROM _tokens ORDER BY revoked_at IS NOT NULL, name, created_at")


def add_token(store: Store, name: str, role: Role, tags: Mapping[str, str]) -> str:
    if not re.fullmatch(r"\w[\w.@+ -]{0,79}", name) or name != name.strip():
        raise BurnlineError("A token's name is up to 80 letters, digits, spaces and . _ @ + -, such as ci-nightly.")
    secret = f"bl_{secrets.token_urlsafe(32)}"
    prepare(store)
    with store.write() as db:
        if fetch_value(db, "SELECT 1 FROM _tokens WHERE name = ? AND revoked_at IS NULL", [name]):
            raise BurnlineError(f"There is a token called {name} already. Revoke it first, or choose another name.")
        row = {"name": name, "role": role, "digest": _digest(secret), "tags": dict(tags), "created_at": utc_now()}
        insert_rows(db, "_tokens", [row])
        _announce_change(store)
    return secret


def revoke_token(store: Store, name: str) -> None:
    prepare(store)
    with store.write() as db:
        query = "UPDATE _tokens SET revoked_at = ? WHERE name = ? AND revoked_at IS NULL"
        if not fetch_value(db, query, [utc_now(), name.encode(errors="replace").decode()]):
            raise BurnlineError(f"No token in use is called {name}. `burnline token list` shows them.")
        _announce_change(store)


class Tokens:
    """A server's copy of them. It is checked against a small file at each request, since the store may be busy."""

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._by_digest: dict[str, Token] = {}
        self._change: bytes | None = None

    @property
    def is_stale(self) -> bool:
        return self._change != _last_change(self._store)

    @property
    def are_required(self) -> bool:
        """Revoking the last token does not open the server to everyone."""
        return bool(self._by_digest or (self.is_stale and _last_change(self._store)))

    @property
    def has_viewers(self) -> bool:
        return any(token.role != Role.send and not token.revoked_at for token in self._by_digest.values())

    def refresh(self, patience_seconds: float = 10) -> None:
        with self._lock:
            change, store = _last_change(self._store), replace(self._store, patience_seconds=patience_seconds)
            if change != self._change and store.path.exists():
                prepare(store)
                with store.read() as db:
                    self._by_digest = {token.digest: token for token in all_tokens(db)}
            self._change = change

    def find(self, secret: str) -> Token | None:
        token = self._by_digest.get(_digest(secret))
        return token if token and not token.revoked_at else None


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.strip().encode(errors="replace")).hexdigest()


def _change_path(store: Store) -> Path:
    return store.path.with_name(f"{store.path.name}.tokens")


def _last_change(store: Store) -> bytes:
    with suppress(OSError):
        return _change_path(store).read_bytes()
    return b""


def _announce_change(store: Store) -> None:
    """Before the commit, so that a kill cannot come between the two. A server that notices waits for the store."""
    try:
        _change_path(store).write_text(os.urandom(8).hex())
    except OSError as error:
        raise BurnlineError(f"{error.filename} cannot be written: {error.strerror}. No token was changed.") from error
