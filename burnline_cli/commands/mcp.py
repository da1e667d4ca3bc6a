"""`burnline mcp`."""

from importlib.util import find_spec
from typing import Annotated

import typer

from burnline.clickhouse.connect import store_named
from burnline.errors import BurnlineError
from burnline_cli.options import Db


def run(
    with_content: Annotated[bool, typer.Option("--with-content", help="Give prompts, replies and payloads.")] = False,
    db: Db = None,
) -> None:
    if not find_spec("mcp"):
        raise BurnlineError('This needs one more package: pip install ".[mcp]".')
    from burnline_cli.mcp.server import server_for

    server_for(store_named(db), with_content).run()
