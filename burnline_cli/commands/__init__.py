"""One module for each subcommand. Its `run` is the command, and `cli.COMMANDS` has its summary."""
