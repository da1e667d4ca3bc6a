"""What a recorded folder says about where work was done. It may be on another machine."""

import re

# Tools keep a repository's worktrees and build folders in a hidden folder within it, or in one named after it.
_WITHIN = re.compile(r"(?<=[^/])[.-]worktrees/|/\.[^/.]")
_HOME = re.compile(r"([A-Za-z]:)?(/(mnt/\w/)?(Users|home)(/[^/]+)?|/root|/tmp)?/?")


def is_absolute(folder: str) -> bool:
    return bool(re.match(r"/|[A-Za-z]:[\\/]", folder))


def is_home(folder: str) -> bool:
    """Or another folder that holds all sorts of work."""
    return bool(_HOME.fullmatch(folder))


def checkout_of(folder: str) -> str:
    """With forward slashes. A worktree leads to the checkout that it was made from."""
    folder = folder.replace("\\", "/").rstrip("/") or folder
    found = _WITHIN.search(folder)
    return folder[: found.start()] if found and not is_home(folder[: found.start()]) else folder


def project_in(folder: str) -> str:
    return checkout_of(folder).rpartition("/")[2] or folder
