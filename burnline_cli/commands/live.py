"""Commands that keep the store current: from growing files, and from the API."""

import signal
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from burnline.errors import BurnlineError
from burnline.present.phrases import listing, plural
from burnline.store.database import Store
from burnline_cli.files import file_name, write_file
from burnline_cli.options import Db, moment_named
from burnline_cli.terminal import progress_bar, say, warn

if TYPE_CHECKING:
    from ingest.ingester import Ingester, Reader
    from ingest.sources.api.follow import Follower

Sessions = Annotated[list[str] | None, typer.Argument(metavar="[SESSION...]", help="Session ids.")]
Workspace = Annotated[str | None, typer.Option(metavar="ID", help="For a key that spans several workspaces.")]
Rate = Annotated[int, typer.Option("--reads-per-minute", min=2, help="Your organization has 1,200 in all.")]


def tail(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files and folders, present or not.")],
    db: Db = None,
) -> None:
    """Follow growing files and folders until stopped."""
    ingester = _stoppable_ingester(db)
    ingester.run([file_reader(ingester, paths)])
    say(f"Stored {plural(ingester.new_records, 'new record')}.")


def follow(sessions: Sessions = None, workspace: Workspace = None, rate: Rate = 300, db: Db = None) -> None:
    """Follow sessions live until they end. With no id, follows all active ones and finds new ones."""
    ingester = _stoppable_ingester(db)
    follower = session_follower(ingester, sessions or [], workspace, rate)
    ingester.run([follower.run])
    say(f"Stored {plural(ingester.new_records, 'new record')}.")
    if follower.failures:
        raise typer.Exit(1)


def pull(
    sessions: Sessions = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="All sessions created since then.")] = None,
    agent: Annotated[str | None, typer.Option(metavar="ID", help="With --since: only this agent's.")] = None,
    save: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write each as a recording.")] = None,
    workspace: Workspace = None,
    rate: Rate = 300,
    db: Db = None,
) -> None:
    """Fetch sessions from the API, with every thread's events. Exits 1 if one could not be read."""
    from burnline.export.recording import recording_lines
    from ingest.formats import FORMATS
    from ingest.sources.api import pull as api
    from ingest.sources.api.client import Access, Pace

    if not (sessions or since) or (agent and not since):
        raise BurnlineError("Name a session, or give --since DATE. --agent goes with --since.")
    store, wanted = Store.at(db), api.Wanted(tuple(sessions or ()), moment_named(since) if since else None, agent)
    with progress_bar() as progress:
        pulled = api.pull(store, Access.from_environment(workspace), wanted, warn, Pace(rate), progress)
    for session_id in [*pulled.fetched, *pulled.unchanged] if save else []:
        with store.read() as connection:
            write_file(
                Path(save or "", f"{file_name(session_id)}.jsonl"), recording_lines(connection, session_id, FORMATS)
            )
    for sentence in pulled.failures:
        warn(sentence)
    if pulled.fetched or not pulled.failures:
        fetched = f"Pulled {plural(len(pulled.fetched), 'session')}, {plural(pulled.new_records, 'new record')}"
        unchanged = f"; {len(pulled.unchanged):,} had not changed" if pulled.unchanged else ""
        say(fetched + unchanged + (f": {listing(pulled.fetched, 5)}" if pulled.fetched else "."))
    if pulled.failures:
        raise typer.Exit(1)


def file_reader(ingester: "Ingester", paths: list[Path]) -> "Reader":
    from ingest.sources.tail import Tail

    for path in paths:
        warn(f"Following {path}" + ("" if path.exists() else ", which does not exist yet"))
    return Tail(paths, ingester.inbox, ingester.stored_sources(), warn).run


def session_follower(
    ingester: "Ingester", sessions: list[str], workspace: str | None = None, rate: int = 300
) -> "Follower":
    from ingest.sources.api.client import Access, Pace
    from ingest.sources.api.feeds import stored_versions
    from ingest.sources.api.follow import Follower

    access = Access.from_environment(workspace)
    return Follower(access, sessions, ingester.inbox, stored_versions(ingester), warn, Pace(rate))


def _stoppable_ingester(db: Path | None) -> "Ingester":
    """Ctrl-C finishes the batch in hand, then exits."""
    from ingest.ingester import Ingester

    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return Ingester(Store.at(db), warn, stop)
