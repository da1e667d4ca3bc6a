"""`burnline tail`."""

from pathlib import Path
from typing import Annotated

import typer

from burnline.present.phrases import plural
from burnline.store.database import Store
from burnline_cli.live import file_reader, stoppable_ingester
from burnline_cli.options import Db, Tags
from burnline_cli.terminal import say


def run(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files and folders, present or not.")],
    tag: Tags = None,
    db: Db = None,
) -> None:
    ingester = stoppable_ingester(Store.at(db), tag)
    ingester.run([file_reader(ingester, paths)])
    say(f"Stored {plural(ingester.new_records, 'new record')}.")
