"""Clearing the alerts of rules that were deleted or renamed, since nothing would ever judge them again.

Ingesters that share a store may have settings files of their own, so the store keeps the names of each file's rules.
"""

import json
from hashlib import sha256
from pathlib import Path

from burnline.sql import Connection, utc_now
from burnline.store.schema import get_meta, read_meta, set_meta

_PREFIX = "alert_rules "


def stored_names(db: Connection, settings_path: Path) -> set[str]:
    return set(json.loads(get_meta(db, _key(settings_path)) or "[]"))


def clear_removed(db: Connection, settings_path: Path, names: set[str]) -> None:
    """`names` are those of the file's rules as they are now."""
    earlier = stored_names(db, settings_path)
    set_meta(db, _key(settings_path), json.dumps(sorted(names)))
    in_use = {name for key, value in read_meta(db).items() if key.startswith(_PREFIX) for name in json.loads(value)}
    db.execute(
        "UPDATE _alerts SET cleared_at = ? WHERE cleared_at IS NULL AND name IN (SELECT unnest(?::VARCHAR[]))",
        [utc_now(), list(earlier - in_use)],
    )


def _key(settings_path: Path) -> str:
    return _PREFIX + sha256(bytes(settings_path.absolute())).hexdigest()[:16]
