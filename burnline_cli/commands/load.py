"""`burnline load`."""

from decimal import Decimal
from pathlib import Path
from typing import Annotated

import typer

from burnline.errors import BurnlineError
from burnline.present.phrases import listing, plural
from burnline.store.database import Store
from burnline_cli.options import Db
from burnline_cli.terminal import progress_bar, say, warn
from ingest.edits.tags import parse_pairs
from ingest.load.paths import Loaded, load_paths


def run(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files and folders.")],
    model: Annotated[str | None, typer.Option(metavar="ID", help="The model to assume where none is named.")] = None,
    input_share: Annotated[
        float | None, typer.Option(min=0, max=1, help="With --model: the input's share of a bare token total [0.8].")
    ] = None,
    tag: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE", help="A label for these traces.")] = None,
    db: Db = None,
) -> None:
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


def report_load(loaded: Loaded) -> None:
    for sentence in (*loaded.problem_sentences(), *loaded.warnings, *loaded.failures):
        warn(sentence)
    if loaded.trace_ids:
        traces = plural(len(loaded.trace_ids), "trace")
        say(f"Loaded {plural(loaded.new_records, 'new record')} in {traces}: {listing(loaded.trace_ids, 5)}")
