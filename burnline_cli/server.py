"""Running the dashboard, with an ingester beside it."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from burnline.errors import BurnlineError
from burnline.store.database import Store
from burnline_cli.terminal import warn


@contextmanager
def ingesting(store: Store, paths: list[Path], sessions: list[str], otlp_port: int | None = None) -> Iterator[None]:
    if not (paths or sessions) and otlp_port is None:
        yield
        return
    from burnline_cli.live import file_reader, otlp_reader, session_follower
    from ingest.ingester import Ingester

    ingester = Ingester(store, warn)
    readers = [file_reader(ingester, paths)] if paths else []
    readers += [] if otlp_port is None else [otlp_reader(ingester, otlp_port)]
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


def link_alerts_to(port: int | None) -> None:
    if port:
        os.environ.setdefault("BURNLINE_URL", f"http://localhost:{port}")


def run_dashboard(store: Store, port: int | None, browser: bool) -> None:
    from streamlit.web import cli

    os.environ["BURNLINE_DB"] = str(store.path)
    options = [*([f"--server.port={port}"] if port else []), *([] if browser else ["--server.headless=true"])]
    app = Path(__file__).parents[1] / "dashboard" / "app.py"
    cli.main(["run", str(app), *options], prog_name="burnline")
