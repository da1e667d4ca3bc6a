"""The command's entry point. Only the subcommand that runs is imported, to start quickly."""

import errno
import gc
import os
import sys
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from burnline.errors import BurnlineError, is_interrupt
from burnline_cli.help import COMMANDS, ByTask, described
from burnline_cli.terminal import escape_what_cannot_be_encoded, say, warn

_OWN_OPTIONS = ("-h", "--help", "--version", "--install-completion", "--show-completion")
_VERDICTS = ("check", "compare")  # their exit codes 1 and 2 are verdicts, so an error has to exit 3


class _Verdict(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except typer.TyperException as error:
            error.exit_code = 3
            raise

    def invoke(self, ctx: Any) -> Any:
        if _missing_settings():  # without its plans and prices, anything would pass
            say("Nothing was checked, since BURNLINE_SETTINGS names no file.")
            raise typer.Exit(3)
        try:
            return super().invoke(ctx)
        except BurnlineError as error:
            warn(str(error))
            raise typer.Exit(3) from None


def _missing_settings() -> str | None:
    named = os.environ.get("BURNLINE_SETTINGS")
    return named if named and not Path(named).exists() else None


def _is_completing() -> bool:
    return "_BURNLINE_COMPLETE" in os.environ


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        from importlib.metadata import version

        say(f"burnline {version('burnline')}")
        raise typer.Exit


def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def app_for(*wanted: str) -> typer.Typer:
    """The commands that are not wanted are there only to be listed by --help."""
    app = typer.Typer(
        help="See what agent sessions and workflow runs did, and what they cost. With no command, opens the dashboard.",
        callback=_options,
        cls=ByTask,
        add_completion=_is_completing() or not COMMANDS.keys() & wanted,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name, about in COMMANDS.items():
        run = import_module(f"burnline_cli.commands.{name}").run if name in wanted else lambda: None
        app.command(name, help=described(about), cls=_Verdict if name in _VERDICTS else None)(run)
    return app


def with_command_first(arguments: list[str]) -> list[str]:
    at = 0
    while at < len(arguments) and arguments[at].partition("=")[0] == "--db":
        at += 1 if "=" in arguments[at] else 2
    first = arguments[at] if at < len(arguments) else ""
    if first in COMMANDS:
        return [first, *arguments[:at], *arguments[at + 1 :]]
    if first in _OWN_OPTIONS:
        return [first]
    if (close := get_close_matches(first, COMMANDS, n=1)) and not Path(first).exists():
        raise BurnlineError(f"{first} is neither a command nor a path. Did you mean {close[0]}?")
    return ["serve", *arguments]


def main() -> None:
    # Imports and loads make many objects and few cycles, so frequent collections only cost time.
    gc.freeze()
    gc.set_threshold(50_000)
    escape_what_cannot_be_encoded()
    if _is_completing():  # the shell passes what has been typed in one of these
        typed = os.environ.get("COMP_WORDS") or os.environ.get("_TYPER_COMPLETE_ARGS", "")
        app_for(*typed.split())([], prog_name="burnline")
    try:
        if settings := _missing_settings():
            warn(f"BURNLINE_SETTINGS names {settings}, which does not exist. No settings are in use.")
        arguments = with_command_first(sys.argv[1:])
        try:
            app_for(arguments[0])(arguments, prog_name="burnline")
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
        sys.exit(3 if arguments[0] in _VERDICTS else int(error.errno != errno.EPIPE))
