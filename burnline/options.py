"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Db = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The store. Else BURNLINE_DB, else one in your data folder.")
]
Zone = Annotated[str, typer.Option("--tz", metavar="ZONE", help="The time zone to show, such as Europe/Berlin.")]
TraceName = Annotated[str, typer.Argument(metavar="TRACE", help="A trace's id, the start of it, or its title.")]
