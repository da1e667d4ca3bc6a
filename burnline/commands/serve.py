"""Opening the dashboard."""

import os
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from burnline.commands.store import report_load
from burnline.options import Db
from burnline.terminal import progress_bar
from ingest.store.lease import Store

Port = Annotated[int | None, typer.Option(help="The port to listen on. Else 8501, or the next free one.")]
Browser = Annotated[bool, typer.Option(help="Open a browser.")]


def serve(
    paths: Annotated[list[Path] | None, typer.Argument(metavar="[PATH...]", help="Loaded first.")] = None,
    port: Port = None,
    browser: Browser = True,
    db: Db = None,
) -> None:
    """Open the dashboard."""
    store = Store.at(db)
    if paths:
        from ingest.load import load_paths

        with progress_bar() as progress:
            loaded = load_paths(store, paths, progress=progress)
        report_load(loaded)
        if not loaded.trace_ids:
            raise typer.Exit(1)
    run_dashboard(store, port, browser)


def run_dashboard(store: Store, port: int | None, browser: bool) -> None:
    from streamlit.web import cli

    os.environ["BURNLINE_DB"] = str(store.path)
    options = [*([f"--server.port={port}"] if port else []), *([] if browser else ["--server.headless=true"])]
    cli.main(["run", str(files("dashboard") / "app.py"), *options], prog_name="burnline")
