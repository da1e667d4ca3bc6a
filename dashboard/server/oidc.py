"""Streamlit's own login. It guards no route by itself, so its cookie is read here, before anything answers."""

import json
import os
import secrets
from fnmatch import fnmatchcase
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlencode

from streamlit.auth_util import encode_provider_token
from streamlit.web.server.server_util import AUTH_COOKIE_NAME
from streamlit.web.server.starlette.starlette_websocket import _get_signed_cookie_with_chunks

from burnline.errors import BurnlineError
from burnline.settings import SignIn
from dashboard.server.viewer import Viewer


def streamlit_secrets(sign_in: SignIn) -> dict[str, Any]:
    if not find_spec("authlib"):
        raise BurnlineError('Signing in through OIDC needs one more package: pip install ".[oidc]".')
    if not (client_secret := os.environ.get("BURNLINE_CLIENT_SECRET")):
        raise BurnlineError("The settings have a [sign_in], so put its client's secret in BURNLINE_CLIENT_SECRET.")
    auth = {
        "redirect_uri": f"{sign_in.url}/oauth2callback",
        "cookie_secret": secrets.token_urlsafe(32),  # a restart signs everyone out
        "client_id": sign_in.client_id,
        "client_secret": client_secret,
        "server_metadata_url": f"{sign_in.issuer}/.well-known/openid-configuration",
    }
    return {"auth": auth}


def login_address() -> str:
    return f"/auth/login?{urlencode({'provider': encode_provider_token('default')})}"


def account_in(cookies: dict[str, str]) -> str | None:
    """An address that the provider says it has not checked could be anyone's."""
    try:
        claims = json.loads(_get_signed_cookie_with_chunks(cookies, AUTH_COOKIE_NAME) or "{}")
    except ValueError:
        return None
    if not claims.get("is_logged_in"):
        return None
    is_checked = str(claims.get("email_verified")).lower() != "false"
    return str(claims["email"]) if is_checked and claims.get("email") else "An account with no checked address"


def viewer_for(account: str, sign_in: SignIn) -> Viewer | None:
    def is_among(patterns: list[str]) -> bool:
        return "@" in account and any(fnmatchcase(account.lower(), each.strip().lower()) for each in patterns)

    return Viewer(account, is_among(sign_in.admins)) if is_among(sign_in.viewers + sign_in.admins) else None
