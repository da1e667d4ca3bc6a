"""`burnline check`."""

import os
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import typer

from burnline.errors import BurnlineError
from burnline.present.verdict import Code, Reason, gravest
from burnline.present.verdict import reasons as reasons_for
from burnline.queries import verdict
from burnline.queries.lookup import find_trace
from burnline.queries.review.scope import Scope
from burnline.store.database import Store
from burnline_cli.options import Db, PeriodName, Zone
from burnline_cli.periods import scope_of
from burnline_cli.reading import reading, scratch_store
from burnline_cli.terminal import progress_bar, say
from ingest.load.paths import load_paths


def run(
    target: Annotated[
        str | None, typer.Argument(metavar="[TRACE|PATH]", help="A path is not added to the store.")
    ] = None,
    max_usd: Annotated[float | None, typer.Option(min=0, metavar="N", help="The most that a trace may cost.")] = None,
    max_tokens: Annotated[int | None, typer.Option(min=0, metavar="N", help="The most tokens it may use.")] = None,
    period: PeriodName = None,
    tz: Zone = "UTC",
    db: Db = None,
) -> None:
    try:
        if period and not target and max_usd is None and max_tokens is None:
            reasons = _period_reasons(scope_of(period, tz), Store.at(db))
        elif period or not target:
            raise BurnlineError("Name either a trace or path, with any limits, or a --period.")
        else:
            reasons = _trace_reasons(target, None if max_usd is None else Decimal(str(max_usd)), max_tokens, db)
    except BurnlineError as error:
        reasons = [Reason(Code.failed, str(error))]
    for reason in reasons:
        say(reason.sentence)
    raise typer.Exit(gravest(reasons))


def _period_reasons(scope: Scope, store: Store) -> list[Reason]:
    from burnline.export.plan_check import period_reasons

    if not store.path.exists():  # a mistyped path would pass every plan
        raise BurnlineError(f"There is no store at {store.path}, so there is no spend to check.")
    with reading(store) as db:
        return period_reasons(db, scope, store.settings_path)


def _trace_reasons(target: str, max_usd: Decimal | None, max_tokens: int | None, db: Path | None) -> list[Reason]:
    def judge(store: Store, names: list[str]) -> list[Reason]:
        with reading(store) as connection:
            verdicts = (verdict.judge(connection, find_trace(connection, name), max_usd, max_tokens) for name in names)
            return [reason for each in verdicts for reason in reasons_for(each)]

    own = Store.at(db)
    if not os.path.exists(target):  # noqa: PTH110 (a title can be too long to be a path, which Path raises on)
        return judge(own, [target])
    with scratch_store(own) as scratch:
        with progress_bar() as progress:
            loaded = load_paths(scratch, [Path(target)], progress=progress)
        if loaded.failures or not loaded.trace_ids:
            raise BurnlineError(" ".join([*loaded.failures, *loaded.warnings]))
        return judge(scratch, loaded.trace_ids)
