"""Opening the dashboard."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from burnline.errors import BurnlineError
from burnline.store.database import Store
from burnline_cli.commands.store import report_load
from burnline_cli.options import Db
from burnline_cli.terminal import progress_bar, warn

Port = Annotated[int | None, typer.Option(help="The port to listen on. Else 8501, or the next free one.")]
Browser = Annotated[bool, typer.Option(help="Open a browser.")]


def serve(
    paths: Annotated[list[Path] | None, typer.Argument(metavar="[PATH...]", help="Loaded first.")] = None,
    tail: Annotated[list[Path] | None, typer.Option(metavar="PATH", help="Follow a file or folder.")] = None,
    follow: Annotated[list[str] | None, typer.Option(metavar="SESSION", help="Follow a session, or `all`.")] = None,
    port: Port = None,
    browser: Browser = True,
    db: Db = None,
) -> None:
    """Open the dashboard."""
    store = Store.at(db)
    if paths:
        from ingest.load.paths import load_paths

        with progress_bar() as progress:
            loaded = load_paths(store, paths, progress=progress)
        report_load(loaded)
        if not loaded.trace_ids:
            raise typer.Exit(1)
    with _ingesting(store, tail or [], follow or []):
        _run_dashboard(store, port, browser)


def demo(
    speed: Annotated[float, typer.Option(min=0.1, help="How much faster than real time.")] = 1,
    port: Port = None,
    browser: Browser = True,
    db: Annotated[Path | None, typer.Option(metavar="FILE", help="Not used: the store is a scratch one.")] = None,
) -> None:
    """Replay a synthetic session in real time, to see the live view without a key."""
    from ingest.samples import sample_store
    from sample_traces.replay import replay

    stop = threading.Event()
    with TemporaryDirectory(prefix="burnline-demo-") as folder:
        store, recording = Store.at(Path(folder, "demo.duckdb")), Path(folder, "synthetic-session.jsonl")
        recording.touch()
        samples = sample_store()
        shutil.copy(samples.path, store.path)
        shutil.copy(samples.settings_path, Path(folder, "burnline.toml"))
        os.environ["BURNLINE_FIRST_PAGE"] = "budget"
        with _ingesting(store, [recording], []):
            threading.Thread(target=replay, args=(recording, speed, stop), daemon=True).start()
            try:
                _run_dashboard(store, port, browser)
            finally:
                stop.set()


@contextmanager
def _ingesting(store: Store, paths: list[Path], sessions: list[str]) -> Iterator[None]:
    if not (paths or sessions):
        yield
        return
    from burnline_cli.commands.live import file_reader, session_follower
    from ingest.ingester import Ingester

    ingester = Ingester(store, warn)
    readers = [file_reader(ingester, paths)] if paths else []
    if sessions:
        follower = session_follower(ingester, [] if "all" in sessions else sessions)

        def follow_or_say_why(stop: threading.Event) -> None:
            try:
                follower.run(stop)
            except BurnlineError as error:  # the files and the dashboard go on
                warn(str(error))

        readers.append(follow_or_say_why)

    def ingest() -> None:
        try:
            ingester.run(readers)
        except BurnlineError as error:
            warn(f"Stopped following. {error}")

    thread = threading.Thread(target=ingest)
    thread.start()
    try:
        yield
    finally:
        ingester.stop.set()
        thread.join()


def _run_dashboard(store: Store, port: int | None, browser: bool) -> None:
    from streamlit.web import cli

    os.environ["BURNLINE_DB"] = str(store.path)
    options = [*([f"--server.port={port}"] if port else []), *([] if browser else ["--server.headless=true"])]
    cli.main(["run", str(files("dashboard") / "app.py"), *options], prog_name="burnline")
