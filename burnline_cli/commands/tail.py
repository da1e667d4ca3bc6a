"""`burnline tail`."""

from pathlib import Path
from typing import Annotated

import typer

from burnline.present.phrases import plural
from burnline_cli.live import file_reader, stoppable_ingester
from burnline_cli.options import Db
from burnline_cli.terminal import say


def run(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files and folders, present or not.")],
    db: Db = None,
) -> None:
    ingester = stoppable_ingester(db)
    ingester.run([file_reader(ingester, paths)])
    say(f"Stored {plural(ingester.new_records, 'new record')}.")
