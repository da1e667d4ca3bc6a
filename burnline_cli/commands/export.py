"""`burnline export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from burnline.errors import BurnlineError
from burnline.export.otlp import otlp_json
from burnline.export.parquet import export_parquet
from burnline.export.recording import recording_lines
from burnline.present.phrases import plural
from burnline.queries.lookup import find_trace
from burnline_cli.files import write_file
from burnline_cli.options import Db
from burnline_cli.reading import reading
from burnline_cli.terminal import warn, working
from ingest.formats import FORMATS


class Export(StrEnum):
    parquet = "parquet"
    otlp = "otlp"
    recording = "recording"


def run(
    kind: Annotated[Export, typer.Option("--format")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="PATH", help="A folder for parquet, else a file.")],
    trace: Annotated[str | None, typer.Argument(metavar="[TRACE]", help="For otlp and recording.")] = None,
    redact: Annotated[bool, typer.Option("--redact", help="Leave out prompts, messages and tool payloads.")] = False,
    db: Db = None,
) -> None:
    if (kind is Export.parquet) == bool(trace):
        raise BurnlineError("parquet takes the whole store, and no trace. otlp and recording need a trace.")
    with reading(db) as connection, working("Exporting"):
        if not trace:
            done = export_parquet(connection, output, redact)
            others = f"{done.unchanged:,} unchanged, {done.removed:,} removed"
            warn(f"Wrote {plural(done.written, 'file')} in {output}; {others}.")
            return
        trace_id = find_trace(connection, trace)
        is_otlp = kind is Export.otlp
        write_file(
            output,
            [otlp_json(connection, trace_id)] if is_otlp else recording_lines(connection, trace_id, FORMATS, redact),
        )
    warn(f"Wrote {output}")
