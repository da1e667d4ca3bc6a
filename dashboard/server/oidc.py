"""OpenID Connect's code flow, through Authlib."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.starlette_client import StarletteIntegration, StarletteOAuth2App
from joserfc.errors import JoseError

from burnline.settings.tables import SignIn
from dashboard.server import accounts
from dashboard.server.accounts import Account, SignInError
from dashboard.server.sign_in_settings import client_secret

_TIMEOUT_SECONDS = 15


async def begin(sign_in: SignIn) -> dict[str, Any]:
    """The provider's `url` to send the browser to, with the `state`, `nonce` and `code_verifier` of this attempt."""
    with _explaining():
        client = await _client(sign_in)
        return await client.create_authorization_url(_callback(sign_in), prompt="select_account")


async def finish(sign_in: SignIn, begun: Mapping[str, Any], answer: Mapping[str, str]) -> Account:
    if not answer.get("code"):
        cause = answer.get("error_description") or answer.get("error") or "it gave no reason"
        raise SignInError(f"The provider did not sign you in: {cause[:300].rstrip('.')}.")
    with _explaining():
        client = await _client(sign_in)
        metadata = client.server_metadata
        token = await client.fetch_access_token(
            _callback(sign_in), code=answer["code"], code_verifier=begun["code_verifier"]
        )
        claims = await client.parse_id_token(
            token,
            begun["nonce"],
            {"iss": {"validate": lambda claims, _: accounts.is_token_issuer(claims, metadata["issuer"])}},
        )
        if not claims:
            raise SignInError("The provider sent no ID token. The client needs the scope openid.")
        user_info = None
        if accounts.needs_user_info(claims, sign_in) and metadata.get("userinfo_endpoint"):
            # Given the ID token's claims, Authlib refuses an answer about another `sub`.
            user_info = await client.userinfo(token={**token, "userinfo": claims})
    return accounts.verified_account(claims, user_info, sign_in)


async def _client(sign_in: SignIn) -> StarletteOAuth2App:
    """Authlib's own discovery would refuse the issuers that Auth0 and Entra publish."""
    async with httpx2.AsyncClient(timeout=_TIMEOUT_SECONDS) as http:
        metadata = (await http.get(f"{sign_in.issuer}/.well-known/openid-configuration")).raise_for_status().json()
    if not accounts.is_published_issuer(str(metadata["issuer"]), sign_in.issuer):
        raise SignInError(f"The provider calls itself {metadata['issuer']}, but sign_in.issuer is {sign_in.issuer}.")
    options = {"scope": "openid email profile", "code_challenge_method": "S256", "timeout": _TIMEOUT_SECONDS}
    if "client_secret_basic" not in metadata.get("token_endpoint_auth_methods_supported", ["client_secret_basic"]):
        options["token_endpoint_auth_method"] = "client_secret_post"
    client = StarletteOAuth2App(
        StarletteIntegration("burnline"),
        client_id=sign_in.client_id,
        client_secret=client_secret(),
        client_kwargs=options,
    )
    client.server_metadata.update(metadata)
    return client


def _callback(sign_in: SignIn) -> str:
    return f"{sign_in.url}/oauth2callback"


@contextmanager
def _explaining() -> Iterator[None]:
    advice = "Whoever runs this server can check its [sign_in] settings and the client's secret."
    try:
        yield
    except httpx2.HTTPStatusError as error:
        raise SignInError(f"{error.request.url} answered {error.response.status_code}. {advice}") from error
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise SignInError(f"The provider cannot be reached ({str(error) or 'no answer'}). Try again.") from error
    except (AuthlibBaseError, JoseError, ValueError, LookupError, TypeError, RuntimeError) as error:
        raise SignInError(f"The provider's answer was not accepted ({str(error)[:300]}). {advice}") from error
