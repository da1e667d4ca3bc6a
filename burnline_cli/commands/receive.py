"""`burnline receive`."""

from typing import Annotated

import typer

from burnline.present.phrases import plural
from burnline.store.database import Store
from burnline_cli.live import otlp_reader, stoppable_ingester
from burnline_cli.options import OTLP_PORT, Db, Tags
from burnline_cli.terminal import say


def run(
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port for HTTP and gRPC.")] = OTLP_PORT,
    grpc_port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="A second port for gRPC. The default is 4317.")
    ] = None,
    tag: Tags = None,
    db: Db = None,
) -> None:
    ingester = stoppable_ingester(Store.at(db), tag)
    ingester.run([otlp_reader(ingester, port, grpc_port)])
    say(f"Stored {plural(ingester.new_records, 'new record')}.")
