"""The [sign_in] table as it is now. While it cannot be read, nobody gets in on an account."""

import os
import re
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from burnline.errors import BurnlineError

if TYPE_CHECKING:
    from burnline.settings.tables import SignIn

# A mistake in a file with none of these is for the pages to explain.
_SIGNS = re.compile(rb"\b(sign[-_ ]?in|issuer|client_id|viewers)\b", re.IGNORECASE)


def client_secret() -> str:
    return os.environ.get("BURNLINE_CLIENT_SECRET", "")


class SignInSettings:
    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        """Raises if the table has a mistake, so that a server does not start on one."""
        self._path, self._warn = path, warn
        self._content = self._read()
        self.current = self._parse(self._content)
        self.is_broken = False
        self._was_set = bool(self.current)

    @property
    def is_required(self) -> bool:
        """Losing the table, or the file, does not open the server to everyone."""
        return self._was_set or self.is_broken

    def refresh(self) -> None:
        """By content, since an edit may leave the file's size and time as they were."""
        if (content := self._read()) == self._content:
            return
        self._content = content
        try:
            self.current, self.is_broken = self._parse(content), False
            if self._was_set and not self.current:
                raise BurnlineError(f"{self._path} has no [sign_in] table any more.")
        except BurnlineError as error:
            self.current, self.is_broken = None, True
            self._warn(f"{error} Until that is mended, only a token lets anyone in.")
        self._was_set |= bool(self.current)

    def _read(self) -> bytes | None:
        """None if it is there but cannot be read."""
        try:
            return self._path.read_bytes()
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return b""
        except OSError:
            return None

    def _parse(self, content: bytes | None) -> "SignIn | None":
        if content is not None and not _SIGNS.search(content.replace(b"\0", b"")):  # it may be saved as UTF-16
            return None
        from burnline.settings import read_sign_in

        if not (sign_in := read_sign_in(self._path)):
            return None
        if not (find_spec("authlib") and find_spec("httpx2")):
            raise BurnlineError('Signing in through OIDC needs more packages: pip install ".[oidc]".')
        if not client_secret():
            raise BurnlineError("The settings have a [sign_in], so put its client's secret in BURNLINE_CLIENT_SECRET.")
        return sign_in
