"""Whether a provider vouches for an e-mail address, by that provider's own rules, and whether the settings list it."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from burnline.errors import BurnlineError
from dashboard.server.viewer import Viewer

if TYPE_CHECKING:
    from burnline.settings.tables import SignIn

Claims = Mapping[str, Any]

_GOOGLE = "accounts.google.com"
_GMAIL = ("gmail.com", "googlemail.com")
_ENTRA_HOSTS = re.compile(
    r"login\.microsoftonline\.(com|us)|(login|sts)\.windows\.net|login\.microsoft\.com"
    r"|login\.partner\.microsoftonline\.cn|(login|sts)\.chinacloudapi\.cn|[\w-]+\.ciamlogin\.com"
)
_ANY_TENANT = "{tenantid}"  # in the issuer that Entra publishes for `common` and `organizations`


class SignInError(BurnlineError):
    """Why someone stays out, in words for them and for whoever runs the server."""


class Account(NamedTuple):
    address: str  # verified
    client: tuple[str, str]  # the issuer and client id that it signed in through
    tenant: str = ""
    is_personal: bool = False  # anyone can open one, so a pattern does not admit it


def is_published_issuer(published: str, configured: str) -> bool:
    """Auth0's ends in a slash. Entra has several hosts, and gives a tenant's id where the settings may name it."""
    return published.rstrip("/") == configured or (_is_entra(configured) and _is_entra(published))


def is_token_issuer(claims: Claims, published: str) -> bool:
    issuer, tenant = claims.get("iss"), claims.get("tid")
    if _is_entra(published):
        expected = published.replace(_ANY_TENANT, str(tenant))
        return issuer == expected and urlsplit(expected).path.split("/")[1:2] == [tenant]
    return issuer == published or (_is_google(published) and issuer == _GOOGLE)


def needs_user_info(claims: Claims, sign_in: "SignIn") -> bool:
    """Entra's UserInfo does not say whether an address is verified."""
    has_verdict = claims.get("email_verified") is not None or "xms_edov" in claims
    return not (_is_entra(sign_in.issuer) or (claims.get("email") and has_verdict))


def verified_account(claims: Claims, user_info: Claims | None, sign_in: "SignIn") -> Account:
    """The address and the word that it is verified come from the same answer."""
    source = user_info if user_info and user_info.get("email") else claims
    address, is_entra = source.get("email"), _is_entra(sign_in.issuer) or "xms_edov" in claims
    entra_advice = "Whoever runs this server must add the optional claims email and xms_edov to the app's ID token."
    if not isinstance(address, str) or not address.isprintable() or not re.fullmatch(r"[^@\s]+@[^@\s]+", address):
        advice = entra_advice if is_entra else "The account needs one, and the client needs the scope email."
        raise SignInError(f"The provider gave no usable e-mail address for this account. {advice}")
    if is_entra and "xms_edov" not in claims:
        raise SignInError(f"Microsoft Entra did not say whether {address} is verified. {entra_advice}")
    if is_entra and not (source is claims and _is_true(claims["xms_edov"])):
        raise SignInError(
            f"Microsoft Entra has not verified {address}: the account's tenant does not own that domain "
            "(xms_edov is not true). Use an account with an address in one of its tenant's verified domains."
        )
    if not is_entra and source.get("email_verified") is None:
        raise SignInError(
            f"The provider did not say whether {address} is verified. "
            "Whoever runs this server must have it send email_verified, in the ID token or in UserInfo."
        )
    if any(
        each.get("email_verified") is not None and not _is_true(each["email_verified"]) for each in (claims, source)
    ):
        raise SignInError(f"The provider has not verified {address}. Verify the address there, and sign in again.")
    domain, is_google = address.partition("@")[2], _is_google(sign_in.issuer)
    is_gmail = is_google and domain.lower() in _GMAIL
    # A personal Google account can be opened on any address, and keeps it after its owner has lost the mailbox.
    if is_google and not is_gmail and str(claims.get("hd") or source.get("hd") or "").lower() != domain.lower():
        raise SignInError(
            f"{address} is not an account of the Google Workspace of {domain} (its hd claim does not name that "
            "domain), so Google does not vouch for the address. Use your Workspace account, or ask for a token."
        )
    return Account(address, (sign_in.issuer, sign_in.client_id), str(claims.get("tid", "")), is_gmail)


def viewer_for(account: Account, sign_in: "SignIn") -> Viewer:
    def is_among(patterns: list[str]) -> bool:
        anything = r"\*" if account.is_personal else ".*"
        expressions = (anything.join(map(re.escape, each.strip().split("*"))) for each in patterns)
        # With ASCII, a letter that only looks like another does not match it.
        return any(re.fullmatch(each, account.address, re.IGNORECASE | re.ASCII) for each in expressions)

    if account.client != (sign_in.issuer, sign_in.client_id):
        raise SignInError("This server's provider has changed. Sign in again.")
    if sign_in.tenants and account.tenant.lower() not in (each.strip().lower() for each in sign_in.tenants):
        raise SignInError(
            f"{account.address} signed in through the tenant {account.tenant or '(none)'}, "
            "which is not among this server's tenants."
        )
    if not is_among(sign_in.viewers + sign_in.admins):
        how = " in full, since no * stands for a Gmail address" if account.is_personal else ""
        raise SignInError(f"{account.address} is not among this server's viewers. Ask to have it listed{how}.")
    return Viewer(account.address, is_among(sign_in.admins))


def _is_true(claim: object) -> bool:
    return str(claim).lower() in ("true", "1")  # some providers send text


def _is_google(issuer: str) -> bool:
    return urlsplit(issuer).hostname == _GOOGLE


def _is_entra(issuer: str) -> bool:
    return bool(_ENTRA_HOSTS.fullmatch(urlsplit(issuer).hostname or ""))
