"""The command's entry point. Each command imports what it needs only when it runs, to start quickly."""

import gc
import os
import sys
from collections.abc import Callable

import typer

from burnline.commands import export, hand_over, live, look, serve, store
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
for name, command in COMMANDS.items():
    app.command(name)(command)


def with_command_first(arguments: list[str]) -> list[str]:
    if arguments[:1] == ["--db"] and len(arguments) > 2 and arguments[2] in COMMANDS:
        return [arguments[2], *arguments[:2], *arguments[3:]]
    if arguments and arguments[0] in (*COMMANDS, "-h", "--help"):
        return arguments
    return ["serve", *arguments]


def main() -> None:
    # Imports and loads make many objects and few cycles, so frequent collections only cost time.
    gc.freeze()
    gc.set_threshold(50_000)
    try:
        app(with_command_first(sys.argv[1:]), prog_name="burnline")
    except BurnlineError as error:
        from burnline.terminal import warn

        warn(str(error))
        sys.exit(1)
    except RuntimeError as error:
        if not is_interrupt(error):
            raise
        sys.exit(130)
    except BrokenPipeError:  # piped into `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
