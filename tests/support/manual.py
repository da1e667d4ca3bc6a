"""The manual's page on the views, below its introduction. `make docs` writes it, and a test checks it."""

from pathlib import Path
from tempfile import TemporaryDirectory

from burnline.store.comments import meanings, public_views
from burnline.store.database import Store
from burnline.store.schema import prepare

PAGE = Path(__file__).parents[2] / "docs" / "views.md"


def views_page(db):
    sections = [
        f"## `{view}`\n\n{public_views()[view]}\n\n| Column | Meaning |\n|---|---|\n"
        + "".join(f"| `{name}` | {meaning} |\n" for name, meaning in columns.items())
        for view, columns in meanings(db).items()
    ]
    return "\n".join([PAGE.read_text().partition("\n## ")[0], *sections])


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        prepare(store := Store(Path(folder, "empty.duckdb")))
        with store.read() as db:
            PAGE.write_text(views_page(db))
