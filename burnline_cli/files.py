"""Writing the files that commands hand over."""

import re
from collections.abc import Iterable
from pathlib import Path

from burnline.errors import BurnlineError


def file_name(text: str) -> str:
    return re.sub(r"[^\w-]+", "_", text)[:120]


def write_file(path: Path, parts: Iterable[str] | bytes) -> None:
    """Under another name first, so that a failure leaves an earlier file as it was."""
    is_special = path.exists() and not path.is_file()  # such as /dev/stdout
    draft = path if is_special else path.with_name(f".{path.name}.tmp")
    try:
        if path.is_file() and _is_a_database(path):
            raise BurnlineError(f"{path} is a DuckDB database, and would be lost. Name another file.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            file.writelines([parts] if isinstance(parts, bytes) else (part.encode(errors="replace") for part in parts))
        if not is_special:
            draft.replace(path)
    except OSError as error:
        raise BurnlineError(f"{path} cannot be written: {error.strerror}.") from error
    finally:
        if not is_special and draft.exists():
            draft.unlink()


def _is_a_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(12)[8:] == b"DUCK"
