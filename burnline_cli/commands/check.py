"""`burnline check`."""

import os
from contextlib import nullcontext
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import typer

from burnline.clickhouse.connect import store_named
from burnline.errors import BurnlineError
from burnline.export.unpriced import price_advice
from burnline.present.data import json_text
from burnline.present.verdict import Code, Reason, gravest, summary, verdict_data
from burnline.present.verdict import reasons as reasons_for
from burnline.queries.across.review.scope import Scope
from burnline.queries.trace import verdict
from burnline.sql import Connection
from burnline.store.classes import without_content
from burnline.store.database import Store
from burnline_cli.options import Db, Form, Format, PeriodName, Zone
from burnline_cli.periods import scope_of
from burnline_cli.reading import loaded_path, reading, reading_trace
from burnline_cli.terminal import advise, say


def run(
    target: Annotated[
        str | None, typer.Argument(metavar="[TRACE|PATH]", help="A path is not added to the store.")
    ] = None,
    max_usd: Annotated[float | None, typer.Option(min=0, metavar="N", help="The most that a trace may cost.")] = None,
    max_tokens: Annotated[int | None, typer.Option(min=0, metavar="N", help="The most tokens it may use.")] = None,
    period: PeriodName = None,
    form: Format = Form.table,
    tz: Zone = "UTC",
    db: Db = None,
) -> None:
    try:
        if period and not target and max_usd is None and max_tokens is None:
            reasons = _period_reasons(scope_of(period, tz), db)
        elif period or not target:
            raise BurnlineError("Name either a trace or path, with any limits, or a --period.")
        else:
            most_usd = None if max_usd is None else Decimal(str(max_usd))
            reasons = _trace_reasons(target, most_usd, max_tokens, db, is_shared=form == Form.json)
    except BurnlineError as error:
        reasons = [Reason(Code.failed, str(error))]
    if form == Form.json:
        print(json_text(verdict_data(reasons)), end="")
    else:
        for reason in reasons:
            say(reason.sentence)
    raise typer.Exit(gravest(reasons))


def _period_reasons(scope: Scope, name: str | None) -> list[Reason]:
    from burnline.export.plan_check import period_reasons

    store = store_named(name)
    if isinstance(store, Store) and not store.path.exists():  # a mistyped path would pass every plan
        raise BurnlineError(f"There is no store at {store.path}, so there is no spend to check.")
    with reading(store) as db:
        return period_reasons(db, scope, store.settings_path)


def _trace_reasons(
    target: str, max_usd: Decimal | None, max_tokens: int | None, db: str | None, is_shared: bool
) -> list[Reason]:
    def judge(connection: Connection, trace_ids: list[str]) -> list[Reason]:
        advise(price_advice(connection, store_named(db).settings_path, trace_ids))
        with without_content(connection) if is_shared else nullcontext():
            by_trace = [reasons_for(verdict.judge(connection, each, max_usd, max_tokens)) for each in trace_ids]
        return [reason for own in by_trace for reason in own] + [summary(by_trace)] * (len(by_trace) > 1)

    if not os.path.exists(target):  # noqa: PTH110 (a title can be too long to be a path, which Path raises on)
        with reading_trace(db, target) as (connection, trace_id):
            return judge(connection, [trace_id])
    with loaded_path(store_named(db), Path(target)) as (scratch, trace_ids), reading(scratch) as connection:
        return judge(connection, trace_ids)
