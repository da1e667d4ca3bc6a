"""OTLP over HTTP, on loopback. A request is answered once its records are committed, and may be sent twice."""

import asyncio
import contextlib
import gzip
import io
import os
import socket
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from burnline.errors import BurnlineError
from ingest.formats.otlp import requests
from ingest.sources.inbox import Inbox, NotCommittedError, SourceState
from ingest.sources.limits import MAX_REQUEST_BYTES, MIB
from ingest.sources.piece import Piece

_JSON, _PROTOBUF = "application/json", "application/x-protobuf"
_MOST_HELD_BYTES = 2 * MAX_REQUEST_BYTES
# Exporters give up on a request after ten seconds, and would not hear the answer.
_PATIENCE_SECONDS = 8
_UPLOAD_SECONDS = 60
_TOO_LARGE = f"The body is over the limit of {MAX_REQUEST_BYTES // MIB} MiB, unpacked. Send smaller batches."
_BEHIND = "Burnline is behind with storing. Send it again."


class _Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        self.status, self.message = status, message


class Receiver:
    def __init__(self, inbox: Inbox, port: int) -> None:
        self._inbox, self._sockets = inbox, _listen(port)
        port = self._sockets[0].getsockname()[1]
        self.address, self._source = f"http://127.0.0.1:{port}", f"OTLP receiver on port {port}"
        self._held_bytes = 0
        self._decoder = ThreadPoolExecutor(1)  # one at a time, since a decoded body is many times its size

    def run(self, stop: threading.Event) -> None:
        self._inbox.states[self._source] = SourceState("receiver", "following")
        routes = [Route(f"/v1/{signal}", self._answer, methods=["POST"]) for signal in requests.SIGNALS]
        config = uvicorn.Config(
            Starlette(routes=routes),
            log_config=None,
            log_level="error",
            lifespan="off",
            timeout_graceful_shutdown=_PATIENCE_SECONDS + 1,
        )
        server = uvicorn.Server(config)

        def shut_down() -> None:
            stop.wait()
            server.should_exit = True

        threading.Thread(target=shut_down, daemon=True).start()
        with self._decoder:
            server.run(self._sockets)

    async def _answer(self, request: Request) -> Response:
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        signal, is_json = request.url.path.rpartition("/")[2], media_type != _PROTOBUF
        try:
            # A browser names the page behind every POST, and no exporter does.
            if "origin" in request.headers:
                raise _Refusal(403, "Requests from web pages are not taken.")
            if media_type not in (_JSON, _PROTOBUF):
                raise _Refusal(415, f"The Content-Type must be {_PROTOBUF} or {_JSON}.")
            status, body = 200, requests.success(signal, await self._store(request, signal, is_json), is_json)
        except _Refusal as refusal:
            status, body = refusal.status, requests.failure(refusal.message, is_json)
        headers = {"Retry-After": "1"} if status in (429, 503) else None
        return Response(body, status, headers, _JSON if is_json else _PROTOBUF)

    async def _store(self, request: Request, signal: str, is_json: bool) -> int:
        """Returns how many records were rejected."""
        decoded = await self._decoded(request, signal, is_json)
        if decoded.text:
            committed = self._inbox.put(Piece(self._source, decoded.text, is_checked=True, is_received=True))
            decoded.text = ""  # the inbox counts it from here on
            try:
                await asyncio.wait_for(asyncio.wrap_future(committed), _PATIENCE_SECONDS)
            except (TimeoutError, NotCommittedError):
                raise _Refusal(503, _BEHIND) from None
        return decoded.rejected

    async def _decoded(self, request: Request, signal: str, is_json: bool) -> requests.Decoded:
        encoding = request.headers.get("content-encoding", "identity").strip().lower()
        if encoding not in ("identity", "gzip", ""):
            raise _Refusal(415, "The Content-Encoding must be gzip, or none.")
        if int(request.headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
            raise _Refusal(413, _TOO_LARGE)
        body = bytearray()
        try:
            async with asyncio.timeout(_UPLOAD_SECONDS):
                async for chunk in request.stream():
                    body += chunk
                    self._held_bytes += len(chunk)
                    if len(body) > MAX_REQUEST_BYTES:
                        raise _Refusal(413, _TOO_LARGE)
                    if self._held_bytes > _MOST_HELD_BYTES or self._inbox.is_full:
                        raise _Refusal(429, _BEHIND)
            work = self._decoder.submit(self._decode, signal, body, encoding == "gzip", is_json)
            return await asyncio.wrap_future(work)
        except (TimeoutError, ClientDisconnect):
            raise _Refusal(503, "The body did not arrive in time.") from None
        finally:
            self._held_bytes -= len(body)

    def _decode(self, signal: str, body: bytearray, is_packed: bool, is_json: bool) -> requests.Decoded:
        if self._inbox.is_full:
            raise _Refusal(429, _BEHIND)
        try:
            return requests.decode(
                signal, _unpacked(body) if is_packed else bytes(body), is_json, 2 * MAX_REQUEST_BYTES
            )
        except requests.UndecodableError as error:
            raise _Refusal(400, str(error)) from None
        except requests.TooLargeError:
            raise _Refusal(413, _TOO_LARGE) from None


def _unpacked(body: bytearray) -> bytes:
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_REQUEST_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise _Refusal(400, f"The body is not gzip: {error}") from None
    if len(unpacked) > MAX_REQUEST_BYTES:
        raise _Refusal(413, _TOO_LARGE)
    return unpacked


def _listen(port: int) -> list[socket.socket]:
    """On both loopback addresses, since `localhost` may mean either."""
    try:
        sockets = [socket.create_server(("127.0.0.1", port))]
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise BurnlineError(
            f"Port {port} cannot be listened on: {cause}. Is a collector using it? Name another."
        ) from None
    with contextlib.suppress(OSError):
        sockets.append(socket.create_server(("::1", sockets[0].getsockname()[1]), family=socket.AF_INET6))
    return sockets
