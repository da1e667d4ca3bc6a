"""`burnline demo`."""

import os
import shutil
import threading
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from burnline.store.database import Store
from burnline_cli.options import Browser, Port
from burnline_cli.server import access_to, ingesting, run_dashboard
from ingest.samples import sample_store
from sample_traces.replay import replay

_RULE = '\n[[alert]]\nname = "runaway"\nusd_per_minute = 0.25\n'


def run(
    speed: Annotated[float, typer.Option(min=0.1, help="How much faster than real time.")] = 1,
    port: Port = None,
    browser: Browser = True,
    db: Annotated[Path | None, typer.Option(metavar="FILE", help="Not used: the store is a scratch one.")] = None,
) -> None:
    stop = threading.Event()
    with TemporaryDirectory(prefix="burnline-demo-") as folder:
        store, recording = Store.at(Path(folder, "demo.duckdb")), Path(folder, "synthetic-session.jsonl")
        recording.touch()
        samples = sample_store()
        shutil.copy(samples.path, store.path)
        Path(folder, "burnline.toml").write_text(samples.settings_path.read_text("utf-8") + _RULE, "utf-8")
        os.environ["BURNLINE_FIRST_PAGE"] = "budget"
        with ingesting(store, [recording], []) as beside:
            threading.Thread(target=replay, args=(recording, speed, stop), daemon=True).start()
            try:
                run_dashboard(beside, access_to(store), port, browser)
            finally:
                stop.set()
