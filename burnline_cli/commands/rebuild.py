"""`burnline rebuild`."""

from burnline.store.database import Store
from burnline_cli.options import Db
from burnline_cli.terminal import progress_bar, say, working
from ingest import writer


def run(db: Db = None) -> None:
    store = Store.at(db)
    with progress_bar() as progress:
        writer.rebuild(store, progress)
    if store.has_other_storage_version():
        with working("Writing the store anew, so that older DuckDB clients can open it"):
            store.compact()
    say("Rebuilt every trace from its records.")
