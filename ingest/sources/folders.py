"""Finding the files in a folder, and saying what was passed over."""

import os
from collections import defaultdict
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path

from burnline.present.phrases import listing, plural

# Version control, installed packages and caches: many thousands of files, and no run writes its log there.
_TOOL_FOLDERS = {
    ".git", ".hg", ".svn", ".jj", "node_modules", "site-packages", "__pycache__", ".next", ".terraform", ".gradle",
    ".m2", ".npm", ".yarn", ".cargo", ".rustup",
}  # fmt: skip
_TOOL_MARKS = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"}

TEMPORARY = "temporary file"


@dataclass
class Listing:
    files: list[Path] = field(default_factory=list)
    skipped: dict[Path, str] = field(default_factory=dict)  # and what each is
    folders: list[Path] = field(default_factory=list)


def files_under(path: Path) -> Listing:
    """The path that was named is read whatever it is called."""
    if not os.path.isdir(path):  # noqa: PTH112 (Path raises where it may not look)
        return Listing([path])
    found, waiting = Listing(), [path]
    while waiting:
        folder = waiting.pop()
        try:
            entries = sorted(os.scandir(folder), key=attrgetter("name"))
        except OSError:
            found.skipped[folder] = "unreadable folder"
            continue
        if folder != path and any(entry.name in _TOOL_MARKS for entry in entries):
            found.skipped[folder] = "tool folder"
            continue
        found.folders.append(folder)
        below = []
        for entry in entries:
            if kind := skipped_as(entry):
                found.skipped[folder / entry.name] = kind
            elif entry.is_dir():
                below.append(folder / entry.name)
            else:
                found.files.append(folder / entry.name)
        waiting += reversed(below)
    return found


def skipped_as(entry: os.DirEntry[str] | Path) -> str | None:
    if entry.is_symlink() and not os.path.exists(entry):  # noqa: PTH110 (as above)
        return "broken link"
    if entry.is_dir():  # a link may lead in a circle, or to the whole disk
        return "tool folder" if entry.name in _TOOL_FOLDERS else "linked folder" if entry.is_symlink() else None
    if entry.name.endswith(".tmp"):  # about to be renamed
        return TEMPORARY
    if entry.name.endswith((".duckdb", ".duckdb.wal", ".duckdb.waiting", ".duckdb.deriving", ".duckdb.tokens")):
        return "store file"
    if entry.name.startswith("."):  # settings and secrets
        return "hidden file"
    return None if entry.is_file() else "special file"


def skipped_sentence(folder: Path, skipped: dict[Path, str]) -> str:
    names: defaultdict[str, list[str]] = defaultdict(list)
    for path, kind in sorted(skipped.items()):
        names[kind].append(os.path.relpath(path, folder))
    kinds = (f"{plural(len(each), kind)} ({listing(each)})" for kind, each in sorted(names.items()))
    return f"Skipped in {folder}: {', '.join(kinds)}."
