"""The sender's end of a push."""

import gzip
import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from itertools import count

import httpx
import pydantic

from burnline.errors import BurnlineError
from burnline.present.phrases import clip, listing, plural
from ingest.push.outbox import Batch, Outbox
from ingest.push.protocol import PATH, Answer
from ingest.sources.limits import MAX_REQUEST_BYTES, MIB

_LOOK_SECONDS = 2
_GREETING_SECONDS = 300
_LONGEST_WAIT = 60
_MOST_FAILURES = 6  # of a single push, which waits about half a minute in all


class _Interrupted(Exception):
    pass


def server_address(url: str) -> str:
    with suppress(httpx.InvalidURL):
        parsed = httpx.URL(url.strip())
        if parsed.scheme in ("http", "https") and parsed.host and not (parsed.userinfo or parsed.query):
            return str(parsed).rstrip("/")
    raise BurnlineError("The first argument is the server's address, such as https://burnline.example.com.")


@dataclass
class Pusher:
    outbox: Outbox
    url: str
    token: str
    warn: Callable[[str], None]
    stop: threading.Event
    records: int = 0
    trace_ids: set[str] = field(default_factory=set)
    failures: int = 0  # traces and records that the server would not take
    _is_watching: bool = False

    def __post_init__(self) -> None:
        headers = {"Authorization": f"Bearer {self.token}", "User-Agent": f"burnline/{version('burnline')}"}
        headers |= {"Content-Encoding": "gzip", "Content-Type": "application/x-ndjson"}
        no_proxy = dict.fromkeys(("all://localhost", "all://127.0.0.1", "all://[::1]"))
        self._http = httpx.Client(headers=headers, timeout=httpx.Timeout(90, connect=10), mounts=no_proxy)
        self._refused: set[str] = set()

    def watch(self, stop: threading.Event) -> None:
        self._is_watching, sent_at = True, -float("inf")
        with suppress(_Interrupted):
            while not stop.wait(_LOOK_SECONDS):
                if (is_due := time.time() - sent_at > _GREETING_SECONDS) or self.outbox.has_news():
                    self.send_new(must_greet=is_due)
                    sent_at = time.time()  # which, unlike the monotonic clock, goes on while the laptop sleeps

    def send_new(self, must_greet: bool = True) -> None:
        if must_greet:
            self._send(self.outbox.greeting())
        while not all(map(self._send, self.outbox.batches())):
            pass
        self.outbox.remember()

    def _send(self, batch: Batch) -> bool:
        """False if the server was at another position."""
        if len(body := batch.text.encode(errors="replace")) > MAX_REQUEST_BYTES and batch.lines:
            self.warn(
                f"Left out a record of {listing([*batch.heading.traces])}: it is over {MAX_REQUEST_BYTES // MIB} MiB."
            )
            self.failures += 1
            return self._send(Batch(batch.heading, []))
        status, answer = self._post(gzip.compress(body, 3))
        if status == 409:
            self.outbox.start_again(answer.position or 0)
            return False
        self.outbox.position, self.records = batch.heading.until, self.records + len(batch.lines)
        self.trace_ids |= batch.heading.traces.keys() - set(answer.refused) if batch.lines else set()
        if refused := sorted(set(answer.refused) - self._refused):
            self._refused.update(refused)
            self.failures += len(refused)
            self.warn(f"Refused {plural(len(refused), 'trace')} that someone else sent first: {listing(refused)}")
        return True

    def _post(self, body: bytes) -> tuple[int, Answer]:
        failures = 0
        for attempt in count():
            try:
                response = self._http.post(self.url + PATH, content=body)
            except httpx.TransportError as error:
                cause, asked = f"cannot be reached ({error or type(error).__name__})", ""
            else:
                if answer := self._answer_in(response):
                    return response.status_code, answer
                cause, asked = f"answered {response.status_code}", response.headers.get("retry-after", "")
            failures += not asked  # a server that says when to come back is only busy
            if not self._is_watching and (failures == _MOST_FAILURES or attempt == 10 * _MOST_FAILURES):
                raise BurnlineError(f"{self.url} {cause}. Nothing is lost: the next push goes on from here.")
            if failures == 1 and not asked:
                self.warn(f"{self.url} {cause}. Trying again; nothing is lost.")
            wait = max(
                min(2**attempt, _LONGEST_WAIT if failures else 8) * random.uniform(0.5, 1),
                int(asked) if asked.isdecimal() else 0,
            )
            if self.stop.wait(min(wait, 10 * _LONGEST_WAIT)):
                break
        raise _Interrupted

    def _answer_in(self, response: httpx.Response) -> Answer | None:
        """None if it is worth asking again."""
        if (status := response.status_code) in (408, 429) or status >= 500:
            return None
        try:
            answer = Answer.model_validate_json(response.content)
        except pydantic.ValidationError:
            answer = Answer()
        if status in (200, 409) and answer.position is not None:
            return answer
        if status in (401, 403) and answer.message:
            raise BurnlineError(f"{self.url} refused the token in BURNLINE_TOKEN. {answer.message} Ask for a new one.")
        moved = f" It points to {response.headers['location']}." if response.has_redirect_location else ""
        cause = clip(answer.message, 300) or f"Is that the address of a Burnline server?{moved}"
        raise BurnlineError(f"{self.url} answered {status}. {cause}")
