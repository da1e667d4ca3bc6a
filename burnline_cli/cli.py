"""The command's entry point. Each command imports what it needs only when it runs, to start quickly."""

import errno
import gc
import os
import sys
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from burnline.errors import BurnlineError, is_interrupt
from burnline_cli.commands import export, hand_over, live, look, serve, store
from burnline_cli.terminal import say, warn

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

    def invoke(self, ctx: Any) -> Any:
        if _missing_settings():  # without its plans and prices, anything would pass
            say("Nothing was checked, since BURNLINE_SETTINGS names no file.")
            raise typer.Exit(3)
        return super().invoke(ctx)


def _missing_settings() -> str | None:
    named = os.environ.get("BURNLINE_SETTINGS")
    return named if named and not Path(named).exists() else None


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        from importlib.metadata import version

        say(f"burnline {version('burnline')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


for name, command in COMMANDS.items():
    app.command(name, cls=_Check if name == "check" else None)(command)


def with_command_first(arguments: list[str]) -> list[str]:
    at = 0
    while at < len(arguments) and arguments[at].partition("=")[0] == "--db":
        at += 1 if "=" in arguments[at] else 2
    first = arguments[at] if at < len(arguments) else ""
    if first in COMMANDS:
        return [first, *arguments[:at], *arguments[at + 1 :]]
    if first in ("-h", "--help", "--version"):
        return [first]
    if (close := get_close_matches(first, COMMANDS, n=1)) and not Path(first).exists():
        raise BurnlineError(f"{first} is neither a command nor a path. Did you mean {close[0]}?")
    return ["serve", *arguments]


def main() -> None:
    # Imports and loads make many objects and few cycles, so frequent collections only cost time.
    gc.freeze()
    gc.set_threshold(50_000)
    try:
        if settings := _missing_settings():
            warn(f"BURNLINE_SETTINGS names {settings}, which does not exist. No settings are in use.")
        arguments = with_command_first(sys.argv[1:])
        try:
            app(arguments, prog_name="burnline")
        finally:
            print(end="", flush=True)  # at exit, a failure to write could no longer be explained
    except BurnlineError as error:
        warn(str(error))
        sys.exit(1)
    except RuntimeError as error:
        if not is_interrupt(error):
            raise
        sys.exit(130)
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno != errno.EPIPE:  # which is only a pipe into `head`
            warn(f"{error.filename or 'The output'} cannot be written: {error.strerror}.")
        # A verdict that could not be printed must not pass.
        sys.exit(3 if arguments[0] == "check" else int(error.errno != errno.EPIPE))
