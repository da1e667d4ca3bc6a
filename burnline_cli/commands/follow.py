"""`burnline follow`."""

import typer

from burnline.present.phrases import plural
from burnline.store.database import Store
from burnline_cli.live import session_follower, stoppable_ingester
from burnline_cli.options import Db, Rate, Sessions, Tags, Workspace
from burnline_cli.terminal import say


def run(
    sessions: Sessions = None, workspace: Workspace = None, rate: Rate = 300, tag: Tags = None, db: Db = None
) -> None:
    ingester = stoppable_ingester(Store.at(db), tag)
    follower = session_follower(ingester, sessions or [], workspace, rate)
    ingester.run([follower.run])
    say(f"Stored {plural(ingester.new_records, 'new record')}.")
    if follower.failures:
        raise typer.Exit(1)
