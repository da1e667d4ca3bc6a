"""`python -m burnline` runs the command."""

from burnline_cli.cli import main

main()
