"""Putting a finished file in its place."""

from pathlib import Path


def put_unless_there(draft: Path, path: Path) -> None:
    """Of several programs that try at once, the first wins. The draft is gone afterwards."""
    try:
        path.hardlink_to(draft)
    except OSError:
        # Some drives have no hard links. On Windows, renaming also refuses to replace a file.
        try:
            if not path.exists():
                draft.rename(path)
        except FileExistsError:
            pass
    finally:
        draft.unlink(missing_ok=True)
