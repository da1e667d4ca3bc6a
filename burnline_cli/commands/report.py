"""`burnline report`."""

from pathlib import Path
from typing import Annotated

import typer

from burnline.clickhouse.connect import store_named
from burnline.errors import BurnlineError
from burnline.model.zones import zone_named
from burnline.queries.across.review.scope import Scope
from burnline_cli.files import write_file
from burnline_cli.options import Db, FilterPairs, PeriodName, StatementKey, Zone
from burnline_cli.periods import scope_of, statement_key
from burnline_cli.reading import reading, reading_trace
from burnline_cli.terminal import warn, working


def run(
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FILE", help="The file to write. Its extension chooses the format."),
    ],
    trace: Annotated[str | None, typer.Argument(metavar="[TRACE]", help="The trace of a post-mortem.")] = None,
    with_content: Annotated[bool, typer.Option("--with-content", help="Add prompts, messages and payloads.")] = False,
    period: PeriodName = None,
    filters: FilterPairs = None,
    by: StatementKey = None,
    tz: Zone = "UTC",
    db: Db = None,
) -> None:
    if trace and not (period or filters or by):
        _write_post_mortem(output, trace, with_content, tz, db)
    elif period and not trace:
        _write_review(output, scope_of(period, tz, filters), by, db)
    else:
        raise BurnlineError("Name either a trace or a --period. --filter and --by go with --period.")
    warn(f"Wrote {output}")


def _write_review(output: Path, scope: Scope, by: str | None, name: str | None) -> None:
    from burnline.export.review import review_file

    store, ending = store_named(name), output.suffix.lower()
    if ending not in (".html", ".htm", ".md", ".json", ".xlsx", ".csv"):
        raise BurnlineError(
            f"A review is written as .html, .md, .json, .xlsx or .csv, and {output.name} is none of them."
        )
    with reading(store) as db, working("Writing the review"):
        text, warnings = review_file(db, store.settings_path, scope, ending, statement_key(db, by))
        write_file(output, text)
        for sentence in warnings:
            warn(sentence)


def _write_post_mortem(output: Path, trace: str, with_content: bool, tz: str, db: str | None) -> None:
    from burnline.export.post_mortem import html_report, json_report, markdown_report
    from ingest.formats import FORMATS

    zone, ending = zone_named(tz), output.suffix.lower()
    if ending not in (".html", ".htm", ".md", ".json"):
        raise BurnlineError(f"A post-mortem is written as .html, .md or .json, and {output.name} is none of them.")
    if with_content and ending in (".md", ".json"):
        warn(f"A {ending} summary holds no content. --with-content adds it to .html only.")
    with reading_trace(db, trace) as (connection, trace_id), working("Writing the report"):
        if summary := {".md": markdown_report, ".json": json_report}.get(ending):
            text = summary(connection, trace_id, zone)
        else:
            text = html_report(connection, trace_id, zone, FORMATS if with_content else None)
    write_file(output, [text])
