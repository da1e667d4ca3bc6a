"""The API's routes, throttled and retried."""

import asyncio
import json
import os
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import quote

import httpx
from httpx_sse import EventSource, SSEError
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt, wait_exponential, wait_random

from ingest.errors import BurnlineError
from ingest.formats.values import amount, mapping, mappings, text
from ingest.phrases import clip

Json = dict[str, Any]

# A quarter of the 1,200 that an organization has, and shares with its production traffic.
READS_PER_MINUTE = 300
_ATTEMPTS = 7
_LONGEST_RETRY_AFTER = 600


class ApiError(BurnlineError):
    """The API would not or could not answer."""


class AccessError(ApiError):
    """The key is wrong, so no other request will fare better."""


class NotFoundError(ApiError):
    pass


class PassingError(ApiError):
    """Worth another try."""


@dataclass(frozen=True)
class Access:
    key: str = field(repr=False)
    is_token: bool = False
    base_url: str = "https://api.anthropic.com"
    workspace: str | None = None

    @staticmethod
    def is_in_environment() -> bool:
        return any(os.environ.get(name, "").strip() for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"))

    @classmethod
    def from_environment(cls, workspace: str | None = None) -> Self:
        key, token = (os.environ.get(name, "").strip() for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"))
        workspace = workspace or os.environ.get("ANTHROPIC_WORKSPACE_ID", "").strip() or None
        base_url = os.environ.get("ANTHROPIC_BASE_URL", "").strip() or cls.base_url
        if not (key or token):
            raise AccessError("Set ANTHROPIC_API_KEY, or ANTHROPIC_AUTH_TOKEN, to read sessions from the API.")
        # Left to httpx, the complaint would quote the key.
        if not all(value.isascii() and value.isprintable() for value in (key or token, workspace or "")):
            raise AccessError("The API key or workspace id holds a character that cannot be in one. Copy it again.")
        if not base_url.startswith(("http://", "https://")):
            raise AccessError("ANTHROPIC_BASE_URL must start with https:// or http://.")
        return cls(key or token, not key, base_url, workspace)

    def headers(self) -> dict[str, str]:
        return {
            "anthropic-version": "2023-06-01",
            "anthropic-beta": "managed-agents-2026-04-01",
            **({"authorization": f"Bearer {self.key}"} if self.is_token else {"x-api-key": self.key}),
            **({"anthropic-workspace-id": self.workspace} if self.workspace else {}),
        }


@dataclass(frozen=True)
class Pace:
    """Every wait, in seconds."""

    reads_per_minute: int = READS_PER_MINUTE
    first_retry: float = 0.5
    stall: float = 45  # of silence, heartbeats included, before a connection is given up
    relist: float = 1  # after an idle or a reconnect; it doubles each time
    refresh: float = 15  # of a running session's objects
    discover: float = 10
    release: float = 600  # of idleness, before a session that was not asked for by id is let go


class Throttle:
    """No minute holds more reads than its allowance. A fifth of them may come at once."""

    def __init__(self, reads_per_minute: int) -> None:
        burst = max(reads_per_minute // 5, 1)
        self._interval = 60 / max(reads_per_minute - burst, 1)
        self._slack = (burst - 1) * self._interval
        self._due = self._held_until = 0.0
        self._queue = asyncio.Lock()

    async def wait(self) -> None:
        async with self._queue:
            while (delay := max(self._due - self._slack, self._held_until) - time.monotonic()) > 0:
                await asyncio.sleep(delay)
            self._due = max(self._due, time.monotonic()) + self._interval

    def hold(self, seconds: float) -> None:
        self._held_until = max(self._held_until, time.monotonic() + seconds)


class Api:
    def __init__(self, access: Access, pace: Pace) -> None:
        self.pace = pace
        self._key = access.key
        self._throttle = Throttle(pace.reads_per_minute)
        self._http = httpx.AsyncClient(
            base_url=access.base_url,
            headers=access.headers(),
            timeout=httpx.Timeout(pace.stall, connect=10),
            limits=httpx.Limits(max_connections=None),
        )

    async def aclose(self) -> None:
        await self._http.aclose()

    async def session(self, session_id: str) -> Json:
        session = await self._get(_path(session_id))
        if session.get("id") != session_id:
            raise NotFoundError("the answer is not that session")
        return session

    async def sessions(self, query: Mapping[str, Any], first_page_only: bool = False) -> list[Json]:
        found = []
        async for page in self._pages("/v1/sessions", {"limit": 100, **query}):
            found += [session for session in page if text(session.get("id"))]
            if first_page_only:
                break
        return found

    async def threads(self, session_id: str) -> list[Json]:
        pages = self._pages(f"{_path(session_id)}/threads", {})
        return [thread async for page in pages for thread in page if text(thread.get("id"))]

    def events(self, session_id: str, thread_id: str | None, since: str | None = None) -> AsyncIterator[list[Json]]:
        """Only the session's own feed takes `since`."""
        return self._pages(f"{_path(session_id, thread_id)}/events", {"created_at[gte]": since} if since else {})

    @asynccontextmanager
    async def stream(self, session_id: str, thread_id: str | None) -> AsyncIterator[AsyncIterator[Json]]:
        path = _path(session_id, thread_id) + ("/stream" if thread_id else "/events/stream")
        await self._throttle.wait()
        try:
            async with self._http.stream("GET", path, headers={"accept": "text/event-stream"}) as response:
                await self._check(response)
                yield self._frames(response)
        except (httpx.HTTPError, SSEError) as error:
            raise self._unreachable(error) from None

    async def _frames(self, response: httpx.Response) -> AsyncIterator[Json]:
        async for frame in EventSource(response).aiter_sse():
            if frame.event == "ping" or not frame.data.strip():
                continue
            event = self._parsed(frame.data)
            if frame.event == "error" or event.get("type") == "error":
                raise PassingError(f"the stream sent an error: {_message_in(event)}")
            yield event

    async def _pages(self, path: str, query: Mapping[str, Any]) -> AsyncIterator[list[Json]]:
        cursors: set[str] = set()
        page = await self._get(path, query)
        yield mappings(page.get("data"))
        while cursor := text(page.get("next_page")):  # an empty page is not the end
            if cursor in cursors:
                raise ApiError("the API's pages go round in a circle")
            cursors.add(cursor)
            page = await self._get(path, {**query, "page": cursor})
            yield mappings(page.get("data"))

    async def _get(self, path: str, query: Mapping[str, Any] | None = None) -> Json:
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(PassingError),
            wait=wait_exponential(self.pace.first_retry, max=8) + wait_random(0, self.pace.first_retry / 2),
            stop=stop_after_attempt(_ATTEMPTS),
            reraise=True,
        )
        return await retrying(self._get_once, path, query)

    async def _get_once(self, path: str, query: Mapping[str, Any] | None) -> Json:
        await self._throttle.wait()
        try:
            response = await self._http.get(path, params=query)
        except httpx.HTTPError as error:
            raise self._unreachable(error) from None
        await self._check(response)
        return self._parsed(response.text)

    async def _check(self, response: httpx.Response) -> None:
        if response.is_success:
            return
        await response.aread()
        status = response.status_code
        try:
            cause = f"the API answered {status}: {_message_in(self._parsed(response.text))}"
        except PassingError:
            cause = f"the API answered {status}"
        if status == 401:
            raise AccessError("The API refused the key (401). Check ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN.")
        if status == 404:
            raise NotFoundError(cause)
        if status not in (408, 409, 429) and status < 500:
            raise ApiError(cause)
        # The limit is the organization's, so every request waits, not just this one.
        self._throttle.hold(min(float(amount(response.headers.get("retry-after")) or 0), _LONGEST_RETRY_AFTER))
        raise PassingError(cause)

    def _parsed(self, body: str) -> Json:
        try:
            # An agent that prints its environment would otherwise put the key in the store.
            return mapping(json.loads(body.replace(self._key, "[API key]") if len(self._key) > 11 else body))
        except (ValueError, RecursionError):
            raise PassingError("the API's answer is not JSON") from None

    def _unreachable(self, error: Exception) -> PassingError:
        return PassingError(f"no answer from {self._http.base_url.host} ({str(error) or type(error).__name__})")


def _path(session_id: str, thread_id: str | None = None) -> str:
    session = f"/v1/sessions/{quote(session_id, safe='')}"
    return f"{session}/threads/{quote(thread_id, safe='')}" if thread_id else session


def _message_in(body: Json) -> str:
    return clip(text(mapping(body, "error").get("message")) or "no message", 200).rstrip(".")
