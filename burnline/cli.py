"""The command's entry point. Each command imports what it needs only when it runs, to start quickly."""

import gc
import os
import sys
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperCommand

from burnline.commands import export, hand_over, live, look, serve, store
from burnline.terminal import warn
from ingest.errors import BurnlineError, is_interrupt

app = typer.Typer(
    help="See what multi-agent sessions and workflow runs did, and what they cost. With no command, serves.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

COMMANDS: dict[str, Callable[..., None]] = {
    "serve": serve.serve,
    "load": store.load,
    "tail": live.tail,
    "pull": live.pull,
    "follow": live.follow,
    "demo": serve.demo,
    "list": look.list_traces,
    "show": look.show,
    "sql": look.sql,
    "report": hand_over.report,
    "check": hand_over.check,
    "export": export.export,
    "forget": store.forget,
    "rebuild": store.rebuild,
}


class _Check(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """A usage error would exit 2, which from `check` means that there is no verdict yet."""
        try:
            return super().parse_args(ctx, args)
        except typer.TyperException as error:
            error.exit_code = 3
            raise


for name, command in COMMANDS.items():
    app.command(name, cls=_Check if name == "check" else None)(command)


def with_command_first(arguments: list[str]) -> list[str]:
    if arguments[:1] == ["--db"] and len(arguments) > 2 and arguments[2] in COMMANDS:
        return [arguments[2], *arguments[:2], *arguments[3:]]
    if arguments and arguments[0] in (*COMMANDS, "-h", "--help"):
        return arguments
    if arguments and (close := get_close_matches(arguments[0], COMMANDS, n=1)) and not Path(arguments[0]).exists():
        raise BurnlineError(f"{arguments[0]} is neither a command nor a path. Did you mean {close[0]}?")
    return ["serve", *arguments]


def main() -> None:
    # Imports and loads make many objects and few cycles, so frequent collections only cost time.
    gc.freeze()
    gc.set_threshold(50_000)
    try:
        if (settings := os.environ.get("BURNLINE_SETTINGS")) and not Path(settings).exists():
            warn(f"BURNLINE_SETTINGS names {settings}, which does not exist. No settings are in use.")
        app(with_command_first(sys.argv[1:]), prog_name="burnline")
    except BurnlineError as error:
        warn(str(error))
        sys.exit(1)
    except RuntimeError as error:
        if not is_interrupt(error):
            raise
        sys.exit(130)
    except BrokenPipeError:  # piped into `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
