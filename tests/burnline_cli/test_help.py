"""The examples in --help, and completion in a shell."""

import os
import shlex
import subprocess

import pytest
import typer

from burnline_cli.cli import app_for
from burnline_cli.help import COMMANDS
from tests.support.command import BURNLINE


@pytest.mark.parametrize("name", COMMANDS)
def test_each_example_is_a_command_line_that_parses(name):
    command = typer.main.get_command(app_for(name)).commands[name]
    first, *arguments = shlex.split(COMMANDS[name].example)
    assert (first, command.make_context(name, arguments).args) == (name, [])


@pytest.mark.parametrize(
    ("typed", "offered"), [("burnline co", ["compare"]), ("burnline check --max-u", ["--max-usd"])]
)
def test_a_shell_completes_commands_and_their_options(typed, offered):
    asked = {"_BURNLINE_COMPLETE": "complete_bash", "COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    printed = subprocess.run([BURNLINE], env=os.environ | asked, capture_output=True, text=True, timeout=60, check=True)
    assert printed.stdout.split() == offered
