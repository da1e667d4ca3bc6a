"""Nothing of Streamlit's answers until the request is known to be a viewer's."""

import asyncio
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qs, quote, unquote

from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from burnline.present import markup
from burnline.store.tokens import Role, Tokens
from dashboard.server.viewer import HEADER, Viewer
from ingest.sources.intake import are_current, bearer_of

if TYPE_CHECKING:
    from burnline.settings import SignIn

_TOKEN_COOKIE, _NEXT_COOKIE = "burnline_token", "burnline_next"
_LOGIN_PATHS = ("/auth/login", "/auth/logout", "/oauth2callback")  # Streamlit's
_COOKIE_SECONDS = 30 * 86_400
_MOST_FORM_BYTES = 8192
_CHECK_SECONDS = 0.5
_PRIVATE = {"Cache-Control": "no-store", "X-Frame-Options": "DENY"}


@dataclass
class Guard:
    app: ASGIApp
    tokens: Tokens
    sign_in: "SignIn | None"
    is_shared: bool  # it listens beyond loopback
    own_routes: Collection[tuple[str, str]]  # the methods and paths that do their own checking

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or (scope.get("method"), scope["path"]) in self.own_routes:
            return await self.app(scope, receive, send)
        if not await self._can_judge():
            return await _answer_with(
                scope, receive, send, PlainTextResponse("The store cannot be read just now.", 503)
            )
        connection = HTTPConnection(scope)
        viewer = self._viewer(connection)
        if self._is_closed and (answer := await self._answer(connection, receive, viewer)):
            return await _answer_with(scope, receive, send, answer)
        told = [(HEADER.encode(), viewer.as_header())] if viewer else []
        scope = {**scope, "headers": [pair for pair in scope["headers"] if pair[0] != HEADER.encode()] + told}
        if scope["type"] == "websocket":
            return await self._serve_while_admitted(scope, receive, send, viewer)
        return await self.app(scope, receive, send)

    @property
    def _is_closed(self) -> bool:
        return self.is_shared or bool(self.sign_in) or self.tokens.are_required

    async def _can_judge(self) -> bool:
        """One person's pages say what is wrong with the store, and look for tokens themselves once they can read it."""
        return await are_current(self.tokens, 10 if self._is_closed else 0) or not self._is_closed

    def _viewer(self, connection: HTTPConnection) -> Viewer | None:
        token = self.tokens.find(_secret_in(connection))
        if token and token.role != Role.send:
            return Viewer(token.name, token.role == Role.admin)
        if self.sign_in:
            from dashboard.server import oidc

            return oidc.viewer_for(oidc.account_in(connection.cookies) or "", self.sign_in)
        return None

    async def _answer(self, connection: HTTPConnection, receive: Receive, viewer: Viewer | None) -> Response | None:
        """None lets the request through."""
        path, method, origin = (
            connection.scope["path"],
            connection.scope.get("method"),
            connection.headers.get("origin"),
        )
        if origin and method != "GET" and origin.partition("://")[2] != connection.headers.get("host"):
            return PlainTextResponse("Requests from other sites are not taken. A proxy has to pass on the Host.", 403)
        if (path, method) == ("/sign-in", "POST"):
            return await self._sign_in(Request(connection.scope, receive))
        if (path, method) == ("/sign-out", "GET"):
            response = RedirectResponse("/auth/logout" if self.sign_in else "/", 303)
            response.delete_cookie(_TOKEN_COOKIE)
            return response
        if self.sign_in and method == "GET" and path in _LOGIN_PATHS:
            return None
        if not viewer:
            return self._form(connection, _local(f"{path}?{connection.scope['query_string'].decode('latin-1')}"))
        if method == "GET" and path == "/" and _NEXT_COOKIE in connection.cookies:  # back from the provider
            response = RedirectResponse(_local(unquote(connection.cookies[_NEXT_COOKIE])), 303)
            response.delete_cookie(_NEXT_COOKIE)
            return response
        if method not in (None, "GET", "HEAD") and not viewer.is_admin:
            return PlainTextResponse("A viewer cannot add files.", 403)
        return None

    def _form(self, connection: HTTPConnection, place: str, secret: str = "") -> Response:
        secret, account = secret or _secret_in(connection), None
        problem = "That token is unknown or revoked." if secret else None
        if is_known := bool(self.tokens.find(secret)):
            problem = "That token is a sender's, which cannot read."
        if self.sign_in:
            from dashboard.server import oidc

            if account := oidc.account_in(connection.cookies):
                problem = f"{account} is not among this server's viewers."
        values: dict[str, Any] = {
            "place": place,
            "problem": problem,
            "has_oidc": bool(self.sign_in),
            "has_tokens": self.tokens.has_viewers,
        }
        return HTMLResponse(markup.render("sign_in.html", **values), 403 if is_known or account else 401, _PRIVATE)

    async def _sign_in(self, request: Request) -> Response:
        length = request.headers.get("content-length", "")
        if not length.isdecimal() or int(length) > _MOST_FORM_BYTES:
            return PlainTextResponse(f"The form is over the limit of {_MOST_FORM_BYTES:,} bytes.", 413)
        form = {key: values[0] for key, values in parse_qs((await request.body()).decode("latin-1")).items()}
        place, secret = _local(form.get("place", "/")), form.get("token", "").strip()
        if self.sign_in and "oidc" in form:
            from dashboard.server import oidc

            return _with_cookie(request, oidc.login_address(), _NEXT_COOKIE, quote(place, safe=""), 600)
        if (token := self.tokens.find(secret)) and token.role != Role.send:
            return _with_cookie(request, place, _TOKEN_COOKIE, secret, _COOKIE_SECONDS)
        return self._form(request, place, secret or " ")

    async def _serve_while_admitted(self, scope: Scope, receive: Receive, send: Send, viewer: Viewer | None) -> None:
        """An open page stops as soon as its token is revoked, or the store gets its first one."""

        async def is_admitted() -> bool:
            if not await self._can_judge():
                return False
            return self._viewer(HTTPConnection(scope)) == viewer if viewer else not self._is_closed

        async def checked_receive() -> Message:
            waiting = asyncio.ensure_future(receive())
            try:
                while True:
                    await asyncio.wait([waiting], timeout=_CHECK_SECONDS)
                    if not await is_admitted():
                        with suppress(RuntimeError, OSError):  # the browser has left already
                            await send({"type": "websocket.close", "code": 1008})
                        return {"type": "websocket.disconnect", "code": 1008}
                    if waiting.done():
                        return waiting.result()
            finally:
                waiting.cancel()

        await self.app(scope, checked_receive, send)


async def _answer_with(scope: Scope, receive: Receive, send: Send, response: Response) -> None:
    if scope["type"] == "websocket":
        await send({"type": "websocket.close", "code": 1008})
    else:
        await response(scope, receive, send)


def _secret_in(connection: HTTPConnection) -> str:
    return bearer_of(connection.headers.get("authorization")) or connection.cookies.get(_TOKEN_COOKIE, "")


def _local(place: str) -> str:
    """A sign-in leads back to this server, and nowhere else."""
    return place if re.fullmatch(r"/\w*(\?[!-~]*)?", place, re.ASCII) else "/"


def _with_cookie(request: Request, place: str, name: str, value: str, seconds: int) -> Response:
    response = RedirectResponse(place, 303, _PRIVATE)
    is_secure = request.headers.get("origin", str(request.url)).startswith("https:")
    response.set_cookie(name, value, seconds, secure=is_secure, httponly=True, samesite="lax")
    return response
