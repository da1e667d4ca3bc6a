"""The SQL files of this package. A file may have parts, each under a line `-- name: ...`."""

import re
from functools import cache
from string import Template

from burnline.sql import Connection, run_script, sql_beside


@cache
def script(name: str) -> str:
    """`file`, or `file.part`."""
    file, _, part = name.partition(".")
    text = sql_beside(__file__, f"{file}.sql")
    return re.split(r"^-- name: \w+$", text.split(f"-- name: {part}\n")[1], flags=re.MULTILINE)[0] if part else text


def filled(name: str, /, **values: object) -> str:
    return Template(script(name)).substitute(values)


def run(db: Connection, name: str, /, **values: object) -> None:
    """Values are written into the text, since only constants let DuckDB skip row groups."""
    if values:
        db.execute(filled(name, **values))
    else:
        run_script(db, script(name))
