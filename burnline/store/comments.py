"""What each public view and column means. The store holds these as comments, for any client to show."""

import re
import tomllib
from functools import cache
from pathlib import Path

from burnline.sql import Connection, sql_literal


@cache
def _written() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("views.toml").read_text(encoding="utf-8"))


def public_views() -> dict[str, str]:
    """Each with what it holds, in Markdown."""
    return {view: own["_"] for view, own in _written().items() if "_" in own}


def meanings(db: Connection) -> dict[str, dict[str, str]]:
    """By view and column, in Markdown."""
    query = """
        SELECT table_name, list(column_name ORDER BY column_index) FROM duckdb_columns()
        WHERE database_name = current_database() AND table_name IN ? GROUP BY table_name
    """
    columns, shared = dict(db.execute(query, [list(public_views())]).fetchall()), _written()["columns"]
    return {view: {name: (shared | _written()[view])[name] for name in columns[view]} for view in public_views()}


def plain(markdown: str) -> str:
    return re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", " ".join(markdown.split()))


def add_comments(db: Connection) -> None:
    comments = {f"VIEW {view}": about for view, about in public_views().items()}
    comments |= {f'COLUMN {view}."{name}"': text for view, own in meanings(db).items() for name, text in own.items()}
    db.execute("".join(f"COMMENT ON {what} IS {sql_literal(plain(text))};" for what, text in comments.items()))
