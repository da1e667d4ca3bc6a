"""Commands that change the store."""

import sys
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from burnline.errors import BurnlineError
from burnline.present.phrases import listing, plural
from burnline.store.database import Store
from burnline_cli.commands.look import reading
from burnline_cli.options import Db, moment_named
from burnline_cli.terminal import printable, progress_bar, say, warn, working
from ingest.edits.tags import parse_pairs

if TYPE_CHECKING:
    from ingest.load.paths import Loaded


def load(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files and folders.")],
    model: Annotated[str | None, typer.Option(metavar="ID", help="The model to assume where none is named.")] = None,
    input_share: Annotated[
        float | None, typer.Option(min=0, max=1, help="With --model: the input's share of a bare token total [0.8].")
    ] = None,
    tag: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="A label for these traces.")] = None,
    db: Db = None,
) -> None:
    """Load recordings and run logs. Exits 1 if a path gave nothing."""
    from ingest.load.paths import load_paths

    if input_share is not None and not model:
        raise BurnlineError("--input-share goes with --model.")
    assumption = None
    if model:
        from ingest.edits.assumptions import DEFAULT_INPUT_SHARE, Assumption

        assumption = Assumption(model, DEFAULT_INPUT_SHARE if input_share is None else Decimal(str(input_share)))
    with progress_bar() as progress:
        loaded = load_paths(Store.at(db), paths, assumption, progress, dict(parse_pairs(tag or [])))
    report_load(loaded)
    if loaded.failures:
        raise typer.Exit(1)


def report_load(loaded: "Loaded") -> None:
    for sentence in (*loaded.problem_sentences(), *loaded.warnings, *loaded.failures):
        warn(sentence)
    if loaded.trace_ids:
        traces = plural(len(loaded.trace_ids), "trace")
        say(f"Loaded {plural(loaded.new_records, 'new record')} in {traces}: {listing(loaded.trace_ids, 5)}")


def rebuild(db: Db = None) -> None:
    """Work out every figure again from the raw records. What you added is kept."""
    from ingest import writer

    with progress_bar() as progress:
        writer.rebuild(Store.at(db), progress)
    say("Rebuilt every trace from its records.")


def forget(
    trace: Annotated[str | None, typer.Argument(metavar="[TRACE]", help="The trace to remove.")] = None,
    before: Annotated[str | None, typer.Option(metavar="DATE", help="All whose last event is before then.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first, even on a terminal.")] = False,
    db: Db = None,
) -> None:
    """Remove traces with their text and notes, and give the space back. This cannot be undone."""
    from ingest.edits import forget as forgetting

    store = Store.at(db)
    with reading(store) as connection:
        is_unfinished = forgetting.is_unfinished(connection)
        if (trace and before) or not (trace or before or is_unfinished):
            raise BurnlineError("Name either a trace or --before DATE.")
        trace_ids = forgetting.named(connection, trace) if trace else []
        if before:
            trace_ids = forgetting.ended_before(connection, moment_named(before).replace(tzinfo=None))
    if trace_ids and sys.stdin.isatty() and not yes:
        question = f"Forget {plural(len(trace_ids), 'trace')} for good ({listing(trace_ids)})?"
        typer.confirm(printable(question), abort=True, err=True)
    size = store.path.stat().st_size
    with working("Forgetting, and writing the store anew"):
        forgetting.forget(store, trace_ids, trace or "")
    freed = max(size - store.path.stat().st_size, 0) / 1e6
    done = (
        "Finished the earlier forget"
        if is_unfinished and not trace_ids
        else f"Forgot {plural(len(trace_ids), 'trace')}"
    )
    say(f"{done} and freed {freed:,.1f} MB" + (f": {listing(trace_ids, 5)}" if trace_ids else "."))
