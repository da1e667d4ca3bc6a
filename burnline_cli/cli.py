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
from burnline_cli.terminal import say, warn

COMMANDS = {
    "serve": "Open the dashboard.",
    "load": "Load recordings, run logs and the Console's cost files. Exits 1 if a path gave nothing.",
    "tail": "Follow growing files and folders until stopped.",
    "receive": "Take OpenTelemetry traces and logs over HTTP, on loopback, until stopped.",
    "pull": "Fetch sessions from the API, with every thread's events. Exits 1 if one could not be read.",
    "follow": "Follow sessions live until they end. With no id, follows all active ones and finds new ones.",
    "push": "Send what is new in files and folders to a team's server: usage only, unless asked.",
    "publish": "Send the traces that changed to ClickHouse, where an organization reviews them together.",
    "token": "Add, list and revoke the tokens that a team's server accepts.",
    "backup": "Copy the store, even while it is in use.",
    "alerts": "Try the alert rules: `test` sends a sample, and `replay` runs them over stored history.",
    "demo": "Replay a synthetic session in real time, to see the live view without a key.",
    "list": "List the traces in the store, newest first.",
    "show": "Print one trace's tree, node table, gates and spend.",
    "tag": "Tag or rename a trace. With no KEY=VALUE, prints its tags.",
    "sql": "Run read-only SQL on the store.",
    "report": "Write a trace's post-mortem as .html or .md, or a period's review as .html, .xlsx or .csv.",
    "check": (
        "For CI. Exits 0 passed, 1 needs a human or over a limit or plan, 2 no verdict yet, 3 failed or unreadable."
    ),
    "compare": (
        "Say whether group B of runs is better or worse than group A, and why. "
        "Exits 0 passed, 1 clearly worse, 2 too few runs or a figure unknown, 3 on misuse."
    ),
    "close": "Keep a period's figures as they were reported, so that Review can show what changes later.",
    "export": "Write all views as Parquet, spend as FOCUS rows, or one trace as OTLP/JSON or as a recording.",
    "forget": "Remove traces with their text and notes, and give the space back. This cannot be undone.",
    "rebuild": "Work out every figure again from the raw records. What you added is kept.",
}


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
        help="See what multi-agent sessions and workflow runs did, and what they cost. With no command, serves.",
        callback=_options,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name, summary in COMMANDS.items():
        run = import_module(f"burnline_cli.commands.{name}").run if name in wanted else lambda: None
        app.command(name, help=summary, cls=_Verdict if name in _VERDICTS else None)(run)
    return app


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
