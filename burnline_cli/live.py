"""The ingester and its readers, for the commands that follow files or sessions."""

import signal
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from burnline.store.database import Store
from burnline_cli.terminal import warn
from ingest.ingester import Ingester, Reader

if TYPE_CHECKING:
    from ingest.sources.api.follow import Follower


def file_reader(ingester: Ingester, paths: list[Path]) -> Reader:
    from ingest.sources.tail import Tail

    for path in paths:
        warn(f"Following {path}" + ("" if path.exists() else ", which does not exist yet"))
    return Tail(paths, ingester.inbox, ingester.stored_sources(), warn).run


def otlp_reader(ingester: Ingester, port: int) -> Reader:
    from ingest.sources.receiver import Receiver

    receiver = Receiver(ingester.inbox, port)
    warn(f"Receiving OTLP at {receiver.address}")
    return receiver.run


def session_follower(
    ingester: Ingester, sessions: list[str], workspace: str | None = None, rate: int = 300
) -> "Follower":
    from ingest.sources.api.client import Access, Pace
    from ingest.sources.api.feeds import stored_versions
    from ingest.sources.api.follow import Follower

    access = Access.from_environment(workspace)
    return Follower(access, sessions, ingester.inbox, stored_versions(ingester), warn, Pace(rate))


def stoppable_ingester(db: Path | None) -> Ingester:
    """Ctrl-C finishes the batch in hand, then exits."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return Ingester(Store.at(db), warn, stop)
