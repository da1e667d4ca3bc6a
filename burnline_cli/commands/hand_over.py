"""Commands whose result goes to someone else: a report, or an exit code."""

import os
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from burnline.errors import BurnlineError
from burnline.model.zones import zone_named
from burnline.present.tables import local
from burnline.queries.lookup import find_trace
from burnline.sql import utc_now
from burnline.store.database import Store
from burnline_cli.commands.look import reading
from burnline_cli.files import write_file
from burnline_cli.options import Db, Zone
from burnline_cli.terminal import progress_bar, say, warn, working
from ingest.edits.tags import parse_pairs

if TYPE_CHECKING:
    from burnline.present.verdict import Reason
    from burnline.queries.review.scope import Scope

PeriodName = Annotated[
    str | None, typer.Option("--period", metavar="PERIOD", help="Such as 2026-11, 2026-W47 or month.")
]
FilterPairs = Annotated[list[str] | None, typer.Option("--filter", metavar="KEY=VALUE", help="Such as team=search.")]


def report(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Its ending chooses the format.")],
    trace: Annotated[str | None, typer.Argument(metavar="[TRACE]", help="The trace of a post-mortem.")] = None,
    with_content: Annotated[bool, typer.Option("--with-content", help="Add prompts, messages and payloads.")] = False,
    period: PeriodName = None,
    filters: FilterPairs = None,
    tz: Zone = "UTC",
    db: Db = None,
) -> None:
    """Write a trace's post-mortem as .html or .md, or a period's review as .html or .csv."""
    if trace and not (period or filters):
        _write_post_mortem(output, trace, with_content, tz, db)
    elif period and not trace:
        _write_review(output, _scope(period, tz, filters), Store.at(db))
    else:
        raise BurnlineError("Name either a trace or a --period. --filter goes with --period.")
    warn(f"Wrote {output}")


def _scope(period: str, tz: str, filters: list[str] | None = None) -> "Scope":
    from burnline.model.period import Period
    from burnline.queries.review.scope import Scope

    zone, now = zone_named(tz), utc_now()
    return Scope(Period.named(period, local(now, zone).date()), zone, now, frozenset(parse_pairs(filters or [])))


def _write_review(output: Path, scope: "Scope", store: Store) -> None:
    from burnline.export.review import review_file

    ending = output.suffix.lower()
    if ending not in (".html", ".htm", ".csv"):
        raise BurnlineError(f"A review is written as .html or .csv, and {output.name} is neither.")
    with reading(store) as db, working("Writing the review"):
        text, warnings = review_file(db, store, scope, is_csv=ending == ".csv")
        write_file(output, text)
        for sentence in warnings:
            warn(sentence)


def _write_post_mortem(output: Path, trace: str, with_content: bool, tz: str, db: Path | None) -> None:
    from burnline.export.post_mortem import html_report, markdown_report
    from ingest.formats import FORMATS

    zone, ending = zone_named(tz), output.suffix.lower()
    if ending not in (".html", ".htm", ".md"):
        raise BurnlineError(f"A post-mortem is written as .html or .md, and {output.name} is neither.")
    if with_content and ending == ".md":
        warn("A .md summary holds no content. --with-content adds it to .html only.")
    with reading(db) as connection, working("Writing the report"):
        trace_id = find_trace(connection, trace)
        is_summary = ending == ".md"
        text = (
            markdown_report(connection, trace_id, zone)
            if is_summary
            else html_report(connection, trace_id, zone, FORMATS if with_content else None)
        )
    write_file(output, [text])


def check(
    target: Annotated[
        str | None, typer.Argument(metavar="[TRACE|PATH]", help="A path is not added to the store.")
    ] = None,
    max_usd: Annotated[float | None, typer.Option(min=0, metavar="N", help="The most that a trace may cost.")] = None,
    max_tokens: Annotated[int | None, typer.Option(min=0, metavar="N", help="The most tokens it may use.")] = None,
    period: PeriodName = None,
    tz: Zone = "UTC",
    db: Db = None,
) -> None:
    """For CI. Exits 0 passed, 1 needs a human or over a limit or plan, 2 no verdict yet, 3 failed or unreadable."""
    from burnline.present.verdict import Code, Reason, gravest

    try:
        if period and not target and max_usd is None and max_tokens is None:
            reasons = _period_reasons(_scope(period, tz), Store.at(db))
        elif period or not target:
            raise BurnlineError("Name either a trace or path, with any limits, or a --period.")
        else:
            reasons = _trace_reasons(target, None if max_usd is None else Decimal(str(max_usd)), max_tokens, db)
    except BurnlineError as error:
        reasons = [Reason(Code.failed, str(error))]
    for reason in reasons:
        say(reason.sentence)
    raise typer.Exit(gravest(reasons))


def _period_reasons(scope: "Scope", store: Store) -> list["Reason"]:
    from burnline.export.plan_check import period_reasons

    if not store.path.exists():  # a mistyped path would pass every plan
        raise BurnlineError(f"There is no store at {store.path}, so there is no spend to check.")
    with reading(store) as db:
        return period_reasons(db, scope, store.settings_path)


def _trace_reasons(target: str, max_usd: Decimal | None, max_tokens: int | None, db: Path | None) -> list["Reason"]:
    from burnline.present.verdict import reasons
    from burnline.queries import verdict
    from ingest.load.paths import load_paths

    def judge(store: Store, names: list[str]) -> list["Reason"]:
        with reading(store) as connection:
            ids = [find_trace(connection, name) for name in names]
            return [reason for each in ids for reason in reasons(verdict.judge(connection, each, max_usd, max_tokens))]

    own = Store.at(db)
    if not os.path.exists(target):  # noqa: PTH110 (a title can be too long to be a path, which Path raises on)
        return judge(own, [target])
    with TemporaryDirectory(prefix="burnline-check-") as folder:
        scratch = Store(Path(folder, "check.duckdb"), settings=own.settings_path)
        with progress_bar() as progress:
            loaded = load_paths(scratch, [Path(target)], progress=progress)
        if loaded.failures or not loaded.trace_ids:
            raise BurnlineError(" ".join([*loaded.failures, *loaded.warnings]))
        return judge(scratch, loaded.trace_ids)
