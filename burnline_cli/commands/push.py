"""`burnline push`."""

import os
import sys
import threading
from pathlib import Path
from typing import Annotated

import typer

from burnline.errors import BurnlineError
from burnline.present.phrases import plural
from burnline.store.database import Store
from burnline_cli.commands.load import warn_of
from burnline_cli.live import file_reader, stoppable_ingester
from burnline_cli.options import Db, Tags
from burnline_cli.terminal import progress_bar, say, warn, working
from ingest.edits.tags import parse_pairs
from ingest.load.paths import load_paths
from ingest.push.client import Pusher, server_address
from ingest.push.outbox import Outbox


def run(
    url: Annotated[str, typer.Argument(metavar="URL", help="The server. The token is in BURNLINE_TOKEN.")],
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files and folders.")],
    watch: Annotated[bool, typer.Option("--watch", help="Keep sending what is new until stopped.")] = False,
    with_content: Annotated[
        bool, typer.Option("--with-content", help="Send prompts, replies and payloads too.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print what would be sent, and send nothing.")] = False,
    tag: Tags = None,
    db: Db = None,
) -> None:
    url, token, tags = server_address(url), os.environ.get("BURNLINE_TOKEN", "").strip(), dict(parse_pairs(tag or []))
    if not dry_run and not (token and token.isascii() and token.isprintable()):
        raise BurnlineError(
            "Put your token in BURNLINE_TOKEN. Whoever runs the server makes one with `burnline token add`."
        )
    outbox, has_failed = Outbox(Store.at(db), url, paths, with_content), False
    if watch and not dry_run:
        ingester = stoppable_ingester(outbox.store, tag, with_alerts=False)
        pusher = Pusher(outbox, url, token, warn, ingester.stop)
        ingester.run([file_reader(ingester, paths), pusher.watch])
    else:
        with progress_bar() as progress:
            loaded = load_paths(outbox.store, paths, progress=progress, tags=tags)
        warn_of(loaded)
        if loaded.bills:
            warn("A bill is not pushed. An admin loads it on the server, or drops it on the Traces page.")
        if dry_run:
            _print_batches(outbox)
            raise typer.Exit(bool(loaded.failures))
        pusher, has_failed = Pusher(outbox, url, token, warn, threading.Event()), bool(loaded.failures)
        with working("Sending"):
            pusher.send_new()
    what = "with their content" if with_content else "usage only"
    say(f"Sent {plural(pusher.records, 'new record')} of {plural(len(pusher.trace_ids), 'trace')} to {url}, {what}.")
    raise typer.Exit(bool(has_failed or pusher.failures))


def _print_batches(outbox: Outbox) -> None:
    records = 0
    for batch in outbox.batches():
        if sys.stdout.isatty():
            for line in batch.text.removesuffix("\n").split("\n"):
                say(line)
        else:
            sys.stdout.buffer.write(batch.text.encode(errors="replace"))
        outbox.position, records = batch.heading.until, records + len(batch.lines)
    warn(f"This would send {plural(records, 'new record')}. Nothing was sent.")
