"""Arguments that several commands share."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated

import typer

from burnline.errors import BurnlineError

OTLP_PORT, OTLP_GRPC_PORT = 4318, 4317

Db = Annotated[
    str | None,
    typer.Option(
        metavar="FILE",
        help="A store's file, or a ClickHouse address. The default is BURNLINE_DB, or else your own store.",
    ),
]
Zone = Annotated[str, typer.Option("--tz", metavar="ZONE", help="The time zone to show, such as Europe/Berlin.")]
TraceName = Annotated[str, typer.Argument(metavar="TRACE", help="A trace's id, the start of it, or its title.")]
PeriodName = Annotated[
    str | None, typer.Option("--period", metavar="PERIOD", help="Such as 2026-11, 2026-W47 or month.")
]
Sessions = Annotated[list[str] | None, typer.Argument(metavar="[SESSION...]", help="Session ids.")]
Workspace = Annotated[str | None, typer.Option(metavar="ID", help="The workspace, if the API key spans several.")]
Rate = Annotated[
    int,
    typer.Option("--reads-per-minute", min=2, help="The most API reads a minute. An organization is allowed 1,200."),
]
Tags = Annotated[list[str] | None, typer.Option("--tag", metavar="KEY=VALUE", help="A label for these traces.")]
FilterPairs = Annotated[list[str] | None, typer.Option("--filter", metavar="KEY=VALUE", help="Such as team=search.")]
StatementKey = Annotated[
    str | None, typer.Option("--by", metavar="KEY", help="The tag to split the bill by. The default is team.")
]
Port = Annotated[int | None, typer.Option(help="The port to listen on. The default is 8501, or the next free port.")]
Browser = Annotated[bool, typer.Option(help="Open a browser.")]


def moment_named(text: str) -> datetime:
    """In UTC, unless it has an offset."""
    try:
        parsed = datetime.fromisoformat(text)
    except ValueError:
        raise BurnlineError(f"{text} is not a date such as 2026-11-01, or a time such as 2026-11-01T09:00Z.") from None
    return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)


class Form(StrEnum):
    table = "table"
    json = "json"


Format = Annotated[Form, typer.Option("--format", help="json is one document, with no prompts or replies in it.")]
