"""The API's routes, throttled and retried."""

import asyncio
import json
import os
import re
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any, Self
from urllib.parse import quote

import httpx
from httpx_sse import EventSource, SSEError
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt, wait_exponential, wait_random

from burnline.errors import BurnlineError
from burnline.present.phrases import clip
from ingest.formats.values import amount, mapping, mappings, text

Json = dict[str, Any]

# A quarter of the 1,200 that an organization has, and shares with its production traffic.
READS_PER_MINUTE = 300
_ATTEMPTS = 7
_LONGEST_RETRY_AFTER = 600
_BETA = "managed-agents-2026-04-01"
# A stream's errors come after its status, and have only a type.
_STATUS_OF = {"invalid_request_error": 400, "authentication_error": 401, "billing_error": 402, "permission_error": 403}


class ApiError(BurnlineError):
    """The API would not or could not answer. Only a `PassingError` is helped by asking again."""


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
    custom_headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    beta: str = _BETA

    @staticmethod
    def is_in_environment() -> bool:
        return any(os.environ.get(name, "").strip() for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"))

    @classmethod
    def from_environment(cls, workspace: str | None = None, as_admin: bool = False) -> Self:
        key, token = (os.environ.get(name, "").strip() for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"))
        if as_admin and not (key := os.environ.get("ANTHROPIC_ADMIN_KEY", "").strip() or key) and not token:
            raise AccessError("Set ANTHROPIC_ADMIN_KEY to an admin key, to read the bill. It is never stored.")
        workspace = workspace or os.environ.get("ANTHROPIC_WORKSPACE_ID", "").strip() or None
        base_url = os.environ.get("ANTHROPIC_BASE_URL", "").strip() or cls.base_url
        if not (key or token):
            raise AccessError("Set ANTHROPIC_API_KEY, or ANTHROPIC_AUTH_TOKEN, to read sessions from the API.")
        # Left to httpx, the complaint would quote the key.
        if not all(value.isascii() and value.isprintable() for value in (key or token, workspace or "")):
            raise AccessError("The API key or workspace id holds a character that cannot be in one. Copy it again.")
        if not base_url.startswith(("http://", "https://")):
            raise AccessError("ANTHROPIC_BASE_URL must start with https:// or http://.")
        return cls(key or token, not key, base_url, workspace, _custom_headers())

    def headers(self) -> dict[str, str]:
        return {
            "anthropic-version": "2023-06-01",
            **({"authorization": f"Bearer {self.key}"} if self.is_token else {"x-api-key": self.key}),
            **self.custom_headers,
            "anthropic-beta": ",".join(filter(None, (self.custom_headers.get("anthropic-beta"), self.beta))),
            **({"anthropic-workspace-id": self.workspace} if self.workspace else {}),
        }


def _custom_headers() -> dict[str, str]:
    """As the official SDK reads them: `Name: value`, one to a line."""
    lines = (line.partition(":") for line in os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").split("\n"))
    headers = {name.strip().lower(): value.strip() for name, colon, value in lines if colon}
    if not all(re.fullmatch(r"[\w!#$%&'*+.^`|~-]+:[\t -~]*", ":".join(each), re.ASCII) for each in headers.items()):
        raise AccessError("ANTHROPIC_CUSTOM_HEADERS holds a character that cannot be in a header.")
    return headers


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
        self._access = access
        self._throttle = Throttle(pace.reads_per_minute)
        self._http = httpx.AsyncClient(
            base_url=access.base_url,
            headers=access.headers(),
            timeout=httpx.Timeout(pace.stall, connect=10),
            limits=httpx.Limits(max_connections=None),
            follow_redirects=True,
            event_hooks={"request": [self._before_sending]},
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
                status = _STATUS_OF.get(text(mapping(event, "error").get("type")) or "", 500)
                raise _error_for(status, f"the stream sent an error{self._reason_in(frame.data)}")
            yield event

    async def report_pages(self, path: str, query: Mapping[str, Any]) -> AsyncIterator[Json]:
        """A report that seems empty or ends early would pass for a small bill."""
        async for page in self._bodies(path, query):
            if not isinstance(page.get("data"), list) or (page.get("has_more") and not page.get("next_page")):
                raise PassingError("the API's answer is not a whole report")
            yield page
            if page.get("has_more") is False:
                return

    async def _pages(self, path: str, query: Mapping[str, Any]) -> AsyncIterator[list[Json]]:
        async for page in self._bodies(path, query):
            yield mappings(page.get("data"))

    async def _bodies(self, path: str, query: Mapping[str, Any]) -> AsyncIterator[Json]:
        cursors: set[str] = set()
        yield (page := await self._get(path, query))
        while cursor := text(page.get("next_page")):  # an empty page is not the end
            if cursor in cursors:
                raise ApiError("the API's pages go round in a circle")
            cursors.add(cursor)
            yield (page := await self._get(path, {**query, "page": cursor}))

    async def _get(self, path: str, query: Mapping[str, Any] | None = None) -> Json:
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(PassingError),
            wait=wait_exponential(self.pace.first_retry, max=8) + wait_random(0, self.pace.first_retry / 2),
            stop=stop_after_attempt(_ATTEMPTS),
            reraise=True,
        )
        return await retrying(self._get_once, path, query)

    async def _get_once(self, path: str, query: Mapping[str, Any] | None) -> Json:
        try:
            response = await self._http.get(path, params=query)
        except httpx.HTTPError as error:
            raise self._unreachable(error) from None
        await self._check(response)
        return self._parsed(response.text)

    async def _before_sending(self, request: httpx.Request) -> None:
        """Redirects come through here too. httpx would carry the key and the custom headers to any host."""
        url, own = request.url, self._http.base_url
        if (url.host, url.port) != (own.host, own.port) or url.scheme not in (own.scheme, "https"):
            raise ApiError(
                f"the API redirected to {url.scheme}://{url.netloc.decode()}, which was not followed, "
                "since the key is sent only to ANTHROPIC_BASE_URL"
            )
        await self._throttle.wait()

    async def _check(self, response: httpx.Response) -> None:
        if response.is_success:
            return
        await response.aread()
        cause = f"the API answered {response.status_code}{self._reason_in(response.text)}"
        error = _error_for(response.status_code, cause, response.headers.get("x-should-retry"))
        if isinstance(error, PassingError):
            # The limit is the organization's, so every request waits, not just this one.
            self._throttle.hold(min(_retry_after(response.headers), _LONGEST_RETRY_AFTER))
        raise error

    def _reason_in(self, body: str) -> str:
        """A gateway may answer in JSON of its own or in plain text, and may quote what it was sent."""
        reason = "" if body.lstrip().startswith("<") else body
        with suppress(PassingError):
            reason = text(mapping(self._parsed(body), "error").get("message")) or reason
        for secret in (self._access.key, *" ".join(self._access.custom_headers.values()).split()):
            reason = reason.replace(secret, "[hidden]") if len(secret) > 7 else reason
        return f": {clip(reason, 200).rstrip('.')}" if reason.strip() else ""

    def _parsed(self, body: str) -> Json:
        try:
            # An agent that prints its environment would otherwise put the key in the store.
            key = self._access.key
            return mapping(json.loads(body.replace(key, "[API key]") if len(key) > 11 else body))
        except (ValueError, RecursionError):
            raise PassingError("the API's answer is not JSON") from None

    def _unreachable(self, error: Exception) -> ApiError:
        if isinstance(error, httpx.TooManyRedirects):
            return ApiError("the API's redirects go round in a circle")
        return PassingError(f"no answer from {self._http.base_url.host} ({str(error) or type(error).__name__})")


def _path(session_id: str, thread_id: str | None = None) -> str:
    session = f"/v1/sessions/{quote(session_id, safe='')}"
    return f"{session}/threads/{quote(thread_id, safe='')}" if thread_id else session


def _error_for(status: int, cause: str, should_retry: str | None = None) -> ApiError:
    if should_retry == "true" or (should_retry != "false" and (status in (408, 409, 429) or status >= 500)):
        return PassingError(cause)
    if status == 401:
        return AccessError(f"The key was refused ({cause}). Check ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN.")
    return NotFoundError(cause) if status == 404 else ApiError(cause)


def _retry_after(headers: httpx.Headers) -> float:
    """In seconds."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if (wait := amount(headers.get(name))) is not None:
            return float(wait) * unit
    try:
        return parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0
