"""Who is looking. The server tells the pages in a header that only this process can write."""

import secrets
from typing import NamedTuple
from urllib.parse import quote, unquote

from streamlit import net_util

HEADER = "x-burnline-viewer"
_PROOF = secrets.token_hex(16)


class Viewer(NamedTuple):
    name: str
    is_admin: bool

    def as_header(self) -> bytes:
        return f"{_PROOF} {self.is_admin:d} {quote(self.name, errors='replace')}".encode()


def viewer_in(header: str | None) -> Viewer | None:
    proof, _, rest = (header or "").partition(" ")
    return (
        Viewer(unquote(rest[2:]), rest[0] == "1") if secrets.compare_digest(proof.encode(), _PROOF.encode()) else None
    )


def stay_offline() -> None:
    """On a foreign Origin, Streamlit asks an outside service for this machine's address. No setting stops that."""
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]
