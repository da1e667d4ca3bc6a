"""Signing in and out, with a token or an account, and who a request is from."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import parse_qs, urlsplit

from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response

from burnline.access.tokens import Role, Tokens
from burnline.present import markup
from dashboard.server.accounts import Account, SignInError, viewer_for
from dashboard.server.sessions import Sessions
from dashboard.server.sign_in_settings import SignInSettings
from dashboard.server.viewer import Viewer
from ingest.sources.intake import bearer_of

if TYPE_CHECKING:
    from burnline.settings.tables import SignIn

_COOKIE = "burnline_token"
_MOST_FORM_BYTES = 8192
_PRIVATE = {"Cache-Control": "no-store", "X-Frame-Options": "DENY"}
_BROKEN = (
    "Signing in with an account is off, because this server's settings file has a mistake or no [sign_in] table. "
    "Whoever runs the server finds the cause in its log."
)


class _Attempt(NamedTuple):
    sign_in: "SignIn"
    begun: dict[str, Any]
    place: str


class _UnknownTokenError(SignInError):
    pass


class SignIns:
    def __init__(self, tokens: Tokens, settings: SignInSettings, warn: Callable[[str], None]) -> None:
        self._tokens, self._settings, self._warn = tokens, settings, warn
        self._sessions = Sessions[Account | str](30 * 86_400)  # or a token's secret
        self._attempts = Sessions[_Attempt](1800)

    def viewer(self, connection: HTTPConnection) -> Viewer | None:
        try:
            return self._viewer_for(self._credential(connection))
        except SignInError:
            return None

    async def answer(self, request: Request) -> Response | None:
        """None unless the request is a step in signing in or out."""
        match request.method, request.scope["path"]:
            case "POST", "/sign-in":
                return await self._sign_in(request)
            case "GET", "/oauth2callback" if "state" in request.query_params:
                return await self._come_back(request)
            case "GET", "/sign-out":
                self._sessions.pop(request.cookies.get(_COOKIE, ""))
                response = RedirectResponse("/", 303, _PRIVATE)
                response.delete_cookie(_COOKIE, httponly=True)
                return response
        return None

    def refusal(self, connection: HTTPConnection) -> Response:
        place = _local(f"{connection.scope['path']}?{connection.scope['query_string'].decode('latin-1')}")
        try:
            self._viewer_for(self._credential(connection))
        except SignInError as error:
            return self._form(place, error)
        return self._form(place)

    def _credential(self, connection: HTTPConnection) -> Account | str | None:
        secret = bearer_of(connection.headers.get("authorization"))
        if self._tokens.find(secret):
            return secret
        # A proxy in front may add a bearer of its own.
        return self._sessions.get(connection.cookies.get(_COOKIE, "")) or secret or None

    def _viewer_for(self, credential: Account | str | None) -> Viewer | None:
        """Asked anew at each request, so that a revocation or an edit of the settings holds at once."""
        if credential is None:
            return None
        if isinstance(credential, Account):
            return viewer_for(credential, self._provider())
        if not (token := self._tokens.find(credential)):
            raise _UnknownTokenError("That token is unknown or revoked.")
        if token.role == Role.send:
            raise SignInError("That token is a sender's, which cannot read.")
        return Viewer(token.name, token.role == Role.admin)

    def _provider(self) -> "SignIn":
        if not self._settings.current:
            raise SignInError(_BROKEN if self._settings.is_broken else "This server takes only tokens.")
        return self._settings.current

    async def _sign_in(self, request: Request) -> Response:
        length = request.headers.get("content-length", "")
        if not length.isdecimal() or int(length) > _MOST_FORM_BYTES:
            return PlainTextResponse(f"The form is over the limit of {_MOST_FORM_BYTES:,} bytes.", 413)
        form = {key: values[0] for key, values in parse_qs((await request.body()).decode("latin-1")).items()}
        place = _local(form.get("place", "/"))
        try:
            if "oidc" in form:
                return await self._leave_for_provider(self._provider(), place)
            return self._admit(request, form.get("token", "").strip(), place)
        except SignInError as error:
            return self._turn_away(place, error)

    async def _leave_for_provider(self, sign_in: "SignIn", place: str) -> Response:
        from dashboard.server import oidc

        begun = await oidc.begin(sign_in)
        response = RedirectResponse(begun["url"], 303, _PRIVATE)
        key = self._attempts.add(_Attempt(sign_in, begun, place))
        # Only this browser can finish the attempt. The name holds the state, so that two tabs can each make one.
        name, path = _attempt_cookie(begun["state"]), f"{urlsplit(sign_in.url).path}/oauth2callback"
        response.set_cookie(name, key, self._attempts.seconds, path=path, httponly=True, samesite="lax")
        return response

    async def _come_back(self, request: Request) -> Response:
        state = request.query_params["state"]
        attempt = self._attempts.pop(request.cookies.get(_attempt_cookie(state), ""))
        try:
            url = self._provider().url
            if not attempt or attempt.begun["state"] != state:
                raise SignInError(f"That sign-in is too old, or was not begun in this browser at {url}. Try again.")
            from dashboard.server import oidc

            account = await oidc.finish(attempt.sign_in, attempt.begun, request.query_params)
            return self._admit(request, account, attempt.place)
        except SignInError as error:
            return self._turn_away(attempt.place if attempt else "/", error)

    def _admit(self, request: Request, credential: Account | str, place: str) -> Response:
        self._viewer_for(credential)
        self._sessions.pop(request.cookies.get(_COOKIE, ""))  # Sign out could not reach the one that this replaces
        response = RedirectResponse(place, 303, _PRIVATE)
        key = self._sessions.add(credential)
        response.set_cookie(_COOKIE, key, self._sessions.seconds, httponly=True, samesite="lax")
        return response

    def _turn_away(self, place: str, error: SignInError) -> Response:
        self._warn(f"A sign-in was refused. {error}")
        return self._form(place, error)

    def _form(self, place: str, error: SignInError | None = None) -> Response:
        page = markup.render(
            "sign_in.html",
            beside=__file__,
            place=place,
            problem=str(error) if error else _BROKEN if self._settings.is_broken else None,
            has_oidc=bool(self._settings.current),
            has_tokens=self._tokens.has_viewers,
        )
        return HTMLResponse(page, 401 if not error or isinstance(error, _UnknownTokenError) else 403, _PRIVATE)


def _attempt_cookie(state: str) -> str:
    return f"burnline_attempt_{state[:8]}"


def _local(place: str) -> str:
    """A sign-in leads back to this server, and nowhere else."""
    return place if re.fullmatch(r"/\w*(\?[!-~]*)?", place, re.ASCII) else "/"
