"""`burnline tag`."""

from typing import Annotated

import typer

from burnline.model.trace import TITLE_TAG
from burnline.queries.across.lookup import find_trace
from burnline.queries.names import with_content
from burnline.queries.trace.labels import labels, own_tags
from burnline.queries.trace.summary import trace_summary
from burnline.store.database import Store
from burnline_cli.options import Db, TraceName
from burnline_cli.reading import reading
from burnline_cli.terminal import say, warn
from ingest.edits.tags import parse_pairs, tag

Pairs = Annotated[
    list[str] | None,
    typer.Argument(metavar="[KEY=VALUE...]", help="title=TEXT renames it. KEY= alone removes a tag or a title."),
]


def run(trace: TraceName, pairs: Pairs = None, db: Db = None) -> None:
    store, changes = Store.at(db), parse_pairs(pairs or [], may_be_empty=True)
    with reading(store) as connection:
        trace_id = find_trace(connection, trace)
        before = own_tags(connection, trace_id)
    if changes:
        tag(store, trace_id, changes)
    with reading(store) as connection:
        name, now = trace_summary(with_content(connection), trace_id).name, labels(connection, trace_id)
    for key in (key for key, value in changes.items() if not value and key not in before):
        is_recorded = key in now.recorded or key == TITLE_TAG
        warn(f"The tag {key} comes from the recording, so it stays." if is_recorded else f"The trace has no tag {key}.")
    say(name if name == trace_id else f"{name} ({trace_id})")
    for key, value in now.tags.items():
        say(f"{key}={value}")
    for key, value in now.recorded.items():
        say(f"{key}={value} (recorded)")
