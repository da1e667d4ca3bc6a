"""The Managed Agents read routes on loopback, serving simulated sessions as they unfold, with faults on request."""

import json
import queue
import re
import threading
import time
from collections import deque
from contextlib import suppress
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlparse

from tests.support.bills import FakeBill

KEY = "synthetic-key-0123456789"
_ROUTE = re.compile(r"/v1/sessions(?:/([^/]+)(?:/(threads)(?:/([^/]+))?)?(/events)?(/stream)?)?$")
_STATUSES = {"running": "running", "rescheduled": "rescheduling", "idle": "idle", "terminated": "terminated"}


class FakeSession:
    """Nothing has happened until `play` is called. The objects are the final ones only at the end."""

    def __init__(self, simulated):
        self.id = simulated.session["id"]
        self.final = {each["id"]: each for each in (simulated.session, *simulated.threads)}
        self.script = deque(line for line in simulated.recording() if "event" in line)
        self.objects = {}
        self.history = {None: []}
        self.lagging = []  # streamed, and not in the history yet
        self.streams = []
        self.lock = threading.RLock()
        self._touch(self.id, "running", simulated.session["created_at"])
        self._touch(simulated.threads[0]["id"], "running", simulated.session["created_at"])

    def play(self, count=10**9, lag=False):
        with self.lock:
            if not lag:
                self.catch_up()
            for _ in range(min(count, len(self.script))):
                line = self.script.popleft()
                self._happen(line["thread_id"], line["event"])
            if not lag:
                self.catch_up()
            if not self.script:
                self.objects = dict(self.final)
        return self

    def catch_up(self):
        with self.lock:
            for feed, event in self.lagging:
                self.history.setdefault(feed, []).append(event)
            self.lagging = []

    def send(self, frame, feed=...):
        """A frame is an event, or "drop", "stall", "error" or "forbidden"."""
        for stream_feed, frames in list(self.streams):
            if feed is ... or feed == stream_feed:
                frames.put(frame)

    def _happen(self, feed, event):
        kind, at = event["type"], event["processed_at"]
        if kind == "session.thread_created":
            self._touch(event["session_thread_id"], "running", at)
        elif "status_" in kind and kind.startswith("session."):
            self._touch(event.get("session_thread_id", self.id), _STATUSES[kind.rpartition("_")[2]], at)
        if kind == "user.message":
            self.send(event | {"processed_at": None}, feed)  # queued first
        self.send(event, feed)
        self.lagging.append((feed, event))

    def _touch(self, key, status, at):
        unspent = {"usage": {}, "outcome_evaluations": []} if key == self.id else {"usage": None}
        described = self.final[key] | unspent | {"status": status, "updated_at": at}
        self.objects[key] = {name: value for name, value in described.items() if name != "budget"}


class FakeApi(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, page_size=40):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.page_size = page_size
        self.sessions = {}
        self.faults = deque()  # one for each coming request: a status, (status, headers), "drop", "empty" or "html"
        self.standing = {}  # the fault of every request whose path fits a pattern
        self.requests = []
        self.bill = FakeBill()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.is_closing = False

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.is_closing = True
        self.shutdown()
        self.server_close()

    def add(self, simulated):
        session = FakeSession(simulated)
        self.sessions[session.id] = session
        return session

    def delete(self, session):
        del self.sessions[session.id]
        session.send({"id": "sevt_deleted", "type": "session.deleted", "processed_at": "2026-11-30T00:00:00Z"}, None)
        session.send("drop")

    @property
    def environment(self):
        return {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": self.url, "NO_PROXY": "127.0.0.1"}

    def handle_error(self, request, client_address):
        pass  # clients hang up on streams


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def parse_request(self):
        is_valid = super().parse_request()
        if is_valid:
            self.server.requests.append((time.monotonic(), self.command, self.path, self.headers))
        return is_valid

    def do_GET(self):
        url = urlparse(self.path)
        self.query = parse_qs(url.query)
        self.fault = next(
            (f for pattern, f in list(self.server.standing.items()) if re.search(pattern, url.path)), None
        )
        with suppress(IndexError):
            self.fault = self.server.faults.popleft()
        key = self.headers.get("x-api-key") or self.headers.get("authorization", "").removeprefix("Bearer ")
        route = _ROUTE.match(url.path.removeprefix("/moved"))
        if key != KEY:
            self._error(401, "authentication_error", f"invalid key {key}")
        elif self.fault == "drop":
            self.close_connection = True
        elif self.fault == "html":
            self._send(200, b"<html>Gateway</html>")
        elif isinstance(self.fault, int):
            self._error(self.fault, "rate_limit_error" if self.fault == 429 else "api_error", "injected")
        elif isinstance(self.fault, tuple):
            status, headers = self.fault
            filled = {name: value.replace("{path}", self.path) for name, value in headers.items()}
            self._send(status, b"gateway says no", filled)
        elif url.path.startswith("/v1/organizations/"):
            status, body = self.server.bill.answer(url.path, self.query, self.headers, self.server.page_size)
            self._send(200, json.dumps(body).encode()) if status == 200 else self._error(status, "api_error", body)
        elif not route or "managed-agents-2026-04-01" not in self.headers.get("anthropic-beta", ""):
            self._error(404, "not_found_error", "no such route")
        else:
            self._answer(*route.groups())

    def _answer(self, session_id, threads, thread_id, events, stream):
        if session_id is None:
            return self._page(self._sessions())
        session = self.server.sessions.get(session_id)
        if session is None or (thread_id and thread_id not in session.objects):
            return self._error(404, "not_found_error", "not found")
        feed = thread_id if thread_id and session.objects[thread_id]["parent_thread_id"] else None
        if stream:
            return self._stream(session, feed)
        with session.lock:
            history, objects = list(session.history.get(feed, [])), dict(session.objects)
        if events:
            return self._page([event for event in history if self._is_recent(event["processed_at"])])
        if threads and not thread_id:
            return self._page([each for key, each in objects.items() if key != session_id])
        return self._send(200, json.dumps(objects[thread_id or session_id]).encode())

    def _sessions(self):
        found = [each.objects[each.id] for each in list(self.server.sessions.values())]
        return [
            session
            for session in sorted(found, key=lambda each: each["created_at"], reverse=True)
            if self._is_recent(session["created_at"])
            and session["status"] in self.query.get("statuses[]", [session["status"]])
            and session["agent"]["id"] in self.query.get("agent_id", [session["agent"]["id"]])
            and (not session["archived_at"] or self.query.get("include_archived") == ["true"])
        ]

    def _is_recent(self, stamp):
        return all(
            datetime.fromisoformat(stamp) >= datetime.fromisoformat(at) for at in self.query.get("created_at[gte]", [])
        )

    def _page(self, rows):
        start = int(self.query.get("page", ["page_0_"])[0].split("_")[1])
        size = min(int(self.query.get("limit", [1000])[0]), self.server.page_size)
        end = start if self.fault == "empty" else start + size
        cursor = f"page_{end}_{len(self.server.requests)}" if end < len(rows) else None
        self._send(200, json.dumps({"data": rows[start:end], "next_page": cursor}).encode())

    def _stream(self, session, feed):
        frames, is_stalled = queue.Queue(), False
        session.streams.append((feed, frames))
        self.close_connection = True
        try:
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            self.wfile.write(b": connected\n\n")
            while not self.server.is_closing:
                frame = "ping"
                with suppress(queue.Empty):
                    frame = frames.get(timeout=0.1)
                is_stalled |= frame == "stall"
                if frame == "drop":
                    return
                if not is_stalled:
                    self.wfile.write(_frame(frame).encode())
        finally:
            session.streams.remove((feed, frames))

    def _error(self, status, kind, message):
        body = {"type": "error", "error": {"type": kind, "message": message}, "request_id": "req_synthetic"}
        self._send(status, json.dumps(body).encode(), {"retry-after": "0.3"} if status == 429 else {})

    def _send(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)


def _frame(frame):
    if frame == "ping":
        return 'event: ping\ndata: {"type": "ping"}\n\n'
    if frame == "forbidden":
        return 'event: error\ndata: {"type": "error", "error": {"type": "permission_error", "message": "revoked"}}\n\n'
    if frame == "error":
        return 'event: error\ndata: {"type": "error", "error": {"type": "overloaded_error", "message": "busy"}}\n\n'
    return f"event: message\ndata: {json.dumps(frame)}\n\n"
