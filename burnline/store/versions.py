"""What made a store's derived rows: the version of each stage, and the prices. Every write checks them."""

import hashlib
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from burnline.errors import BurnlineError
from burnline.model.rules import RULES

# Raise a number with any change to what its stage makes. Stores then go through that stage again, and the next.
STAGES = {
    "views": 6,  # views.sql. Nothing follows from it.
    "tables": 6,  # derived.sql, and the tables that the migrations make
    "events": 5,  # each format's events.sql, and the SQL that it uses
    "figures": 7,  # the formats' readers, ingest/derive and burnline/pricing
    "findings": sum(rule.version for rule in RULES.values()),
}

Versions = dict[str, str]


class OutOfDateError(BurnlineError):
    def __init__(self) -> None:
        super().__init__("Burnline or its prices have changed since this program started, so start it again.")


def current_versions(settings_path: Path, stored: Versions) -> Versions:
    """Raises OutOfDateError if the catalogue that this process may have imported has been replaced."""
    if _catalogue_at_start() != _catalogue():
        raise OutOfDateError
    versions = {f"{name}_version": str(version) for name, version in STAGES.items()}
    settings = _digest(settings_path)
    if settings and settings != stored.get("settings"):
        from burnline.settings import digests  # slow to import

        parts = digests(settings_path)
    else:
        parts = {key: stored.get(key, "") if settings else "" for key in ("overrides", "names")}
    return versions | parts | {"catalogue": _catalogue_at_start(), "settings": settings}


def changed(versions: Versions, stored: Versions) -> set[str]:
    """The settings file's own digest only saves reading it again."""
    return {key for key in versions if versions[key] != stored.get(key)} - {"settings"}


def is_newer(stored: Versions) -> bool:
    return any(int(stored.get(f"{name}_version", 0)) > version for name, version in STAGES.items())


def _catalogue() -> str:
    # Importing the catalogue takes longer than most commands do, so its file is read as bytes.
    package = find_spec("genai_prices")
    return _digest(Path(package.origin).with_name("data.py")) if package and package.origin else ""


_catalogue_at_start = cache(_catalogue)


def _digest(path: Path) -> str:
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise BurnlineError(f"{path} cannot be read: {error.strerror}.") from error
